use std::io::Write;

use parquet::basic::Compression;
use sparse_index_build::{Options, Warning};

use crate::{parquet_files::larger_file, support::*};

const GOOD: &str = "t,u,View,2026-06-30\n";

#[test]
fn a_bad_row_is_named_by_its_line_or_else_skipped_and_counted() {
    let long_id = format!("t,{},View,2026-06-30", "x".repeat(1_001));
    for (row, fragment) in [
        ("t,u,View,soon", "\"event_time\": \"soon\""),
        ("t,u,View", "3 cell(s), but the header has 4"),
        ("t,u,View,Cart,2026-06-30", "5 cell(s)"),
        (&long_id, "longer than 1000 bytes"),
    ] {
        for line_end in ["\n", "\r\n"] {
            let content = format!(
                "Title\n{HEADER}\nt,\"two\nlines\",View,2026-06-30\n\n{row}\n{GOOD}t,u,View,later\n"
            );
            let content = content.replace('\n', line_end);
            assert_fails(
                build_file(&content, &Options::default()),
                &["events, row 7: ", fragment, "--skip-bad-rows"],
            );
            let input = build_file(&content, &skipping()).unwrap().built.input;
            assert_eq!((input.rows_read, input.rows_skipped.unreadable), (4, 2));
        }
    }
}

#[test]
fn the_first_bad_row_is_reported_whichever_thread_meets_it() {
    let content = format!("{HEADER}{}{}", GOOD.repeat(40_000), "t,u,View,soon\n".repeat(100_000));
    assert_fails(
        build_file(content, &Options { threads: 4, ..Options::default() }),
        &["row 40002:"],
    );
}

#[test]
fn a_comment_above_json_lines_is_a_bad_row() {
    let content = r#"// exported on Monday
        {"tenant": "t", "user_id": "u", "event": "View", "dt": "2026-06-30"}"#;
    assert_fails(build_file(content, &Options::default()), &["row 1", "not a JSON object"]);
    assert_eq!(build_file(content, &skipping()).unwrap().built.manifest.summary.totals.users, 1);
}

#[test]
fn bad_json_lines_are_bad_rows() {
    let good = r#"{"tenant": "t", "user_id": "u", "event": "View", "dt": "2026-06-30"}"#;
    for (line, fragment) in [
        (&good[..40], "not a JSON object"),
        ("[7]", "not a JSON object"),
        (&good.replace("\"u\"", "{\"id\": 1}"), "not text or a whole number"),
        (&good.replace("\"u\"", "1.5"), "not text or a whole number"),
        (&good.replace("\"u\"", "\"u\", \"user_id\": \"v\""), "doubled"),
    ] {
        let content = format!("{good}\n\n{line}\n");
        assert_fails(build_file(&content, &Options::default()), &["row 3", fragment]);
        assert_eq!(
            build_file(&content, &skipping()).unwrap().built.input.rows_skipped.unreadable,
            1
        );
    }
}

#[test]
fn an_unclosed_quote_never_swallows_rows() {
    let content = format!(
        "tenant,user_id,event,dt,note\nt,u,View,2026-06-30,\"oops\n{}",
        "t,v,View,2026-06-30,\n".repeat(3)
    );
    assert_fails(build_file(content, &skipping()), &["row 2", "quote that is never closed"]);
    let endless = format!("{HEADER}t,\"{}", "x".repeat(17 << 20));
    assert_fails(build_file(endless, &skipping()), &["row 2", "16 MiB"]);
}

#[test]
fn a_truncated_file_stops_the_build_even_when_skipping() {
    let text = HEADER.to_owned() + &GOOD.repeat(1_000);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    let zstd = zstd::encode_all(text.as_bytes(), 1).unwrap();
    for whole in [gzip.finish().unwrap(), zstd, larger_file(Compression::SNAPPY)] {
        for length in [whole.len() / 2, whole.len() - 1] {
            assert_fails(
                build_file(&whole[..length], &skipping()),
                &["events: ", "truncated or corrupt"],
            );
        }
    }
    assert_fails(
        build_files(&[("0.parquet", "")], &skipping()),
        &["0.parquet: ", "truncated or corrupt"],
    );
}

#[test]
fn a_corrupt_parquet_file_never_panics() {
    let whole = larger_file(Compression::SNAPPY);
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for round in 0..60 {
        let mut file = whole.clone();
        // Half of the rounds hit the first column, and half the footer.
        let start = if round % 2 == 0 {
            random.usize(4..150)
        } else {
            whole.len() - random.usize(12..1_500)
        };
        random.fill(&mut file[start..start + 4]);
        refused += usize::from(build_file(file, &Options::default()).is_err());
    }
    assert!(refused > 20, "{refused}");
}

#[test]
fn other_formats_are_named() {
    for (content, fragment) in [
        (&b"\xd0\xcf\x11\xe0...."[..], "Excel"),
        (b"Obj\x01....", "Avro"),
        (b"BZh91AY", "bzip2"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not Parquet, CSV or JSON"),
    ] {
        assert_fails(build_file(content, &Options::default()), &[fragment]);
    }
}

#[test]
fn nothing_to_index_is_an_error_but_one_empty_file_is_a_warning() {
    assert_fails(build_file("", &Options::default()), &["no rows"]);
    assert_fails(build_file(HEADER, &Options::default()), &["no rows"]);
    let options = Options { as_of: "2020-01-01".parse().ok(), ..Options::default() };
    assert_fails(build_file(HEADER.to_owned() + GOOD, &options), &["1 after the as-of day"]);

    let generation =
        build_files(&[("a", String::new()), ("b", HEADER.to_owned() + GOOD)], &Options::default());
    let warnings = generation.unwrap().built.input.warnings;
    assert!(
        matches!(&warnings[..], [Warning::OfInput(it)] if it.starts_with("1 file(s) are empty"))
    );
}
