//! Quotes, escapes and archives, none of which may lose a row unnoticed.

use std::io::{Cursor, Write};

use serde_json::json;
use sparse_index_build::Options;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::support::*;

#[test]
fn each_dialect_reads_back_what_its_writer_wrote() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut name = |n| {
        let inside =
            (0..random.usize(..200)).map(|_| random.choice(['a', ',', '"', '\'', '\\', '\n', 'é']));
        format!("{n:05}{}z", String::from_iter(inside.flatten()))
    };
    let names = Vec::from_iter((0..12_000).map(&mut name));
    type Writer = fn(&str) -> String;
    let writers: [(_, Writer); 4] = [
        (json!({}), |it| format!("\"{}\"", it.replace('"', "\"\""))),
        (json!({"quote": "'"}), |it| format!("'{}'", it.replace('\'', "''"))),
        (json!({"escape": "\\"}), |it| {
            format!("\"{}\"", it.replace('\\', "\\\\").replace('"', "\\\""))
        }),
        (json!({"escape": "\\", "quote": "none"}), |it| {
            it.replace('\\', "\\\\").replace(',', "\\,").replace('\n', "\\\n")
        }),
    ];
    for (settings, write) in writers {
        let rows = names.iter().map(|name| format!("t,{},e,2026-06-30\r\n", write(name)));
        let generation =
            build_file(HEADER.to_owned() + &String::from_iter(rows), &reading(settings.clone()));
        assert!(generation.unwrap().states().iter().map(|it| &it.1).eq(&names), "{settings}");
    }
}

#[test]
fn a_quote_that_takes_in_rows_stops_even_a_build_that_skips_bad_ones() {
    let file = |first: &str, second: &str| {
        format!(
            "tenant,user_id,event,dt,title\nt,1,e,2026-06-30,{first}\nt,2,e,2026-06-30,{second}\n"
        )
    };
    for (first, second, advice) in [
        ("\"Best of", "27\"", "--quote none"),
        ("\"Best of", "a \"b", "--quote none"),
        ("\"Best of", "b", "--quote none"),
        ("\"say \\\"\"", "\"b\"", "--escape"),
    ] {
        assert_fails(build_file(file(first, second), &skipping()), &["row 2", advice]);
    }
    let users = |content, options: Options| build_file(content, &options).unwrap().states().len();
    assert_eq!(users(file("\"Best of", "27\""), reading(json!({"quote": "none"}))), 2);
    assert_eq!(users(file("\"Best of", "27\""), reading(json!({"quote": "\""}))), 1);
    assert_eq!(users(file("\"Dear all,\nx, y, z, and, more\"", "27\""), Options::default()), 2);
}

#[test]
fn rows_above_the_header_or_without_one_are_noticed() {
    let row = "t,u,e,2026-06-30\n";
    assert_fails(
        build_file(format!("{row}{HEADER}{row}"), &skipping()),
        &["row 1", "above the header"],
    );
    assert_fails(build_file(row, &Options::default()), &["--no-header"]);
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn an_archive_is_read_as_its_folder() {
    let inner =
        zip(&[("b.json", br#"{"tenant": "t", "user_id": "b", "event": "e", "dt": "2026-06-29"}"#)]);
    let archive = zip(&[
        ("../dt=2026-06-30/a.csv", b"tenant,user_id,event\nt,a,e\n"),
        ("__MACOSX/._a.csv", b"\0"),
        ("old/c.csv", b"junk"),
        ("inner.zip", &inner),
    ]);
    assert_fails(build_file(&archive, &Options::default()), &["events/old/c.csv"]);
    let generation = build_file(&archive, &reading(json!({"exclude": ["old"]}))).unwrap();
    assert_eq!(generation.lines(), ["t|a|e|2026-06-30", "t|b|e|2026-06-29"]);
    assert_fails(build_file(&archive[..archive.len() - 30], &Options::default()), &["truncated"]);
    let deep = (0..3).fold(inner, |inner, _| zip(&[("more.zip", &inner)]));
    assert_fails(build_file(deep, &Options::default()), &["inside 3 other archives"]);
}

#[test]
fn an_archive_that_would_unpack_past_the_limit_is_refused_unread() {
    let mut archive = zip(&[("a.csv", HEADER.as_bytes())]);
    let directory = archive.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    archive[directory + 24..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    assert_fails(build_file(archive, &Options::default()), &["unpacks to more than 256 MiB"]);
}

#[test]
fn similar_names_stop_a_build_that_is_not_told_what_they_mean() {
    for (rows, what) in [
        ("Acme,u,e,2026-06-30\nacme,u,e,2026-06-30", "tenants"),
        ("acme.,u,e,2026-06-30\nacme,u,e,2026-06-30", "full stop"),
        ("t,u,Sign Up,2026-06-30\nt,u,SIGNUP,2026-06-30", "event names of tenant \"t\""),
        ("t,u,caf\u{e9},2026-06-30\nt,u,cafe\u{301},2026-06-30", "cafe\\u{301}"),
        ("t,a b,e,2026-06-30\nt,a\u{a0}b,e,2026-06-30", "user ids"),
    ] {
        let content = format!("{HEADER}{rows}");
        assert_fails(build_file(&content, &Options::default()), &[what, "--keep-similar-names"]);
        let states =
            |flag: &str| build_file(&content, &reading(json!({flag: true}))).unwrap().states();
        assert_eq!(
            (states("keep-similar-names").len(), states("merge-similar-names").len()),
            (2, 1)
        );
    }
    let apart =
        "a,u,View,2026-06-30\na,U,View,2026-06-30\nb,7,view,2026-06-30\na,7.0,View,2026-06-30";
    let base = build_file(format!("{HEADER}{apart}"), &Options::default()).unwrap();
    let added = build_file(format!("{HEADER}a,7,View,2026-06-30"), &base.options());
    assert_fails(added, &["\"7\" and \"7.0\""]);
}
