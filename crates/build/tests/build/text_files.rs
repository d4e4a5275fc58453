use std::io::Write;

use serde_json::json;
use sparse_index_build::Options;

use crate::support::*;

const CLEAN: &str = "tenant_id,user_id,event_name,event_time,note\n\
                     7,007,Vïew,2026-06-30 10:00:00,x\n\
                     7,7,Add to cart,2026-06-29 10:00:00,y\n\
                     NA,NULL,Vïew,2026-06-28 10:00:00,z\n";
const STATES: [&str; 3] =
    ["7|007|Vïew|2026-06-30", "7|7|Add to cart|2026-06-29", "NA|NULL|Vïew|2026-06-28"];

fn each_line(change: impl Fn(&str) -> String) -> String {
    CLEAN.lines().map(|line| change(line) + "\n").collect()
}

fn quoted(separator: &str) -> String {
    each_line(|line| format!("\"{}\"", line.replace(',', &format!("\"{separator}\""))))
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn csv_as_people_save_it_reads_like_a_clean_file() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let (first, second) = CLEAN.split_at(60);
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [(&str, Vec<u8>); 23] = [
        ("clean", CLEAN.into()),
        ("byte-order mark", format!("\u{feff}{CLEAN}").into()),
        ("UTF-16", utf16),
        ("semicolons", CLEAN.replace(',', ";").into()),
        ("tabs", CLEAN.replace(',', "\t").into()),
        ("bars", CLEAN.replace(',', "|").into()),
        ("CRLF", CLEAN.replace('\n', "\r\n").into()),
        ("CR", CLEAN.replace('\n', "\r").into()),
        ("no last line end", CLEAN.trim_end().into()),
        ("header case", format!("Tenant ID,USERID,Event_Name,event time,Note\n{rows}").into()),
        ("padded cells", each_line(|line| format!(" {}\u{a0}", line.replace(',', " ,  "))).into()),
        ("quoted cells", quoted(",").into()),
        ("padded quoted cells", quoted(" , ").into()),
        ("empty rows", CLEAN.replace('\n', "\n\n,,,,\n   \n").into()),
        ("title", format!("Events, June\n\nExported;today\n{CLEAN}").into()),
        ("separator line", format!("sep=;\n{}", CLEAN.replace(',', ";")).into()),
        ("trailing separator", each_line(|line| format!("{line},")).into()),
        ("joined files", format!("{CLEAN}{header}\n{rows}").into()),
        ("line break in a cell", CLEAN.replace(",y", ",\"a\n\"\"b\"\", c\"").into()),
        ("stray quote", CLEAN.replace(",y", ",5\" disk").into()),
        ("gzip", gzip(CLEAN)),
        ("gzip in two members", [gzip(first), gzip(second)].concat()),
        ("zstd", zstd::encode_all(CLEAN.as_bytes(), 1).unwrap()),
    ];
    for (name, content) in variants {
        let generation = build_file(content, &Options::default())
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(generation.lines(), STATES, "{name}");
        assert_eq!(generation.built.input.rows_skipped.total(), 0, "{name}");
    }
}

#[test]
fn another_encoding_must_be_named() {
    let (latin, ..) = encoding_rs::WINDOWS_1252.encode(CLEAN);
    assert_fails(build_file(&latin, &Options::default()), &["row 2", "event_name", "--encoding"]);
    let mut options = Options::default();
    options.rows.encoding = Some(encoding_rs::WINDOWS_1252);
    assert_eq!(build_file(&latin, &options).unwrap().lines(), STATES);
}

#[test]
fn null_values_are_only_those_that_are_named() {
    let options = reading(json!({"null-value": ["NULL"]}));
    let generation = build_file(CLEAN, &options).unwrap();
    assert_eq!(generation.lines(), STATES[..2]);
    assert_eq!(generation.built.input.rows_skipped.no_user, 1);
}

#[test]
fn json_lines_keep_ids_exact() {
    let lines = r#"
        {"tenant": 7, "user_id": "007", "event": "V\u00efew", "timestamp": "2026-06-30", "more": [{}]}
        {"Event": " padded ", "timestamp": 1782777600000, "UserId": 7.0, "tenant": "7"}

        {"tenant": 7, "user_id": 123456789012345678901234567891, "event": "A", "timestamp": 1.7827776e9}
        {"tenant": 7, "user_id": null, "event": "A", "timestamp": "2026-06-30"}
        {"tenant": 7, "event": "A", "timestamp": "2026-06-30"}"#;
    for content in [lines.into(), gzip(&format!("\u{feff}{}", lines.replace('\n', "\r\n")))] {
        let generation = build_file(content, &Options::default()).unwrap();
        assert_eq!(
            generation.lines(),
            [
                "7|007|Vïew|2026-06-30",
                "7|123456789012345678901234567891|A|2026-06-30",
                "7|7| padded |2026-06-30"
            ]
        );
        assert_eq!(generation.built.input.rows_skipped.no_user, 2);
    }
}

#[test]
fn hive_folders_are_columns() {
    let files = [
        ("tenant=a%2Fb/dt=2026-06-29/0", "user_id,event\nu,View\n"),
        ("tenant=c/dt=20260630/0", r#"{"user_id": "u", "event": "View"}"#),
        ("tenant=c/dt=2026-06-01/0", "user_id,event,dt\nv,View,2026-06-02\n"),
        ("tenant=__HIVE_DEFAULT_PARTITION__/dt=2026-06-30/0", "user_id,event\nu,View\n"),
    ];
    let generation = build_files(&files, &Options::default()).unwrap();
    assert_eq!(
        generation.lines(),
        ["a/b|u|View|2026-06-29", "c|u|View|2026-06-30", "c|v|View|2026-06-02"]
    );
    assert_eq!(generation.built.input.rows_skipped.no_tenant, 1);
}

#[test]
fn missing_and_doubled_columns_are_one_error() {
    let content = "Report\nwho;Event Name;event_name;dt\nu;A;B;2026-06-30\n";
    let expected =
        ["--tenant-column or --no-tenant", "--user-column", "doubled", "\"who\", \"Event Name\""];
    assert_fails(build_file(content, &Options::default()), &expected);

    let columns =
        json!({"no-tenant": true, "user-column": ["WHO"], "event-column": ["Event Name"]});
    let generation = build_file(content, &reading(columns)).unwrap();
    assert_eq!(generation.lines(), ["default|u|A|2026-06-30"]);
}
