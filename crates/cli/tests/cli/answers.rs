use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn count_takes_every_filter_and_window() {
    let workspace = Workspace::built();
    for (options, expected) in [
        ("--days 1,7,30", json!([1, 2, 3])),
        ("--days 7 --days 30 --any Purchase --any Cart,~big", json!([1, 3])),
        ("--days 30 --all View --all Purchase", json!([1])),
        ("--days 7,30 --any View --none Purchase", json!([2, 1])),
        ("--since 2026-06-10 --any Purchase", json!([1])),
        (r#"--days 30 --where {"not":"View"}"#, json!([1])),
    ] {
        let response = workspace.run(&format!("count index --tenant a --json {options}")).json();
        let users: Value =
            response["results"].as_array().unwrap().iter().map(|it| it["users"].clone()).collect();
        assert_eq!(users, expected, "{options}");
    }
}

#[test]
fn all_tenants_come_as_csv_or_json_lines() {
    let workspace = Workspace::built();
    assert_eq!(
        workspace.run("count index --all-tenants --days 1,30 --any Purchase --format csv").ok(),
        "tenant,days,from,through,users\n\
         '=b,1,2026-06-30,2026-06-30,0\n'=b,30,2026-06-01,2026-06-30,0\n\
         a,1,2026-06-30,2026-06-30,0\na,30,2026-06-01,2026-06-30,2\n"
    );
    let lines = workspace.run("count index --all-tenants --days 30 --format jsonl").ok();
    let tenants: Vec<Value> = lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["tenant"].take())
        .collect();
    assert_eq!(tenants, ["=b", "a"]);
}

#[test]
fn mistakes_get_advice() {
    let workspace = Workspace::built();
    for tenants in ["--tenant a", "--all-tenants"] {
        let outcome =
            workspace.run(&format!("count index {tenants} --days 7 --any purchse --any View"));
        assert_eq!(
            outcome.stderr,
            "warning: no user did \"purchse\"; did you mean \"Purchase\"?\n"
        );
    }
    workspace.run("count index --tenant z --days 7").fails(0, "no tenant \"z\"");
    workspace.run("count index --tenant a --days 181").fails(1, "--horizon");
    workspace.run("count nowhere --tenant a --days 7").fails(1, "there is no index at nowhere");
    workspace.run("count index --days 7").fails(2, "--tenant");
    workspace.run("count index --tenant a --days 0").fails(2, "starts at 1");
    workspace.run("count index --tenant a").fails(2, "--days");
    workspace.run("build events.csv --out index --timezone Mars").fails(2, "IANA");
    workspace.run("build events.csv --out index --horizon 3661").fails(2, "3660");
    workspace.run("build events.csv --out s3://bucket").fails(2, "stack://NAME");
}

