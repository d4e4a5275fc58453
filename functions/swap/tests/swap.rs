//! Swap's binary, on the sample events and a fake of AWS.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::sync::Arc;

use serde_json::json;
use sparse_index_core::GenerationId;
use sparse_index_store::{Clock, SystemClock};
use sparse_index_testkit::{
    Build,
    aws::{FakeAws, Fault, Function, POINTER, event},
    generation_id, random_events,
};
use sparse_index_update::activation::Run;

const DENIED: Fault = Fault::Error(400, "AccessDeniedException");

struct Index {
    aws: FakeAws,
    swap: Function,
    /// Stands in for the loader.
    run: Run,
}

impl Index {
    /// An index in which generations 1 to `count` went live in turn.
    async fn with_generations(count: u32) -> Index {
        Index::on(FakeAws::start().await, count).await
    }

    async fn on(aws: FakeAws, count: u32) -> Index {
        let run = Run {
            store: aws.stack().await.store(),
            clock: Arc::new(SystemClock),
            owner: "test".to_owned(),
            deadline: None,
            max_shrink_percent: 50,
        };
        let swap = Function::start(env!("CARGO_BIN_EXE_swap"), &aws, &[]).await;
        let index = Index { aws, swap, run };
        for n in 1..=count {
            index.upload(generation_id(n), 10).await;
            index.run.load().await.unwrap();
            index.run.swap().await.unwrap();
        }
        index
    }

    async fn upload(&self, generation: GenerationId, users: usize) {
        Build::new(generation, random_events(1, &["a", "b"], users)).upload(&self.run.store).await;
    }

    /// What is active once all work is done.
    async fn settled(&self) -> GenerationId {
        self.run.finish_job().await.unwrap();
        self.run.store.control.read().await.unwrap().active.unwrap().summary.generation
    }
}

#[tokio::test]
async fn the_schedule_finds_a_generation_whose_event_was_lost_and_activates_it() {
    let mut index = Index::with_generations(0).await;
    index.upload(generation_id(1), 10).await;
    assert_eq!(index.swap.invoke(&event("swap-schedule")).await.unwrap()["next"], "load");
    assert_eq!(index.aws.take_calls("Invoke")[0].body, event("loader-continue"));
    assert!(index.swap.metric("IndexAgeSeconds").is_empty());

    index.run.load().await.unwrap();
    let outcome = index.swap.invoke(&event("swap-reconcile")).await.unwrap();
    assert_eq!(outcome["activated"], json!(generation_id(1)));
    assert!(index.aws.state().parameters[POINTER].contains("blue-table"));
    assert_eq!(index.swap.metric("Activations"), [0, 1]);
    assert!(index.swap.metric("NotLive").is_empty());
    let age = SystemClock.now().duration_since(generation_id(1).started()).as_secs();
    assert!(index.swap.metric("IndexAgeSeconds")[0].abs_diff(age.unsigned_abs()) < 60);
}

#[tokio::test]
async fn a_failed_reconcile_is_an_error_and_still_reports_the_age() {
    let mut index = Index::with_generations(1).await;
    index.aws.inject("ListObjectsV2", [Fault::Error(403, "AccessDenied")]);
    let error = index.swap.invoke(&event("swap-reconcile")).await.unwrap_err();
    assert!(error.contains("AccessDenied"), "{error}");
    assert_eq!(index.swap.metric("IndexAgeSeconds").len(), 1);
}

#[tokio::test]
async fn each_reconcile_reports_an_index_that_is_not_live_and_discarded_batches() {
    let mut index = Index::on(FakeAws::with_stream().await, 1).await;
    index.aws.state().objects.insert("aws/lambda/mapping/shard/batch".into(), Vec::new());
    index.swap.invoke(&event("swap-reconcile")).await.unwrap();

    let now = SystemClock.now();
    let mut build = Build::new(GenerationId::new(now, 2), random_events(1, &["a", "b"], 10));
    build.manifest.summary.complete_until = Some(now);
    build.upload(&index.run.store).await;
    index.run.load().await.unwrap();
    index.aws.state().objects.remove("aws/lambda/mapping/shard/batch");
    index.swap.invoke(&event("swap-reconcile")).await.unwrap();
    assert_eq!(index.swap.metric("NotLive"), [1, 0]);
    assert_eq!(index.swap.metric("DiscardedBatches"), [1, 0]);
}

