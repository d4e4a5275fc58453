//! Every op includes posted events, and each event counts once.

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    increments::{build, mixed_requests},
    oracle::Event,
    random::{LAST_DAY, check, compare, events},
};
use crate::{events::LIVE, serving::*, support::Workspace};

fn lines(events: &[Event]) -> String {
    let line = |Event { user, name, second, order, value, country, id, .. }: &Event| {
        let (user, time) = (format!("u{user}"), Timestamp::from_second(*second).unwrap());
        let row = json!({
            "user_id": user, "event": name, "timestamp": time,
            "sequence": order, "price": value, "country": country, "row_id": id,
        });
        format!("{row}\n")
    };
    events.iter().map(line).collect()
}

fn start(workspace: &Workspace, options: &str) -> Server {
    Server::start(workspace, &format!("{LIVE} --allow-user-ids{options}"))
}

/// Compares live answers with brute force, and says how many have bounds.
#[track_caller]
fn check_live(server: &Server, events: &[Event], random: &mut Rng) -> usize {
    let requests = mixed_requests(random);
    let reply = server.post("batch", json!({"requests": requests}).to_string());
    let responses = reply["responses"].as_array().unwrap();
    responses.iter().for_each(|response| assert_eq!(response["live"], true, "{response}"));
    compare(responses, events, &requests)
}

fn active(workspace: &Workspace) -> Value {
    workspace.run("status index --json").json()["active"]["generation"].clone()
}

#[test]
fn the_last_version_of_an_id_counts_through_a_build_a_rollback_and_a_kill() {
    for (seed, ties) in [(1, false), (2, true)] {
        let (random, workspace) = (&mut Rng::with_seed(seed), Workspace::new());
        let mut events = events(random, 80, ties);
        build(&workspace, &events[..], "--id-column row_id");
        let built = events.clone();
        events.extend(
            self::events(random, 100, ties).into_iter().map(|it| Event { id: it.id + 1_000, ..it }),
        );
        let server = start(&workspace, "");
        server.post("ingest", lines(&events[built.len() - 30..]));
        check_live(&server, &events, random);

        // Of built rows and of posted ones.
        for event in events.iter_mut().filter(|it| it.day() < LAST_DAY).step_by(5) {
            (event.name, event.value) = ('d', Some(7));
            event.second -= random.choice([0, 100_000]).unwrap();
            server.post("ingest", lines(std::slice::from_ref(event)));
        }
        check_live(&server, &events, random);

        build(&workspace, &events[..events.len() - 50], "");
        server.follow(&workspace);
        check_live(&server, &events, random);
        workspace.run("rollback index").ok();
        server.follow(&workspace);
        check_live(&server, &events, random);

        drop(server);
        check(&workspace, &events, &mixed_requests(random));
        check_live(&start(&workspace, ""), &events, random);
    }
}

#[test]
fn without_ids_a_body_counts_once_and_a_row_that_the_build_may_have_gives_bounds() {
    let (random, workspace) = (&mut Rng::with_seed(3), Workspace::new());
    let mut events = events(random, 80, false);
    build(&workspace, &events[..], "");
    let built = events.len();
    events.extend(
        self::events(random, 40, false).into_iter().map(|it| Event { user: it.user + 60, ..it }),
    );
    // Equal lines of one body are events of their own.
    events.extend_from_within(built..built + 10);
    let server = start(&workspace, "");
    for _ in 0..2 {
        server.post("ingest", lines(&events[built..]));
        assert_eq!(check_live(&server, &events, random), 0);
    }

    server.post("ingest", lines(&events[..20]));
    events.extend_from_within(..20);
    events.iter_mut().rev().take(20).for_each(|copy| copy.may_be_a_copy = true);
    assert!(check_live(&server, &events, random) > 0);
}

