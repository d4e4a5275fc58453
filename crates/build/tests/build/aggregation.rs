use std::collections::{BTreeMap, BTreeSet};

use proptest::{prelude::*, test_runner::RngSeed};
use sparse_index_build::{MIN_MEMORY_BYTES, Options, Warning};
use sparse_index_core::{Day, Predicate, TenantIndex};
use sparse_index_ingest::Skipped;

use crate::support::*;

pub const JUNE_30: Day = Day(20_634);

pub fn csv(events: &[State]) -> String {
    let lines =
        events.iter().map(|(tenant, user, event, day)| format!("{tenant},{user},{event},{day}\n"));
    HEADER.to_owned() + &lines.collect::<String>()
}

/// Checks `users/` and every window's events against a scan of `events`.
pub fn assert_exact(generation: &Generation, events: &[State], windows: &[u16]) {
    let summary = &generation.built.manifest.summary;
    let events =
        events.iter().filter(|event| (summary.first_day()..=summary.as_of).contains(&event.3));
    let mut latest = BTreeMap::new();
    for (tenant, user, event, day) in events {
        latest
            .entry((tenant, user, event))
            .and_modify(|last| *last = day.max(*last))
            .or_insert(day);
    }
    let states = generation.states();
    assert!(
        states.iter().map(|(t, u, e, day)| ((t, u, e), day)).eq(latest.clone()),
        "users/ differs"
    );

    let tenants = generation.tenants();
    assert!(tenants.keys().eq(latest.keys().map(|key| key.0).collect::<BTreeSet<_>>()));
    for (tenant, rows) in tenants {
        let index = TenantIndex::new(rows);
        for start in windows.iter().map(|&days| summary.as_of.window_start(days)) {
            let mut users = BTreeMap::<_, Vec<&str>>::new();
            for (key, _) in latest.iter().filter(|(key, day)| *key.0 == tenant && ***day >= start) {
                users.entry(key.1).or_default().push(key.2);
            }
            let mut expected = BTreeMap::new();
            users.into_values().for_each(|set| *expected.entry(set).or_insert(0) += 1);
            let (sets, _) = index.select(&Predicate::EVERYONE, start).sets(start, usize::MAX);
            let found =
                sets.into_iter().map(|(set, users)| (index.rows().names(set).collect(), users));
            assert_eq!(found.collect::<BTreeMap<Vec<_>, u64>>(), expected);
        }
    }
}

