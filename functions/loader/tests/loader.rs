//! The loader's binary, on the sample events and a fake of AWS.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::time::Duration;

use serde_json::{Value, json};
use sparse_index_store::control::ControlState;
use sparse_index_testkit::{
    Build,
    aws::{FakeAws, Fault, Function, event},
    generation_id, random_events,
};

/// A stack with the generation of the sample event in its bucket.
async fn start() -> (FakeAws, Function) {
    let aws = FakeAws::start().await;
    let generation = "20260630T120000.000Z-0a1b2c3d".parse().unwrap();
    let build = Build::new(generation, random_events(1, &["a", "b", "c", "d"], 5));
    build.upload(&aws.stack().await.store()).await;
    aws.state().calls.clear();
    let loader = Function::start(env!("CARGO_BIN_EXE_loader"), &aws, &[]).await;
    (aws, loader)
}

fn s3_event(key: &str) -> Value {
    let mut event = event("loader-s3");
    event["Records"][0]["s3"]["object"]["key"] = key.into();
    event
}

fn woken(aws: &FakeAws) -> Vec<Value> {
    aws.take_calls("Invoke").into_iter().map(|call| call.body).collect()
}

#[tokio::test]
async fn a_manifest_fills_the_table_and_wakes_swap() {
    let (aws, mut loader) = start().await;
    let outcome = loader.invoke(&event("loader-s3")).await.unwrap();
    let expected = json!({"activated": null, "refused": [], "items_written": 14, "next": "swap"});
    assert_eq!(outcome, expected);
    assert_eq!(aws.state().tables["blue-table"].len(), 14);
    assert_eq!(woken(&aws), [event("swap-reconcile")]);

    loader.invoke(&event("loader-s3")).await.unwrap();
    assert_eq!(loader.metric("ItemsWritten"), [14, 0]);
}

#[tokio::test]
async fn a_load_that_runs_out_of_time_continues_itself() {
    let (aws, mut loader) = start().await;
    loader.timeout = Duration::from_secs(20);
    assert_eq!(loader.invoke(&event("loader-s3")).await.unwrap()["next"], "load");
    assert_eq!(woken(&aws), [event("loader-continue")]);

    loader.timeout = Duration::from_mins(15);
    assert_eq!(loader.invoke(&event("loader-continue")).await.unwrap()["next"], "swap");
}

#[tokio::test]
async fn unrelated_events_call_no_service() {
    let (aws, mut loader) = start().await;
    for event in [event("loader-s3-test"), s3_event("generations/my+notes/%FF/manifest.json")] {
        assert_eq!(loader.invoke(&event).await.unwrap()["next"], "idle");
    }
    let error = loader.invoke(&event("swap-rollback")).await.unwrap_err();
    assert!(error.starts_with("the loader takes an S3 event or"), "{error}");
    assert!(aws.state().calls.is_empty());
}

#[tokio::test]
async fn a_late_generation_is_found_by_its_encoded_key_and_refused() {
    let (aws, mut loader) = start().await;
    let high_water = Some(generation_id(2_000));
    let state = ControlState { revision: 1, high_water, ..ControlState::default() };
    assert!(aws.stack().await.control().replace(&state).await.unwrap());

    let key = "generations%2F20260630T120000%2E000Z-0a1b2c3d%2Fmanifest.json";
    let outcome = loader.invoke(&s3_event(key)).await.unwrap();
    assert_eq!(outcome["refused"][0]["generation"], "20260630T120000.000Z-0a1b2c3d");
    assert_eq!(loader.metric("GenerationRefused"), [1]);
    assert!(woken(&aws).is_empty());
}

#[tokio::test]
async fn a_failure_is_logged_with_its_cause_and_a_retry_respects_the_lease() {
    let (aws, mut loader) = start().await;
    aws.inject("BatchWriteItem", [Fault::Error(400, "AccessDeniedException")]);
    let error = loader.deliver("the-request", &event("loader-s3")).await.unwrap_err();
    assert!(error.contains("write to the blue table: table blue-table: AccessDenied"), "{error}");
    let logged = loader.lines().into_iter().find(|line| line["level"] == "ERROR").unwrap();
    assert_eq!(logged["span"]["requestId"], "the-request");
    assert!(logged["message"].as_str().unwrap().contains(&error));

    assert_eq!(loader.deliver("the-request", &event("loader-s3")).await.unwrap()["next"], "busy");
}
