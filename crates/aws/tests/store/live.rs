use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sparse_index_aws::{Config, Delivery};
use sparse_index_store::{Commit, Item, ItemKey, Live, StreamSource, Write};
use sparse_index_testkit::aws::{CONFIG, DELTA_TABLE, FakeAws, Fault};

use crate::assert_fails;

const LOST: Commit = Commit::Lost { current: Vec::new() };
const THROTTLED: Fault = Fault::Error(400, "ProvisionedThroughputExceededException");

mod contract {
    sparse_index_testkit::live_contract_tests!(super::with_live);
}

async fn with_live(check: impl AsyncFnOnce(&Live)) {
    check(&start().await.1).await;
}

async fn start() -> (FakeAws, Live) {
    let aws = FakeAws::with_stream().await;
    let live = aws.stack().await.store().live.unwrap();
    (aws, live)
}

fn key(position: u64) -> ItemKey {
    ItemKey { partition: "1:log".to_owned(), position }
}

fn item(position: u64) -> Item {
    Item { key: key(position), version: 3, value: "entry".into() }
}

fn writes(positions: impl IntoIterator<Item = u64>) -> Vec<Write> {
    positions.into_iter().map(|at| Write { item: item(at), replaces: None }).collect()
}

#[tokio::test]
async fn the_source_is_the_stream_and_the_table_and_begins_at_the_label() {
    let (aws, Live { source, .. }) = start().await;
    let arn = "arn:aws:dynamodb:us-east-1:123456789012:table/events/stream/2026-06-01T10:20:30.400";
    assert_eq!(source.id, format!("{arn} {DELTA_TABLE}"));
    let enabled = "2026-06-01T10:20:30.4Z".parse().unwrap();
    let retention = SignedDuration::from_hours(7 * 24);
    assert_eq!(source.stream, Some(StreamSource { enabled, retention }));

    let json = aws.state().parameters[CONFIG].clone();
    assert_fails(json.replace("/stream/", "/").parse::<Config>(), "is not a stream's ARN");
    let plain = FakeAws::start().await.stack().await;
    assert!(plain.store().live.is_none() && plain.deltas().is_none() && plain.backlog().is_none());
}

#[tokio::test]
async fn one_write_is_a_put_and_every_item_has_its_expiry_in_seconds() {
    let (aws, Live { deltas, .. }) = start().await;
    let expires = Timestamp::from_millisecond(4_000_000_000_999).ok();
    deltas.commit(writes([0]), expires).await.unwrap();
    assert!(aws.take_calls("TransactWriteItems").is_empty());
    deltas.commit(writes([1, 2]), expires).await.unwrap();
    assert_eq!(aws.take_calls("PutItem").len(), 1);
    let items = aws.state().tables[DELTA_TABLE].clone().into_values();
    let expiries: Vec<_> = items.map(|item| item["Expires"].clone()).collect();
    assert_eq!(expiries, vec![json!({"N": "4000000000"}); 3]);
}

#[tokio::test]
async fn a_conflict_or_throttling_loses_a_commit_and_anything_else_fails_it() {
    let (aws, Live { deltas, .. }) = start().await;
    for reason in ["TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"] {
        aws.inject("TransactWriteItems", [Fault::Cancelled(reason)]);
        assert_eq!(deltas.commit(writes([0, 1]), None).await.unwrap(), LOST, "{reason}");
    }
    aws.inject("PutItem", [Fault::Error(400, "TransactionConflictException")]);
    assert_eq!(deltas.commit(writes([0]), None).await.unwrap(), LOST);

    aws.inject("TransactWriteItems", [Fault::Cancelled("ValidationError")]);
    assert_fails(deltas.commit(writes([0, 1]), None).await, "table delta-table: ValidationError");
    aws.inject("PutItem", [Fault::Error(400, "AccessDeniedException")]);
    assert_fails(deltas.commit(writes([0]), None).await, "AccessDenied");
    assert_eq!(deltas.last("1:log").await.unwrap(), None);
}

