use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    time::Duration,
};

use jiff::SignedDuration;
use sparse_index_partitions::{Folder, Sealing, Update};

use crate::support::*;

#[test]
fn any_chain_of_updates_finds_what_a_scan_of_the_lake_finds() {
    const KEYS: usize = 300;
    // Keys that begin with one another, and some that are not ASCII.
    let name = |key: usize| {
        format!("{}{}", ["", "s", "sé"][key % 3], "1".repeat(key % 5) + &(key / 3).to_string())
    };
    for seed in 0..6 {
        let (mut random, mut fixture) = (fastrand::Rng::with_seed(seed), Fixture::new());
        let mut lake = BTreeMap::<String, BTreeMap<u8, Vec<String>>>::new();
        for step in 0..25 {
            fixture.now += SignedDuration::from_secs(1);
            let mut touched = BTreeSet::new();
            for _ in 0..if step == 0 { 60 } else { random.usize(1..4) } {
                let partition = format!("day={:02}", random.u8(..40));
                if step > 0 && random.u8(..3) == 0 && lake.remove(&partition).is_some() {
                    fs::remove_dir_all(fixture.path(&partition)).unwrap();
                    continue;
                }
                let keys =
                    Vec::from_iter((0..random.usize(1..120)).map(|_| name(random.usize(..KEYS))));
                let file = random.u8(..2);
                let column = texts(&Vec::from_iter(keys.iter().map(String::as_str)));
                fixture.write(&format!("{partition}/{file}"), column);
                lake.entry(partition.clone()).or_default().insert(file, keys);
                touched.insert(partition);
            }
            let report = if step == 0 { fixture.build().unwrap() } else { fixture.update() };
            touched.retain(|partition| lake.contains_key(partition));
            assert_eq!((report.read, report.partitions), (touched.len(), lake.len()));

            let index = fixture.open();
            for key in (0..KEYS + 9).map(name) {
                let holders =
                    lake.iter().filter(|(_, files)| files.values().any(|it| it.contains(&key)));
                let expected = Vec::from_iter(holders.map(|(partition, _)| partition.as_str()));
                assert_eq!(
                    index.lookup([&*key]).unwrap().partitions,
                    expected,
                    "seed {seed}: {key}"
                );
            }
        }
    }
}

#[test]
fn a_partition_is_sealed_once_it_is_quiet_and_not_the_latest() {
    let mut fixture = Fixture::with(["day=8", "day=9", "day=10"]);
    fixture.date("day=8/a", fixture.now - HOUR / 2);
    fixture.build().unwrap();
    assert_eq!(fixture.unsealed(), ["day=10", "day=8"]);

    fixture.now += HOUR;
    fixture.write("day=11/a", integers(&[4]));
    assert_eq!(fixture.update().read, 1);
    assert_eq!(fixture.unsealed(), ["day=11"]);
}

#[test]
fn the_latest_partition_of_every_region_is_unsealed() {
    for (regions, days) in [(["eu", "us"], ["1", "2"]), (["1", "2"], ["2026-01-01", "2026-01-02"])]
    {
        let on = |day| regions.map(|region| format!("at={region}/day={day}"));
        let fixture = Fixture::with(days.map(on).concat());
        fixture.build().unwrap();
        assert_eq!(fixture.unsealed(), on(days[1]));
    }
}

#[test]
fn sealing_at_once_holds_for_that_build_alone() {
    let fixture = Fixture::with(["day=1", "day=2", "day=4"]);
    fixture.date("day=1/a", fixture.now);
    fixture.build_as("iot.readings", Sealing::AtOnce).unwrap();
    assert_eq!(fixture.unsealed(), ["day=4"]);

    fixture.write("day=2/late", integers(&[1]));
    fixture.write("day=3/copied with its old time", integers(&[1]));
    fixture.update();
    assert_eq!(fixture.unsealed(), ["day=2", "day=3", "day=4"]);
}

#[test]
fn a_late_file_unseals_its_partition_even_with_an_old_time() {
    let mut fixture = Fixture::with(["day=1", "day=2", "day=3"]);
    fixture.build().unwrap();
    fixture.write("day=1/late", integers(&[2]));
    fixture.update();
    assert_eq!(fixture.holders("2"), ["day=1", "day=2"]);
    assert_eq!(fixture.unsealed(), ["day=1", "day=3"]);

    fixture.now += HOUR;
    let report = fixture.update();
    assert!(report.has_changes() && report.read == 0);
    assert_eq!(fixture.unsealed(), ["day=3"]);
}

#[test]
fn a_check_unseals_what_has_changed_whatever_its_time() {
    let fixture = Fixture::with((1..=6).map(|day| format!("day={day}")));
    let (index, lake) = (fixture.built(), Folder(fixture.path("")));
    let unsealed = || index.checked_against(&lake).unwrap().lookup([]).unwrap().unsealed.join(" ");
    assert_eq!(unsealed(), "day=6");

    fixture.write("day=1/moved here", integers(&[9]));
    fixture.write("day=2/a", integers(&[9]));
    fixture.date("day=2/a", fixture.now - HOUR * 9);
    fixture.write("day=03/a", integers(&[9]));
    assert_eq!(unsealed(), "day=03 day=1 day=2 day=3 day=6");
    assert_eq!(index.checked_against(&lake).unwrap().lookup(["4"]).unwrap().partitions, ["day=4"]);
    assert!(index.checked_against(&Folder(fixture.path("gone"))).is_err());
}

#[test]
fn an_update_that_finds_nothing_writes_only_when_the_file_is_old() {
    let fixture = Fixture::with(["day=1", "day=2"]);
    let (built_at, path) = (fixture.built().listed_at(), fixture.index_path());
    for (later, expected) in [(HOUR / 2, built_at), (HOUR, built_at + HOUR)] {
        let (lake, slack) = (Folder(fixture.path("")), Duration::from_hours(1));
        Update::begin(&path).unwrap().finish(&lake, built_at + later, slack).unwrap();
        assert_eq!(fixture.open().listed_at(), expected);
    }
}

#[test]
fn rewriting_a_partition_again_and_again_does_not_grow_the_file() {
    let mut fixture = Fixture::with(["day=1", "day=2", "day=3"]);
    let sizes = Vec::from_iter((0..60).map(|round| {
        fixture.now += HOUR;
        fixture.write("day=2/a", integers(&Vec::from_iter(round * 100..round * 100 + 100)));
        if round == 0 { fixture.build().unwrap() } else { fixture.update() }.bytes.unwrap()
    }));
    assert!(sizes.iter().all(|&size| size < 2 * sizes[0]), "{sizes:?}");
}

#[test]
fn a_failed_update_leaves_the_index_as_it_was() {
    let fixture = Fixture::with(["day=1", "day=2"]);
    fixture.build().unwrap();
    let (path, lake) = (fixture.index_path(), Folder(fixture.path("gone")));
    let before = fs::read(&path).unwrap();
    let error =
        Update::begin(&path).unwrap().finish(&lake, fixture.now, Duration::ZERO).unwrap_err();
    assert!(error.to_string().contains("cannot be listed"), "{error}");
    assert_eq!(fs::read(&path).unwrap(), before);
}
