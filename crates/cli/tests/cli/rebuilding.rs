use std::fs;

use serde_json::json;

use crate::support::*;

const MORE: &str = "tenant,user_id,event,dt\na,1,View,2026-06-30\na,4,View,2026-07-01\n";

#[test]
fn an_incremental_build_keeps_the_days_and_the_word_of_its_base() {
    let workspace = Workspace::new();
    workspace.write("events.csv", EVENTS);
    workspace.write("more.csv", MORE);
    let add = |options: &str| workspace.run(&format!("build more.csv --incremental {options}"));
    add("--out index").fails(1, "build in full first");
    let until = "2026-07-01T00:00:00Z";
    let days = format!("--horizon 30 --timezone Asia/Tokyo --complete-until {until}");
    workspace.run(&format!("build events.csv --out index {days}")).ok();

    assert_eq!(add("--out index --dry-run --json").json()["as_of"], "2026-07-01");
    assert_eq!(workspace.users(), 3);
    for _ in 0..2 {
        let report = add("--out index --json").json();
        let kept = ["horizon_days", "timezone", "complete_until"].map(|key| &report[key]);
        assert_eq!(json!(kept), json!([30, "Asia/Tokyo", until]));
        assert_eq!(workspace.users(), 4);
    }
    let later = "2026-07-02T00:00:00Z";
    for given in [later, until] {
        let report = add(&format!("--out index --json --complete-until {given}")).json();
        assert_eq!(report["complete_until"], later);
    }
    add("--out index --timezone UTC").fails(1, "build in full");
    add("--out index --horizon 31").fails(1, "build in full");
    add("--dry-run").fails(2, "--out");
}

#[test]
fn a_rollback_holds_scheduled_builds_until_they_are_resumed() {
    let workspace = Workspace::built();
    let is_held = || workspace.run("status index --json").json()["held"] == true;
    workspace.run("build events.csv --out index").ok();
    assert!(!is_held());
    workspace.run("rollback index").ok();
    assert!(is_held());
    assert!(workspace.run("resume index").ok().contains("go live again"));
    assert!(!is_held());
}

#[test]
fn an_export_is_read_by_a_mapping_or_by_the_column_options() {
    let workspace = Workspace::built();
    fs::create_dir_all(workspace.path("export/data")).unwrap();
    let time = "2026-06-30T12:00:00Z";
    let summary = json!({"exportTime": time, "itemCount": 1, "outputFormat": "DYNAMODB_JSON"});
    workspace.write("export/manifest-summary.json", summary.to_string());
    workspace.write("export/manifest-files.json", r#"{"itemCount":1,"dataFileS3Key":"x/data/a"}"#);
    let item = json!({
        "tenant": {"S": "a"}, "by": {"M": {"id": {"N": "9"}}},
        "event": {"S": "View"}, "dt": {"S": "2026-06-30"},
    });
    workspace.write("export/data/a", json!({ "Item": item }).to_string());
    let mapping = r#"{"user":{"path":"by.id"}}"#;
    workspace.write("mapping.json", mapping);

    for input in [
        &format!("export --mapping {mapping}"),
        "export/manifest-summary.json --mapping mapping.json",
        "export/ --user-column by.id",
    ] {
        let report = workspace.run(&format!("build {input} --out index --incremental --json"));
        assert_eq!(report.json()["complete_until"], time);
        assert_eq!(workspace.users(), 4);
    }
    let dry_run = |options: &str| workspace.run(&format!("build {options} --dry-run --json"));
    assert_eq!(dry_run("export").json()["rows_skipped"]["no_user"], 1);
    dry_run("export --mapping {}").ok();
    dry_run(r#"export --mapping {"usr":1}"#).fails(1, "unknown field `usr`");
    dry_run("export --mapping {} --no-tenant").fails(2, "cannot be used with");
    dry_run("export --null-value NA").fails(1, "do not apply to a DynamoDB export");
    dry_run("events.csv --mapping {}").fails(1, "is for a DynamoDB export");
}
