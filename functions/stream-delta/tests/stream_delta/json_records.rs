//! Kinesis and Kafka.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sparse_index_core::Day;
use sparse_index_store::{Clock, SystemClock};
use sparse_index_testkit::aws::Fault;

use crate::index::{Index, recent};

const COLUMNS: (&str, &str) =
    ("SPARSE_INDEX_COLUMNS", r#"{"property": ["campaign"], "value-column": ["price"]}"#);

fn kinesis(number: u32, data: impl AsRef<[u8]>) -> Value {
    let mut record = recent("stream-kinesis")["Records"][0].take();
    record["kinesis"]["sequenceNumber"] = number.to_string().into();
    record["kinesis"]["data"] = BASE64_STANDARD.encode(data).into();
    record
}

fn view(user: &str) -> String {
    json!({"tenant": "a", "user_id": user, "event": "View", "timestamp": SystemClock.now()})
        .to_string()
}

/// It reaches the samples' events, and no others.
fn on_the_samples_day(mut request: Value) -> Value {
    (request["tenant"], request["properties"]) = ("12345".into(), json!({"campaign": ["spring"]}));
    (request["from"], request["through"]) = (json!(Day(20_634)), json!(Day(20_634)));
    request
}

#[tokio::test]
async fn each_event_of_the_samples_counts_once_however_often_it_comes() {
    for name in ["stream-kinesis", "stream-kafka"] {
        let (mut index, sample) = (Index::with_timelines(&[COLUMNS]).await, recent(name));
        for _ in 0..2 {
            assert_eq!(index.function.invoke(&sample).await, Ok(json!({"batchItemFailures": []})));
        }
        let frequency = index.ask(on_the_samples_day(json!({"op": "frequency"}))).await;
        assert_eq!([&frequency["users"], &frequency["total"]], [1, 3], "{name}");
        assert_eq!(index.ask(on_the_samples_day(json!({"op": "values"}))).await["sum"], 12.5);
        assert!(index.reasons().iter().all(|it| it.as_str().unwrap().contains("user_id")));
        assert_eq!(index.reasons().len(), 2);
    }
}

#[tokio::test]
async fn a_record_may_hold_several_events_and_its_bad_ones_fail_alone() {
    let mut index = Index::with_timelines(&[COLUMNS]).await;
    let [a, b, c, d, e] = ["a", "b", "c", "d", "e"].map(view);
    let mut damaged = recent("stream-kinesis")["Records"][1].take();
    let data = damaged["kinesis"]["data"].as_str().unwrap();
    damaged["kinesis"]["data"] = format!("{}AAAA{}", &data[..40], &data[44..]).into();
    let records = [
        kinesis(1, format!("[{a}, {b}]")),
        kinesis(2, format!("\u{feff}{c}{d}\n")),
        kinesis(3, format!("{{\"cut\": \n{e}\n")),
        kinesis(4, [0xff, 0]),
        damaged,
    ];
    assert_eq!(index.send(&records).await, Ok(vec![]));
    assert_eq!(index.users("a", &[]).await, 5);
    assert_eq!(index.reasons().len(), 3);
    assert_eq!(index.reasons()[2], "it is an aggregated record that is damaged");
}

#[tokio::test]
async fn a_preset_reads_a_vendors_events() {
    let columns = r#"{"preset": "segment", "no-tenant": true}"#;
    let mut index = Index::start(&[("SPARSE_INDEX_COLUMNS", columns)]).await;
    let track = json!({"type": "track", "anonymousId": "7", "event": "Buy", "timestamp": SystemClock.now()});
    index.send(&[kinesis(1, track.to_string())]).await.unwrap();
    assert_eq!((index.reasons(), index.users("default", &["Buy"]).await), (vec![], 1));
}

#[tokio::test]
async fn after_a_failure_kinesis_goes_on_from_a_record_and_kafka_from_its_batch() {
    let mut index = Index::with_timelines(&[COLUMNS]).await;
    let only_the_journal = || [Fault::Slow(Default::default()), Fault::Error(400, "AccessDenied")];
    index.aws.inject("PutObject", only_the_journal());
    assert_eq!(index.send(&[kinesis(1, view("x")), kinesis(2, "{}")]).await, Ok(vec![json!("2")]));
    index.aws.inject("PutObject", only_the_journal());
    assert!(
        index.function.invoke(&recent("stream-kafka")).await.unwrap_err().contains("rejected/")
    );
}
