//! Lakes as they really are, and index files that are not what they should be.

use std::{fs, sync::Arc};

use arrow_array::{
    ArrayRef, BinaryArray, Date32Array, Float64Array, Int8Array, Int32Array, StringArray,
    UInt32Array,
};
use bytes::Bytes;
use parquet::file::{
    metadata::{
        ColumnChunkMetaDataBuilder, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
    },
    statistics::Statistics,
};
use sparse_index_partitions::PartitionIndex;

use crate::support::*;

fn refusal(fixture: &Fixture) -> String {
    let error = fixture.build().unwrap_err().to_string();
    assert!(!fixture.index_path().exists());
    error
}

#[test]
fn integers_of_every_width_are_one_kind_of_key() {
    let fixture = Fixture::new();
    fixture.write("p=a/0", integers(&[-7, i64::MIN, i64::MAX]));
    fixture.write("p=b/0", Arc::new(Int32Array::from(vec![None, Some(-7)])));
    fixture.write_column("p=c/0", "ID", Arc::new(Int8Array::from(vec![-7])));
    fixture.write("p=d/0", Arc::new(UInt32Array::from(vec![u32::MAX])));
    assert_eq!(fixture.build().unwrap().read, 4);
    assert_eq!(fixture.holders("-007"), ["p=a", "p=b", "p=c"]);
    assert_eq!(fixture.holders("-9223372036854775808"), ["p=a"]);
    assert_eq!([fixture.holders("4294967295"), fixture.holders("-1")], [["p=d"]; 2]);
    assert_eq!(fixture.holders("0"), [""; 0]);
    assert!(
        fixture.open().lookup(["7.0"]).unwrap_err().to_string().contains("not a 64-bit integer")
    );
}

#[test]
fn text_keys_are_compared_exactly() {
    let fixture = Fixture::new();
    fixture.write("p=a/0", Arc::new(StringArray::from(vec![Some(""), None, Some("a ")])));
    fixture.write("p=b/0", Arc::new(BinaryArray::from(vec![&b"A"[..], b"\xff"])));
    assert_eq!(fixture.build().unwrap().keys(), Some(4));
    let found = ["", "a ", "a", "A"].map(|key| fixture.holders(key).concat());
    assert_eq!(found, ["p=a", "p=a", "", "p=b"]);
}

#[test]
fn a_file_whose_footer_is_large_is_read_whole() {
    let fixture = Fixture::new();
    fixture.write("p=a/0", integers(&Vec::from_iter(0..40_000)));
    assert_eq!(fixture.build().unwrap().keys(), Some(40_000));
}

/// Where the footer of a Parquet file begins.
fn footer_start(file: &[u8]) -> usize {
    let (rest, end) = file.split_last_chunk::<8>().unwrap();
    rest.len() - u32::from_le_bytes(*end.first_chunk().unwrap()) as usize
}

/// A lake of one file with the keys 1 to 8, whose footer says something else of each column chunk.
fn with_chunks(
    edit: impl Fn(ColumnChunkMetaDataBuilder, i64) -> ColumnChunkMetaDataBuilder,
) -> Fixture {
    let fixture = Fixture::new();
    fixture.write("p=a/0", integers(&Vec::from_iter(1..=8)));
    let mut file = fs::read(fixture.path("p=a/0")).unwrap();
    let old = ParquetMetaDataReader::new().parse_and_finish(&Bytes::from(file.clone())).unwrap();
    let mut group = old.row_group(0).clone();
    for chunk in group.columns_mut() {
        *chunk = edit(chunk.clone().into_builder(), chunk.byte_range().0 as i64).build().unwrap();
    }
    file.truncate(footer_start(&file));
    let new = ParquetMetaData::new(old.file_metadata().clone(), vec![group]);
    ParquetMetaDataWriter::new(&mut file, &new).finish().unwrap();
    fixture.write_bytes("p=a/0", &file);
    fixture
}

#[test]
fn a_dictionary_offset_of_zero_is_no_offset() {
    let fixture = with_chunks(|chunk, start| {
        chunk.set_dictionary_page_offset(Some(0)).set_data_page_offset(start)
    });
    assert_eq!(fixture.build().unwrap().keys(), Some(8));
}

#[test]
fn statistics_that_make_no_sense_are_not_read() {
    // Two bytes, as of a float16's NaN, are too few for the key's 64 bits.
    let nan = || Some(vec![0x00, 0x7e].into());
    let fixture = with_chunks(|chunk, _| {
        chunk.set_statistics(Statistics::byte_array(nan(), nan(), None, None, false))
    });
    assert_eq!(fixture.build().unwrap().keys(), Some(8));
}

#[test]
fn rows_are_read_though_the_footer_counts_none() {
    let fixture = with_chunks(|chunk, _| chunk);
    let mut file = fs::read(fixture.path("p=a/0")).unwrap();
    // In Thrift: the next field is the integer 8, and the one after it a list of one row group.
    let count = file.windows(4).rposition(|it| it == b"\x16\x10\x19\x1c").unwrap() + 1;
    file[count] = 0;
    fixture.write_bytes("p=a/0", &file);
    let footer = ParquetMetaDataReader::new().parse_and_finish(&Bytes::from(file)).unwrap();
    assert_eq!(footer.file_metadata().num_rows(), 0);
    assert_eq!(fixture.build().unwrap().keys(), Some(8));
}

