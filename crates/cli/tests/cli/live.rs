//! The answers of `serve --live`, as generations and days change.

use std::thread;

use fastrand::Rng;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Value, json};
use sparse_index_core::Day;
use sparse_index_store::{Clock, SystemClock};

use crate::{events::*, serving::*, support::*};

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
    in_each_kind(|workspace| {
        let mut random = Rng::with_seed(1);
        let built = random_events(&mut random, &TENANTS[..2], 600);
        build(workspace, &built);
        let server = Server::start(workspace, LIVE);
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
        build(workspace, &[&built, &first[..120]].concat());
        server.follow(workspace);
        stream_and_check();
        workspace.run("rollback index").ok();
        server.follow(workspace);
        stream_and_check();
    });
}

#[test]
fn no_answer_or_write_is_disturbed_while_generations_change() {
    in_each_kind(|workspace| {
        let mut random = Rng::with_seed(2);
        let [built, mut streamed] = [(); 2].map(|()| random_events(&mut random, &TENANTS, 500));
        build(workspace, &built);
        let server = Server::start(workspace, LIVE);
        server.post("ingest", lines(&streamed));
        let rebuilt = [&built, &streamed[..250]].concat();
        thread::scope(|scope| {
            let changes = scope.spawn(|| {
                for _ in 0..3 {
                    build(workspace, &rebuilt);
                    server.follow(workspace);
                    workspace.run("rollback index").ok();
                    server.follow(workspace);
                }
            });
            while !changes.is_finished() {
                let new = random_events(&mut random, &TENANTS, 3);
                server.post("ingest", lines(&new));
                streamed.extend(new);
                assert_eq!(served(&server), brute_force(&[&built, &streamed]));
            }
        });
    });
}

#[test]
fn an_answer_says_whether_it_is_live_and_every_command_has_the_streamed_events() {
    let workspace = Workspace::built();
    let server = Server::start(&workspace, LIVE);
    let (count, before) = ("count index --tenant a --days 30 --json", SystemClock.now());
    assert_eq!(workspace.run(count).json()["live"], false, "nothing has been streamed");
    server.post("ingest", event("new", "2026-06-30"));
    let (other_server, request) = (Server::start(&workspace, ""), r#"{"tenant": "a", "days": 30}"#);
    for (user, users) in [("new", 4), ("newer", 5)] {
        server.post("ingest", event(user, "2026-06-30"));
        for live in [
            server.post("count", request),
            other_server.post("count", request),
            workspace.run(count).json(),
            workspace.run_with_input("query index", request).json(),
        ] {
            assert_eq!(
                (&live["live"], &live["results"][0]["users"]),
                (&json!(true), &json!(users))
            );
            assert!(
                live["fresh_through"].as_str().unwrap().parse::<Timestamp>().unwrap() >= before
            );
        }
    }
    let batch = server.get("count?tenant=a&days=30&live=false").1;
    assert_eq!((&batch["live"], &batch["results"][0]["users"]), (&json!(false), &json!(3)));
    assert_eq!(server.get("status").1["active"]["live"], true);
    assert_eq!(workspace.run("status index --json").json()["active"]["live"], true);
}

#[test]
fn all_tenants_includes_those_that_only_the_stream_has() {
    in_each_kind(|workspace| {
        let server = Server::start(workspace, LIVE);
        let line = |tenant| event("new", "2026-06-30").replace("\"a\"", &format!("\"{tenant}\""));
        server.post("ingest", ["a", "0", "z"].map(line).concat());
        let outcome = workspace.run("count index --all-tenants --days 30 --format jsonl");
        let users = |line| {
            let answer: Value = serde_json::from_str(line).unwrap();
            format!("{} {}", answer["tenant"].as_str().unwrap(), answer["results"][0]["users"])
        };
        let found = Vec::from_iter(outcome.stdout.lines().map(users));
        match outcome.stderr.contains("Not live: without timelines") {
            true => assert_eq!(found, ["=b 1", "a 3"]),
            false => assert_eq!(found, ["0 1", "=b 1", "a 4", "z 1"]),
        }
        let has_timelines = workspace.run("status index").ok().contains("Timelines");
        assert_eq!(found.len() == 4, has_timelines);
    });
}

#[test]
fn a_flood_of_names_is_set_aside_and_a_full_build_makes_room() {
    in_each_kind(|workspace| {
        let server = Server::start(workspace, LIVE);
        let named =
            |name: usize| event("bot", "2026-06-30").replace("View", &format!("e{name:05}"));
        let reply = server.post("ingest", String::from_iter((0..5_010).map(named)));
        assert_eq!((&reply["accepted"], &reply["rejected"]), (&json!(5_000), &json!(10)));
        assert!(reply["rejections"][0]["reason"].as_str().unwrap().contains("streamed 5000 such"));
        let users = |name| {
            server.get(&format!("count?tenant=a&days=1&any=e{name:05}")).1["results"][0]["users"]
                .clone()
        };
        assert_eq!([users(4_999), users(5_000)], [1, 0]);
        assert_eq!(server.post("ingest", named(7) + &named(5_001))["accepted"], 1);

        workspace.run("build events.csv --out index").ok();
        server.follow(workspace);
        let kept = format!("index/rejected/{}", workspace.names_in("index/rejected")[0]);
        let kept = std::fs::read_to_string(workspace.path(&kept)).unwrap();
        let record = |line| {
            serde_json::from_str::<Value>(line).unwrap()["record"].as_str().unwrap().to_owned()
                + "\n"
        };
        assert_eq!(
            server.post("ingest", String::from_iter(kept.lines().map(record)))["accepted"],
            10
        );
        assert_eq!(users(5_000), 1);
    });
}

#[test]
fn windows_move_at_midnight_and_a_streamed_event_waits_for_its_day() {
    in_each_kind(|workspace| {
        let server = Server::start(workspace, LIVE);
        server.post("ingest", event("early", "2026-07-01") + &event("late", "2026-06-29"));
        assert_eq!(recent_users(&server), json!([1, 2]));
        drop(server);
        for (today, users) in
            [("2026-07-01", [1, 2]), ("2026-07-02", [0, 1]), ("2026-07-03", [0, 0])]
        {
            let server = Server::start(workspace, &format!("--live --today {today}"));
            assert_eq!(recent_users(&server), json!(users), "{today}");
        }
    });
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
    in_each_kind(|workspace| {
        let server = Server::start(workspace, LIVE);
        server.post(
            "ingest",
            event("x", "2026-06-29T20:00:00Z") + &event("y", "2026-06-29T20:00:00"),
        );
        assert_eq!(recent_users(&server), json!([1, 3]));
        workspace.run("build events.csv --out index --timezone Asia/Tokyo").ok();
        server.follow(workspace);
        assert_eq!(recent_users(&server), json!([2, 3]));
    });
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
