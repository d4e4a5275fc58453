//! The index, through the page format, against a scan of the raw events.
#![allow(clippy::unwrap_used)]

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
};

use proptest::{prelude::*, test_runner::RngSeed};
use sparse_index_core::{Day, Predicate, Tally, TenantIndex, TenantRows, layers::sets};

/// A user, an event and a day.
type Event = (u16, u8, i32);

#[derive(Clone, Debug)]
enum Filter {
    Any(Vec<u8>),
    All(Vec<u8>),
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Box<Filter>),
}

impl Filter {
    fn holds(&self, done: &BTreeSet<String>) -> bool {
        match self {
            Filter::Any(events) => events.iter().any(|&event| done.contains(&name(event))),
            Filter::All(events) => events.iter().all(|&event| done.contains(&name(event))),
            Filter::And(parts) => parts.iter().all(|part| part.holds(done)),
            Filter::Or(parts) => parts.iter().any(|part| part.holds(done)),
            Filter::Not(part) => !part.holds(done),
        }
    }

    fn compile(&self, index: &TenantIndex) -> Predicate {
        let id = |&event: &u8| index.event_id(&name(event));
        let each = |parts: &[Filter]| parts.iter().map(|part| part.compile(index)).collect();
        match self {
            Filter::Any(events) => Predicate::Any(events.iter().filter_map(id).collect()),
            Filter::All(events) => {
                let known: Option<_> = events.iter().map(id).collect();
                known.map_or(Predicate::NO_ONE, Predicate::All)
            }
            Filter::And(parts) => Predicate::and(each(parts)),
            Filter::Or(parts) => Predicate::or(each(parts)),
            Filter::Not(part) => Predicate::Not(Box::new(part.compile(index))),
        }
    }
}

fn name(event: u8) -> String {
    format!("e{event:03}")
}

/// Common events at both ends of the alphabet, so that filters match on either side of bit 64.
fn event() -> impl Strategy<Value = u8> {
    prop_oneof![0..4u8, 146..150u8, 0..150u8]
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    prop::collection::vec((0..80u16, event(), -5..25i32), 1..900)
}

fn filter() -> impl Strategy<Value = Filter> {
    let list = || prop::collection::vec(event(), 0..4);
    let one = || event().prop_map(|event| Filter::Any(vec![event]));
    let not_one = one().prop_map(|part| Filter::Not(Box::new(part)));
    let leaf =
        prop_oneof![list().prop_map(Filter::Any), list().prop_map(Filter::All), one(), not_one];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..7).prop_map(Filter::And),
            prop::collection::vec(inner.clone(), 0..7).prop_map(Filter::Or),
            inner.prop_map(|part| Filter::Not(Box::new(part))),
        ]
    })
}

fn tally(events: &[Event]) -> TenantRows {
    let mut tally = Tally::default();
    let mut users: BTreeMap<u16, BTreeMap<u32, Day>> = BTreeMap::new();
    for &(user, event, day) in events {
        let state = users.entry(user).or_default();
        let last = state.entry(tally.event_id(&name(event))).or_insert(Day(day));
        *last = Day(day).max(*last);
    }
    for state in users.into_values() {
        tally.add_user(&mut Vec::from_iter(state));
    }
    tally.finish().unwrap()
}

fn scan(events: &[Event], filter: &Filter, start: i32) -> Vec<BTreeSet<String>> {
    let mut users: BTreeMap<u16, BTreeSet<String>> = BTreeMap::new();
    for &(user, event, _) in events.iter().filter(|event| event.2 >= start) {
        users.entry(user).or_default().insert(name(event));
    }
    users.into_values().filter(|done| filter.holds(done)).collect()
}

