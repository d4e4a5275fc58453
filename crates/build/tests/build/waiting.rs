//! Events dated after the as-of day.

use std::collections::BTreeSet;

use sparse_index_build::{MIN_MEMORY_BYTES, Options};

use crate::support::*;

const ROWS: &str = "t,u,View,2026-06-30
t,u,View,2026-07-15
t,v,Cart,2026-07-16T00:00:00Z
t,v,Cart,2026-07-16T09:00:00Z
s,w,View,2027-07-16
t,w,View,2127-07-17
t,w,View,9999-12-31
";

fn complete(options: Options) -> Options {
    Options { complete_until: Some(NOW.parse().unwrap()), ..options }
}

#[test]
fn they_wait_once_each_unless_they_are_placeholders() {
    let generation = build_file(HEADER.to_owned() + ROWS, &Options::default()).unwrap();
    assert_eq!(generation.lines(), ["t|u|View|2026-07-15"]);
    assert_eq!(generation.waiting(), ["s|w|View|2027-07-16", "t|v|Cart|2026-07-16"]);
    assert_eq!(generation.built.manifest.waiting[0].path, "waiting/part-00000.v1.jsonl");
}

#[test]
fn after_a_chosen_day_they_wait_only_in_a_build_that_claims_to_be_complete() {
    let chosen = Options { as_of: Some("2026-06-30".parse().unwrap()), ..Options::default() };
    let waiting = |options| build_file(HEADER.to_owned() + ROWS, &options).unwrap().waiting();
    assert_eq!(waiting(chosen.clone()), [""; 0]);
    assert_eq!(
        waiting(complete(chosen)),
        ["s|w|View|2027-07-16", "t|u|View|2026-07-15", "t|v|Cart|2026-07-16"]
    );
}

#[test]
fn their_file_does_not_depend_on_threads_or_memory() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut row = || {
        let (tenant, user, day) = (random.u8(..3), random.u16(..2_000), random.u8(10..20));
        format!("{tenant},{user:04},View,2026-07-{day}\n")
    };
    let files = ["a", "b", "c", "d"]
        .map(|name| (name, HEADER.to_owned() + &(0..5_000).map(|_| row()).collect::<String>()));
    let rows = files.iter().flat_map(|(_, content)| content.lines().skip(1));
    let later = rows.filter(|row| row[row.len() - 10..] > NOW[..10]);
    let expected: BTreeSet<_> = later.map(|row| row.replace(',', "|")).collect();

    let [few, many] = [(1, MIN_MEMORY_BYTES), (4, 1 << 30)].map(|(threads, memory_bytes)| {
        build_files(&files, &Options { threads, memory_bytes, ..Options::default() }).unwrap()
    });
    assert_eq!(few.waiting(), Vec::from_iter(expected));
    assert_eq!(few.built.manifest.waiting, many.built.manifest.waiting);
}

#[test]
fn past_a_million_the_build_stops() {
    let rows: String = (0..=1_000_000).map(|user| format!("t,{user},V,2026-07-16\n")).collect();
    let content = format!("{HEADER}t,u,V,2026-07-15\n{rows}");
    assert_fails(build_file(content, &Options::default()), &["cannot all wait", "--as-of"]);
}
