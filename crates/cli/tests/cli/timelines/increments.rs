//! Every event counts once, however incremental builds overlap, and generations share their files.

use fastrand::Rng;
use serde_json::Value;

use super::{
    oracle::Event,
    random::{LAST_DAY, OPTIONS, check, csv, events, plain_request},
    requests,
};
use crate::support::Workspace;

pub fn add(workspace: &Workspace, events: &[Event]) -> String {
    workspace.write("more.csv", csv(events));
    let outcome = workspace.run("build more.csv --out index --incremental");
    let warnings = outcome.stderr.clone();
    outcome.ok();
    warnings
}

pub fn build(workspace: &Workspace, events: &[Event], options: &str) {
    workspace.write("events.csv", csv(events));
    workspace.run(format!("build events.csv --out index {OPTIONS} {options}").trim_end()).ok();
}

/// Also some that the sets answer, which must agree with the timelines.
pub fn mixed_requests(random: &mut Rng) -> Vec<Value> {
    let mut mixed = Vec::from_iter((0..40).map(|_| plain_request(random)));
    mixed.iter_mut().for_each(|request| request["days"] = random.u32(1..=60).into());
    mixed.extend(requests(random, 120));
    mixed
}

#[test]
fn a_row_with_a_known_id_replaces_the_earlier_one() {
    for seed in 1..=3 {
        let (random, workspace) = (&mut Rng::with_seed(seed), Workspace::new());
        let mut events = events(random, 60, true);
        // Within one build too, the last row read counts, whatever its time.
        let earlier = events[..20].iter().map(|it| Event {
            name: 'c',
            second: it.second - 90_000 * i64::from(it.user % 2),
            ..it.clone()
        });
        build(
            &workspace,
            &[&Vec::from_iter(earlier), &events[..100]].concat(),
            "--id-column row_id",
        );
        let mut known = 100;
        for more in [0, 30, events.len() - 130] {
            for event in events[known - 40..known]
                .iter_mut()
                .filter(|it| more > 0 && it.day() < LAST_DAY)
                .step_by(3)
            {
                (event.name, event.value) = ('d', Some(7));
                event.second -= random.choice([0, 100_000]).unwrap();
            }
            assert!(!add(&workspace, &events[known - 40..known + more]).contains("copies"));
            known += more;
        }
        check(&workspace, &events, &mixed_requests(random));
    }
}

#[test]
fn a_row_that_equals_an_earlier_one_gives_bounds_without_an_id() {
    for seed in 1..=3 {
        let (random, workspace) = (&mut Rng::with_seed(seed), Workspace::new());
        let mut events = events(random, 60, false);
        build(&workspace, &events[..100], "");
        assert!(
            add(&workspace, &events[80..]).contains("20 row(s) equal rows of an earlier build")
        );
        events.extend_from_within(80..100);
        events.iter_mut().rev().take(20).for_each(|copy| copy.may_be_a_copy = true);
        assert!(check(&workspace, &events, &mixed_requests(random)) > 0);
    }
}

#[test]
fn a_file_that_comes_again_adds_only_the_days_that_were_left_out() {
    let (random, workspace) = (&mut Rng::with_seed(1), Workspace::new());
    let mut events = events(random, 60, false);
    // True repeats within one file are events of their own.
    events.extend_from_within(..10);
    workspace.write("copy.csv", csv(&events));
    build(&workspace, &events, "copy.csv --as-of 2026-06-10");
    for _ in 0..2 {
        assert!(add(&workspace, &events).contains("count once"));
        assert_eq!(check(&workspace, &events, &mixed_requests(random)), 0);
    }
}

#[test]
fn an_event_that_waits_counts_whole_once_its_day_has_come() {
    let (random, workspace) = (&mut Rng::with_seed(1), Workspace::new());
    let events = events(random, 60, false);
    build(&workspace, &events, "--as-of 2026-06-10 --complete-until 2026-07-01T00:00:00Z");
    add(&workspace, &[]);
    assert_eq!(check(&workspace, &events, &mixed_requests(random)), 0);
}

#[test]
fn an_increment_must_keep_the_same_columns() {
    let workspace = Workspace::new();
    build(&workspace, &events(&mut Rng::with_seed(1), 5, false), "");
    let add =
        |options| workspace.run(&format!("build events.csv --out index --incremental {options}"));
    add("--property price").fails(1, r#"its properties are ["country"], not ["price"]"#);
    add("--sets-only").fails(2, "--sets-only");
}
