use std::time::Duration;

use serde_json::{Value, json};
use sparse_index_core::raw;
use sparse_index_store::{Clock, SystemClock};
use sparse_index_testkit::aws::Fault;

use crate::index::{Index, recent};

const DENIED: Fault = Fault::Error(400, "AccessDeniedException");
const PASSES: Fault = Fault::Slow(Duration::ZERO);

fn sample() -> Vec<Value> {
    serde_json::from_value(recent("stream-delta")["Records"].take()).unwrap()
}

/// An insertion. An empty `user` makes it a bad one.
fn insertion(number: u32, tenant: &str, user: &str) -> Value {
    let mut record = sample().remove(0);
    record["dynamodb"]["SequenceNumber"] = json!(number.to_string());
    record["dynamodb"]["NewImage"]["advertiser_id"] = json!({"S": tenant});
    record["dynamodb"]["NewImage"]["user_id"] = json!({"S": user});
    record
}

#[tokio::test]
async fn new_images_count_removals_do_not_and_a_bad_record_is_kept() {
    let (mut index, records) = (Index::start(&[]).await, sample());
    assert_eq!(index.users("12345", &[]).await, 0);
    assert_eq!(index.send(&records).await, Ok(vec![]));

    assert_eq!(index.users("12345", &["AddToCart", "Purchase"]).await, 1);
    let kept = json!({"reason": "its user (user_id) is null", "record": records[2]});
    assert_eq!(index.lines("rejected/"), [kept]);
    for (metric, count) in
        [("StreamEvents", 2), ("StreamRecordsRejected", 1), ("StreamRecordsIgnored", 1)]
    {
        assert_eq!(index.function.metric(metric), [count], "{metric}");
    }
    assert!(index.function.metric("StreamLagSeconds")[0] >= 60);
}

#[tokio::test]
async fn a_batch_that_comes_again_writes_nothing_to_dynamodb() {
    let (mut index, records) = (Index::start(&[]).await, sample());
    index.send(&records).await.unwrap();
    index.aws.state().calls.clear();
    index.send(&records).await.unwrap();
    for operation in ["PutItem", "TransactWriteItems"] {
        assert!(index.aws.take_calls(operation).is_empty(), "{operation}");
    }
    assert_eq!(index.users("12345", &[]).await, 1);
}

#[tokio::test]
async fn a_record_of_any_shape_fails_alone() {
    let mut index = Index::start(&[]).await;
    let too_deep = (0..200).fold(json!(0), |inner, _| json!([inner]));
    let mut no_image = insertion(1, "a", "x");
    no_image["dynamodb"]["NewImage"].take();
    let records = [json!(null), json!({"dynamodb": 7}), too_deep, no_image, insertion(2, "a", "y")];
    assert_eq!(index.send(&records).await, Ok(vec![]));

    assert_eq!(index.users("a", &[]).await, 1);
    let foreign = "it is not a record of DynamoDB Streams, Kinesis or Kafka";
    assert_eq!(index.reasons(), [foreign, foreign, foreign, "it has no new image"]);
    assert_eq!(index.lines("rejected/")[2]["record"], records[2].to_string());
}

#[tokio::test]
async fn a_record_need_not_say_when_it_arrived() {
    let mut index = Index::start(&[]).await;
    let mut records = [insertion(1, "a", "x"), insertion(2, "a", "y")];
    records[0]["dynamodb"].as_object_mut().unwrap().remove("ApproximateCreationDateTime");
    let now = SystemClock.now().as_second();
    records[1]["dynamodb"]["ApproximateCreationDateTime"] = json!(now as f64);
    index.send(&records).await.unwrap();

    assert_eq!(index.users("a", &[]).await, 2);
    let journal = index.lines("journal/").into_iter();
    let events = journal.map(|line| serde_json::from_value::<raw::RawEvent>(line).unwrap());
    let arrivals: Vec<_> = events.map(|event| Some(event.arrived?.as_second())).collect();
    assert_eq!(arrivals, [None, Some(now)]);
}

#[tokio::test]
async fn the_mapping_comes_from_the_environment() {
    let mapping = json!({
        "noTenant": true, "event": {"path": "PK", "prefix": "USER#"},
        "where": [{"path": "SK", "equals": ["EVENT#1"]}],
    });
    let mut index = Index::start(&[("SPARSE_INDEX_MAPPING", &mapping.to_string())]).await;
    index.send(&sample()).await.unwrap();
    assert_eq!(index.users("default", &["newcomer"]).await, 1);
    assert_eq!(index.function.metric("StreamRecordsIgnored"), [2]);
}

#[tokio::test]
async fn a_stream_without_new_images_is_an_error_that_says_what_to_do() {
    let mut index = Index::start(&[]).await;
    for view in ["KEYS_ONLY", "OLD_IMAGE"] {
        let mut record = insertion(1, "a", "x");
        record["dynamodb"]["StreamViewType"] = json!(view);
        record["dynamodb"].as_object_mut().unwrap().remove("NewImage");
        let error = index.send(&[record]).await.unwrap_err();
        assert!(error.contains(view) && error.contains("NEW_AND_OLD_IMAGES"), "{error}");
    }
    assert!(index.reasons().is_empty());
}