#[test]
fn query_answers_each_line_in_order_and_a_bad_one_fails_alone() {
    let workspace = Workspace::built();
    let oversized = format!(r#"{{"tenant": "{}", "days": 1}}"#, "x".repeat(3 << 20));
    let lines = [
        "\u{feff}{\"tenant\": \"a\", \"days\": 30, \"id\": 1}\r",
        "",
        r#"{"tenant": "a", "days": 30, "colour": "red", "id": 2}"#,
        &oversized,
        r#"{"op": "events", "tenant": "a", "days": 7}"#,
    ];
    workspace.write("requests", lines.join("\n"));
    let outcome = workspace.run("query index requests");
    let responses: Vec<Value> =
        outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(responses.len(), 4);
    assert_eq!((&responses[0]["id"], &responses[0]["results"][0]["users"]), (&json!(1), &json!(3)));
    assert_eq!(
        (&responses[1]["id"], &responses[1]["error"]["code"]),
        (&json!(2), &json!("invalid_request"))
    );
    assert_eq!(responses[2]["error"]["code"], "request_too_large");
    assert_eq!(
        responses[3]["results"][0]["events"],
        json!([{"event": "View", "users": 2}, {"event": "Cart, big", "users": 1}])
    );
    outcome.fails(1, "2 of 4 requests failed");
}

#[test]
fn query_answers_before_its_input_ends() {
    let workspace = Workspace::built();
    let mut child = workspace.command("query index").spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut responses = BufReader::new(output).lines();
    for (days, users) in [(1, 1), (30, 3)] {
        writeln!(input, r#"{{"tenant": "a", "days": {days}}}"#).unwrap();
        let response: Value = serde_json::from_str(&responses.next().unwrap().unwrap()).unwrap();
        assert_eq!(response["results"][0]["users"], users);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_index_without_tenants_needs_none_named() {
    let workspace = Workspace::new();
    workspace.write("events.csv", EVENTS);
    workspace.run("build events.csv --out index --no-tenant").ok();
    assert_eq!(
        workspace.run_with_input("query index", r#"{"days": 30}"#).json()["results"][0]["users"],
        3
    );
    assert_eq!(
        workspace.run("inspect index --json").json()["events"][0],
        json!({"event": "Purchase", "users": 2})
    );
}

#[test]
fn inspect_shows_names_and_unpacked_rows() {
    let workspace = Workspace::built();
    let tenants = workspace.run("inspect index --json").json();
    assert_eq!(
        (&tenants["tenants"][0]["tenant"], &tenants["tenants"][0]["users"]),
        (&json!("a"), &json!(3))
    );
    assert!(workspace.run("inspect index --tenant a").ok().contains("Cart, big + View"));

    let rows = workspace.run("inspect index --tenant a --days 7 --rows").ok();
    let words: Vec<_> = rows
        .split(|c: char| !c.is_ascii() || c.is_whitespace())
        .filter(|it| !it.is_empty())
        .collect();
    assert_eq!(
        words.join(" "),
        "EventMapping:a:7 Event EventId Cart, big 0 Purchase 1 View 2 \
         EventListWithFrequency:a:7 EventList Frequency [0, 2] 1 [2] 1 EventListCount:a:7 RowCount 2"
    );
}

#[test]
fn control_characters_in_the_data_never_reach_the_terminal() {
    let workspace = Workspace::new();
    workspace.write(
        "events.csv",
        "tenant,user_id,event,dt\n\x1b[2J,u,\x1b]0;x\x07,2026-06-30\nt,u,e,\x1b[H\n",
    );
    for line in [
        "build events.csv --dry-run",
        "build events.csv --out index",
        "build events.csv --out index --skip-bad-rows",
        "inspect index",
        "inspect index --tenant \x1b[2J --rows",
        "count index --tenant \x1b[2J --days 1",
    ] {
        let Outcome { stdout, stderr, .. } = workspace.run(line);
        let shown = stdout + &stderr;
        assert!(shown.contains("\\u{1b}") && !shown.contains('\x1b'), "{line}: {shown}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn csv_and_json_are_escaped_for_a_terminal_and_exact_for_a_pipe() {
    let workspace = Workspace::new();
    workspace.write("events.csv", "tenant,user_id,event,dt\n\x1b[2J\u{9b}H,u,e,2026-06-30\n");
    workspace.run("build events.csv --out index").ok();
    let count = "count index --all-tenants --days 1 --format";
    assert!(workspace.run(&format!("{count} csv")).ok().contains("\x1b[2J\u{9b}H"));
    for format in ["csv", "jsonl"] {
        let line = format!("'{}' {count} {format}", env!("CARGO_BIN_EXE_sparse-index"));
        let mut terminal = std::process::Command::new("script");
        terminal.args(["-qec", &line, "/dev/null"]).current_dir(workspace.path(""));
        let shown = Outcome::from(terminal.output().unwrap()).ok();
        assert!(shown.contains("[2J") && !shown.contains(['\x1b', '\u{9b}']), "{shown:?}");
    }
}

#[test]
fn a_dry_run_reports_and_writes_nothing() {
    let workspace = Workspace::new();
    workspace.write("events.csv", format!("{EVENTS}a,,View,2026-06-30\na,4,View,soon\n"));
    let report = workspace.run("build events.csv --out index --dry-run --json").json();
    assert_eq!(
        report["columns"],
        json!([{"tenant": "tenant", "user": "user_id", "event": "event", "time": "dt"}])
    );
    assert_eq!(
        report["rows"][1],
        json!({"tenant": "a", "user": "1", "event": "Purchase", "time": "2026-06-10", "day": "2026-06-10"})
    );
    assert_eq!(
        (&report["rows_skipped"]["no_user"], &report["bad_rows"][0]["row"]),
        (&json!(1), &json!(9))
    );
    assert_eq!(workspace.names_in(""), ["events.csv"]);
}

#[test]
fn the_demo_shows_the_answers_of_its_index() {
    let workspace = Workspace::new();
    let shown = workspace.run("demo --out index").ok();
    let response =
        workspace.run("count index --tenant shoes --days 180 --any Purchase --json").json();
    let users = response["results"][0]["users"].as_u64().unwrap();
    let line = shown.lines().find(|line| line.contains("purchased, in 180 days")).unwrap();
    assert!(users > 0 && line.replace(',', "").contains(&format!(" {users} ")), "{line}");

    let response =
        workspace.run("count index --tenant shoes --days 1 --any Purchase --json").json();
    let built = response["results"][0]["users"].as_u64().unwrap();
    for (step, more) in [("as built", 0), ("a new shopper", 1), ("100 more", 101), ("again", 101)] {
        let line = shown.lines().find(|line| line.contains(step)).unwrap();
        assert!(line.replace(',', "").contains(&format!(" {} ", built + more)), "{line}");
    }
}
