//! What people type and see, and what they are told when it is wrong.

use std::fs;

use serde_json::json;

use crate::{serving::Server, support::Workspace};

/// 2026-06-15 is a Monday.
const EVENTS: &str = "user_id,event,timestamp,campaign,price
1,view,2026-06-15T10:00:00Z,=cmd,
1,cart,2026-06-15T10:00:00Z,=cmd,
1,buy,2026-06-22T10:00:30Z,,12.5
2,view,2026-06-16T10:00:00Z,\u{1b}[2J,
2,buy,2026-06-16T10:30:00Z,,5
+3,view,2026-06-23T10:00:00Z,=cmd,
";

fn built(options: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("events.csv", EVENTS);
    workspace.run(&format!("build events.csv --out index --no-tenant {options}")).ok();
    workspace
}

fn with_everything() -> Workspace {
    built("--property campaign --value-column price")
}

#[test]
fn csv_has_tidy_rows_for_each_op() {
    let workspace = with_everything();
    for (command, header, rows) in [
        ("count index --any view --every week --from 2026-06-15", "users", "2|1"),
        ("count index --days 30 --by campaign", "campaign,users", "'=cmd,2|,2|\u{1b}[2J,1"),
        ("count index --days 30 --property campaign=", "users", "2"),
        ("events index --through 2026-06-15", "event,users", "cart,1|view,1"),
        ("sets index --days 2", "events,users", "buy,1|view,1"),
        ("frequency index --up-to 2", "at_least,users,total", "1,3,6|2,2,6"),
        ("retention index --every week --days 9", "period,returned,users", "0,2,2|1,1,2|0,2,2"),
        (
            "funnel index view buy --within 1h --timing",
            "step,event,users,users_at_most,median_seconds",
            "1,view,3,3,|2,buy,1,1,1800",
        ),
        ("funnel index view cart", "step,event,users,users_at_most", "1,view,3,3|2,cart,1,1"),
        (
            "funnel index view cart --ties none",
            "step,event,users,users_at_most",
            "1,view,3,3|2,cart,0,0",
        ),
        ("match index view~cart", "users,users_at_most", "0,1"),
        (
            "attribution index --conversion buy --touch view --within 7d --by campaign",
            "campaign,conversions,users,sum,unattributed",
            "\u{1b}[2J,1,1,5,1",
        ),
        ("properties index", "property", "campaign"),
        ("properties index --name campaign --limit 1", "value,users", "'=cmd,2"),
    ] {
        let csv = workspace.run(&format!("{command} --format csv")).ok();
        let lines = Vec::from_iter(csv.lines().map(|line| line.splitn(5, ',').last().unwrap()));
        assert_eq!((lines[0], &*lines[1..].join("|")), (header, rows), "{command}");
    }
    assert_eq!(workspace.run("users index --any view").ok(), "user_id\n'+3\n1\n2\n");
    assert_eq!(workspace.run("users index --after +3 --limit 1").ok(), "user_id\n1\n");
}

#[test]
fn answers_are_drawn_and_values_stay_text() {
    let workspace = with_everything();
    let series = workspace.run("count index --every week --days 9 --any view").ok();
    assert!(series.contains(&"█".repeat(30)) && series.contains("2026-06-21"), "{series}");
    let triangle = workspace.run("retention index --every week --days 9 --by campaign").ok();
    assert!(triangle.contains("50% █") && triangle.contains("campaign =cmd"), "{triangle}");
    let groups = workspace.run("count index --days 30 --by campaign").ok();
    assert!(groups.contains("(none)") && groups.contains(r"\u{1b}[2J"), "{groups}");
    assert!(![triangle, groups].concat().contains('\u{1b}'));
}

#[test]
fn a_wrong_request_is_told_what_to_change() {
    let workspace = with_everything();
    for (request, advice) in [
        (json!({"from": "2026-06-20", "through": "2026-06-10"}), "swap the two"),
        (json!({"from": "2026-07-01"}), "after the index's last day, 2026-06-23"),
        (json!({"from": "2026-02-30"}), "is not a date such as"),
        (json!({"from": "2020-01-01"}), "longer --horizon"),
        (json!({"days": 1, "through": "0001-01-01"}), "longer --horizon"),
        (json!({"days": 7, "where": {"event": "buy", "days": 999}}), "longer --horizon"),
        (json!({"days": 7, "by": "country"}), r#"name one of ["campaign"]"#),
        (json!({"days": 7, "properties": {"Campaign": ["7"]}}), r#"no property "Campaign""#),
        (json!({"days": 7, "rolling": 3}), "needs `every`"),
        (json!({"op": "retention", "days": 7}), "give `every`"),
        (json!({"op": "retention", "days": 7, "every": "day", "rolling": 3}), "not `rolling`"),
        (json!({"op": "funnel", "days": 7, "steps": ["a"], "within": "soon"}), r#""30m""#),
        (
            json!({"op": "funnel", "days": 7, "steps": [{"event": "a", "within": 5}]}),
            "the first cannot",
        ),
        (json!({"op": "attribution", "days": 7, "touch": "view"}), "give `conversion`"),
        (json!({"op": "frequency", "days": 7, "up_to": 1_001}), "from 1 to 1000"),
    ] {
        let answer = workspace.run_with_input("query index", &request.to_string()).stdout;
        let answer: serde_json::Value = serde_json::from_str(&answer).unwrap();
        assert!(answer["error"]["message"].as_str().unwrap_or("").contains(advice), "{answer}");
    }
    let cut_back = workspace.run("count index --days 10 --through 2026-06-30 --json").json();
    assert_eq!(
        cut_back["results"],
        json!([{"days": 3, "from": "2026-06-21", "through": "2026-06-23", "users": 2}])
    );
}

#[test]
fn dates_alone_refuse_a_limit_of_hours() {
    let workspace = Workspace::built();
    let funnel =
        |limit| workspace.run(&format!("funnel index --tenant a View Purchase --within {limit}"));
    funnel("23h").fails(2, "dates with no time of day");
    funnel("1d").ok();
}

#[test]
fn sets_only_keeps_no_events_and_replaces_timelines_only_by_force() {
    let workspace = with_everything();
    let build =
        |options: &str| workspace.run(format!("build events.csv --out index {options}").trim_end());
    build("--sets-only").fails(1, "lacks the timelines");
    build("--sets-only --force").ok();
    build("").ok();
    let newest = workspace.names_in("index/generations").pop().unwrap();
    assert_eq!(
        workspace.names_in(&format!("index/generations/{newest}")),
        ["ledger.v1.json", "manifest.json", "sets", "users"]
    );
    workspace.run("count index --days 7 --through 2026-06-23").ok();
    workspace.run("count index --days 7 --through 2026-06-22").fails(1, "needs timelines");
    build("--property campaign").fails(2, "--reset-options");
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_smaller_number() {
    let workspace = with_everything();
    let generation = workspace.names_in("index/generations").pop().unwrap();
    let path =
        workspace.path(&format!("index/generations/{generation}/timelines/blocks-00000-0.v1.bin"));
    let (whole, ask) = (
        fs::read(&path).unwrap(),
        "attribution index --conversion buy --touch view --by campaign --json",
    );
    let (truth, mut errors) = (workspace.run(ask).ok(), 0);
    for at in (0..whole.len()).step_by(7) {
        let mut damaged = whole.clone();
        damaged[at] ^= 1;
        for content in [&damaged, &whole[..at]] {
            fs::write(&path, content).unwrap();
            let outcome = workspace.run(ask);
            if outcome.stdout != truth {
                outcome.fails(1, "the index is damaged");
                errors += 1;
            }
        }
    }
    assert!(errors > whole.len() / 7);
    assert_eq!(workspace.run("count index --days 30 --json").json()["results"][0]["users"], 3);
    workspace.run(&format!("activate index {generation}")).fails(1, "blocks-00000-0.v1.bin");
}

#[test]
fn a_server_takes_each_field_in_a_url_and_lists_ids_only_if_allowed() {
    let workspace = with_everything();
    let server = Server::start(&workspace, "");
    let step = "%7B%22event%22:%22buy%22,%22within%22:%221h%22%7D";
    let route = format!(
        "funnel?from=2026-06-15&through=2026-06-21&steps=view&steps={step}&timing=true&by=campaign&limit=1"
    );
    let request = json!({"from": "2026-06-15", "through": "2026-06-21", "timing": true, "by": "campaign", "limit": 1,
                         "steps": ["view", {"event": "buy", "within": 3_600}]});
    let posted = server.post("funnel", request.to_string());
    assert_eq!(posted["results"][0]["steps"][1]["median_seconds"], 1_800);
    assert_eq!(server.get(&route), (200, posted));

    assert_eq!(server.get("users?days=30").0, 403);
    let batch = server.post("batch", r#"{"requests": [{"op": "users", "days": 30}]}"#);
    assert_eq!(batch["responses"][0]["error"]["code"], "forbidden");
    let allowed = Server::start(&workspace, "--allow-user-ids");
    let page = &allowed.get("users?days=30&limit=2").1["results"][0];
    assert_eq!((&page["user_ids"], &page["next_after"]), (&json!(["+3", "1"]), &json!("1")));
}

#[test]
fn groups_that_the_limit_leaves_out_are_never_left_out_in_silence() {
    let workspace = with_everything();
    for question in [
        "count index --days 30 --by campaign --format csv",
        "retention index --every week --from 2026-06-15 --by campaign",
        "properties index --name campaign",
    ] {
        let notes = |limit| workspace.run(&format!("{question} --limit {limit}")).stderr;
        assert!(notes(2).contains("--limit 3 gives them all"), "{question}");
        assert_eq!(notes(3), "");
    }
}

#[test]
fn an_uncertain_sum_has_its_bounds_in_tables_and_csv() {
    let workspace = with_everything();
    workspace.write(
        "more.csv",
        "user_id,event,timestamp,campaign,price\n2,buy,2026-06-16T10:30:00Z,,5\n",
    );
    workspace.run("build more.csv --out index --incremental").ok();
    assert!(workspace.run("values index").ok().contains("17.5 to 22.5"));
    let csv = workspace.run("values index --format csv").ok();
    assert!(csv.contains(",sum,sum_at_least,sum_at_most,") && csv.contains(",17.5,17.5,22.5,"));
    assert!(workspace.run("frequency index").ok().contains("6 to 7 events"));
}

#[test]
fn dates_alone_are_a_day_apart_when_the_clocks_change() {
    let workspace = Workspace::new();
    workspace.write("dates.csv", "user_id,event,dt\nx,a,2025-11-02\nx,b,2025-11-03\n");
    workspace.run("build dates.csv --out index --no-tenant --timezone America/New_York").ok();
    let funnel = workspace.run("funnel index a b --within 1d --timing --json").json();
    let expected = json!({"event": "b", "users": 1, "median_seconds": 86_400});
    assert_eq!(funnel["results"][0]["steps"][1], expected);
}

#[test]
fn a_dry_run_shows_the_properties() {
    let shown =
        with_everything().run("build events.csv --no-tenant --property ad=campaign --dry-run").ok();
    assert!(shown.contains(" ad ") && shown.contains(" =cmd "), "{shown}");
}
