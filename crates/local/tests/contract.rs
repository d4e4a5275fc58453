//! The store contract, on a folder.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::{path::Path, sync::Arc};

use sparse_index_local::{Folder, MemoryDeltas};
use sparse_index_store::{Live, Store};
use sparse_index_testkit::{contract_tests, live_contract_tests};

async fn in_a_folder(check: impl AsyncFnOnce(&Store, &Path)) {
    let (root, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    check(&Folder::new(&root.path().join("index")).store(), scratch.path()).await;
}

async fn live_in_a_folder(check: impl AsyncFnOnce(&Live)) {
    let root = tempfile::tempdir().unwrap();
    let (journal, _sole) = Folder::new(root.path()).journal_to_append(None).unwrap();
    let (source, deltas) = (journal.source(), Arc::<MemoryDeltas>::default());
    check(&Live { journal: Arc::new(journal), deltas, source }).await;
}

contract_tests!(crate::in_a_folder);
live_contract_tests!(crate::live_in_a_folder);
