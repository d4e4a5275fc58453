use proptest::{prelude::*, test_runner::RngSeed};
use sparse_index_build::{BuildError, MIN_MEMORY_BYTES, Options};
use sparse_index_core::{
    Day,
    erased::{Erased, Erasure},
};

use crate::{
    aggregation::{JUNE_30, assert_exact, csv, event},
    support::*,
};

fn add(base: &Generation, events: &[State]) -> Generation {
    build_file(csv(events), &base.options()).unwrap()
}

fn add_rows(rows: &str, options: &Options) -> Result<Generation, BuildError> {
    build_file(HEADER.to_owned() + rows, options)
}

/// An erasure writes a generation whole, even if it names no one.
fn compacted(patched: &Generation) -> Generation {
    let summary = &patched.built.manifest.summary;
    let erasure =
        Erasure { number: 1, at: summary.generation.started(), home: summary.generation.clone() };
    let erased = Some((erasure, Erased::new([0; _]).into()));
    build_inputs(&[], &Options { erased, today: Some(summary.as_of), ..patched.options() }).unwrap()
}

#[track_caller]
fn assert_same(chain: &Generation, full: &Generation) {
    let summary = |it: &Generation| {
        let summary = &it.built.manifest.summary;
        (summary.as_of, summary.horizon_days, summary.totals)
    };
    assert_eq!(summary(chain), summary(full));
    assert!(chain.states() == full.states(), "users/ differs");
    assert!(chain.tenants() == full.tenants(), "sets/ differs");
    assert_eq!(chain.waiting(), full.waiting());
}

/// Events up to 40 days before a day that may lie in the past or after today, and by how much the
/// horizon shrinks.
fn step() -> impl Strategy<Value = (Vec<State>, u16)> {
    let events =
        (prop::collection::vec(event(), 0..120), -40..20i32).prop_map(|(events, shift)| {
            events.into_iter().map(|(t, u, e, Day(day))| (t, u, e, Day(day + shift))).collect()
        });
    (events, prop_oneof![3 => Just(0), 1 => 0..4u16])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_chain_of_incremental_builds_equals_one_full_build(
        first in prop::collection::vec(event(), 1..200),
        steps in prop::collection::vec(step(), 1..6),
        horizon_days in 25..50u16,
    ) {
        let mut options = Options { horizon_days, ..Options::default() };
        let mut chain = build_file(csv(&first), &options).unwrap();
        let mut all = first;
        for (mut events, shrink) in steps {
            events.extend(all.iter().step_by(7).cloned());
            all.extend(events.clone());
            options.horizon_days -= shrink;
            let shrunk = Options { horizon_days: options.horizon_days, ..chain.options() };
            match (build_file(csv(&events), &shrunk), build_file(csv(&all), &options)) {
                (Ok(next), Ok(full)) => {
                    let whole = next.built.manifest.summary.patch.is_some().then(|| compacted(&next));
                    assert_same(whole.as_ref().unwrap_or(&next), &full);
                    assert_exact(whole.as_ref().unwrap_or(&next), &all, &[1, 7, options.horizon_days]);
                    chain = next;
                }
                (Err(BuildError::NoEvents(_)), Err(BuildError::NoEvents(_))) => break,
                (next, full) => panic!("{:?}, but in full {:?}", next.err(), full.err()),
            }
        }
    }
}

#[test]
fn users_are_merged_across_files_and_row_groups() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut events = |count, last_day: i32, tenants: &[&str]| -> Vec<State> {
        let event = |_| {
            let tenant = random.choice(tenants).unwrap().to_string();
            let (user, name) = (random.u32(..200_000).to_string(), format!("e{}", random.u8(..5)));
            (tenant, user, name, Day(last_day - random.i32(0..30)))
        };
        (0..count).map(event).collect()
    };
    let old = events(120_000, JUNE_30.0, &["b", "d", "d", "d", "f"]);
    let base = build_file(csv(&old), &Options { horizon_days: 30, ..Options::default() }).unwrap();
    let files = &base.built.manifest.users;
    assert!(files.len() > 1);

    // Tenants before, between and after the known ones, and the users at which files begin.
    let mut new = events(3_000, JUNE_30.0 + 2, &["a", "b", "c", "d", "g"]);
    let firsts = files.iter().map(|file| file.first_key());
    new.extend(firsts.map(|(tenant, user)| (tenant.into(), user.into(), "Edge".into(), JUNE_30)));
    let next = add(&base, &new);
    assert_exact(&next, &[old, new.clone()].concat(), &[1, 30]);

    let tight = Options { memory_bytes: MIN_MEMORY_BYTES, threads: 1, ..base.options() };
    assert_eq!(build_file(csv(&new), &tight).unwrap().built.manifest, next.built.manifest);
}

#[test]
fn a_waiting_event_counts_once_its_day_has_come_whatever_the_columns() {
    let early = Options {
        as_of: Some(JUNE_30),
        complete_until: Some("2026-07-01T00:00:00Z".parse().unwrap()),
        ..Options::default()
    };
    let rows = "t,u,View,2026-06-30\nt,u,Buy,2026-07-02\nt,u,Renew,2026-08-01\n";
    let base = add_rows(rows, &early).unwrap();

    let mut options = base.options();
    options.rows.time_format = Some("%d.%m.%Y".to_owned());
    options.rows.user_column = vec!["who".to_owned()];
    let next = build_file("tenant,who,event,dt\nt,v,View,01.07.2026\n", &options).unwrap();
    assert_eq!(next.lines(), ["t|u|Buy|2026-07-02", "t|u|View|2026-06-30", "t|v|View|2026-07-01"]);
    assert_eq!(next.waiting(), ["t|u|Renew|2026-08-01"]);
    assert_eq!(next.built.manifest.summary.complete_until, early.complete_until);
}

#[test]
fn what_needs_the_events_themselves_is_refused() {
    let rows = "t,u,View,2026-06-30\n";
    let base = add_rows(rows, &Options { horizon_days: 30, ..in_zone("Asia/Tokyo") }).unwrap();
    assert_eq!(add(&base, &[]).built.manifest.summary.timezone, "Asia/Tokyo");
    for (options, cause) in [
        (Options { timezone: Options::default().timezone, ..base.options() }, "not of UTC"),
        (Options { horizon_days: 31, ..base.options() }, "keeps 30 days, not 31"),
        (Options { as_of: Some(Day(JUNE_30.0 - 1)), ..base.options() }, "after 2026-06-29"),
    ] {
        assert_fails(add_rows(rows, &options), &[cause, "build in full"]);
    }
}

#[test]
fn a_damaged_base_is_refused() {
    let rows = "t,u,View,2026-06-30\nt,u,Renew,2026-08-01\n";
    for file in 0..3 {
        let base = add_rows(rows, &Options::default()).unwrap();
        let path = &base.built.manifest.files().nth(file).unwrap().path;
        let mut content = std::fs::read(base.path().join(path)).unwrap();
        content[20] ^= 1;
        std::fs::write(base.path().join(path), content).unwrap();
        assert_fails(add_rows("", &base.options()), &[path, "checksum", "build in full"]);
    }
}

#[test]
fn a_base_whose_sets_and_users_disagree_is_refused() {
    let mut base = add_rows("t,u,View,2026-06-30\n", &Options::default()).unwrap();
    base.built.manifest.users.clear();
    assert_fails(add_rows("", &base.options()), &["lead to 1 users, not 0"]);
}
