//! The page format and the manifest: their exact bytes, and what they refuse.
#![allow(clippy::unwrap_used)]

use sparse_index_core::{
    Day, EventSet, GenerationId, InvalidRows, Tally, TenantRows,
    layers::sets,
    manifest::{InvalidManifest, Manifest},
    page::{self, Body, PAGE_BYTES, PageError},
};

fn small_tenant() -> TenantRows {
    let mut tally = Tally::default();
    let (view, cart) = (tally.event_id("View"), tally.event_id("Cart"));
    tally.add_user(&mut [(view, Day(30)), (cart, Day(20))]);
    tally.finish().unwrap()
}

/// 5,000 long event names, and a set of its own for each user.
fn dense_tenant() -> TenantRows {
    let mut tally = Tally::default();
    let events: Vec<_> = (0..5_000).map(|n| tally.event_id(&format!("{n:0>80}"))).collect();
    for user in 0..40_000 {
        let (first, second) = (events[user % 4_000], events[4_000 + user / 40]);
        tally.add_user(&mut [(first, Day(user as i32 % 90)), (second, Day(-1))]);
    }
    tally.finish().unwrap()
}

#[test]
fn pages_have_the_documented_bytes() {
    let pages = sets::pack("a:b", 180, &small_tenant()).unwrap();
    let keys: Vec<_> = pages.iter().map(|page| page.key.partition.as_str()).collect();
    assert_eq!(
        keys,
        ["EventListCount:a:b:180", "EventMapping:a:b:180", "EventListWithFrequency:a:b:180"]
    );
    let bodies: Vec<_> = pages.into_iter().map(|page| page.body).collect();
    assert_eq!(
        bodies,
        [
            Body::EventListCount { row_count: 3, mapping_pages: 1, frequency_pages: 1 },
            Body::EventMapping { event_id: 0, event: b"\x02\x04Cart\x04View".to_vec() },
            Body::EventListWithFrequency {
                event_list: vec![2, 0b10, 0b11, 0],
                frequency: vec![2, 60, 1, 19, 2, 3, 0, 2, 0, 1, 1, 2],
            },
        ]
    );
}

#[test]
fn events_past_the_64th_have_the_documented_bytes() {
    let mut tally = Tally::default();
    let events: Vec<_> = (0..200).map(|n| tally.event_id(&format!("{n:03}"))).collect();
    tally.add_user(&mut [(events[1], Day(3)), (events[199], Day(2)), (events[64], Day(2))]);
    let pages = sets::pack("t", 180, &tally.finish().unwrap()).unwrap();
    let Body::EventListWithFrequency { event_list, .. } = &pages[2].body else { unreachable!() };
    let (masks, wide) = ([2, 0b10, 0b10], [1, 1, 2, 64, 199, 1]);
    assert_eq!(*event_list, [&masks[..], &wide].concat());
}

#[test]
fn a_large_tenant_spans_pages_and_needs_each_of_them() {
    let tenant = dense_tenant();
    let pages = sets::pack("t", 180, &tenant).unwrap();
    assert!(pages.iter().all(|page| page.packed_bytes() <= PAGE_BYTES + 8));
    assert_eq!(sets::unpack(&pages).unwrap(), tenant);

    let mut keys = sets::further_keys(&pages[0]).unwrap();
    assert!(keys.len() >= 2);
    keys.extend(sets::first_keys("t", 180));
    keys.sort();
    let mut written: Vec<_> = pages.iter().map(|page| page.key.clone()).collect();
    written.sort();
    assert_eq!(keys, written);

    for lost in 0..pages.len() {
        let mut rest = pages.clone();
        rest.remove(lost);
        assert!(sets::unpack(&rest).is_err(), "page {lost} was not missed");
    }
}

#[test]
fn a_changed_page_is_refused() {
    let pages = sets::pack("t", 180, &small_tenant()).unwrap();
    let unpack_changed = |change: fn(&mut page::Page)| {
        let mut pages = pages.clone();
        change(&mut pages[2]);
        sets::unpack(&pages).unwrap_err()
    };
    assert_eq!(unpack_changed(|page| page.format = 2), PageError::UnknownFormat(2));
    assert!(matches!(unpack_changed(|page| page.key.partition.push('0')), PageError::Checksum(_)));
    let one_more_user = unpack_changed(|page| {
        if let Body::EventListWithFrequency { frequency, .. } = &mut page.body {
            frequency[7] += 2;
        }
    });
    assert!(matches!(one_more_user, PageError::Checksum(_)));
}

