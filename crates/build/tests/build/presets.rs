//! The exports of known products, and paths into Parquet.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Int64Array, StringArray, StructArray,
    builder::{MapBuilder, StringBuilder},
};
use arrow_schema::Field;
use serde_json::{Value, json};
use sparse_index_build::Options;

use crate::support::*;

/// 2026-07-01T03:00:00Z, which is June 30 in New York.
const SECOND: i64 = 1_782_874_800;

fn lines(content: impl AsRef<[u8]>, settings: Value) -> Vec<String> {
    let options = Options { rows: reading(settings).rows, ..in_zone("America/New_York") };
    build_file(content, &options).unwrap().lines()
}

#[test]
fn each_has_its_user_its_event_and_its_time_in_utc() {
    let (clock, micros) = ("2026-07-01 03:00:00.000", format!("{SECOND}000000"));
    for (preset, record) in [
        (
            "segment",
            json!({"userId": null, "anonymousId": "u", "event": "e", "type": "track", "timestamp": clock}),
        ),
        (
            "amplitude",
            json!({"amplitude_id": "u", "user_id": "x", "event_type": "e", "event_time": clock}),
        ),
        ("mixpanel", json!({"event": "e", "properties": {"distinct_id": "u", "time": SECOND}})),
        ("posthog", json!({"distinct_id": "u", "event": "e", "timestamp": clock})),
        (
            "snowplow",
            json!({"domain_userid": "u", "event": "x", "event_name": "e", "collector_tstamp": clock}),
        ),
        (
            "ga4",
            json!({"event_date": "20260701", "user_id": "x", "user_pseudo_id": "u", "event_name": "e", "event_timestamp": micros}),
        ),
    ] {
        let found = lines(record.to_string(), json!({ "preset": preset }));
        assert_eq!(found, ["default|u|e|2026-06-30"], "{preset}");
        assert_fails(
            build_file(record.to_string(), &Options::default()),
            &[&format!("--preset {preset}")],
        );
    }
}

#[test]
fn an_input_zone_moves_times_but_not_dates() {
    let old_mixpanel = json!({"event": "e", "properties": {"distinct_id": "u", "time": SECOND}});
    let in_pacific = json!({"preset": "mixpanel", "input-timezone": "America/Los_Angeles"});
    assert_eq!(lines(old_mixpanel.to_string(), in_pacific), ["default|u|e|2026-07-01"]);
    let rows = format!("{HEADER}t,a,e,2026-07-01\nt,b,e,2026-07-01 00:00:00\n");
    assert_eq!(
        lines(rows, json!({"input-timezone": "UTC"})),
        ["t|a|e|2026-07-01", "t|b|e|2026-06-30"]
    );
}

fn texts<const N: usize>(cells: [Option<&str>; N]) -> ArrayRef {
    Arc::new(StringArray::from_iter(cells))
}

fn structs(fields: Vec<(&str, ArrayRef)>) -> ArrayRef {
    Arc::new(StructArray::try_from(fields).unwrap())
}

#[test]
fn a_path_reaches_into_parquets_structs_maps_pairs_and_json_text() {
    let mut map = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for entries in [&[("x", "no"), ("id", "7")][..], &[("id", "8")]] {
        for (key, value) in entries {
            map.keys().append_value(key);
            map.values().append_value(value);
        }
        map.append(true).unwrap();
    }
    let typed = structs(vec![
        ("string_value", texts([Some("no"), None, Some("8")])),
        ("int_value", Arc::new(Int64Array::from(vec![None, Some(7), None]))),
    ]);
    let pairs =
        structs(vec![("key", texts([Some("x"), Some("id"), Some("id")])), ("value", typed)]);
    let element = Arc::new(Field::new("element", pairs.data_type().clone(), true));
    let offsets = arrow_buffer::OffsetBuffer::from_lengths([2, 1]);
    let file = parquet(vec![
        ("user_pseudo_id", texts([None, Some("8")])),
        ("user_id", Arc::new(Int64Array::from(vec![7, 9]))),
        ("event_name", texts([Some("e"); 2])),
        ("event_timestamp", Arc::new(Int64Array::from(vec![SECOND * 1_000_000; 2]))),
        (
            "actor",
            structs(vec![("Id", texts([Some("7"), Some("8")])), ("x", texts([Some("no"); 2]))]),
        ),
        ("actor.x", texts([Some("7"), Some("8")])),
        ("map", Arc::new(map.finish())),
        ("event_params", Arc::new(arrow_array::ListArray::new(element, offsets, pairs, None))),
        ("text", texts([Some(r#"{"a": {"id": 7}}"#), Some(r#"{"a": {"id": "8"}}"#)])),
    ]);
    for path in
        [&[][..], &["actor.id"], &["actor.x"], &["map.id"], &["event_params.id"], &["text.a.id"]]
    {
        let found = lines(&file, json!({"preset": "ga4", "user-column": path}));
        assert_eq!(found, ["default|7|e|2026-06-30", "default|8|e|2026-06-30"], "{path:?}");
    }
    let with =
        |path: &str| build_file(&file, &reading(json!({"preset": "ga4", "user-column": [path]})));
    assert_fails(with("actor.name"), &["no user column", "\"actor.Id\""]);
    assert_fails(with("map"), &["nested", "dotted path"]);
}

#[test]
fn a_date_column_or_folder_does_not_hide_a_finer_one() {
    let (time, day) = ("2026-07-01T03:00:00Z", "tenant=t/user_id=u/event=e/dt=2026-06-30/0");
    let stamps = arrow_array::TimestampSecondArray::from(vec![SECOND]).with_timezone_utc();
    let stamps = arrow_cast::cast(
        &stamps,
        &arrow_schema::DataType::Timestamp(
            arrow_schema::TimeUnit::Millisecond,
            Some("+00:00".into()),
        ),
    );
    let contents = [
        format!("at\n{time}\n").into_bytes(),
        json!({"at": SECOND}).to_string().into(),
        parquet(vec![("at", stamps.unwrap())]),
    ];
    for content in contents {
        let files = [(day, content)];
        assert_fails(
            build_files(&files, &Options::default()),
            &["--time-column at", "--time-column dt"],
        );
        assert!(build_files(&files, &reading(json!({"time-column": ["dt"]}))).is_ok());
    }
    let signed_up = "tenant,user_id,event,dt,at\nt,u,e,2026-06-30,2019-01-01 10:00\n";
    assert!(build_file(signed_up, &Options::default()).unwrap().built.input.warnings.is_empty());
}
