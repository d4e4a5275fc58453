use std::{iter, time::Duration};

use serde_json::json;
use sparse_index_core::page::{Body, Page, PageKey};
use sparse_index_testkit::aws::{FakeAws, Fault};

use crate::{assert_fails, blue_slot, start};

const TABLE: &str = "blue-table";
const THROTTLED: Fault = Fault::Error(400, "ProvisionedThroughputExceededException");
const SERVER_ERROR: Fault = Fault::Error(500, "InternalServerError");

fn pages(count: u32) -> Vec<Page> {
    let page = |n| Page {
        key: PageKey { partition: format!("EventMapping:tenant {n:04}:30"), page: 0 },
        format: 1,
        checksum: n,
        body: Body::EventMapping { event_id: 0, event: vec![1, 2, 3] },
    };
    (0..count).map(page).collect()
}

fn keys(pages: &[Page]) -> Vec<PageKey> {
    pages.iter().map(|page| page.key.clone()).collect()
}

fn sorted(mut pages: Vec<Page>) -> Vec<Page> {
    pages.sort_by(|a, b| a.key.cmp(&b.key));
    pages
}

fn batch_sizes(aws: &FakeAws, operation: &str) -> Vec<usize> {
    let calls = aws.take_calls(operation);
    let batches = calls.iter().map(|call| &call.body["RequestItems"][TABLE]);
    batches.map(|batch| batch.get("Keys").unwrap_or(batch).as_array().unwrap().len()).collect()
}

#[tokio::test]
async fn an_item_has_the_documented_attributes_and_no_others() {
    let (aws, store) = start().await;
    store.tables.put(&blue_slot(7), pages(1)).await.unwrap();
    let expected = json!({
        "PK": {"S": "EventMapping:tenant 0000:30"}, "Page": {"N": "0"},
        "Generation": {"S": blue_slot(7).generation()}, "Load": {"N": "7"},
        "Format": {"N": "1"}, "Checksum": {"N": "0"},
        "EventId": {"N": "0"}, "Event": {"B": "AQID"},
    });
    assert_eq!(aws.state().tables[TABLE].values().collect::<Vec<_>>(), [&expected]);
}

#[tokio::test]
async fn batches_are_as_large_as_dynamodb_allows() {
    let (aws, store) = start().await;
    let pages = pages(201);
    store.tables.put(&blue_slot(1), pages.clone()).await.unwrap();
    assert_eq!(sorted(store.tables.get(&blue_slot(1), &keys(&pages)).await.unwrap()), pages);
    assert_eq!(batch_sizes(&aws, "BatchWriteItem").len(), 9);
    assert_eq!(batch_sizes(&aws, "BatchGetItem").len(), 3);
}

#[tokio::test]
async fn writes_run_in_parallel_within_a_bound() {
    let (aws, store) = start().await;
    aws.inject("BatchWriteItem", [Fault::Slow(Duration::from_millis(400)); 20]);
    store.tables.put(&blue_slot(1), pages(500)).await.unwrap();
    assert!((2..=8).contains(&aws.state().most_at_once));
}

#[tokio::test]
async fn only_what_was_unprocessed_is_sent_again() {
    let (aws, store) = start().await;
    let pages = pages(20);
    for operation in ["BatchWriteItem", "BatchGetItem"] {
        aws.inject(operation, [Fault::Partial(5), SERVER_ERROR, THROTTLED, Fault::Partial(14)]);
    }
    store.tables.put(&blue_slot(1), pages.clone()).await.unwrap();
    assert_eq!(sorted(store.tables.get(&blue_slot(1), &keys(&pages)).await.unwrap()), pages);
    assert_eq!(batch_sizes(&aws, "BatchWriteItem"), [20, 15, 15, 15, 1]);
    assert_eq!(batch_sizes(&aws, "BatchGetItem"), [20, 15, 15, 15, 1]);
}