#[tokio::test]
async fn throttling_that_outlasts_the_sdk_loses_a_commit_and_delays_a_read() {
    let aws = FakeAws::with_stream().await;
    let deltas = aws.stack().await.deltas().unwrap();
    for (operation, count) in [("PutItem", 1), ("TransactWriteItems", 2)] {
        aws.inject(operation, [THROTTLED; 3]);
        assert_eq!(deltas.commit(writes(0..count), None).await.unwrap(), LOST, "{operation}");
    }
    deltas.commit(writes([0]), None).await.unwrap();
    aws.inject("Query", [THROTTLED; 3]);
    assert_eq!(deltas.last("1:log").await.unwrap(), Some(item(0)));
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_stored_or_loses_to_itself() {
    let (aws, Live { deltas, .. }) = start().await;
    aws.inject("TransactWriteItems", [Fault::Ambiguous]);
    assert_eq!(deltas.commit(writes([0, 1]), None).await.unwrap(), Commit::Stored);
    aws.inject("PutItem", [Fault::Ambiguous]);
    let outcome = deltas.commit(writes([2]), None).await.unwrap();
    assert_eq!(outcome, Commit::Lost { current: vec![item(2)] });
}

#[tokio::test]
async fn short_pages_and_unprocessed_keys_lose_no_item() {
    let (aws, Live { deltas, .. }) = start().await;
    deltas.commit(writes(0..12), None).await.unwrap();
    aws.inject("Query", [Fault::Partial(2), Fault::Partial(1)]);
    assert_eq!(deltas.read_from(&key(1), 10).await.unwrap(), Vec::from_iter((1..11).map(item)));
    aws.inject("BatchGetItem", [Fault::Partial(5), Fault::Partial(0)]);
    assert_eq!(deltas.get(&Vec::from_iter((0..20).map(key))).await.unwrap().len(), 12);
}

#[tokio::test]
async fn an_item_that_lost_an_attribute_reads_as_empty_and_not_as_absent() {
    let (aws, Live { deltas, .. }) = start().await;
    deltas.commit(writes([0]), None).await.unwrap();
    for item in aws.state().tables.get_mut(DELTA_TABLE).unwrap().values_mut() {
        item.as_object_mut().unwrap().remove("Version");
    }
    assert!(deltas.last("1:log").await.unwrap().unwrap().value.is_empty());
}

#[tokio::test]
async fn what_is_set_aside_is_in_the_backlog_and_a_failed_read_is_no_absence() {
    let (aws, Live { journal, .. }) = start().await;
    journal.append("a", "good".into()).await.unwrap();
    journal.set_aside("b", "bad".into()).await.unwrap();
    assert_eq!(Vec::from_iter(aws.state().objects.keys()), ["journal/a", "rejected/b"]);

    let rejected = aws.stack().await.backlog().unwrap().rejected;
    assert_eq!(rejected.list("", usize::MAX).await.unwrap(), ["b"]);
    rejected.delete("b").await.unwrap();
    assert_eq!(rejected.read("b").await.unwrap(), None);
    aws.inject("GetObject", [Fault::Error(403, "AccessDenied")]);
    assert_fails(journal.read("a").await, "read s3://bucket/journal/a: AccessDenied");
}

#[tokio::test]
async fn a_batch_is_delivered_only_if_the_function_takes_all_of_it() {
    let aws = FakeAws::with_stream().await;
    let backlog = aws.stack().await.backlog().unwrap();
    let deliver = async || backlog.deliver(r#"{"Records":[]}"#.to_owned()).await;
    assert_eq!(deliver().await.unwrap(), Delivery::Acknowledged);
    aws.inject("Invoke", [Fault::Partial(1), Fault::Error(403, "AccessDeniedException")]);
    assert!(matches!(deliver().await.unwrap(), Delivery::Failed(_)));
    assert_fails(deliver().await, "run test-stream-delta: AccessDenied");
}
