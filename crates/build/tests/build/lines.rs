//! A line that comes by itself means what it would in a file.

use serde_json::json;
use sparse_index_build::Options;
use sparse_index_ingest::LineReader;

use crate::support::*;

#[test]
fn a_line_gives_what_a_build_of_it_gives() {
    let long = format!("\"{}\"", "x".repeat(1_001));
    let ids = [
        r#""u""#,
        r#"" u ""#,
        r#""\u00e9""#,
        "7",
        "7.0",
        "7.5",
        "123456789012345678901234567890",
        "true",
        "null",
        r#""""#,
        r#""NA""#,
        "[]",
        &long,
    ];
    let times = [
        r#""2026-06-30""#,
        r#""2026-06-30T23:30:00""#,
        r#""2026-06-30T23:30:00Z""#,
        "1782862200",
        "1782862200000.5",
        "20260630",
        "45000",
        r#""01/06/2026""#,
        r#""soon""#,
        r#""NA""#,
        "null",
    ];
    let lines = (ids
        .iter()
        .map(|id| format!(r#"{{"tenant":1,"user_id":{id},"event":"V","dt":20260630}}"#)))
    .chain(
        times.map(|time| format!(r#"{{"Tenant ID":1,"userId":2,"event":"V","timestamp":{time}}}"#)),
    )
    .chain(
        [
            r#"{"tenant":1,"advertiser_id":3,"user_id":2,"event":"V","dt":20260630}"#,
            r#"{"tenant":1,"user_id":2,"user_id":3,"event":"V","dt":20260630}"#,
            r#"{"tenant":1,"user_id":2,"UserId":3,"event":"V","dt":20260630}"#,
            r#"{"tenant":1,"event":"V","dt":20260630}"#,
            r#"{"tenant":1,"user_id":2,"event":"V","dt":20260630"#,
        ]
        .map(String::from),
    );
    let options =
        Options { rows: reading(json!({"null-value": ["NA"]})).rows, ..in_zone("Asia/Tokyo") };
    let rules = options.rules().unwrap();
    let (mut reader, mut events) = (LineReader::new(&rules), 0);
    for line in lines {
        let read = reader
            .read(line.as_bytes(), Default::default())
            .ok()
            .map(|event| vec![as_line(&event, &options)]);
        assert_eq!(read, build_file(&line, &options).ok().map(|built| built.lines()), "{line}");
        events += usize::from(read.is_some());
    }
    assert_eq!(events, 14);
}

#[test]
fn a_date_that_a_journal_could_not_read_back_is_refused() {
    let options = reading(json!({"time-format": "%Y-%m-%d"}));
    let line = br#"{"tenant":1,"user_id":2,"event":"V","dt":"-2026-06-30"}"#;
    assert!(
        LineReader::new(&options.rules().unwrap())
            .read(line, Default::default())
            .unwrap_err()
            .contains("-2026-06-30")
    );
}
