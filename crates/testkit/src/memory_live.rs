//! A journal and a delta table in memory.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use sparse_index_store::{
    Commit, Deltas, Item, ItemKey, Journal, Live, MAX_WRITES_PER_COMMIT, Result, Source, Write,
};

/// Clones share their content. It panics on any call that DynamoDB would turn down.
#[derive(Clone, Default)]
pub struct MemoryLive(Arc<Mutex<LiveContent>>);

/// What a [`MemoryLive`] holds, for tests to look at and to damage.
#[derive(Default)]
pub struct LiveContent {
    /// The batches.
    pub journal: BTreeMap<String, Bytes>,
    /// The records that were set aside.
    pub rejected: BTreeMap<String, Bytes>,
    /// The delta table, with the expiry of each item.
    pub items: BTreeMap<ItemKey, (Item, Option<Timestamp>)>,
}

impl MemoryLive {
    /// The storage traits.
    pub fn live(&self, source: Source) -> Live {
        Live { journal: Arc::new(self.clone()), deltas: Arc::new(self.clone()), source }
    }

    /// What it holds.
    pub fn content(&self) -> MutexGuard<'_, LiveContent> {
        self.0.lock().unwrap()
    }
}

impl LiveContent {
    /// What a commit of `writes` would be told, if one of its conditions fails.
    pub fn check(&self, writes: &[Write]) -> Option<Commit> {
        assert_valid(writes.iter().map(|write| &write.item.key));
        assert!((1..=MAX_WRITES_PER_COMMIT).contains(&writes.len()), "{} writes", writes.len());
        let most = if writes.len() == 1 { 256 << 10 } else { 24 << 10 };
        assert!(writes.iter().all(|write| (1..=most).contains(&write.item.value.len())));

        let found = |write: &Write| self.items.get(&write.item.key).map(|(item, _)| item);
        let failed =
            writes.iter().filter(|write| found(write).map(|it| it.version) != write.replaces);
        let current: Vec<_> = failed.map(|write| found(write).cloned()).collect();
        (!current.is_empty())
            .then(|| Commit::Lost { current: current.into_iter().flatten().collect() })
    }

    fn partition_from(&self, start: ItemKey) -> impl DoubleEndedIterator<Item = &Item> {
        let end = ItemKey { position: u64::MAX, ..start.clone() };
        self.items.range(start..=end).map(|(_, (item, _))| item)
    }
}

#[async_trait]
impl Journal for MemoryLive {
    async fn append(&self, key: &str, content: Bytes) -> Result<()> {
        assert_eq!(self.content().journal.insert(key.to_owned(), content), None, "{key} is reused");
        Ok(())
    }

    async fn list(&self, after: &str, limit: usize) -> Result<Vec<String>> {
        let journal = &self.content().journal;
        let later = journal.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        Ok(later.take(limit).map(|(key, _)| key.clone()).collect())
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>> {
        Ok(self.content().journal.get(key).cloned())
    }

    async fn set_aside(&self, key: &str, content: Bytes) -> Result<()> {
        self.content().rejected.insert(key.to_owned(), content);
        Ok(())
    }
}

#[async_trait]
impl Deltas for MemoryLive {
    async fn get(&self, keys: &[ItemKey]) -> Result<Vec<Item>> {
        assert_valid(keys.iter());
        let items = &self.content().items;
        Ok(keys.iter().rev().filter_map(|key| Some(items.get(key)?.0.clone())).collect())
    }

    async fn read_from(&self, start: &ItemKey, limit: usize) -> Result<Vec<Item>> {
        assert_valid([start].into_iter());
        Ok(self.content().partition_from(start.clone()).take(limit).cloned().collect())
    }

    async fn last(&self, partition: &str) -> Result<Option<Item>> {
        let start = ItemKey { partition: partition.to_owned(), position: 0 };
        Ok(self.content().partition_from(start).next_back().cloned())
    }

    async fn commit(&self, writes: Vec<Write>, expires: Option<Timestamp>) -> Result<Commit> {
        let mut content = self.content();
        if let Some(lost) = content.check(&writes) {
            return Ok(lost);
        }
        content.items.extend(
            writes.into_iter().map(|write| (write.item.key.clone(), (write.item, expires))),
        );
        Ok(Commit::Stored)
    }
}

fn assert_valid<'a>(keys: impl Iterator<Item = &'a ItemKey>) {
    let mut seen = BTreeSet::new();
    for key in keys {
        assert!(key.partition.len() <= 2_048, "a key has {} bytes", key.partition.len());
        assert!(seen.insert(key), "{key:?} is twice in one call");
    }
}
