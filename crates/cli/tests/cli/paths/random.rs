//! Seeded builds and questions, against brute force.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use fastrand::Rng;
use serde_json::{Value, json};
use sparse_index_core::manifest::{FILE_NAME, Manifest};

use super::oracle::{Journey, NAMES, figures, question};
use crate::support::Workspace;

const WINDOWS: [u8; 2] = [2, 9];

/// In the order of a path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    day: u8,
    millisecond: u16,
    order: Option<i8>,
    name: &'static str,
    cents: Option<i64>,
    tenant: u8,
    user: u8,
}

fn events(random: &mut Rng, is_ordered: bool, has_ties: bool) -> Vec<Event> {
    let event = |at| Event {
        day: random.u8(19..=30),
        millisecond: if has_ties { random.u16(..2) } else { at },
        order: (is_ordered && random.bool()).then(|| random.i8(-1..2)),
        name: NAMES[random.usize(..4).min(random.usize(..4))],
        cents: random.bool().then(|| random.i64(-500..100_000)),
        tenant: random.u8(..2),
        user: random.u8(..60).min(random.u8(..60)),
    };
    (0..700).map(event).collect()
}

fn csv(events: &[Event]) -> String {
    let rows = events.iter().map(|Event { day, millisecond, order, name, cents, tenant, user }| {
        let order = order.map_or(String::new(), |it| it.to_string());
        let value = cents.map_or(String::new(), |it| (it as f64 / 100.0).to_string());
        format!("{tenant},{user},{name},2026-06-{day} 23:00:00.{millisecond:03},{order},{value}\n")
    });
    "tenant,user_id,event,event_time,seq,price\n".to_owned() + &String::from_iter(rows)
}

fn journeys(sorted: &[Event], tenant: u8, days: u8) -> Vec<Journey> {
    let mut users = BTreeMap::<u8, Journey>::new();
    for event in sorted.iter().filter(|it| it.tenant == tenant && it.day + days > 30) {
        users.entry(event.user).or_default().push((event.name, event.cents));
    }
    users.into_values().collect()
}

/// Makes `bare` an index with the same paths and no timelines, as the Spark job builds them.
fn copy_without_timelines(workspace: &Workspace) {
    let generation = format!("generations/{}", workspace.names_in("index/generations")[0]);
    let read =
        |path: &str| fs::read(workspace.path(&format!("index/{generation}/{path}"))).unwrap();
    let mut manifest = Manifest::parse(&read(FILE_NAME)).unwrap();
    (manifest.summary.timelines, manifest.directories, manifest.blocks) = Default::default();
    for (_, file) in manifest.all_files() {
        workspace.write(&format!("bare/{generation}/{}", file.path), read(&file.path));
    }
    workspace.write(&format!("bare/{generation}/{FILE_NAME}"), manifest.to_json().unwrap());
    workspace.run("activate bare").ok();
}

/// Gives how many answers were not exact, and how many came from paths.
fn check(seed: u64, max_length: usize, index: &str) -> (usize, usize) {
    let (workspace, mut random) = (Workspace::new(), Rng::with_seed(seed));
    let order = if seed.is_multiple_of(2) { " --order-column seq" } else { "" };
    // Only paths alone order tied events by name.
    let mut events = events(&mut random, !order.is_empty(), index == "bare");
    workspace.write("events.csv", csv(&events));
    let options = "--horizon 10 --count-up-to 3 --paths 9,2 --value-column price --max-path-length";
    workspace.run(&format!("build events.csv --out index {options} {max_length}{order}")).ok();
    copy_without_timelines(&workspace);
    events.sort();

    let asked = Vec::from_iter((0..400).map(|_| {
        let (tenant, days) = (random.u8(..2), random.choice(WINDOWS).unwrap());
        let users = journeys(&events, tenant, days);
        let (mut request, truth) = question(&mut random, &users);
        (request["tenant"], request["days"]) = (json!(tenant), json!(days));
        (request, truth, users.iter().filter(|user| user.len() > max_length).count())
    }));
    workspace.write("requests", String::from_iter(asked.iter().map(|it| format!("{}\n", it.0))));
    let responses = workspace.run(&format!("query {index} requests")).ok();
    assert_eq!(responses.lines().count(), asked.len());

    let mut inexact = 0;
    for ((request, truth, cut_users), response) in asked.iter().zip(responses.lines()) {
        let response: Value = serde_json::from_str(response).unwrap();
        let (result, context) = (&response["results"][0], format!("{seed}: {request} {response}"));
        let found = figures(request["op"].as_str().unwrap(), result);
        let is_exact = result["exact"] != false;
        inexact += usize::from(!is_exact);
        assert!(is_exact || (*cut_users > 0 && request.get("where").is_none()), "{context}");
        for key in found.keys().chain(truth.keys()).collect::<BTreeSet<_>>() {
            let (figure, unlisted) = (truth.get(key).copied().unwrap_or(0.0), (0.0, 0.0));
            let Some(&(least, most)) = found.get(key).or(is_exact.then_some(&unlisted)) else {
                continue;
            };
            assert!(least <= figure && figure <= most, "{key} is {figure} in {context}");
            assert!(most - least <= if is_exact { 0.0 } else { *cut_users as f64 }, "{context}");
        }
    }
    (inexact, responses.matches(r#""layer":"paths""#).count())
}

#[test]
fn answers_equal_a_scan_of_whole_paths() {
    for (seed, index) in [(0, "index"), (1, "index"), (2, "bare"), (3, "bare")] {
        assert!(matches!(check(seed, 256, index), (0, 200..)));
    }
}

#[test]
fn timelines_answer_where_paths_are_cut() {
    assert_eq!(check(8, 3, "index").0, 0);
}

#[test]
fn bounds_hold_the_truth_where_paths_are_cut_and_there_are_no_timelines() {
    for (seed, max_length) in [(4, 1), (5, 2), (6, 3), (7, 6)] {
        assert!(check(seed, max_length, "bare").0 > 20);
    }
}
