//! The logs that all tenants share. Each has no gaps, so a reader asks only for what is new.

use sparse_index_core::live::Entry;

use super::{DeltaError, EpochItems, Family};
use crate::{Commit, Item, ItemKey, Write};

/// How many logs a new epoch has. Each costs every batch a write, and spares a cold reader the
/// events of the others.
pub const SHARED_LOGS: u8 = 8;

/// One of them.
#[derive(Clone, Copy)]
pub struct SharedLog<'a> {
    /// Those of its epoch.
    pub items: &'a EpochItems,
    /// Which one it is.
    pub number: u8,
}

impl SharedLog<'_> {
    /// The number of the one that has a tenant's events.
    pub fn number_of(items: &EpochItems, tenant: &str) -> u8 {
        (crc32fast::hash(tenant.as_bytes()) % u32::from(items.epoch.logs.max(1))) as u8
    }

    /// Adds a packed [`Entry`] at the end, unless another writer comes first. Says whether it did.
    pub async fn try_append(self, value: &bytes::Bytes) -> Result<bool, DeltaError> {
        let last = self.items.deltas.last(&self.key(0).partition).await?;
        let key = self.key(last.map_or(0, |item| item.key.position + 1));
        let item = Item { key, version: 0, value: value.clone() };
        Ok(match self.items.commit(vec![Write { item, replaces: None }]).await? {
            Commit::Stored => true,
            Commit::Lost { current } => current.iter().any(|item| item.value == *value),
        })
    }

    /// Some entries from `position` on, and whether they are all that it has now.
    pub async fn read(self, position: usize) -> Result<(Vec<Entry>, bool), DeltaError> {
        self.items.read_on(&self.key(position as u64), |_| 1).await
    }

    fn key(self, position: u64) -> ItemKey {
        self.items.key(Family::Rows, "", self.number, position)
    }
}
