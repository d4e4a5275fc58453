//! The AWS store against a fake of the services, which fails in the ways that AWS does.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod control;
mod live;
mod s3;
mod stack;
mod tables;

use std::{error::Error, fmt::Debug, path::Path};

use sparse_index_core::{error_chain, manifest::Summary};
use sparse_index_store::{
    Store,
    control::{Slot, Table},
};
use sparse_index_testkit::{aws::FakeAws, generation_id};

mod contract {
    sparse_index_testkit::contract_tests!(super::with_store);
}

async fn with_store(check: impl AsyncFnOnce(&Store, &Path)) {
    check(&start().await.1, tempfile::tempdir().unwrap().path()).await;
}

async fn start() -> (FakeAws, Store) {
    let aws = FakeAws::start().await;
    let store = aws.stack().await.store();
    (aws, store)
}

fn blue_slot(load: u64) -> Slot {
    let summary = Summary { ..sparse_index_testkit::summary(generation_id(1)) };
    Slot { tenant_list_pages: 1, ..Slot::new(Table::Blue, load, summary) }
}

#[track_caller]
fn assert_fails(result: Result<impl Debug, impl Error>, expected: &str) {
    let message = error_chain(&result.unwrap_err());
    assert!(message.contains(expected), "{message:?} does not say {expected:?}");
}
