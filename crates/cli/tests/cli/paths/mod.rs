//! Repeats, order and values.

mod oracle;
mod random;

use serde_json::{Value, json};

use crate::support::*;

const ORDERS: &str = "user_id,event,event_time,total
1,view,2026-06-30 10:00,
1,view,2026-06-30 10:01,
1,buy,2026-06-30 10:02,0.1
2,view,2026-06-30 11:00,
2,buy,2026-06-30 11:01,0.2
3,view,2026-06-29 09:00,
4,buy,2026-06-01 09:00,7
";
const BUILD: &str = "build orders.csv --no-tenant --out index";
const ALL: &str = "--count-up-to 2 --paths 7,30 --value-column total";

fn built(options: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("orders.csv", ORDERS);
    workspace.run(format!("{BUILD} {options}").trim_end()).ok();
    workspace
}

fn result(workspace: &Workspace, line: &str) -> Value {
    workspace.run(&format!("{line} --json")).json()["results"][0].take()
}

#[test]
fn each_operation_has_a_command() {
    let workspace = built(ALL);
    let funnel = workspace.run("funnel index view buy --days 7").ok();
    let bar = |cells: usize| format!(" {} ", "█".repeat(cells));
    assert!(funnel.contains(&bar(30)) && funnel.contains(&bar(20)) && funnel.contains("66.7%"));
    let next = workspace.run("next index --from-start").ok();
    assert!(next.contains("7 days") && next.contains("30 days") && next.contains("25.0%"));
    assert_eq!(
        result(&workspace, "next index view --limit 1")["next"],
        json!([{"event": "buy", "users": 2}])
    );
    assert_eq!(result(&workspace, "match index ^view~buy$")["users"], 1);
    let values = workspace.run("values index --prefix view --days 30").ok();
    assert!(values.contains(" 0.3 ") && values.contains(" 0.15 "), "{values}");
    assert_eq!(result(&workspace, "values index --none buy")["avg"], Value::Null);

    let twice = r#"--days 7 --where {"event":"view","at_least":2}"#;
    assert_eq!(result(&workspace, &format!("count index {twice}"))["users"], 1);
    assert!(workspace.run(&format!("count index --all-tenants {twice}")).ok().ends_with(",1\n"));
    assert!(workspace.run("funnel index veiw").stderr.contains("did you mean \"view\""));
    assert!(!workspace.run("inspect index").ok().contains("01:"));
}

#[test]
fn a_next_step_is_a_share_of_all_who_did_the_prefix() {
    let next = built(ALL).run("next index view --days 7").ok();
    assert!(["of 3", "66.7%", "33.3%"].iter().all(|part| next.contains(part)), "{next}");
}

#[test]
fn every_question_answers_for_all_tenants_in_every_format() {
    let workspace = Workspace::new();
    let rows = "a,1,=x,2026-06-29,\na,1,y,2026-06-30,2\na,2,=x,2026-06-30,\nb,1,y,2026-06-30,5\n";
    workspace.write("events.csv", format!("tenant,user_id,event,dt,v\n{rows}"));
    workspace.run("build events.csv --out index --paths 2 --value-column v").ok();
    for (question, columns, rows) in [
        (
            "funnel index =x y",
            "step,event,users,users_at_most",
            "a:1,'=x,2,2 a:2,y,1,1 b:1,'=x,0,0 b:2,y,0,0",
        ),
        (
            "next index =x",
            "event,users,users_at_most,prefix_users,prefix_users_at_most",
            "a:y,1,1,2,2",
        ),
        ("match index y$", "users,users_at_most", "a:1,1 b:1,1"),
        (
            "values index --none =x",
            "users,users_at_most,count,sum,avg,min,max",
            "a:0,0,0,0,,, b:1,1,1,5,5,5,5",
        ),
    ] {
        let rows = rows.replace(':', ",2,2026-06-29,2026-06-30,").replace(' ', "\n");
        let ask = |format| workspace.run(&format!("{question} --all-tenants{format}")).ok();
        assert_eq!(ask(""), format!("tenant,days,from,through,{columns}\n{rows}\n"));
        assert!(ask(" --format table").contains("Tenant b\n"));
        let of_b = workspace.run(&format!("{question} --tenant b --json")).ok();
        assert!(ask(" --format jsonl").ends_with(&of_b));
    }
}

#[test]
fn a_pattern_with_two_readings_is_refused_with_its_right_spelling() {
    let workspace = built(ALL);
    workspace.run("match index view.*buy").fails(2, "view .* buy");
    workspace.run("match index view~cart{2}?~buy").fails(2, "(event{2})?");
    workspace.run("match index view~cart+?~buy").fails(2, "(event+)?");
    assert_eq!(result(&workspace, "match index view~(cart+)?~buy")["users"], 2);
}

#[test]
fn the_report_says_how_sparse_paths_are_and_how_many_were_cut() {
    let workspace = built("--paths 30 --max-path-length 2");
    let report = workspace.run(&format!("{BUILD} --paths 30 --max-path-length 2 --json")).json();
    assert_eq!(report["paths"], json!([{"days": 30, "users": 4, "paths": 4, "cut_users": 1}]));
    let funnel = workspace.run("funnel index view buy --json").json();
    assert_eq!(funnel["layer"], "timelines");
    assert_eq!(funnel["results"][0]["steps"][1], json!({"event": "buy", "users": 2}));
    assert_eq!(result(&workspace, "match index view~view").get("exact"), None);
}

