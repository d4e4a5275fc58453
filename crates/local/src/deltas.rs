//! A folder's delta table. It is only ever in memory, since the journal has all that it holds.

use std::{collections::BTreeMap, sync::Mutex};

use async_trait::async_trait;
use jiff::Timestamp;
use sparse_index_core::lock;
use sparse_index_store::{Commit, Deltas, Item, ItemKey, Result, Write};

/// An empty table.
#[derive(Default)]
pub struct MemoryDeltas(Mutex<BTreeMap<ItemKey, Item>>);

impl MemoryDeltas {
    /// Removes the items of an epoch that nothing reads or writes any more.
    pub fn remove_epoch(&self, id: &str) {
        let key = |end| ItemKey { partition: format!("{id}{end}"), position: 0 };
        // They are freed after the lock is.
        let _removed = Vec::from_iter(lock(&self.0).extract_if(key(':')..key(';'), |_, _| true));
    }
}

#[async_trait]
impl Deltas for MemoryDeltas {
    async fn get(&self, keys: &[ItemKey]) -> Result<Vec<Item>> {
        let items = lock(&self.0);
        Ok(keys.iter().filter_map(|key| items.get(key).cloned()).collect())
    }

    async fn read_from(&self, start: &ItemKey, limit: usize) -> Result<Vec<Item>> {
        let end = ItemKey { position: u64::MAX, ..start.clone() };
        Ok(lock(&self.0).range(start..=&end).take(limit).map(|(_, item)| item.clone()).collect())
    }

    async fn last(&self, partition: &str) -> Result<Option<Item>> {
        let key = |position| ItemKey { partition: partition.to_owned(), position };
        Ok(lock(&self.0).range(key(0)..=key(u64::MAX)).next_back().map(|(_, item)| item.clone()))
    }

    async fn commit(&self, writes: Vec<Write>, _: Option<Timestamp>) -> Result<Commit> {
        let items = &mut *lock(&self.0);
        let found = writes.iter().map(|write| (write, items.get(&write.item.key)));
        let failed =
            Vec::from_iter(found.filter(|(write, it)| it.map(|it| it.version) != write.replaces));
        if !failed.is_empty() {
            return Ok(Commit::Lost {
                current: failed.into_iter().filter_map(|it| it.1.cloned()).collect(),
            });
        }
        items.extend(writes.into_iter().map(|write| (write.item.key.clone(), write.item)));
        Ok(Commit::Stored)
    }
}