#[tokio::test]
async fn a_load_outlasts_throttling_that_the_sdk_gives_up_on() {
    let (aws, store) = start().await;
    aws.inject("BatchWriteItem", [THROTTLED; 7]);
    store.tables.put(&blue_slot(1), pages(3)).await.unwrap();
    assert_eq!(aws.state().tables[TABLE].len(), 3);
}

#[tokio::test]
async fn a_query_that_cannot_read_fails_soon() {
    let cases = [
        (THROTTLED, "ProvisionedThroughputExceededException"),
        (Fault::Partial(0), "unprocessed"),
        (SERVER_ERROR, "InternalServerError"),
        (Fault::Error(400, "ResourceNotFoundException"), "table blue-table: ResourceNotFound"),
    ];
    let checks = cases.map(async |(fault, expected)| {
        let aws = FakeAws::start().await;
        let tables = aws.stack().await.tables();
        aws.inject("BatchGetItem", iter::once(Fault::Partial(1)).chain([fault; 1_000]));
        let read = async { tables.get(&blue_slot(1), &keys(&pages(3))).await };
        assert_fails(tokio::time::timeout(Duration::from_secs(15), read).await.unwrap(), expected);
    });
    futures::future::join_all(checks).await;
}

#[tokio::test]
async fn a_failed_put_leaves_no_write_in_flight_and_starts_no_more() {
    let (aws, store) = start().await;
    let slow = Fault::Slow(Duration::from_secs(1));
    let denied = Fault::Error(400, "AccessDeniedException");
    aws.inject("BatchWriteItem", [slow, denied].into_iter().chain([slow; 40]));
    assert_fails(store.tables.put(&blue_slot(1), pages(1_000)).await, "AccessDenied");
    assert_eq!(aws.take_calls("BatchWriteItem").len(), 8);
    assert_eq!(aws.state().tables[TABLE].len(), 7 * 25);
}

#[tokio::test]
async fn an_item_of_another_stamp_or_shape_is_absent() {
    let (aws, store) = start().await;
    let pages = pages(6);
    store.tables.put(&blue_slot(1), pages.clone()).await.unwrap();
    let changes = [
        ("Load", json!({"N": "2"})),
        ("Generation", json!({"S": "another"})),
        ("Checksum", json!({"N": "-1"})),
        ("EventId", json!({"S": "0"})),
        ("Event", json!({"NULL": true})),
    ];
    for (item, (name, value)) in
        aws.state().tables.get_mut(TABLE).unwrap().values_mut().zip(changes)
    {
        item[name] = value;
    }
    assert_eq!(store.tables.get(&blue_slot(1), &keys(&pages)).await.unwrap(), pages[5..]);
}

#[tokio::test]
async fn sealing_scans_a_page_a_step_and_deletes_all_but_its_own_items() {
    let (aws, store) = start().await;
    let pages = pages(119);
    store.tables.put(&blue_slot(1), pages.clone()).await.unwrap();
    store.tables.put(&blue_slot(2), pages[30..60].to_vec()).await.unwrap();
    let foreign = json!({"PK": {"S": "made by hand"}, "Page": {"N": "-1.5"}});
    let key = ("made by hand".to_owned(), "-1.5".to_owned());
    aws.state().tables.get_mut(TABLE).unwrap().insert(key, foreign);
    aws.inject("BatchWriteItem", [Fault::Partial(2)]);

    let mut steps = 1;
    let mut cursor = None;
    while let next @ Some(_) = store.tables.seal(&blue_slot(2), cursor).await.unwrap() {
        (cursor, steps) = (next, steps + 1);
    }
    assert_eq!((steps, aws.take_calls("Scan").len()), (4, 4));
    assert_eq!(aws.state().tables[TABLE].len(), 30);
    assert_eq!(
        sorted(store.tables.get(&blue_slot(2), &keys(&pages)).await.unwrap()),
        pages[30..60]
    );
}
