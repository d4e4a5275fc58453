//! The answers of `serve --live`, as generations and days change.

use std::thread;

use fastrand::Rng;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};
use sparse_index_core::Day;
use sparse_index_local::Folder;
use sparse_index_store::{Clock, SystemClock};

use crate::{crashes::control, events::*, serving::*, support::*};

fn event(user: &str, time: impl ToString) -> String {
    let time = time.to_string();
    format!("{}\n", json!({"tenant": "a", "user_id": user, "event": "View", "timestamp": time}))
}

/// The users of tenant `a` in windows of 1 and 2 days.
fn recent_users(server: &Server) -> Value {
    let results = &server.post("count", r#"{"tenant": "a", "days": [1, 2]}"#)["results"];
    json!([results[0]["users"], results[1]["users"]])
}

#[test]
fn duplicates_count_once_across_a_rebuild_and_a_rollback() {
    let (workspace, mut random) = (Workspace::new(), Rng::with_seed(1));
    let built = random_events(&mut random, &TENANTS[..2], 600);
    build(&workspace, &built);
    let server = Server::start(&workspace, LIVE);
    let mut streamed = Vec::new();
    let mut stream_and_check = || {
        let new = random_events(&mut random, &TENANTS, 200);
        server.post("ingest", lines(&[&new, &built[..50], &new].concat()));
        server.post("ingest", lines(&streamed));
        streamed.extend(new);
        assert_eq!(served(&server), brute_force(&[&built, &streamed]));
        streamed.clone()
    };
    let first = stream_and_check();
    build(&workspace, &[&built, &first[..120]].concat());
    server.follow(&workspace);
    stream_and_check();
    workspace.run("rollback index").ok();
    server.follow(&workspace);
    stream_and_check();
}

#[test]
fn no_answer_or_write_is_disturbed_while_generations_change() {
    let (workspace, mut random) = (Workspace::new(), Rng::with_seed(2));
    let [built, mut streamed] = [(); 2].map(|()| random_events(&mut random, &TENANTS, 500));
    build(&workspace, &built);
    let server = Server::start(&workspace, LIVE);
    server.post("ingest", lines(&streamed));
    let rebuilt = [&built, &streamed[..250]].concat();
    thread::scope(|scope| {
        let changes = scope.spawn(|| {
            for _ in 0..3 {
                build(&workspace, &rebuilt);
                server.follow(&workspace);
                workspace.run("rollback index").ok();
                server.follow(&workspace);
            }
        });
        while !changes.is_finished() {
            let new = random_events(&mut random, &TENANTS, 3);
            server.post("ingest", lines(&new));
            streamed.extend(new);
            assert_eq!(served(&server), brute_force(&[&built, &streamed]));
        }
    });
}

#[test]
fn an_answer_says_whether_it_is_live_and_the_other_commands_never_are() {
    let workspace = Workspace::built();
    let server = Server::start(&workspace, LIVE);
    let before = SystemClock.now();
    server.post("ingest", event("new", "2026-06-30"));
    let live = server.get("count?tenant=a&days=30").1;
    assert_eq!((&live["live"], &live["results"][0]["users"]), (&json!(true), &json!(4)));
    assert!(live["fresh_through"].as_str().unwrap().parse::<Timestamp>().unwrap() >= before);
    assert_eq!(server.get("status").1["active"]["live"], true);

    let request = r#"{"tenant": "a", "days": 30}"#;
    for batch in [
        server.get("count?tenant=a&days=30&live=false").1,
        Server::start(&workspace, "").post("count", request),
        workspace.run("count index --tenant a --days 30 --json").json(),
        workspace.run_with_input("query index", request).json(),
    ] {
        assert_eq!((&batch["live"], &batch["results"][0]["users"]), (&json!(false), &json!(3)));
    }
    assert!(workspace.run("count index --tenant a --days 30").stderr.contains("Not live"));
    assert_eq!(workspace.run("status index --json").json()["active"].get("live"), None);
    assert!(workspace.run("status index").ok().contains("only in the answers of `serve --live`"));
}

#[test]
fn windows_move_at_midnight_and_a_streamed_event_waits_for_its_day() {
    let workspace = Workspace::built();
    let server = Server::start(&workspace, LIVE);
    server.post("ingest", event("early", "2026-07-01") + &event("late", "2026-06-29"));
    assert_eq!(recent_users(&server), json!([1, 2]));
    drop(server);
    for (today, users) in [("2026-07-01", [1, 2]), ("2026-07-02", [0, 1]), ("2026-07-03", [0, 0])] {
        let server = Server::start(&workspace, &format!("--live --today {today}"));
        assert_eq!(recent_users(&server), json!(users), "{today}");
    }
}

#[test]
fn a_built_event_waits_for_its_day() {
    let (workspace, today) = (Workspace::new(), SystemClock.today(&TimeZone::UTC));
    let [before, due] = [Day(today.0 + 9), Day(today.0 + 10)];
    workspace.write("events.jsonl", event("now", today) + &event("early", due));
    workspace.run("build events.jsonl --out index").ok();
    for (today, users) in [(before, [0, 0]), (due, [1, 1])] {
        let server = Server::start(&workspace, &format!("--live --today {today}"));
        assert_eq!(recent_users(&server), json!(users), "{today}");
    }
}

#[test]
fn a_streamed_time_falls_on_its_day_in_the_zone_of_each_generation() {
    let workspace = Workspace::built();
    let server = Server::start(&workspace, LIVE);
    server.post("ingest", event("x", "2026-06-29T20:00:00Z") + &event("y", "2026-06-29T20:00:00"));
    assert_eq!(recent_users(&server), json!([1, 3]));
    workspace.run("build events.csv --out index --timezone Asia/Tokyo").ok();
    server.follow(&workspace);
    assert_eq!(recent_users(&server), json!([2, 3]));
}

#[test]
fn a_closed_epoch_loses_its_items() {
    let workspace = Workspace::built();
    Server::start(&workspace, LIVE).post("ingest", event("new", "2026-06-30"));
    workspace.run("build events.csv --out index").ok();
    let mut state = control(&workspace);
    state.live.as_mut().unwrap().closing[0].close_at = Some(SystemClock.now());
    workspace.write("index/control.json", state.to_json().unwrap());

    Server::start(&workspace, LIVE).post("ingest", event("newer", "2026-06-30"));
    let live = control(&workspace).live.unwrap();
    let file = Folder::new(&workspace.path("index")).open_live(1 << 20).unwrap();
    assert_eq!((file.epochs().unwrap(), live.closing), (vec![live.serving.unwrap().id], vec![]));
}

#[test]
fn wrong_calls_and_a_second_server_are_refused() {
    let workspace = Workspace::built();
    workspace.run("serve stack://x --live").fails(2, "--live is for a folder");
    workspace.run("serve index --today 2026-06-30").fails(2, "--live");
    workspace.run("serve index --no-tenant").fails(2, "add --live");
    let future = "build events.csv --out index --complete-until 2999-01-01T00:00:00Z";
    workspace.run(future).fails(2, "in the future");

    let _first = Server::start(&workspace, LIVE);
    workspace.run("serve index --live --listen 127.0.0.1:0").fails(1, "another `serve --live`");
}