#[test]
fn what_engines_pass_over_is_passed_over() {
    let fixture = Fixture::with(["_day=1", "_day=2/nested"]);
    for litter in [
        "_SUCCESS",
        "README.md",
        "_day=1/.a.crc",
        "_day=1/_temporary/0/a",
        "_day=1_$folder$",
        "tmp/_day=3/a",
    ] {
        fixture.write_bytes(litter, b"litter");
    }
    fixture.write_bytes("_day=1/empty", b"");
    let report = fixture.build().unwrap();
    assert_eq!((report.partitions, report.read), (2, 2));
    assert_eq!(fixture.holders("2"), ["_day=2"]);
}

#[test]
fn a_partition_with_an_unreadable_file_is_never_pruned_until_it_is_mended() {
    let fixture = Fixture::with(["p=a", "p=b", "p=c", "p=d", "p=e"]);
    fixture.write_bytes("p=a/z", b"PAR1 half written");
    fixture.write("p=b/z", texts(&["1"]));
    fixture.write_column("p=c/z", "renamed", integers(&[1]));
    let warnings = fixture.build().unwrap().warnings().concat();
    for cause in ["p=a/z: it cannot be read", "p=b/z: its keys are text", "has other, renamed"] {
        assert!(warnings.contains(cause), "{warnings}");
    }
    assert_eq!(fixture.unsealed(), ["p=a", "p=b", "p=c"]);

    fixture.write("p=a/z", integers(&[5]));
    fixture.update();
    assert_eq!(fixture.holders("5"), ["p=a", "p=e"]);
}

#[test]
fn no_damage_to_a_data_file_stops_a_build() {
    let fixture = Fixture::with(["p=a", "p=b"]);
    let whole = fs::read(fixture.path("p=a/a")).unwrap();
    for at in (0..whole.len()).step_by(5) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x55;
        fixture.write_bytes("p=a/a", &damaged);
        assert!(fixture.built().lookup(["2"]).unwrap().partitions.contains(&"p=b"));
    }
}

#[test]
fn a_folder_that_is_not_a_hive_lake_is_refused() {
    assert!(refusal(&Fixture::new()).contains("cannot be listed"));
    assert!(refusal(&Fixture::with(["2026/06"])).contains("folders such as dt="));
    assert!(refusal(&Fixture::with(["dt=1", "dt=2/hour=1"])).contains("different columns"));
    assert!(refusal(&Fixture::with(["dt=1", "_delta_log"])).contains("Delta table"));

    let others: [ArrayRef; 2] =
        [Arc::new(Float64Array::from(vec![1.0])), Arc::new(Date32Array::from(vec![1]))];
    for keys in others {
        let fixture = Fixture::new();
        fixture.write("dt=1/a", keys);
        assert!(refusal(&fixture).contains("neither text nor integers"));
    }
}

#[test]
fn a_build_warns_when_it_will_prune_little() {
    let fixture = Fixture::with(["p=1", "p=2", "p=3"]);
    assert_eq!(fixture.build().unwrap().warnings(), [""; 0]);
    for file in ["p=1/a", "p=2/a", "p=3/a"] {
        fixture.write(file, integers(&[1, 2]));
        fixture.date(file, fixture.now);
    }
    let warnings = fixture.build().unwrap().warnings().concat();
    assert!(warnings.contains("3 of 3 partitions changed too recently"), "{warnings}");
    assert!(warnings.contains("in 3.0 of 3 partitions on average"), "{warnings}");
}

#[test]
fn every_changed_or_missing_byte_of_an_index_is_noticed() {
    let fixture = Fixture::with(["p=1", "p=2"]);
    fixture.build().unwrap();
    let (path, whole) = (fixture.index_path(), fs::read(fixture.index_path()).unwrap());
    let problem = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        PartitionIndex::open(&path).unwrap_err().to_string()
    };
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 2;
        let expected = ["not a partition index", "upgrade", "damaged"]
            [usize::from(at >= 8) + usize::from(at >= 12)];
        assert!(problem(&damaged).contains(expected), "{at}");
        assert!(problem(&whole[..at]).contains("partition"), "{at}");
    }
}

/// Written from `docs/internals/formats.md`, not by the code.
#[test]
fn format_1_opens() {
    let header = br#"{"lake": "/lake", "table": "iot.readings", "key": "id", "key_type": "text",
        "seal_after_seconds": 1, "listed_at": "1970-01-01T00:00:02Z", "next_id": 203, "retired_ids": 1,
        "partitions": [{"path": "p=a", "id": 200, "fingerprint": "", "changed_at": 1000},
                       {"path": "p=b", "id": 0, "fingerprint": "", "changed_at": 1001},
                       {"path": "p=c", "id": 201, "fingerprint": "", "changed_at": 0},
                       {"path": "p=d", "id": null, "fingerprint": "", "changed_at": 0}]}"#;
    // "ab" in the id 0 and the retired id 1; "ac" in 0; then "ac" in 200 and 201.
    let sections: [&[u8]; 3] =
        [header, b"\x00\x02ab\x02\x01\x02\x01\x01c\x01\x00", b"\x00\x02ac\x03\x91\x03\x02"];
    let body = sections.map(|it| [&(it.len() as u64).to_le_bytes(), it].concat()).concat();
    let file = [b"SPIXPART\x01\0\0\0", &body[..], &crc32fast::hash(&body).to_le_bytes()].concat();
    let fixture = Fixture::new();
    fs::write(fixture.index_path(), file).unwrap();
    assert_eq!(fixture.holders("ab"), ["p=b"]);
    assert_eq!(fixture.holders("ac"), ["p=a", "p=b", "p=c"]);
    assert_eq!(fixture.unsealed(), ["p=b", "p=d"]);
}
