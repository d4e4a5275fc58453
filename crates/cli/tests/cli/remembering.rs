//! The options that an index keeps for later builds and for `serve --live`.

use serde_json::{Value, json};

use crate::{events::LIVE, serving::Server, support::*};

const VISITS: &str = "who,did,at,spent
1,view,2026-07-01T03:00:00Z,
1,view,2026-07-01T03:01:00Z,
1,buy,2026-07-01T03:02:00Z,5
";
const OPTIONS: &str = "--no-tenant --user-column who --event-column did --time-column at \
    --timezone America/New_York --horizon 30 --count-up-to 2 --paths 7 --value-column spent";

fn built() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("visits.csv", VISITS);
    workspace.run(&format!("build visits.csv --out index {OPTIONS}")).ok();
    workspace
}

fn options(workspace: &Workspace) -> Value {
    workspace.run("status index --json").json()["options"].take()
}

#[test]
fn a_second_build_keeps_them_and_says_so() {
    let workspace = built();
    let (first, status) = (options(&workspace), workspace.run("status index").ok());
    assert!(status.contains("visits.csv") && status.contains("--value-column spent"), "{status}");
    for more in [" --incremental", ""] {
        let second = workspace.run(&format!("build visits.csv --out index{more}"));
        assert!(second.stderr.contains("--timezone America/New_York"), "{second:?}");
        assert_eq!(options(&workspace), first);
        let values = &workspace.run("values index --json").json()["results"][0];
        assert_eq!((&values["sum"], &values["through"]), (&json!(5.0), &json!("2026-06-30")));
    }
    workspace.run("build visits.csv --out index --paths 1,2").ok();
    assert_eq!(
        (&options(&workspace)["paths"], &options(&workspace)["horizon"]),
        (&json!([1, 2]), &json!(30))
    );
    workspace.run("build visits.csv --out index --reset-options").fails(1, "no user column");
    workspace.write("events.csv", EVENTS);
    workspace.run("build events.csv --out index --reset-options").ok();
    assert_eq!(options(&workspace), json!({}));
}

#[test]
fn input_of_another_kind_keeps_only_what_defines_the_index() {
    let workspace = built();
    workspace.write("other.csv", "user_id,event,dt,spent\n1,buy,2026-06-30,2\n");
    workspace.run("build other.csv --out index --incremental").fails(1, "no user column");
    workspace.run("build other.csv --out index").ok();
    let kept = json!({"no-tenant": true, "timezone": "America/New_York", "horizon": 30,
                      "count-up-to": 2, "paths": [7], "value-column": ["spent"]});
    assert_eq!(options(&workspace), kept);
}

#[test]
fn an_index_that_records_none_keeps_its_days_and_its_similar_names() {
    let workspace = built();
    let path =
        format!("index/generations/{}/manifest.json", workspace.names_in("index/generations")[0]);
    let mut manifest: Value =
        serde_json::from_slice(&std::fs::read(workspace.path(&path)).unwrap()).unwrap();
    manifest.as_object_mut().unwrap().remove("recipe");
    workspace.write(&path, manifest.to_string());
    workspace.write(
        "other.csv",
        "tenant,user_id,event,dt,v\na,1,buy,2026-06-30,2\nA,1,buy,2026-06-30,\n",
    );
    workspace.run("build other.csv --out index").fails(2, "pass --value-column");
    let report = workspace.run("build other.csv --out index --value-column v --json").json();
    assert_eq!(
        (&report["timezone"], &report["totals"]["tenants"]),
        (&json!("America/New_York"), &json!(2))
    );
}

#[test]
fn a_live_server_reads_lines_as_the_index_was_built() {
    let workspace = built();
    let server = Server::start(&workspace, LIVE);
    server
        .post("ingest", r#"{"who": 2, "did": "view", "at": "2026-06-30T12:00:00Z", "user_id": 1}"#);
    assert_eq!(server.get("count?days=1").1["results"][0]["users"], 2);

    workspace.write("events.csv", EVENTS);
    workspace.run("build events.csv --out index --reset-options").ok();
    let line = r#"{"tenant": "a", "user_id": 9, "event": "View", "event_type": "track", "dt": "2026-06-30"}"#;
    server.post("ingest", line);
    server.follow(&workspace);
    assert_eq!(server.get("count?tenant=a&days=1&any=View").1["results"][0]["users"], 2);
}

#[test]
fn merged_names_are_one_in_builds_streams_and_questions() {
    let workspace = Workspace::new();
    let rows =
        "Acme,1,Add To Cart,2026-06-29\nacme,1,buy,2026-06-30\nACME,2,AddToCart,2026-06-30\n";
    workspace.write("events.csv", format!("tenant,user_id,event,dt\n{rows}"));
    workspace.run("build events.csv --out index").fails(1, "--merge-similar-names");
    workspace
        .run("build events.csv --out index --merge-similar-names --paths 7 --count-up-to 2")
        .ok();
    workspace.run("build events.csv --out index").ok();
    let result = |line: &str| {
        workspace.run(&format!("{line} --tenant AcMe --days 7 --json")).json()["results"][0].take()
    };
    assert_eq!(result("count index --any ADDTOCART")["users"], 2);
    assert_eq!(result("funnel index AddToCart Buy")["steps"][1]["users"], 1);
    assert_eq!(result("match index ^(AddToCart$|addtocart~BUY)")["users"], 2);
    workspace.run("inspect index --tenant Acme").ok();
    workspace
        .run("build events.csv --out index --incremental --keep-similar-names")
        .fails(1, "merges");

    let server = Server::start(&workspace, LIVE);
    server.post(
        "ingest",
        r#"{"tenant": "aCME ", "user_id": "2 ", "event": "BUY", "dt": "2026-06-30"}"#,
    );
    let requests = ["Acme", "acme"]
        .map(|tenant| json!({"tenant": tenant, "days": 7, "all": ["buy", "AddToCart"]}));
    let reply = server.post("batch", json!({ "requests": requests }).to_string());
    assert!((0..2).all(|at| reply["responses"][at]["results"][0]["users"] == 2), "{reply}");
}

#[test]
#[cfg(unix)]
fn a_files_name_cannot_forge_a_line_of_errors() {
    let workspace = Workspace::new();
    workspace.write("a\nerror: forged\n  forged", "not,events\n");
    let stderr = workspace.run("build . --out index").stderr;
    assert_eq!(stderr.lines().filter(|line| line.contains("forged")).count(), 1, "{stderr}");
}