fn ranked<T: Ord>(items: impl Iterator<Item = T>) -> Vec<(T, u64)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_window_equals_a_scan(events in events(), filter in filter()) {
        let pages = sets::pack("tenant", 30, &tally(&events)).unwrap();
        let index = TenantIndex::new(sets::unpack(&pages).unwrap());
        let audience = index.select(&filter.compile(&index), Day(-6));
        for start in -6..=25 {
            let users = scan(&events, &filter, start);
            prop_assert_eq!(audience.count(Day(start)), users.len() as u64);
            let narrow = index.select(&filter.compile(&index), Day(start));
            prop_assert_eq!(narrow.count(Day(start)), users.len() as u64);

            let by_event = ranked(users.iter().flatten().map(String::as_str));
            prop_assert_eq!(audience.events(Day(start)), by_event);

            let by_set = ranked(users.iter().map(|done| done.iter().map(String::as_str).collect()));
            let (sets, distinct) = audience.sets(Day(start), 10);
            let named: Vec<(Vec<&str>, u64)> =
                sets.iter().map(|&(set, users)| (index.rows().names(set).collect(), users)).collect();
            prop_assert_eq!(distinct, by_set.len());
            prop_assert_eq!(&named[..], &by_set[..by_set.len().min(10)]);
        }
    }

    #[test]
    fn rows_do_not_depend_on_how_users_were_split(events in events(), cut in 0..80u16) {
        let (low, high): (Vec<Event>, Vec<Event>) = events.iter().partition(|event| event.0 < cut);
        let mut merged = Tally::default();
        merged.add_tenant(&tally(&high));
        merged.add_tenant(&tally(&low));
        prop_assert_eq!(merged.finish().unwrap(), tally(&events));
    }
}

/// 5,000 users with four of 5,000 events each, on a day each: nearly every set is one user's.
fn many_names() -> TenantIndex {
    let (mut tally, mut random) = (Tally::default(), fastrand::Rng::with_seed(1));
    let events: Vec<_> = (0..5_000).map(|n| tally.event_id(&format!("{n:04}"))).collect();
    for _ in 0..5_000 {
        let event = |day: usize| (events[4 * random.usize(..1_250) + day], Day(day as i32));
        tally.add_user(&mut [0, 1, 2, 3].map(event));
    }
    TenantIndex::new(tally.finish().unwrap())
}

#[test]
fn a_set_of_a_few_events_takes_a_few_bytes_however_many_names_there_are() {
    let index = many_names();
    let per_set = index.memory_bytes() / index.rows().sets().len();
    assert!(per_set < 80, "{per_set} bytes");
}

#[test]
fn a_list_of_names_costs_the_same_however_it_is_spelled() {
    let index = many_names();
    let cost = |predicate: Predicate| {
        let steps = Cell::new(0);
        let spend = |more| {
            steps.set(steps.get() + more);
            Ok::<_, ()>(())
        };
        (index.try_select(&predicate, Day(0), &spend).unwrap().count(Day(0)), steps.get())
    };
    let not = |part| Predicate::Not(Box::new(part));
    let (names, each) =
        (0..200, || (0..200).map(|event| Predicate::Any([event].into_iter().collect())));
    let (any, all) = (Predicate::Any(names.clone().collect()), Predicate::All(names.collect()));
    for (spelled_out, listed) in [
        (Predicate::or(each().collect()), any.clone()),
        (Predicate::and(each().collect()), all.clone()),
        (Predicate::and(each().map(not).collect()), not(any)),
        (Predicate::or(each().map(not).collect()), not(all)),
    ] {
        let ((users, steps), (expected, least)) = (cost(spelled_out), cost(listed));
        assert!(users == expected && steps < 2 * least, "{users} {expected} {steps} {least}");
    }
}

#[test]
fn rows_that_repeat_are_summed_on_the_way() {
    let mut tally = Tally::default();
    let set = [tally.event_id("View")].into_iter().collect();
    for _ in 0..1_100 {
        tally.add_rows(&set, (0..1_000).map(|day| (Day(day), 1)));
    }
    let tenant = tally.finish().unwrap();
    assert_eq!((tenant.rows().len(), tenant.users()), (1_000, 1_100_000));
}

#[test]
fn more_users_with_an_existing_set_and_day_add_no_row() {
    let mut tally = Tally::default();
    let (view, cart) = (tally.event_id("View"), tally.event_id("Cart"));
    for _ in 0..1_000_001 {
        tally.add_user(&mut [(view, Day(30)), (cart, Day(20))]);
    }
    let tenant = tally.finish().unwrap();
    assert_eq!((tenant.rows().len(), tenant.users()), (3, 1_000_001));
}