#[test]
fn impossible_rows_are_refused() {
    let finish = |rows: &[(i32, i64)]| {
        let mut tally = Tally::default();
        let set = EventSet::from_iter([tally.event_id("View")]);
        tally.add_rows(&set, rows.iter().map(|&(day, users)| (Day(day), users)));
        tally.finish().unwrap_err()
    };
    assert!(matches!(finish(&[(9, 1), (8, -2)]), InvalidRows::Inconsistent(_)));
    assert!(matches!(finish(&[(9, 2), (8, -1)]), InvalidRows::Inconsistent(_)));
    assert!(matches!(finish(&[(9, 1 << 30), (8, 1 << 30)]), InvalidRows::TooLarge { .. }));
}

const MANIFEST: &str = r#"{
  "format": 1, "checksum": 3035971953, "generation": "20260630T120000.000Z-0a1b2c3d",
  "as_of": "2026-06-30", "horizon_days": 180, "timezone": "UTC", "complete_until": null,
  "totals": {"tenants": 1, "users": 1, "sets": 2, "rows": 3},
  "sets": [{"path": "sets/part-0.parquet", "bytes": 1, "sha256": "00", "first_tenant": "t"}],
  "users": []
}"#;

#[test]
fn a_manifest_is_checked() {
    let parse = |from, to| Manifest::parse(MANIFEST.replace(from, to).as_bytes());
    let manifest = parse("", "").unwrap();
    assert_eq!(manifest.summary.first_day().to_string(), "2026-01-02");
    assert_eq!(Manifest::parse(&manifest.to_json().unwrap()).unwrap(), manifest);

    assert!(matches!(parse("t\": 1,", "t\": 7,"), Err(InvalidManifest::UnknownFormat(7))));
    for (from, to) in [("06-30", "06-29"), ("180", "181"), ("sets/", "../"), ("sets/", "/")] {
        assert!(matches!(parse(from, to), Err(InvalidManifest::Damaged(_))), "{from} as {to}");
    }
}

#[test]
fn how_far_a_fold_has_read_is_checked_and_holds_for_one_source() {
    // Both checksums are from zlib.
    let origin = r#""checksum": 3101382200, "origin": {"scheduled": true,
        "folded": {"until": "2026-06-30T13:00:00Z", "source": 4041850396}}"#;
    let folded = MANIFEST.replace(r#""checksum": 3035971953"#, origin);
    let summary = Manifest::parse(folded.as_bytes()).unwrap().summary;
    assert_eq!(summary.folded_until("stream"), "2026-06-30T13:00:00Z".parse().ok());
    assert_eq!(summary.folded_until("another"), None);
    assert!(Manifest::parse(folded.replace("T13", "T14").as_bytes()).is_err());
}

#[test]
fn a_fold_ranks_between_its_build_and_the_next() {
    let time = |text: &str| text.parse().unwrap();
    let build = GenerationId::new(time("2026-06-30T12:00:00Z"), u32::MAX);
    let first = build.fold(time("2026-06-30T13:00:00Z"));
    let second = first.fold(time("2026-06-30T14:00:00Z"));
    assert_eq!(second.as_str(), "20260630T120000.000Z-ffffffff-20260630T140000.000Z");
    assert_eq!((second.family(), second.started()), (build.as_str(), time("2026-06-30T14:00:00Z")));
    assert_eq!(second.as_str().parse::<GenerationId>().unwrap(), second);
    assert!(format!("{second}-20260630T150000.000Z").parse::<GenerationId>().is_err());
    assert!([build, first, second, GenerationId::new(time("2026-06-30T12:00:01Z"), 0)].is_sorted());
}

#[test]
fn generation_ids_sort_by_time_and_are_safe_in_paths() {
    let at = |time: &str, random| GenerationId::new(time.parse().unwrap(), random);
    let id = at("2026-06-30T12:00:00.0009Z", 0x0a1b_2c3d);
    assert_eq!(id.as_str(), "20260630T120000.000Z-0a1b2c3d");
    assert_eq!(id.as_str().parse::<GenerationId>().unwrap(), id);
    assert!(id < at("2026-06-30T12:00:00.001Z", 0));
    for text in ["", "..", "20260630T120000.000Z-0a1b2c3d/..", "20260630T120000.000Z-+a1b2c3d"] {
        assert!(text.parse::<GenerationId>().is_err(), "{text}");
    }
}
