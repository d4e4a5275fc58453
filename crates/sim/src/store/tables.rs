//! The blue and green tables.

use async_trait::async_trait;
use jiff::SignedDuration;
use sparse_index_core::page::{Page, PageKey};
use sparse_index_store::{Result, Tables, control::Slot};

use crate::{dice::seconds, process::Process};

/// These writes are unconditional, so the lease has to assume a limit on how late they land.
const LONGEST_WRITE: SignedDuration = seconds(15);

#[async_trait]
impl Tables for Process {
    async fn put(&self, slot: &Slot, pages: Vec<Page>) -> Result<()> {
        let (memory, slot) = (self.world.memory.clone(), slot.clone());
        self.write("pages", LONGEST_WRITE, async move { memory.put(&slot, pages).await }).await
    }

    async fn seal(&self, slot: &Slot, cursor: Option<String>) -> Result<Option<String>> {
        let (memory, slot) = (self.world.memory.clone(), slot.clone());
        self.write("a sweep", LONGEST_WRITE, async move { memory.seal(&slot, cursor).await }).await
    }

    async fn get(&self, slot: &Slot, keys: &[PageKey]) -> Result<Vec<Page>> {
        self.read("pages", self.world.memory.get(slot, keys)).await
    }
}
