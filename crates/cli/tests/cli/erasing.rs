//! `erase` on a folder.

use serde_json::{Value, json};
use sparse_index_testkit::files_with_trace;

use crate::{events::*, serving::*, support::*};

const GONE: &str = "forget-me-4711";

fn event(tenant: &str, user: &str, day: &str) -> String {
    format!("{}\n", json!({"tenant": tenant, "user_id": user, "event": "View", "dt": day}))
}

fn users(server: &Server, tenant: &str) -> Value {
    server.get(&format!("count?tenant={tenant}&days=30")).1["results"][0]["users"].clone()
}

#[test]
fn nothing_brings_an_erased_user_back_and_no_byte_has_their_id() {
    in_each_kind(|workspace| {
        let traces = || files_with_trace(&workspace.path("index"), GONE);
        let rows = format!("a,{GONE},View,2026-06-29\na,{GONE},View,2026-07-02\n");
        workspace.write("lake.csv", format!("{EVENTS}{rows}"));
        let rebuild =
            "build lake.csv --out index --as-of 2026-06-30 --complete-until 2026-07-03T00:00:00Z";
        (0..2).for_each(|_| _ = workspace.run(rebuild).ok());
        let server = Server::start(workspace, LIVE);
        let posted = event("a", GONE, "2026-06-30") + &event("a", "stays", "2026-06-30");
        server.post("ingest", posted.clone() + &event("a", GONE, "no date"));
        assert_eq!(users(&server, "a"), 5);
        for place in ["/users/", "/waiting/", "/journal/", "/rejected/"] {
            assert!(traces().iter().any(|path| path.contains(place)), "{place}: {:?}", traces());
        }

        let report = workspace.run(&format!("erase index {GONE} --tenant a --json")).json();
        assert_eq!([&report["users_removed"], &report["records_removed"]], [1, 1]);
        let assert_gone = |server: &Server, after: &str| {
            assert_eq!(users(server, "a"), 4, "after {after}");
            assert_eq!(traces(), [""; 0], "after {after}");
        };
        assert_gone(&server, "the erasure");
        assert_eq!(server.post("ingest", &posted)["erased"], 1);
        assert_gone(&server, "a redelivery");
        for command in [
            "rollback index",
            rebuild,
            "build lake.csv --out index --incremental --as-of 2026-06-30",
        ] {
            workspace.run(command).ok();
            server.follow(workspace);
            assert_gone(&server, command);
        }
        drop(server);
        assert_gone(&Server::start(workspace, "--live --today 2026-07-02"), "a restart");
    });
}

#[test]
fn an_id_is_erased_in_the_tenants_that_are_named() {
    let workspace = Workspace::built();
    let all = || workspace.run("count index --all-tenants --days 30 --format jsonl").ok();
    let users =
        |line: &str| serde_json::from_str::<Value>(line).unwrap()["results"][0]["users"].clone();
    workspace.run("erase index 1").fails(2, "pass --tenant or --all-tenants");
    workspace.run("erase index 1 --tenant a").ok();
    assert_eq!(Vec::from_iter(all().lines().map(users)), [1, 2]);
    workspace.run("erase index 1 2 --all-tenants").ok();
    assert_eq!(Vec::from_iter(all().lines().map(users)), [1]);
    assert!(workspace.run("erase index nobody --tenant a").stderr.contains("check their spelling"));
}

#[test]
fn a_list_of_ids_is_read_as_people_save_it() {
    for list in ["1\n2\n", "\u{feff}user_id\r\n\r\n \"1\" \r\n2", "1\r2\r"] {
        let workspace = Workspace::built();
        workspace.run_with_input("erase index --file - --tenant a", list).ok();
        assert_eq!(workspace.users(), 1, "{list:?}");
    }
    let workspace = Workspace::built();
    let erase = |list| workspace.run_with_input("erase index --file - --tenant a", list);
    erase("1\na,2\n").fails(1, "line 2 has several columns");
    erase("\n\n").fails(1, "no id to erase");
    assert_eq!(workspace.users(), 3);
}

#[test]
fn a_generation_from_elsewhere_goes_live_only_if_it_lacks_the_erased() {
    let workspace = Workspace::built();
    workspace.run("erase index 1 --tenant a").ok();
    workspace.write("clean.csv", EVENTS.replace("a,1,", "a,4,"));
    let activate = |file: &str| {
        let built =
            workspace.run(&format!("build {file}.csv --out {file} --sets-only --json")).json();
        let generation = built["generation"].as_str().unwrap();
        let place = |index: &str| workspace.path(&format!("{index}/generations/{generation}"));
        std::fs::rename(place(file), place("index")).unwrap();
        workspace.run(&format!("activate index {generation} --force"))
    };
    activate("events").fails(1, "it has users who were erased");
    assert_eq!((workspace.users(), workspace.names_in("index/generations").len()), (2, 1));
    activate("clean").ok();
    assert_eq!(workspace.users(), 3);
}
