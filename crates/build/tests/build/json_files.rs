//! JSON in every framing, and paths into it.

use serde_json::{Value, json};
use sparse_index_build::Options;

use crate::support::*;

/// Enough for several pieces, with text that looks like the framing.
fn records() -> (Vec<Value>, Vec<String>) {
    let record = |n: u32| {
        let noise = json!({"text": "}\n{ ]}{ \\\" [,", "list": [{"user_id": "no"}, {}], "pad": "x".repeat(n as usize % 300)});
        json!({"noise": noise, "tenant": "t", "user_id": format!("{n:04}"), "event": "é\"", "dt": "2026-06-30"})
    };
    (
        (0..6_000).map(record).collect(),
        (0..6_000).map(|n| format!("t|{n:04}|é\"|2026-06-30")).collect(),
    )
}

#[test]
fn every_framing_gives_the_same_rows() {
    let (records, expected) = records();
    let pretty = |value: &Value| serde_json::to_string_pretty(value).unwrap();
    let joined = |values: &[Value], spell: &dyn Fn(&Value) -> String, between: &str| {
        Vec::from_iter(values.iter().map(spell)).join(between)
    };
    let lists = Vec::from_iter(records.chunks(700).map(|chunk| json!(chunk)));
    let documents =
        Vec::from_iter(lists.iter().map(|it| json!({"a": [1], "data": {"Rows": it, "z": {}}})));
    for (content, path) in [
        (joined(&records, &Value::to_string, "\r\n"), None),
        (joined(&records, &Value::to_string, ""), None),
        (joined(&records, &pretty, "\n"), None),
        (json!(records).to_string(), None),
        (pretty(&json!(records)), None),
        (joined(&lists, &Value::to_string, "\n"), None),
        (joined(&documents, &pretty, ""), Some("data.rows")),
        (json!(documents).to_string(), Some("data.Rows")),
    ] {
        let options = reading(json!({ "records": path }));
        assert!(build_file(&content, &options).unwrap().lines() == expected, "{:.200}", content);
        assert!(build_file(&content[..content.len() - 1], &options).is_err(), "{:.200}", content);
    }
}

fn user_at(paths: &[&str], fields: Value) -> String {
    let mut record = json!({"tenant": "t", "event": "e", "dt": "2026-06-30"});
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    match build_file(record.to_string(), &reading(json!({ "user-column": paths }))) {
        Ok(generation) => generation.states().remove(0).1,
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_path_reaches_into_objects_lists_pairs_and_json_text() {
    let pairs = json!([{"key": "x", "value": {"string_value": "no"}}, {"key": "id", "value": {"string_value": null, "int_value": "7"}}]);
    for (path, fields) in [
        ("a.b.id", json!({"a": {"B": {"id": 7}}})),
        ("a.id", json!({"a": {"id": "no"}, "a.id": 7})),
        ("a.b.c", json!({"a": {"b.c": 7, "b": {"c": "no"}}})),
        ("a.id", json!({"a": "{\"id\": 7}"})),
        ("a[1].id", json!({"a": [{"id": "no"}, {"id": 7.0}]})),
        ("a.id", json!({ "a": pairs })),
        ("userId", json!({"user_id": "no", "userId": 7})),
    ] {
        assert_eq!(user_at(&[path], fields), "7", "{path}");
    }
    assert_eq!(user_at(&["a", "b", "c"], json!({"a": null, "b": "7", "c": "no"})), "7");
    assert!(user_at(&["typo", "b"], json!({"b": 7})).contains("no row has the column \"typo\""));
    assert!(user_at(&["a.id"], json!({"a": "{'id': 7}"})).contains("is not JSON"));
    assert!(user_at(&["a"], json!({"a": {"id": 7}})).contains("is not text"));
}

#[test]
fn records_must_agree_on_their_columns() {
    let line = |key: &str| {
        json!({"tenant": "t", "user_id": key, key: "e", "dt": "2026-06-30"}).to_string()
    };
    let content = format!("{}\n{}\n", line("event"), line("event_type"));
    assert_fails(
        build_file(&content, &skipping()),
        &["row 2", "\"event_type\"", "row 1,", "\"event\""],
    );
    let both = reading(json!({"event-column": ["event", "event_type"]}));
    assert_eq!(build_file(&content, &both).unwrap().states().len(), 2);

    let files = [("a", line("event")), ("b", line("event").replace("dt", "when"))];
    assert_fails(build_files(&files, &Options::default()), &["/b: ", "no time column", "\"when\""]);
    let files = [("a", line("event")), ("notes.json", r#"{"rows": 1}"#.to_owned())];
    assert_fails(build_files(&files, &Options::default()), &["notes.json", "--exclude"]);
}

#[test]
fn a_broken_record_takes_no_other_with_it() {
    let good = r#"{"tenant": "t", "user_id": 1, "event": "e", "dt": "2026-06-30"}"#;
    let kinds = [r#"{"tenant":"#, r#"{"tenant": "t"#, r#"{"a": [{}, {"#, "oops, 1"];
    let indented = kinds[..2].iter().map(|&it| (it, "\n  "));
    for (broken, between) in kinds.map(|it| (it, "\n")).into_iter().chain(indented) {
        let lines = [good, broken, good, good].join(between);
        let input = build_file(lines, &skipping()).unwrap().built.input;
        assert_eq!(
            (input.rows_read, input.rows_skipped.unreadable, input.bad_rows[0].row),
            (4, 1, 2)
        );
    }
    assert_fails(
        build_file(format!("{good}{{\"a\": \"{good}{good}"), &skipping()),
        &["others follow"],
    );
    let documents = format!("{{\"rows\": [{good}]}}\n{good}");
    assert_fails(
        build_file(documents, &reading(json!({"records": "rows"}))),
        &["row 2", "has no \"rows\""],
    );
}

#[test]
fn nesting_and_size_have_limits() {
    let with = |extra: String| {
        format!(
            r#"{{"tenant": "t", "user_id": 1, "event": "e", "dt": "2026-06-30", "x": {extra}}}"#
        )
    };
    let nested = |levels| with("[".repeat(levels) + &"]".repeat(levels));
    assert!(build_file(nested(511), &Options::default()).is_ok());
    assert_fails(build_file(nested(512), &Options::default()), &["row 1", "over 512 levels"]);
    assert_fails(build_file("[".repeat(100_000), &Options::default()), &["over 512 levels"]);
    let long = with(format!("{:?}", "x".repeat(16 << 20)));
    assert_fails(build_file(long, &Options::default()), &["longer than 16 MiB", "--records"]);
}

#[test]
fn the_likely_columns_are_listed_first_and_the_rest_are_counted() {
    let names = Vec::from_iter((0..131).map(|n| format!("c{n}"))).join(",");
    let content = format!("tenant,event,dt,{names},visitor_id\n");
    assert_fails(
        build_file(content, &Options::default()),
        &["are \"visitor_id\", ", "85 more of 135"],
    );
}
