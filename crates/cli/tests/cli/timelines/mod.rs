//! Timelines against brute force. `bench/timecheck.py` covers retention, attribution and timing.

mod commands;
mod increments;
mod live;
mod oracle;
mod patches;
mod random;

use std::collections::BTreeSet;

use fastrand::Rng;
use random::{OPTIONS, ask, check, csv, events, plain_request, request};
use serde_json::{Value, json};

use crate::support::Workspace;

fn requests(random: &mut Rng, count: usize) -> Vec<Value> {
    (0..count).map(|_| request(random)).collect()
}

#[test]
fn any_op_on_any_window_agrees_with_brute_force() {
    for (seed, ties) in [(1, false), (2, true), (3, true)] {
        let (random, workspace) = (&mut Rng::with_seed(seed), Workspace::new());
        let events = events(random, 60, ties);
        workspace.write("events.csv", csv(&events));
        workspace.run(&format!("build events.csv --out index {OPTIONS}")).ok();
        assert_eq!(check(&workspace, &events, &requests(random, 300)) > 0, ties);
    }
}

#[test]
fn every_layer_gives_the_same_figures() {
    let mut layers = BTreeSet::new();
    for (seed, ties, cut) in [(1, false, 256), (2, true, 256), (3, false, 3)] {
        let (random, workspace) = (&mut Rng::with_seed(seed), Workspace::new());
        workspace.write("events.csv", csv(&events(random, 200, ties)));
        let faster = format!("--paths 7,30 --count-up-to 2 --max-path-length {cut}");
        workspace.run(&format!("build events.csv --out index {OPTIONS} {faster}")).ok();
        let mut requests = Vec::from_iter((0..200).map(|_| plain_request(random)));
        requests.iter_mut().for_each(|it| it["days"] = json!([7, 30]));
        let cheapest = ask(&workspace, "index", &requests);
        // Every event passes this, and only timelines can tell so.
        requests
            .iter_mut()
            .for_each(|it| it["properties"] = json!({"country": ["DE", "FR", null]}));
        for (cheapest, other) in cheapest.iter().zip(ask(&workspace, "index", &requests)) {
            assert_eq!(
                (&other["layer"], &other["results"]),
                (&json!("timelines"), &cheapest["results"])
            );
            layers.insert(cheapest["layer"].as_str().unwrap().to_owned());
        }
    }
    assert_eq!(Vec::from_iter(layers), ["paths", "repeats", "sets", "timelines"]);
}

#[test]
fn a_tenant_of_several_shards_sums_up_before_and_after_an_increment() {
    let (random, workspace) = (&mut Rng::with_seed(4), Workspace::new());
    let events = events(random, 90_000, false);
    let (most, rest) = events.split_at(events.len() - 5_000);
    workspace.write("most.csv", csv(most));
    workspace.write("rest.csv", csv(rest));
    workspace.run(&format!("build most.csv --out index {OPTIONS}")).ok();
    let generation = format!("index/generations/{}", workspace.names_in("index/generations")[0]);
    let files = workspace.names_in(&format!("{generation}/timelines"));
    assert!(files.iter().filter(|name| name.starts_with("blocks")).count() > 1, "{files:?}");

    let requests = [
        json!({"op": "funnel", "days": 60, "steps": ["a", "b", "a"], "within": 200_000}),
        json!({"op": "users", "days": 9, "limit": 100_000, "any": ["d"]}),
    ];
    check(&workspace, most, &requests[..1]);
    workspace.run("build rest.csv --out index --incremental").ok();
    check(&workspace, &events, &requests);
}
