use std::{
    io,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use arrow_array::{types::Int8Type, *};
use bytes::Bytes;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::{
    basic::Compression,
    data_type::{Int96, Int96Type},
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};
use serde_json::json;
use sparse_index_build::{BuildError, Options};
use sparse_index_ingest::{InputFile, RemoteObject};

use crate::support::*;

/// 02:30 UTC on 2026-06-30.
const SECOND: i64 = 1_782_786_600;

fn one_row(
    user: impl Array + 'static,
    time: impl Array + 'static,
    options: &Options,
) -> Result<Generation, BuildError> {
    let events: DictionaryArray<Int8Type> = ["View"].into_iter().collect();
    let file = parquet(vec![
        ("event_time", Arc::new(time)),
        ("event", Arc::new(events)),
        ("user_id", Arc::new(user)),
        ("tenant", Arc::new(Int16Array::from(vec![-7]))),
    ]);
    build_file(file, options)
}

fn with_user(user: impl Array + 'static) -> Result<Generation, BuildError> {
    one_row(user, Int64Array::from(vec![SECOND]), &Options::default())
}

fn day_in_los_angeles(time: impl Array + 'static) -> String {
    let generation = one_row(Int32Array::from(vec![1]), time, &in_zone("America/Los_Angeles"));
    generation.unwrap().states()[0].3.to_string()
}

#[test]
fn ids_of_any_type_are_their_text() {
    let uuid = FixedSizeBinaryArray::try_from_iter([[0xab; 16]].into_iter()).unwrap();
    let decimal = Decimal128Array::from(vec![700]).with_precision_and_scale(20, 2).unwrap();
    for (generation, id) in [
        (with_user(Int64Array::from(vec![7])), "7"),
        (with_user(UInt64Array::from(vec![u64::MAX])), "18446744073709551615"),
        (with_user(Float64Array::from(vec![7.0])), "7"),
        (with_user(decimal), "7"),
        (with_user(LargeStringArray::from(vec![" 007"])), " 007"),
        (with_user(BinaryArray::from_vec(vec![b"seven"])), "seven"),
        (with_user(uuid), "abababab-abab-abab-abab-abababababab"),
    ] {
        assert_eq!(generation.unwrap().lines(), [format!("-7|{id}|View|2026-06-30")]);
    }
}

#[test]
fn ids_that_could_merge_are_refused() {
    assert_fails(
        with_user(Float64Array::from(vec![2f64.powi(53)])),
        &["row 1", "user_id", "whole number"],
    );
    assert_fails(with_user(Float32Array::from(vec![16_777_216.0])), &["row 1", "whole number"]);
    assert_fails(with_user(BinaryArray::from_vec(vec![b"\xff"])), &["row 1", "UTF-8"]);
    assert_fails(with_user(Float64Array::from(vec![f64::NAN])), &["1 with no user"]);
    assert_fails(with_user(NullArray::new(1)), &["1 with no user"]);
    let nested = ListArray::from_iter_primitive::<Int8Type, _, _>([Some([Some(1)])]);
    assert_fails(with_user(nested), &["user_id", "nested"]);
}

#[test]
fn only_a_timestamp_with_a_zone_is_converted() {
    let millis = || TimestampMillisecondArray::from(vec![SECOND * 1_000]);
    let nanos = TimestampNanosecondArray::from(vec![SECOND * 1_000_000_000]);
    assert_eq!(day_in_los_angeles(millis()), "2026-06-30");
    assert_eq!(day_in_los_angeles(millis().with_timezone("UTC")), "2026-06-29");
    assert_eq!(day_in_los_angeles(nanos.with_timezone("+09:00")), "2026-06-29");
    assert_eq!(day_in_los_angeles(Date32Array::from(vec![20_634])), "2026-06-30");
    assert_eq!(day_in_los_angeles(Int32Array::from(vec![20_260_630])), "2026-06-30");
    assert_eq!(day_in_los_angeles(Int64Array::from(vec![SECOND * 1_000_000])), "2026-06-29");
    assert_eq!(day_in_los_angeles(Float64Array::from(vec![SECOND as f64 + 0.5])), "2026-06-29");
    assert_eq!(day_in_los_angeles(StringArray::from(vec!["2026-06-30T02:30:00Z"])), "2026-06-29");
}

#[test]
fn int96_is_utc_and_does_not_wrap_round() {
    let schema =
        Arc::new(parse_message_type("message spark { required int96 event_time; }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    // The Julian days of 2026-06-30 and 9999-12-31.
    let times = [2_461_222, 5_373_484].map(|julian_day| Int96::from(vec![1, 0, julian_day]));
    column.typed::<Int96Type>().write_batch(&times, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();

    let files = [("tenant=t/user_id=u/event=e/0", writer.into_inner().unwrap())];
    let generation = build_files(&files, &in_zone("America/Los_Angeles")).unwrap();
    assert_eq!(generation.lines(), ["t|u|e|2026-06-29"], "it is midnight in UTC");
    assert_eq!(generation.built.input.rows_skipped.after_as_of, 1);

    let mut local = in_zone("America/Los_Angeles");
    local.rows.input_timezone = Some("America/Los_Angeles".to_owned());
    assert_eq!(build_files(&files, &local).unwrap().lines(), ["t|u|e|2026-06-30"]);
}

#[test]
fn half_floats_with_nan_and_a_dictionary_offset_of_zero_are_read() {
    let floats = arrow_array::Float32Array::from(vec![1.0, f32::NAN, -2.0]);
    let halves = arrow_cast::cast(&floats, &arrow_schema::DataType::Float16).unwrap();
    let plain = WriterProperties::builder().set_dictionary_enabled(false).build();
    let mut file = parquet_with(vec![("user_id", halves)], plain);

    let old = ParquetMetaDataReader::new().parse_and_finish(&Bytes::from(file.clone())).unwrap();
    let mut group = old.row_group(0).clone();
    let chunk = &mut group.columns_mut()[0];
    *chunk = chunk.clone().into_builder().set_dictionary_page_offset(Some(0)).build().unwrap();
    let footer = ParquetMetaData::new(old.file_metadata().clone(), vec![group]);
    ParquetMetaDataWriter::new(&mut file, &footer).finish().unwrap();

    let generation =
        build_files(&[("tenant=t/event=e/dt=2026-06-30/0", file)], &Options::default());
    assert_eq!(generation.unwrap().lines(), ["t|-2|e|2026-06-30", "t|1|e|2026-06-30"]);
}

/// 3,000 users in three row groups, with a large column that no one needs.
pub fn larger_file(compression: Compression) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let rows = || 0..3_000;
    let noise = rows().map(|_| (0..200).map(|_| random.alphanumeric()).collect::<String>());
    let columns: Vec<(&str, ArrayRef)> = vec![
        ("tenant", Arc::new(Int64Array::from_iter_values(rows().map(|row| row % 3)))),
        ("noise", Arc::new(StringArray::from_iter_values(noise))),
        (
            "user_id",
            Arc::new(StringArray::from_iter_values(rows().map(|row| format!("user-{row:020}")))),
        ),
        (
            "event",
            Arc::new(StringArray::from_iter_values(
                rows().map(|row| format!("a long name {}", row % 7)),
            )),
        ),
        ("dt", Arc::new(Date32Array::from_iter_values(rows().map(|row| 20_600 + row as i32 % 30)))),
    ];
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_max_row_group_row_count(Some(1_000));
    parquet_with(columns, properties.build())
}

fn expected_states() -> Vec<String> {
    let day = |row| sparse_index_core::Day(20_600 + row % 30);
    let line =
        |row: i32| format!("{}|user-{row:020}|a long name {}|{}", row % 3, row % 7, day(row));
    let mut lines: Vec<_> = (0..3_000).map(line).collect();
    lines.sort();
    lines
}

#[test]
fn the_usual_codecs_are_read() {
    for codec in ["uncompressed", "snappy", "gzip(1)", "zstd(1)", "lz4_raw", "brotli(1)"] {
        let generation =
            build_file(larger_file(codec.parse().unwrap()), &Options::default()).unwrap();
        assert_eq!(generation.lines(), expected_states(), "{codec}");
    }
}

#[test]
fn a_bad_cell_is_numbered_across_row_groups() {
    let times = (1..=2_500).map(|row| if row == 2_345 { "soon" } else { "2026-06-30" });
    let column: ArrayRef = Arc::new(StringArray::from_iter_values(times));
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(1_000)).build();
    let files = [(
        "tenant=t/user_id=u/event=e/0.parquet",
        parquet_with(vec![("when", column)], properties),
    )];
    let outcome = build_files(&files, &reading(json!({"time-column": ["when"]})));
    assert_fails(outcome, &["0.parquet, row 2345", "\"when\": \"soon\""]);
}

#[derive(Default)]
pub struct InMemory {
    content: Bytes,
    tag: String,
    bytes_read: AtomicU64,
}

impl RemoteObject for InMemory {
    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.bytes_read.fetch_add(range.end - range.start, Ordering::Relaxed);
        Ok(self.content.slice(range.start as usize..range.end as usize))
    }

    fn tag(&self) -> Option<&str> {
        Some(&self.tag)
    }
}

fn build_remote(content: Vec<u8>) -> (Vec<String>, f64) {
    let bytes = content.len() as u64;
    let object = Arc::new(InMemory { content: content.into(), ..InMemory::default() });
    let input = InputFile::remote("s3://lake/tenant=t/events".into(), bytes, object.clone());
    let lines = build_inputs(&[input], &Options::default()).unwrap().lines();
    (lines, object.bytes_read.load(Ordering::Relaxed) as f64 / bytes as f64)
}

#[test]
fn a_remote_file_is_read_once_and_only_where_needed() {
    let (lines, share_read) = build_remote(larger_file(Compression::SNAPPY));
    assert_eq!(lines, expected_states());
    assert!(share_read < 0.15, "{share_read}");

    let text = "user_id,event,dt\n".to_owned() + &"u,View,2026-06-30\n".repeat(1_000);
    assert_eq!(build_remote(text.into()), (vec!["t|u|View|2026-06-30".to_owned()], 1.0));
}

#[test]
fn remote_files_with_one_content_count_once_whatever_their_tags() {
    let inputs = [("a", "u"), ("b", "u"), ("c", "v")].map(|(tag, user)| {
        let content = Bytes::from(format!("{HEADER}t,{user},View,2026-06-30\n"));
        let bytes = content.len() as u64;
        let object = InMemory { content, tag: tag.into(), ..InMemory::default() };
        InputFile::remote(format!("s3://lake/{tag}"), bytes, Arc::new(object))
    });
    let summary = build_inputs(&inputs, &Options::default()).unwrap().built.manifest.summary;
    assert_eq!(summary.timelines.unwrap().totals.rows, 2);
}
