use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use sparse_index_build::{BuildError, Options};
use sparse_index_ingest::{Export, Skipped};

use crate::support::*;

const FOLDER: &str = "AWSDynamoDB/01782820800000-0a1b2c3d";
const MAPPING: &str = r#"{
    "tenant": {"path": "PK", "prefix": "ADV#"}, "user": {"path": "who.id"},
    "where": [{"path": "SK", "beginsWith": "EVENT#"}]
}"#;

type Files = Vec<(String, Vec<u8>)>;

fn item(user: Value, time: &str) -> Value {
    json!({
        "PK": {"S": "ADV#7"}, "SK": {"S": "EVENT#1"}, "who": {"M": {"id": user}},
        "event_name": {"S": "View"}, "event_time": {"S": time},
    })
}

fn gzipped(items: &[Value]) -> Vec<u8> {
    let mut file = GzEncoder::new(Vec::new(), Compression::fast());
    items.iter().for_each(|item| writeln!(file, "{}", json!({ "Item": item })).unwrap());
    file.finish().unwrap()
}

/// The files of an export, as DynamoDB's guide describes them.
fn export(partitions: &[&[Value]], summary_changes: Value) -> Files {
    let mut summary = json!({
        "version": "2020-06-30", "exportTime": "2026-06-30T12:00:00.250Z", "s3Prefix": "old",
        "itemCount": partitions.concat().len(), "outputFormat": "DYNAMODB_JSON",
    });
    summary.as_object_mut().unwrap().extend(summary_changes.as_object().unwrap().clone());
    let (mut files, mut list) = (Files::new(), String::new());
    for (number, items) in partitions.iter().enumerate() {
        let name = format!("data/part{number}.json.gz");
        let key = format!("old/{FOLDER}/{name}");
        list += &format!("{}\n", json!({"itemCount": items.len(), "dataFileS3Key": key}));
        files.push((name, gzipped(items)));
    }
    files.push(("manifest-summary.json".into(), summary.to_string().into()));
    files.push(("manifest-files.json".into(), list.into()));
    files.push(("manifest-files.md5".into(), b"1B2M2Y8AsgTpgAmY7PhCfg==".into()));
    files.push(("_started".into(), Vec::new()));
    files.into_iter().map(|(name, content)| (format!("{FOLDER}/{name}"), content)).collect()
}

fn usual() -> Files {
    let items = ["a", "b", "c"].map(|user| item(json!({ "S": user }), "2026-06-30"));
    export(&[&items[..2], &items[2..]], json!({}))
}

fn build_export(files: &Files, options: &Options) -> Result<Generation, BuildError> {
    let folder = folder_of(&Vec::from_iter(files.iter().map(|(name, it)| (name.as_str(), it))));
    let export = Export::among(&files_in(folder.path())?)?.unwrap();
    assert_eq!(export.time.to_string(), "2026-06-30T12:00:00.25Z");
    build_inputs(&export.into_inputs(MAPPING.parse().unwrap(), &options.rows)?, options)
}

#[test]
fn items_are_read_by_the_mapping_and_skipped_under_their_cause() {
    let first = [
        item(json!({"N": "7"}), "2026-06-30T02:00:00Z"),
        item(json!({"S": "7"}), "2026-06-20"),
        json!({"PK": {"S": "ADV#7"}, "SK": {"S": "PROFILE"}}),
    ];
    let second = [
        item(json!({"NULL": true}), "junk"),
        item(json!({"BOOL": true}), " "),
        item(json!({"N": "1.5"}), "2026-06-30"),
        item(json!({"S": "ユーザー"}), "1782820800"),
    ];
    let mut files = export(&[&first, &[], &second, &[]], json!({"exportType": "FULL_EXPORT"}));
    files[3].1.clear();

    let options = Options { skip_bad_rows: true, ..in_zone("America/Los_Angeles") };
    let generation = build_export(&files, &options).unwrap();
    assert_eq!(generation.lines(), ["7|7|View|2026-06-29", "7|ユーザー|View|2026-06-30"]);
    let input = generation.built.input;
    let skipped =
        Skipped { other_items: 1, no_user: 1, no_time: 1, unreadable: 1, ..Skipped::default() };
    assert_eq!((input.rows_read, input.rows_skipped, input.warnings), (7, skipped, Vec::new()));

    let cause = "part2.json.gz, row 3: its user (who.id) is not a whole number";
    assert_fails(build_export(&files, &Options::default()), &[cause, "--skip-bad-rows"]);
}

#[test]
fn a_date_with_two_readings_is_never_skipped() {
    let files = export(&[&[item(json!({"S": "a"}), "01/06/2026")]], json!({}));
    assert_fails(build_export(&files, &skipping()), &["day or its month first", "time format"]);
}

#[test]
fn a_missing_file_is_named() {
    for missing in ["data/part1.json.gz", "manifest-files.json", "manifest-summary.json"] {
        let mut files = usual();
        files.retain(|(name, _)| !name.ends_with(missing));
        assert_fails(build_export(&files, &skipping()), &[&format!("{missing} is missing")]);
    }
}

#[test]
fn missing_items_are_noticed() {
    let damaged = |name: &str, change: fn(&mut Vec<u8>)| {
        let mut files = usual();
        change(&mut files.iter_mut().find(|file| file.0.ends_with(name)).unwrap().1);
        build_export(&files, &skipping())
    };
    let part = "part0.json.gz";
    assert_fails(damaged(part, Vec::clear), &[part, "0 items, but the export's manifest says 2"]);
    assert_fails(damaged(part, |file| file.truncate(file.len() - 9)), &[part, "truncated"]);
    let first_line = |file: &mut Vec<u8>| file.truncate(file.len() / 2);
    assert_fails(damaged("manifest-files.json", first_line), &["lists 2 of its 3 items"]);
    assert_fails(damaged("manifest-summary.json", first_line), &["summary.json: it is damaged"]);
}

#[test]
fn only_one_full_export_in_json_is_read() {
    let with = |changes| build_export(&export(&[], changes), &skipping());
    assert_fails(with(json!({"outputFormat": "ION"})), &["ION", "DYNAMODB_JSON"]);
    assert_fails(with(json!({"exportType": "INCREMENTAL_EXPORT"})), &["make a full one"]);

    let beside = |more: Files| build_export(&[usual(), more].concat(), &skipping());
    let second = usual().into_iter().map(|(name, content)| (format!("later/{name}"), content));
    assert_fails(beside(second.collect()), &["2 exports", "give the folder of one"]);
    assert_fails(beside(vec![("more.csv".into(), HEADER.into())]), &["more.csv is outside it"]);
}