#[tokio::test]
async fn a_rollback_delivered_twice_goes_back_once() {
    let mut index = Index::with_generations(3).await;
    let reply = index.swap.deliver("first", &event("swap-rollback")).await.unwrap();
    assert_eq!([&reply["requested"], &reply["activated"]], [&json!(generation_id(2)); 2]);

    let reply = index.swap.deliver("first", &event("swap-rollback")).await.unwrap();
    assert_eq!(index.settled().await, generation_id(2));
    assert!(reply["declined"].is_string());

    let reply = index.swap.deliver("second", &event("swap-rollback")).await.unwrap();
    assert_eq!(reply["next"], "load");
    assert_eq!(index.settled().await, generation_id(1));
}

#[tokio::test]
async fn a_rollback_fails_only_until_it_is_recorded() {
    let mut index = Index::with_generations(3).await;
    index.aws.inject("ListObjectsV2", [Fault::Error(403, "AccessDenied")]);
    assert!(index.swap.deliver("only", &event("swap-rollback")).await.is_err());

    index.aws.inject("GetParameter", [DENIED]);
    let reply = index.swap.deliver("only", &event("swap-rollback")).await.unwrap();
    assert!(reply["interrupted"].as_str().unwrap().contains("AccessDenied"));

    index.swap.deliver("only", &event("swap-rollback")).await.unwrap();
    assert_eq!(index.settled().await, generation_id(2));
}

#[tokio::test]
async fn a_refused_request_is_a_result_and_force_overrides_it() {
    let mut index = Index::with_generations(1).await;
    let reply = index.swap.invoke(&event("swap-rollback")).await.unwrap();
    assert_eq!(reply, json!({"declined": "there is no earlier generation to roll back to"}));

    let shrunk: GenerationId = "20260630T120000.000Z-0a1b2c3d".parse().unwrap();
    index.upload(shrunk.clone(), 1).await;
    let reply = index.swap.invoke(&json!({"action": "activate"})).await.unwrap();
    assert!(reply["declined"].as_str().unwrap().contains("users fell from 20 to 2"), "{reply}");
    assert_eq!(index.swap.metric("GenerationRefused"), [1]);

    let reply = index.swap.invoke(&event("swap-activate")).await.unwrap();
    assert_eq!((&reply["requested"], &reply["next"]), (&json!(shrunk), &json!("load")));
    assert_eq!(index.settled().await, shrunk);
}

#[tokio::test]
async fn an_event_that_is_not_understood_changes_nothing() {
    let mut index = Index::with_generations(2).await;
    for event in [
        json!(null),
        json!({"action": "roll back"}),
        json!({"action": "rollback", "generation": generation_id(1)}),
        json!({"action": "activate", "generation": "yesterday"}),
    ] {
        let error = index.swap.invoke(&event).await.unwrap_err();
        assert!(error.starts_with("swap takes"), "{error}");
    }
    assert_eq!(index.settled().await, generation_id(2));
}

#[tokio::test]
async fn a_fold_renews_the_age_of_the_index_but_not_that_of_its_build() {
    let mut index = Index::on(FakeAws::with_stream().await, 1).await;
    let fold = generation_id(1).fold(SystemClock.now());
    index.upload(fold.clone(), 10).await;
    index.run.load().await.unwrap();
    let outcome = index.swap.invoke(&event("swap-reconcile")).await.unwrap();
    assert_eq!(outcome["activated"], json!(fold));

    let [index_age, build_age] =
        ["IndexAgeSeconds", "BuildAgeSeconds"].map(|name| index.swap.metric(name)[0]);
    let between = fold.started().duration_since(generation_id(1).started()).as_secs();
    assert!((build_age - index_age).abs_diff(between.unsigned_abs()) <= 1);
}
