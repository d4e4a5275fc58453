//! A layer over a journal and a delta table that counts what AWS would charge for.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use sparse_index_store::{Commit, Deltas, Item, ItemKey, Journal, Live, Result, Write};

const WRITE_UNIT_BYTES: u64 = 1 << 10;
const READ_UNIT_BYTES: u64 = 4 << 10;
/// The names of an item's five attributes, and its three numbers at their longest.
const ITEM_OVERHEAD_BYTES: usize = 29 + 18;

/// By DynamoDB's rules: reads are consistent, a transaction costs double, and a write that is
/// turned down costs as much as one that is not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Of the delta table.
    pub write_units: u64,
    /// Of the delta table.
    pub read_units: u64,
    /// The size of the items that were read.
    pub bytes_read: u64,
    /// Batches written to the journal.
    pub journal_writes: u64,
}

/// How long a call to the delta table takes. It has its effect half way.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latency {
    /// Of any read.
    pub read: Duration,
    /// Of a commit.
    pub write: Duration,
}

/// Clones share their count.
#[derive(Clone)]
pub struct Meter {
    inner: Live,
    latency: Latency,
    usage: Arc<Mutex<Usage>>,
}

impl Meter {
    /// Counts the calls to `inner`.
    pub fn new(inner: Live, latency: Latency) -> Meter {
        Meter { inner, latency, usage: Arc::default() }
    }

    /// The storage traits.
    pub fn live(&self) -> Live {
        let source = self.inner.source.clone();
        Live { journal: Arc::new(self.clone()), deltas: Arc::new(self.clone()), source }
    }

    /// The usage since this was last called.
    pub fn take(&self) -> Usage {
        std::mem::take(&mut self.usage.lock().unwrap())
    }

    /// A `Query` is rounded up once, and costs a unit even if it finds nothing.
    fn charge_query(&self, items: &[Item]) {
        let bytes: u64 = items.iter().map(size).sum();
        let usage = &mut *self.usage.lock().unwrap();
        usage.bytes_read += bytes;
        usage.read_units += bytes.div_ceil(READ_UNIT_BYTES).max(1);
    }
}

fn size(item: &Item) -> u64 {
    (ITEM_OVERHEAD_BYTES + item.key.partition.len() + item.value.len()) as u64
}

async fn taking<T>(latency: Duration, call: impl Future<Output = T>) -> T {
    if latency.is_zero() {
        return call.await;
    }
    tokio::time::sleep(latency / 2).await;
    let outcome = call.await;
    tokio::time::sleep(latency / 2).await;
    outcome
}

#[async_trait]
impl Deltas for Meter {
    async fn get(&self, keys: &[ItemKey]) -> Result<Vec<Item>> {
        let items = taking(self.latency.read, self.inner.deltas.get(keys)).await?;
        items.chunks(1).for_each(|item| self.charge_query(item));
        self.usage.lock().unwrap().read_units += (keys.len() - items.len()) as u64;
        Ok(items)
    }

    async fn read_from(&self, start: &ItemKey, limit: usize) -> Result<Vec<Item>> {
        let items = taking(self.latency.read, self.inner.deltas.read_from(start, limit)).await?;
        self.charge_query(&items);
        Ok(items)
    }

    async fn last(&self, partition: &str) -> Result<Option<Item>> {
        let item = taking(self.latency.read, self.inner.deltas.last(partition)).await?;
        self.charge_query(item.as_slice());
        Ok(item)
    }

    async fn commit(&self, writes: Vec<Write>, expires: Option<Timestamp>) -> Result<Commit> {
        let units: u64 = writes.iter().map(|it| size(&it.item).div_ceil(WRITE_UNIT_BYTES)).sum();
        self.usage.lock().unwrap().write_units += if writes.len() > 1 { 2 * units } else { units };
        taking(self.latency.write, self.inner.deltas.commit(writes, expires)).await
    }
}

#[async_trait]
impl Journal for Meter {
    async fn append(&self, key: &str, content: Bytes) -> Result<()> {
        self.usage.lock().unwrap().journal_writes += 1;
        self.inner.journal.append(key, content).await
    }

    async fn list(&self, after: &str, limit: usize) -> Result<Vec<String>> {
        self.inner.journal.list(after, limit).await
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>> {
        self.inner.journal.read(key).await
    }

    async fn set_aside(&self, key: &str, content: Bytes) -> Result<()> {
        self.inner.journal.set_aside(key, content).await
    }
}