#[test]
fn a_server_folds_its_journal_and_a_folded_event_counts_once() {
    let (random, workspace) = (&mut Rng::with_seed(4), Workspace::new());
    let events = events(random, 5_000, false);
    let (built, posted) = events.split_at(events.len() - 2_000);
    build(&workspace, built, "--as-of 2026-06-30");
    let server = start(&workspace, " --fold-after 1000");
    for body in posted.chunks(1_000) {
        let before = active(&workspace);
        server.post("ingest", lines(body));
        eventually("it has folded", || active(&workspace) != before);
    }
    server.post("ingest", lines(&posted[..1_000]));
    let request = |live| json!({"op": "frequency", "days": 60, "by": "country", "live": live});
    assert_eq!(check(&workspace, &events, &[true, false].map(request)), 0);
}

#[test]
fn a_lake_with_coarser_times_than_the_stream_gives_bounds() {
    let workspace = Workspace::built();
    let server = start(&workspace, "");
    let row = |time| {
        json!({"tenant": "a", "user_id": "9", "event": "View", "timestamp": time}).to_string()
    };
    server.post("ingest", row("2026-06-30T10:00:00.250Z"));
    workspace.write("lake.jsonl", row("2026-06-30T10:00:00Z"));
    workspace.run("build lake.jsonl --out index --force").ok();
    server.follow(&workspace);
    let twice = json!({"tenant": "a", "days": 1, "where": {"event": "View", "at_least": 2}});
    let result = &server.post("count", twice.to_string())["results"][0];
    assert_eq!([&result["users"], &result["users_at_most"]], [0, 1], "{result}");
}

#[test]
fn events_that_were_read_without_a_property_keep_only_the_sets_live() {
    let workspace = Workspace::built();
    let server = start(&workspace, "");
    server.post(
        "ingest",
        r#"{"tenant": "a", "user_id": "9", "event": "View", "dt": "2026-06-30", "os": "x"}"#,
    );
    workspace.write("lake.csv", "tenant,user_id,event,dt,os\na,1,View,2026-06-30,y\n");
    workspace.run("build lake.csv --out index --force --property os").ok();
    server.follow(&workspace);
    let plain = server.get("count?tenant=a&days=1").1;
    assert_eq!((&plain["live"], &plain["results"][0]["users"]), (&json!(true), &json!(2)));
    let split = server.get("count?tenant=a&days=1&by=os").1;
    assert_eq!((&split["live"], &split["results"][0]["users"]), (&json!(false), &json!(1)));
    assert!(split["not_live_reason"].as_str().unwrap().contains("read without a property"));
}

#[test]
fn an_id_is_its_users_own() {
    let workspace = Workspace::new();
    workspace.write("lake.csv", "user_id,event,dt,id\nold,View,2026-06-30,1\n");
    workspace.run("build lake.csv --out index --no-tenant --id-column id").ok();
    let server = start(&workspace, "");
    // They are replayed together, and in order of user.
    for user in ["b", "a"] {
        server.post(
            "ingest",
            json!({"user_id": user, "event": "View", "dt": "2026-06-30", "id": 1}).to_string(),
        );
    }
    assert_eq!(workspace.run("count index --days 1 --json").json()["results"][0]["users"], 3);
}

#[test]
fn any_of_several_events_that_are_alike_may_be_the_lakes() {
    let workspace = Workspace::new();
    let row = |os| {
        json!({"user_id": "1", "event": "View", "dt": "2026-06-30", "os": os}).to_string() + "\n"
    };
    workspace.write("lake.jsonl", row("b"));
    let build = || workspace.run("build lake.jsonl --out index --no-tenant --property os").ok();
    build();
    let server = start(&workspace, "");
    server.post("ingest", row("a") + &row("b"));
    build();
    server.follow(&workspace);
    let result = &server.get("frequency?days=1&by=os").1["results"][0];
    let group = result["groups"].as_array().unwrap().iter().find(|it| it["value"] == "b").unwrap();
    assert_eq!([&group["total"], &group["total_at_most"]], [1, 2]);
}
