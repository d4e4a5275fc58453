//! A row carries properties, whatever the format of its file.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use bytes::Bytes;
use jiff::tz::TimeZone;
use parquet::arrow::ArrowWriter;
use sparse_index_ingest::{Error, InputFile, Reader, Role, Rules, Settings};

/// For each row, its user and its properties.
fn read(content: impl Into<Bytes>, properties: &[&str]) -> Result<Vec<String>, Error> {
    let settings = Settings {
        property: properties.iter().map(|&it| it.into()).collect(),
        ..Settings::default()
    };
    let reader = Reader::new(Rules::new(&settings, &TimeZone::UTC)?, false);
    let content = content.into();
    let file = InputFile::remote("lake/tenant=t/0".into(), content.len() as u64, Arc::new(content));
    let mut rows = Vec::new();
    for chunk in reader.open(&file)? {
        for batch in chunk?.batches {
            let batch = batch?;
            let roles =
                [Role::User].into_iter().chain((0..properties.len() as u8).map(Role::Property));
            let columns = Vec::from_iter(roles.map(|role| batch.ids(role).unwrap()));
            rows.extend((0..batch.columns[Role::User].len()).map(|row| {
                Vec::from_iter(columns.iter().map(|it| it.get(row).unwrap_or("-"))).join("|")
            }));
        }
    }
    Ok(rows)
}

fn parquet(columns: [(&str, [Option<&str>; 2]); 5]) -> Vec<u8> {
    let array = |cells| Arc::new(StringArray::from_iter(cells)) as ArrayRef;
    let batch = RecordBatch::try_from_iter(columns.map(|(name, it)| (name, array(it)))).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn each_format_gives_them_in_the_order_asked_for() {
    let plain =
        "campaign,user_id,event,dt,country\n7,u,View,2026-06-30,DE\n,v,View,2026-06-30,FR\n";
    let json = r#"{"user_id": "u", "event": "View", "dt": "2026-06-30", "campaign": 7, "country": "DE"}
                  {"user_id": "v", "event": "View", "dt": "2026-06-30", "country": "FR"}"#;
    let table = parquet([
        ("campaign", [Some("7"), None]),
        ("user_id", [Some("u"), Some("v")]),
        ("event", [Some("View"); 2]),
        ("dt", [Some("2026-06-30"); 2]),
        ("country", [Some("DE"), Some("FR")]),
    ]);
    let escaped = plain.replace("View", r#""a ""b""""#);
    for content in [plain.into(), escaped.into_bytes(), json.into(), table] {
        assert_eq!(
            read(content, &["country", "campaign", "tenant"]).unwrap(),
            ["u|DE|7|t", "v|FR|-|t"]
        );
    }
}

#[test]
fn one_that_a_table_lacks_is_named_and_their_number_is_limited() {
    let text = "user_id,event,dt\nu,View,2026-06-30\n";
    assert!(read(text, &["country"]).unwrap_err().to_string().contains("\"country\""));
    let named = Vec::from_iter((0..17).map(|number| format!("name{number}=event")));
    let named = Vec::from_iter(named.iter().map(String::as_str));
    assert_eq!(read(text, &named[..16]).unwrap(), [format!("u{}", "|View".repeat(16))]);
    assert!(read(text, &named).unwrap_err().to_string().contains("at most 16"));
}