#[test]
fn what_was_not_built_is_an_error_that_says_what_to_change() {
    let (plain, some) = (built("--sets-only"), built("--count-up-to 2 --paths 7"));
    let thrice = r#"count index --days 7 --where {"event":"view","at_least":3}"#;
    for line in [thrice, "funnel index view --days 8"] {
        plain.run(line).fails(1, "timelines");
        some.run(line).ok();
    }
    some.run("values index").fails(1, "--value-column");
    some.run("match index (view").fails(2, "unclosed group");
    some.run(&format!("{BUILD} --paths 31 --horizon 30")).fails(2, "longer --horizon");
    plain.run(&format!("{BUILD} --value-column total")).fails(2, "--reset-options");
    some.run(&format!("{BUILD} --paths 7 --value-column price")).fails(1, "no value column");
    for (fields, cause) in [
        (r#""op": "funnel", "steps": []"#, "give `steps`"),
        (r#""op": "funnel", "steps": ["a"], "pattern": "a""#, "`pattern`"),
        (r#""op": "match""#, "it is empty"),
        (&format!(r#""op": "next", "prefix": {:?}"#, [1; 65]), "at most 64"),
    ] {
        let outcome = some.run_with_input("query index", &format!(r#"{{"days": 7, {fields}}}"#));
        assert!(
            outcome.stdout.contains(cause) && outcome.stdout.contains("invalid_request"),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_value_that_is_not_a_number_makes_a_bad_row() {
    let workspace = built(ALL);
    workspace
        .write("orders.csv", format!("{ORDERS}5,buy,2026-06-30,\"1,50\"\n6,buy,2026-06-30,NA\n"));
    let build = format!("{BUILD} {ALL} --null-value NA");
    workspace.run(&build).fails(1, "row 9: column \"total\": \"1,50\" is not a number");
    let report = workspace.run(&format!("{build} --skip-bad-rows --json")).json();
    assert_eq!(
        (&report["rows_skipped"]["unreadable"], &report["totals"]["users"]),
        (&json!(1), &json!(5))
    );
    let values = result(&workspace, "values index --days 30");
    assert_eq!(json!([values["users"], values["count"], values["sum"]]), json!([5, 3, 7.3]));
    workspace
        .run(&format!("{BUILD} --paths 7 --order-column event"))
        .fails(1, "not a whole number");
}

#[test]
fn json_lines_and_exports_have_values_and_exact_times() {
    let workspace = Workspace::new();
    let events = [("b", "1782820800.25", "1.5"), ("a", "1782820800.5", "2e1")];
    let lines = events.map(|(name, time, value)| {
        format!(r#"{{"user_id": 1, "event": "{name}", "dt": {time}, "v": {value}}}"#)
    });
    workspace.write("events.jsonl", lines.join("\n"));
    std::fs::create_dir_all(workspace.path("export/data")).unwrap();
    let items = events.map(|(name, time, value)| {
        let item = json!({"user_id": {"N": "1"}, "event": {"S": name}, "dt": {"N": time}, "v": {"N": value}});
        json!({ "Item": item }).to_string()
    });
    workspace.write("export/data/a", items.join("\n"));
    workspace.write("export/manifest-files.json", r#"{"itemCount": 2, "dataFileS3Key": "a"}"#);
    let summary = r#"{"exportTime": "2026-07-01T00:00:00Z", "itemCount": 2, "outputFormat": "DYNAMODB_JSON"}"#;
    workspace.write("export/manifest-summary.json", summary);

    for input in ["events.jsonl", "export"] {
        let build = format!("build {input} --no-tenant --out index --paths 1 --value-column");
        workspace.run(&format!("{build} v")).ok();
        assert_eq!(result(&workspace, "values index --prefix b --prefix a")["sum"], 21.5);
        assert!(workspace.run(&format!("{build} w")).stderr.contains("check --value-column"));
    }
}

#[test]
fn an_incremental_build_drops_them_and_timelines_answer() {
    let workspace = built(ALL);
    let twice = r#"count index --days 7 --where {"event":"view","at_least":2} --json"#;
    assert_eq!(workspace.run(twice).json()["layer"], "repeats");
    workspace.write("orders.csv", "user_id,event,event_time,total\n2,view,2026-07-02 08:00,1\n");
    workspace.run(&format!("{BUILD} --incremental {ALL}")).fails(2, "need a full build");
    workspace.run(&format!("{BUILD} --incremental")).ok();
    let after = workspace.run(twice).json();
    assert_eq!(json!([after["layer"], after["results"][0]["users"]]), json!(["timelines", 2]));
    assert_eq!(result(&workspace, "values index --days 7")["sum"], 1.3);
}

#[test]
fn the_sets_and_users_are_the_same_with_them_and_without() {
    let files = |workspace: Workspace| {
        let generation = &workspace.names_in("index/generations")[0];
        let path = workspace.path(&format!("index/generations/{generation}/manifest.json"));
        serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap()
    };
    let (plain, rich) = (files(built("")), files(built(ALL)));
    assert_eq!((&plain["sets"], &plain["users"]), (&rich["sets"], &rich["users"]));
    assert!(["extras", "repeats", "paths"].iter().all(|key| plain.get(key).is_none()));
}
