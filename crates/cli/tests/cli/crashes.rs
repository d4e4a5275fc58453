//! What `serve --live` keeps when it, a build or one of its files comes to grief.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use fastrand::Rng;
use serde_json::json;
use sparse_index_core::manifest::{FILE_NAME, Manifest};
use sparse_index_local::Folder;
use sparse_index_store::{
    Journal,
    control::{Cause, ControlState, Job, Stage},
};

use crate::{events::*, serving::*, support::*};

const WRITERS: u64 = 8;
const KILLS: u64 = 5;

/// Sends bodies until one gets no reply, and gives the acknowledged events and that body. A body
/// ends with a user and an event of its own, by which its fate can be told.
fn write_until_killed(server: &Server, seed: u64, replies: &AtomicUsize) -> [Vec<Event>; 2] {
    let (mut random, mut acknowledged) = (Rng::with_seed(seed), Vec::new());
    loop {
        let mut body = random_events(&mut random, &TENANTS, 10);
        let marker = format!("{seed}/{}", acknowledged.len());
        body.push(Event { tenant: "a", user: marker.clone(), name: marker, day: 30 });
        let Some((status, reply)) = server.try_post("ingest", lines(&body)) else {
            return [acknowledged, body];
        };
        assert_eq!((status, &reply["accepted"]), (200, &body.len().into()), "{reply}");
        acknowledged.extend(body);
        replies.fetch_add(1, Ordering::Relaxed);
    }
}

#[test]
fn a_kill_under_eight_writers_loses_no_acknowledged_event() {
    let workspace = Workspace::new();
    let built = random_events(&mut Rng::with_seed(0), &TENANTS[..2], 500);
    build(&workspace, &built);
    let (mut server, mut stored) = (Server::start(&workspace, LIVE), Vec::new());
    for kill in 1..=KILLS {
        let replies = &AtomicUsize::new(0);
        let outcomes: Vec<_> = thread::scope(|scope| {
            let (server, seeds) = (&server, kill * WRITERS..(kill + 1) * WRITERS);
            let writers: Vec<_> = seeds
                .map(|seed| scope.spawn(move || write_until_killed(server, seed, replies)))
                .collect();
            eventually("40 bodies are stored", || replies.load(Ordering::Relaxed) >= 40);
            server.kill();
            writers.into_iter().map(|writer| writer.join().unwrap()).collect()
        });

        server = Server::start(&workspace, LIVE);
        let answers = served(&server);
        for [acknowledged, unanswered] in outcomes {
            stored.extend(acknowledged);
            // Either is right, but then all of the body must count, or none.
            let marker = vec![unanswered.last().unwrap().name.clone()];
            if answers[&("a", 1)].contains_key(&marker) {
                stored.extend(unanswered);
            }
        }
        assert!(answers == brute_force(&[&built, &stored]), "the deltas, after kill {kill}");
    }
    build(&workspace, &built);
    server.follow(&workspace);
    assert!(served(&server) == brute_force(&[&built, &stored]), "the journal");
}

#[test]
fn the_job_of_a_killed_build_does_not_keep_the_index_from_being_live() {
    let (workspace, events) = (Workspace::new(), random_events(&mut Rng::with_seed(2), &["a"], 50));
    build(&workspace, &events);
    let mut state = control(&workspace);
    let (slot, stage) = (state.active.clone().unwrap(), Stage::Verifying { files: 0 });
    state.job = Some(Job { id: state.revision, slot, cause: Cause::Request, stage, claimed: true });
    workspace.write("index/control.json", state.to_json().unwrap());
    assert_eq!(served(&Server::start(&workspace, LIVE)), brute_force(&[&events]));
}

#[test]
fn a_journal_that_is_damaged_or_older_never_passes_for_the_one_that_was_there() {
    let workspace = Workspace::built();
    let server = Server::start(&workspace, LIVE);
    server.post("ingest", lines(&[event_of("first")]));
    let file = workspace.path(&format!("index/journal/{}", workspace.names_in("index/journal")[0]));
    let older = fs::read(&file).unwrap();
    server.post("ingest", lines(&[event_of("second")]));
    server.kill();
    let whole = fs::read(&file).unwrap();
    let changed = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    for damaged in [older, changed(70), changed(whole.len() - 9), vec![b'x'; 10_000], Vec::new()] {
        fs::write(&file, damaged).unwrap();
        workspace.run("serve index --live --listen 127.0.0.1:0").fails(1, "it is damaged");
        workspace.run("count index --tenant a --days 1").fails(1, "it is damaged");
    }

    // What a crash cut short was never acknowledged.
    fs::write(&file, [&whole[..], &whole[..30]].concat()).unwrap();
    Server::start(&workspace, LIVE).post("ingest", lines(&[event_of("third")]));
    assert_eq!(workspace.users(), 6);
    fs::remove_dir_all(workspace.path("index/journal")).unwrap();
    assert_eq!(workspace.users(), 3);
}

