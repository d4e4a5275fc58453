//! The store contract, on the memory store.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::path::Path;

use sparse_index_store::{Live, Source, Store};
use sparse_index_testkit::{Memory, MemoryLive, contract_tests, live_contract_tests};

async fn in_memory(check: impl AsyncFnOnce(&Store, &Path)) {
    check(&Memory::default().store(), tempfile::tempdir().unwrap().path()).await;
}

async fn live_in_memory(check: impl AsyncFnOnce(&Live)) {
    check(&MemoryLive::default().live(Source { id: "memory".into(), stream: None, lanes: 1 }))
        .await;
}

contract_tests!(crate::in_memory);
live_contract_tests!(crate::live_in_memory);
