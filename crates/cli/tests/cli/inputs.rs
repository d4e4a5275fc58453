//! Each folder of `tests/inputs/` is a made-up file in the shape that a real tool writes.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};

use crate::support::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/inputs");

/// Each with its options, and with what stops a build that lacks them, if anything does.
const USUAL: [(&str, &str, &[&str]); 25] = [
    ("amplitude-zip", "--preset amplitude", &[]),
    ("backslash-n-null", "", &[]),
    ("clickhouse-parquet-date", "", &[]),
    (
        "cloudtrail",
        "--records Records --user-column userIdentity.principalId",
        &["--records Records"],
    ),
    ("excel-decimal-comma-value", "", &[]),
    ("excel-two-digit-year-wrong-format", "--time-format %m/%d/%y~%H:%M", &["--time-format"]),
    ("excel-xlsx", "", &[]),
    ("firehose-concatenated", "", &[]),
    ("funnel-date-and-time-columns", "--time-column ts", &["--time-column ts"]),
    ("future-row-moves-windows", "", &[]),
    ("json-array", "", &[]),
    ("json-key-after-first-mib", "", &[]),
    ("json-pretty-objects", "", &[]),
    ("mixpanel-raw", "--preset mixpanel", &["--preset mixpanel"]),
    ("parquet-footer-zero-rows", "", &[]),
    ("per-file-column-choice", "--event-column event", &["a.csv", "b.csv", "--event-column"]),
    ("posthog-brotli", "--preset posthog", &["--preset posthog"]),
    ("posthog-manifest", "--user-column distinct_id", &["--preset posthog"]),
    ("segment-file-without-tracks", "--preset segment", &[]),
    ("segment-nested-revenue", "--preset segment", &[]),
    ("snowplow-enriched-tsv", "--preset snowplow", &["--preset snowplow"]),
    (
        "snowplow-enriched-tsv",
        "--no-header --user-column 13 --event-column 127 --time-column 4",
        &[],
    ),
    ("spark-csv-backslash-quotes", "--escape \\", &["row 2", "--escape"]),
    ("spark-stream-orphans", "", &[]),
    ("tsv-quote-swallows-rows", "--quote none", &["row 3", "--quote none"]),
];
/// These have tests of their own.
const OTHERS: [&str; 4] =
    ["amplitude-utc-with-timezone", "excel-scientific-ids", "float-ids-csv", "funnel-same-second"];

fn build(input: &str, options: &str) -> (Workspace, Outcome) {
    let workspace = Workspace::new();
    let line = format!("build --out index --no-tenant --paths 7 {options}");
    let outcome = workspace.command(line.trim_end()).arg(format!("{FOLDER}/{input}")).output();
    (workspace, outcome.unwrap().into())
}

#[track_caller]
fn built(input: &str, options: &str) -> Workspace {
    let (workspace, outcome) = build(input, options);
    outcome.ok();
    workspace
}

/// The users of each window, or of each step.
fn users(workspace: &Workspace, question: &str) -> Value {
    let results = workspace.run(&format!("{question} --json")).json()["results"].take();
    let rows = results[0].get("steps").unwrap_or(&results).as_array().unwrap();
    rows.iter().map(|row| row["users"].clone()).collect()
}

#[test]
fn none_is_left_out() {
    let folders =
        fs::read_dir(FOLDER).unwrap().map(|it| it.unwrap().file_name().display().to_string());
    let tested = USUAL.iter().map(|(input, ..)| *input).chain(OTHERS).map(str::to_owned);
    assert_eq!(BTreeSet::from_iter(folders), BTreeSet::from_iter(tested));
}

#[test]
fn most_give_the_usual_answer_or_name_the_option_that_does() {
    for (input, options, causes) in USUAL {
        let (plain, outcome) = build(input, "");
        for cause in causes {
            assert!(
                outcome.code == Some(1) && outcome.stderr.contains(cause),
                "{input}: {outcome:?}"
            );
            assert_eq!(plain.names_in("index/generations"), [""; 0]);
        }
        let workspace = built(input, options);
        assert_eq!(users(&workspace, "count index --days 1,7"), json!([2, 4]), "{input}");
        assert_eq!(users(&workspace, "count index --days 7 --any buy"), json!([2]), "{input}");
        assert_eq!(users(&workspace, "match index buy~.*~buy"), json!([0]), "{input}");
        // ClickHouse's file has only dates, so its events have no order.
        if input != "clickhouse-parquet-date" {
            assert_eq!(
                users(&workspace, "funnel index view cart buy"),
                json!([4, 2, 1]),
                "{input}"
            );
        }
    }
}

#[test]
fn values_are_read_from_nested_fields_and_with_decimal_commas() {
    let sum = |input, options| {
        built(input, options).run("values index --json").json()["results"][0]["sum"].take()
    };
    assert_eq!(sum("segment-nested-revenue", "--value-column properties.revenue"), 40.0);
    assert_eq!(sum("excel-decimal-comma-value", "--value-column Note --decimal-comma"), 12.0);
    build("excel-decimal-comma-value", "--value-column Note").1.fails(1, "--decimal-comma");
}

#[test]
fn utc_times_with_no_offset_fall_on_the_days_of_the_index() {
    for options in ["--preset amplitude", "--input-timezone UTC"] {
        let options = format!("{options} --timezone America/Los_Angeles");
        let workspace = built("amplitude-utc-with-timezone", &options);
        assert_eq!(users(&workspace, "count index --days 1,2"), json!([1, 2]));
    }
}

#[test]
fn text_that_was_changed_on_its_way_stops_even_a_build_that_skips_bad_rows() {
    build("excel-scientific-ids", "--skip-bad-rows").1.fails(1, "is a damaged id");
    let short_year = "--skip-bad-rows --time-format %m/%d/%Y~%H:%M";
    build("excel-two-digit-year-wrong-format", short_year).1.fails(1, "needs %y");
    build("float-ids-csv", "").1.fails(1, "\"101\" and \"101.0\"");
    let merged = built("float-ids-csv", "--merge-similar-names");
    assert_eq!(users(&merged, "count index --days 7 --all view --all buy"), json!([2]));
    assert_eq!(users(&merged, "count index --days 7"), json!([2]));
}

#[test]
fn a_row_of_a_later_year_waits() {
    let workspace = built("future-row-moves-windows", "");
    let generation = &workspace.names_in("index/generations")[0];
    let waiting =
        workspace.path(&format!("index/generations/{generation}/waiting/part-00000.v1.jsonl"));
    assert!(fs::read_to_string(waiting).unwrap().contains("2099-01-01"));
}

#[test]
fn events_of_one_second_are_ordered_by_name_on_a_path() {
    let workspace = built("funnel-same-second", "");
    assert_eq!(users(&workspace, "funnel index cart view"), json!([2, 2]));
}