#[test]
fn a_changed_letter_in_a_users_id_is_never_counted_as_another_user() {
    for has_block_checksums in [true, false] {
        let (workspace, user) = (Workspace::new(), "only-user-7f3a9c");
        build(&workspace, &[event_of(user)]);
        let generation = workspace.path("index/generations").read_dir().unwrap().next().unwrap();
        let (folder, path) = generation.map(|it| (it.path(), it.path().join(FILE_NAME))).unwrap();
        let mut manifest = Manifest::parse(&fs::read(&path).unwrap()).unwrap();
        manifest.users[0].blocks.take_if(|_| !has_block_checksums);
        fs::write(path, manifest.to_json().unwrap()).unwrap();
        change_a_letter(&folder.join(&manifest.users[0].path), user);

        let server = Server::start(&workspace, LIVE);
        server.post("ingest", lines(&[event_of(user)]));
        let answer = server.get("count?tenant=a&days=1").1;
        assert_eq!((&answer["live"], &answer["results"][0]["users"]), (&json!(false), &json!(1)));
        assert!(answer["not_live_reason"].as_str().unwrap().contains("cannot be trusted"));
        // The event is in the journal, and counts once a sound generation is active.
        build(&workspace, &[event_of("another")]);
        server.follow(&workspace);
        assert_eq!(served(&server), brute_force(&[&[event_of("another"), event_of(user)]]));
    }
}

#[test]
#[cfg(unix)]
fn no_part_of_a_body_counts_after_the_disk_filled_under_it() {
    let (workspace, mut random) = (Workspace::new(), Rng::with_seed(4));
    let mut stored = random_events(&mut random, &TENANTS, 10);
    build(&workspace, &stored);
    let mut command = Command::new("sh");
    let serve = format!("serve index --listen 127.0.0.1:0 {LIVE}");
    let script = format!("trap '' XFSZ; ulimit -f 64; exec \"$0\" {serve}");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_sparse-index")]);
    let server = Server::of(command.current_dir(workspace.path("")).stderr(Stdio::piped()));
    for round in 0.. {
        let users = (0..500).map(|user| event_of(&format!("{round}/{user:0500}")));
        let body = Vec::from_iter(users);
        match server.try_post("ingest", lines(&body)).unwrap().0 {
            200 => stored.extend(body),
            _ => break,
        }
    }
    let (status, answer) = server.get("count?tenant=a&days=30");
    let users: u64 = brute_force(&[&stored])[&("a", 30)].values().sum();
    assert!(status == 503 || answer["results"][0]["users"] == users, "{users}: {answer}");
    server.kill();
    assert!(served(&Server::start(&workspace, LIVE)) == brute_force(&[&stored]));
}

#[tokio::test]
async fn the_journal_loses_only_what_every_stored_generation_has() {
    let workspace = Workspace::new();
    let open = || Folder::new(&workspace.path("index")).journal_to_append(None).unwrap().0;
    let (old, new) = ("20260601T000000.000Z-0.v1.jsonl", "20260701T000000.000Z-0.v1.jsonl");
    let file = open();
    for key in [old, new] {
        let line = json!({"tenant": "a", "user_id": key, "event_name": "View", "event_time": "2026-06-30"});
        file.append(key, line.to_string().into()).await.unwrap();
    }
    let build = |until: &str| {
        workspace.write("events.jsonl", lines(&[event_of(old)]));
        workspace.run(&format!("build events.jsonl --out index --complete-until {until}")).ok();
    };
    build("2026-06-30T00:00:00Z");
    let server = Server::start(&workspace, LIVE);
    let segment = workspace.path(&format!("index/journal/{old}.log"));
    eventually("it is trimmed", || {
        !fs::read(&segment).unwrap().escape_ascii().to_string().contains(old)
    });
    server.post("ingest", lines(&[event_of(new)]));
    assert_eq!(served(&server), brute_force(&[&[event_of(old), event_of(new)]]));

    build("2026-05-01T00:00:00Z");
    server.follow(&workspace);
    let reason = server.get("count?tenant=a&days=1").1["not_live_reason"].to_string();
    assert!(reason.contains("only reaches back to 2026-06-30"), "{reason}");
    server.kill();
    assert_eq!(open().list("", 1).await.unwrap(), [new]);
}

#[test]
fn what_a_later_release_stored_is_not_rewritten_without_it() {
    let workspace = Workspace::built();
    let path =
        format!("index/generations/{}/{FILE_NAME}", workspace.names_in("index/generations")[0]);
    let manifest = fs::read_to_string(workspace.path(&path)).unwrap();
    workspace.write(&path, manifest.replace("\"totals\": {", "\"totals\": {\"visits\": 7,"));
    workspace.run("build events.csv --out index --incremental").fails(1, "totals.visits\"");
    workspace.write(&path, manifest.replace("\"first_user\": \"1\"", "\"first_user\": \"2\""));
    workspace.run("build events.csv --out index --incremental").fails(1, "checksum");
    workspace.write(&path, manifest);

    let mut state = serde_json::to_value(control(&workspace)).unwrap();
    state["active"]["pinned"] = true.into();
    let checksum = crc32fast::hash(state.to_string().as_bytes());
    let stored = json!({"format": 1, "checksum": checksum, "state": state}).to_string();
    workspace.write("index/control.json", &stored);
    assert_eq!(workspace.users(), 3);
    workspace.run("build events.csv --out index").fails(1, "\"state.active.pinned\"");
    assert_eq!(fs::read_to_string(workspace.path("index/control.json")).unwrap(), stored);
}

fn event_of(user: &str) -> Event {
    Event { tenant: "a", user: user.to_owned(), name: "View".to_owned(), day: 30 }
}

/// Wherever the file has `text`.
fn change_a_letter(file: &Path, text: &str) {
    let mut bytes = fs::read(file).unwrap();
    let places =
        Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at..].starts_with(text.as_bytes())));
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| bytes[at + 1] ^= 1);
    fs::write(file, bytes).unwrap();
}

fn control(workspace: &Workspace) -> ControlState {
    ControlState::parse(&fs::read(workspace.path("index/control.json")).unwrap()).unwrap()
}
