//! Each stored format, byte for byte as `docs/internals/formats.md` gives it. Deployed indexes hold these
//! bytes, so a change here needs a new version.

use sparse_index_core::{EventTime, raw::RawEvent};
use sparse_index_testkit::{Event, LiveIndex, START};

use crate::support::{TENANT, assert_exact, index_of, send};

const NAMES: &[&str] = &[
    "01000b",     // format 1, inline, length
    "02",         // two names
    "0443617274", // Cart
    "0456696577", // View
    "5a49b0f6",   // CRC-32
];

const STATE: &[&str] = &[
    "010009",   // format 1, inline, length
    "02",       // two events
    "00b4c202", // Cart: June 30
    "01a0c202", // View: June 20
    "c5e04fb6", // CRC-32
];

const ENTRY: &[&str] = &[
    "01002f",                                       // format 1, inline, length
    "03",                                           // three sets
    "010002a0c202011402",                           // {Cart}: June 20, -1; 10 days on, +1
    "02000101a0c20202",                             // {Cart, View}: June 20, +1
    "010101a0c20201",                               // {View}: June 20, -1
    "0114323032362d30362d33305431323a30303a30305a", // arrived
    "601dd410",                                     // CRC-32
];

const CHECKPOINT: &[&str] = &[
    "010031",                                       // format 1, inline, length
    "03",                                           // three sets
    "010002a0c202011402",                           // {Cart}: June 20, -1; 10 days on, +1
    "02000101a0c20202",                             // {Cart, View}: June 20, +1
    "010102a0c20201147e",                           // {View}: June 20, -1; 10 days on, +63
    "0114323032362d30362d33305431323a30303a30305a", // arrived
    "fcf48a13",                                     // CRC-32
];

/// Of a list of the numbers 0 to 29, each in 1,000 digits.
const LONG_NAMES_SHA256: &str = "49d993e8870a43da79ceed22e7f94424506af0228edca0564755ba8d7c140a00";
const IN_PARTS: &[&str] = &[
    "0101", // format 1, in parts
    LONG_NAMES_SHA256,
    "01",       // one part
    "1b09a65f", // CRC-32
];

/// User 7 viewed on June 20, and then the stream brings their cart of June 30.
async fn after_one_move() -> LiveIndex {
    let index = index_of(&[Event::new(TENANT, 7, "View", 10)]).await;
    let (time, arrived) = (EventTime::Instant(START.as_second() - 60), Some(START));
    let cart = RawEvent { time, arrived, ..Event::new(TENANT, 7, "Cart", 0).to_raw() };
    index.writer(0).ingest(&[cart]).await.unwrap();
    index
}

/// In hexadecimal. `partition` is what follows the epoch's id.
#[track_caller]
fn value(index: &LiveIndex, partition: &str, position: u64) -> String {
    let items = &index.content.content().items;
    let found = items.values().map(|(item, _)| item).find(|item| {
        item.key.partition.split_once(':').unwrap().1 == partition && item.key.position == position
    });
    assert!(found.is_some(), "no {partition} at {position} among {:?}", items.keys());
    found.unwrap().value.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[tokio::test]
async fn a_journal_batch() {
    let index = after_one_move().await;
    send(&index.writer(1), &[Event::new(TENANT, "a\"b", "评价", 1)]).await;
    let mut batches = Vec::new();
    for (key, batch) in &index.content.content().journal {
        let random = key.strip_prefix("20260630T120000.000Z-").unwrap();
        let random = random.strip_suffix(".v2.jsonl.zst").unwrap();
        assert!(random.len() == 16 && u64::from_str_radix(random, 16).is_ok(), "{key}");
        batches.push(String::from_utf8(zstd::decode_all(&batch[..]).unwrap()).unwrap());
    }
    batches.sort();
    let expected = concat!(
        r#"{"tenant":"shoes","user_id":"7","event_name":"Cart","event_time":1782820740,"#,
        r#""arrived":"2026-06-30T12:00:00Z"}"#,
        "\n",
        r#"{"tenant":"shoes","user_id":"a\"b","event_name":"评价","event_time":"2026-06-29"}"#,
        "\n",
    );
    assert_eq!(batches.concat(), expected);
}

#[tokio::test]
async fn event_names() {
    assert_eq!(value(&after_one_move().await, "EventMapping:5:shoes:", 0), NAMES.concat());
}

#[tokio::test]
async fn a_user_state() {
    assert_eq!(value(&after_one_move().await, "User:5:shoes:7", 0), STATE.concat());
}

#[tokio::test]
async fn a_log_entry() {
    assert_eq!(value(&after_one_move().await, "Delta:5:shoes:0", 0), ENTRY.concat());
}

#[tokio::test]
async fn a_checkpoint() {
    let index = after_one_move().await;
    let writer = index.writer(1);
    for user in 100..163 {
        send(&writer, &[Event::new(TENANT, user, "View", 0)]).await;
    }
    assert_eq!(value(&index, "Checkpoint:5:shoes:0", 64), CHECKPOINT.concat());
}

#[tokio::test]
async fn a_value_in_parts() {
    let built = [Event::new(TENANT, 7, "View", 10)];
    let index = index_of(&built).await;
    let streamed = Vec::from_iter((0..30).map(|n| Event::new(TENANT, 8, format!("{n:01000}"), 0)));
    send(&index.writer(0), &streamed).await;
    assert_eq!(value(&index, "EventMapping:5:shoes:", 0), IN_PARTS.concat());
    let part = value(&index, &format!("Part:{LONG_NAMES_SHA256}"), 0);
    assert_eq!((&part[..10], part.len() / 2), ("1ee8073030", 1 + 30 * 1_002));
    assert_exact(&index.reader(), &[&built, &streamed]).await;
}