pub fn event() -> impl Strategy<Value = State> {
    // Ids on both sides of 16 bytes, or that are each other's start, test the sort's ties. Half of
    // the events are on two days, so that many join into visits.
    ("[ab]{1,2}", "(customer-0000-)?[01é]{1,3}\0?", "[A-J][a-j]?", prop_oneof![0..2, 0..40i32])
        .prop_map(|(tenant, user, event, ago)| (tenant, user, event, Day(JUNE_30.0 - ago)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_events_in_any_files_equal_a_scan(
        files in prop::collection::vec(prop::collection::vec(event(), 1..400), 1..5),
        horizon_days in 10..45u16,
        threads in 1..4usize,
    ) {
        let named: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(files.iter().map(|file| csv(file))).collect();
        let generation = build_files(&named, &Options { horizon_days, threads, ..Options::default() }).unwrap();
        let events = files.concat();
        prop_assert_eq!(Some(generation.built.manifest.summary.as_of), events.iter().map(|e| e.3).max());
        assert_exact(&generation, &events, &[1, 2, 7, horizon_days]);
    }
}

#[test]
fn memory_and_threads_do_not_change_a_byte() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut event = |_| {
        let tenant = if random.u8(..4) > 0 { 0 } else { random.u32(..50) };
        let user = format!("{:>300}", format!("u{}", random.u32(..100_000))).replace(' ', "-");
        let day = Day(JUNE_30.0 - random.i32(0..200));
        (tenant.to_string(), user, format!("e{}", random.u8(..4)), day)
    };
    let events: Vec<State> = (0..110_000).map(&mut event).collect();
    let folder = folder_of(&[("events.csv", csv(&events))]);
    let inputs = files_in(folder.path()).unwrap();
    let with = |memory_bytes, threads| {
        build_inputs(&inputs, &Options { memory_bytes, threads, ..Options::default() })
    };

    let (roomy, tight) = (with(8 << 30, 3).unwrap(), with(MIN_MEMORY_BYTES, 1).unwrap());
    assert_eq!(roomy.built.spilled_bytes, 0);
    assert!(tight.built.spilled_bytes > 20 << 20, "the ids are long enough for several runs");
    assert!(tight.built.manifest.users.len() > 1, "the large tenant spans parts");
    assert_eq!(roomy.built.manifest, tight.built.manifest);
    assert_exact(&tight, &events, &[30]);
}

#[test]
fn every_skipped_row_is_reported_under_its_cause() {
    let rows = "t,u,View,2026-06-30\n,u,View,2026-06-30\nt,,View,junk\nt,u,,2026-06-30\nt,u,View,\n\
                t,u,View,junk\nt,u,View,2026-07-01\nt,u,Old,2026-06-23\nt,u,Edge,2026-06-24\n";
    let options = Options { as_of: Some(JUNE_30), horizon_days: 7, ..skipping() };
    let generation = build_file(HEADER.to_owned() + rows, &options).unwrap();
    assert_eq!(generation.lines(), ["t|u|Edge|2026-06-24", "t|u|View|2026-06-30"]);
    let input = generation.built.input;
    let one_each = Skipped {
        other_items: 0,
        erased: 0,
        no_tenant: 1,
        no_user: 1,
        no_event: 1,
        no_time: 1,
        unreadable: 1,
        after_as_of: 1,
        before_horizon: 1,
    };
    assert_eq!((input.rows_read, input.rows_skipped), (9, one_each));
    assert_eq!(input.warnings, [Warning::MostlySkipped(one_each)]);
    assert_eq!(input.bad_rows[0].row, 7);
}

#[test]
fn an_event_dated_after_today_waits_and_hides_nothing() {
    let rows = "t,u,View,2026-06-30\nt,v,View,2026-06-30\nt,u,View,2099-01-01\n";
    let generation = build_file(HEADER.to_owned() + rows, &Options::default()).unwrap();
    assert_eq!(generation.built.manifest.summary.as_of, JUNE_30);
    assert_eq!(generation.lines(), ["t|u|View|2026-06-30", "t|v|View|2026-06-30"]);
    assert_eq!(generation.built.input.warnings, [Warning::FutureRows(1)]);
}

#[test]
fn tenants_that_are_not_sparse_work_and_are_warned_of() {
    let event = |tenant: &str, user: u32, event: u32| {
        (tenant.into(), format!("u{user}"), format!("e{event}"), JUNE_30)
    };
    let many_names: Vec<State> = (0..5_000).map(|n| event("names", n % 10, n)).collect();
    let bits = |user: u32| {
        (0..9).filter(move |bit| user >> bit & 1 == 1).map(move |bit| event("sets", user, bit))
    };
    let own_sets: Vec<State> = (1..512).flat_map(bits).collect();
    for (events, users, sets, names) in [(many_names, 10, 10, 5_000), (own_sets, 511, 511, 9)] {
        let generation = build_file(csv(&events), &Options::default()).unwrap();
        assert_exact(&generation, &events, &[1]);
        let worst = events[0].0.clone();
        assert_eq!(
            generation.built.input.warnings,
            [Warning::NotSparse { tenants: 1, worst, users, sets, events: names }]
        );
    }
    let alike: Vec<State> = (0..500).map(|user| event("alike", user, user % 3)).collect();
    assert_eq!(build_file(csv(&alike), &Options::default()).unwrap().built.input.warnings, []);
}