#[tokio::test]
async fn a_failed_tenant_has_the_batch_sent_again_from_its_first_record() {
    let mut index = Index::start(&[]).await;
    index.send(&[insertion(0, "a", "w")]).await.unwrap();
    let records = [("a", ""), ("a", "x"), ("b", "y"), ("a", ""), ("a", "z")];
    let records: Vec<_> = records.iter().zip(1..).map(|(&(t, u), n)| insertion(n, t, u)).collect();
    // Only the new tenant has event names to put: for its limit, and then in the epoch.
    index.aws.inject("PutItem", [PASSES, DENIED]);
    assert_eq!(index.send(&records).await, Ok(vec![json!("3")]));
    assert_eq!((index.users("b", &[]).await, index.reasons().len()), (0, 1));

    assert_eq!(index.send(&records[2..]).await, Ok(vec![]));
    assert_eq!([index.users("a", &[]).await, index.users("b", &[]).await], [3, 1]);
    assert_eq!(index.reasons().len(), 2);
    assert_eq!(index.function.metric("StreamEvents"), [1, 1, 2]);
}

#[tokio::test]
async fn nothing_is_acknowledged_before_it_is_in_s3() {
    let mut index = Index::start(&[]).await;
    let records = [insertion(1, "a", "x"), insertion(2, "a", ""), insertion(3, "a", "y")];
    index.aws.inject("PutObject", [DENIED]);
    assert!(index.send(&records).await.unwrap_err().contains("journal/"));
    assert_eq!(index.users("a", &[]).await, 0);

    index.aws.inject("PutObject", [PASSES, DENIED]);
    assert_eq!(index.send(&records).await, Ok(vec![json!("2")]));
    assert!(index.function.metric("StreamRecordsRejected").is_empty());
}

#[tokio::test]
async fn conflicts_throttling_and_lost_replies_count_no_one_twice() {
    let mut index = Index::start(&[]).await;
    index.aws.inject("PutItem", [Fault::Ambiguous]);
    let cancelled = ["TransactionConflict", "ThrottlingError"].map(Fault::Cancelled);
    index.aws.inject("TransactWriteItems", cancelled.into_iter().chain([Fault::Ambiguous]));
    assert_eq!(index.send(&[insertion(1, "a", "x"), insertion(2, "a", "y")]).await, Ok(vec![]));
    assert_eq!(index.users("a", &["AddToCart"]).await, 2);
}

#[tokio::test]
async fn a_stalled_call_is_given_up_before_the_deadline() {
    let mut index = Index::start(&[]).await;
    index.aws.inject("PutObject", [Fault::Slow(Duration::from_mins(10))]);
    index.function.timeout = Duration::from_secs(6);
    let error = index.send(&[insertion(1, "a", "x")]).await.unwrap_err();
    assert!(error.contains("ran out of time"), "{error}");

    index.aws.inject("PutObject", []);
    index.function.timeout = Duration::from_mins(1);
    assert_eq!(index.send(&[insertion(1, "a", "x")]).await, Ok(vec![]));
    assert_eq!(index.users("a", &[]).await, 1);
}

#[tokio::test]
async fn waiting_events_and_saved_reads_are_counted() {
    let mut index = Index::start(&[]).await;
    let mut early = insertion(0, "a", "early");
    early["dynamodb"]["NewImage"]["event_time"] = json!({"S": "2199-01-01"});
    index.send(&[early]).await.unwrap();
    assert_eq!(index.function.metric("StreamEventsWaiting"), [1]);

    // The bloom filter is acted on only after a long run of right guesses.
    let newcomers: Vec<_> = (0..1_000).map(|n| insertion(n, "a", &n.to_string())).collect();
    for records in newcomers.chunks(900) {
        index.send(records).await.unwrap();
    }
    assert!(index.function.metric("StreamReadsSaved")[0] > 90);
    assert_eq!(index.users("a", &[]).await, 1_000);
}

#[tokio::test]
async fn with_timelines_an_item_is_one_event_in_its_last_version() {
    let mapping = json!({"properties": {"campaign": "campaign"}, "value": "price"});
    let mut index = Index::with_timelines(&[("SPARSE_INDEX_MAPPING", &mapping.to_string())]).await;
    let mut records = sample();
    records[1]["dynamodb"]["NewImage"]["campaign"] = json!({"S": "spring"});
    records[1]["dynamodb"]["NewImage"]["price"] = json!({"N": "12.5"});
    // The insertion comes again after the change to it.
    for batch in [&records[..1], &records[1..2], &records[..1]] {
        assert_eq!(index.send(batch).await, Ok(vec![]));
    }
    assert_eq!(
        [index.users("12345", &["AddToCart"]).await, index.users("12345", &["Purchase"]).await],
        [0, 1]
    );
    let values =
        index.ask(json!({"op": "values", "tenant": "12345", "days": 7, "by": "campaign"})).await;
    let group = &values["groups"][0];
    assert_eq!(
        [&group["value"], &group["count"], &group["sum"]],
        [&json!("spring"), &json!(1), &json!(12.5)]
    );
}
