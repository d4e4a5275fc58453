//! The store contract on ministack. `tests/aws/test_store_contract.py` deploys the storage, and
//! empties it before each check.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::{env, path::Path};

use sparse_index_aws::Stack;
use sparse_index_store::{Live, Store};

sparse_index_testkit::contract_tests!(with_store);

mod live {
    sparse_index_testkit::live_contract_tests!(super::with_live);
}

async fn with_store(check: impl AsyncFnOnce(&Store, &Path)) {
    check(&open().await, tempfile::tempdir().unwrap().path()).await;
}

async fn with_live(check: impl AsyncFnOnce(&Live)) {
    check(&open().await.live.unwrap()).await;
}

async fn open() -> Store {
    // The checks overwrite an index, so they must never reach a real account.
    let endpoint = env::var("AWS_ENDPOINT_URL").unwrap_or_default();
    assert!(endpoint.starts_with("http://127.0.0.1:"), "run this through `scripts/test aws`");
    Stack::open("local").await.unwrap().store()
}
