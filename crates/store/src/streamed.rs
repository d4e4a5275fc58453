//! What live counts need from storage.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};

use crate::Result;

/// The most writes in one [`Deltas::commit`], which is DynamoDB's limit.
pub const MAX_WRITES_PER_COMMIT: usize = 100;

/// The storage of an index that is fed events between builds.
#[derive(Clone)]
pub struct Live {
    /// Every batch of events, as it came.
    pub journal: Arc<dyn Journal>,
    /// What those events changed.
    pub deltas: Arc<dyn Deltas>,
    /// Where the events come from.
    pub source: Source,
}

/// What feeds a journal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// Changes whenever events or deltas may have been lost, as when a stream is replaced.
    pub id: String,
    /// `None` if the journal holds all that any build lacks, for ever.
    pub stream: Option<StreamSource>,
    /// Into how many logs new epochs divide each tenant's users. At least 1.
    pub lanes: u8,
}

/// A table's stream, which is read from its oldest record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamSource {
    /// When the stream was turned on.
    pub enabled: Timestamp,
    /// How long the journal and the deltas are kept.
    pub retention: SignedDuration,
}

/// Batches of events, under keys that sort by the time of writing. Keys are safe in a path.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Stores a batch durably and all at once, under a new key.
    async fn append(&self, key: &str, content: Bytes) -> Result<()>;

    /// The first `limit` keys after `after`, or all if there are fewer, consistently.
    async fn list(&self, after: &str, limit: usize) -> Result<Vec<String>>;

    /// A batch, or `None` if there is no such key.
    async fn read(&self, key: &str) -> Result<Option<Bytes>>;

    /// Keeps records that could not be read where people find them, and [`Journal::list`] does not.
    async fn set_aside(&self, key: &str, content: Bytes) -> Result<()>;
}

/// Where an item of the delta table is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemKey {
    /// Up to 2,048 bytes. It begins with its epoch's id and a colon.
    pub partition: String,
    /// Orders the items of a partition.
    pub position: u64,
}

/// An item of the delta table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// Where it is.
    pub key: ItemKey,
    /// What a write that replaces it must name.
    pub version: u64,
    /// Up to 256 KiB, and up to 24 KiB in a commit of several items. Never empty.
    pub value: Bytes,
}

/// A conditional write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// What to store.
    pub item: Item,
    /// The version that must be there, or `None` if there must be no item.
    pub replaces: Option<u64>,
}

/// The outcome of [`Deltas::commit`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Commit {
    /// Every write took effect.
    Stored,
    /// Another writer came first or at the same time, or the table is throttling: try again.
    /// The other writer may be this very call, retried by its client.
    Lost {
        /// The items that are there in place of what the writes expected.
        current: Vec<Item>,
    },
}

/// The delta table. Reads see every commit that has returned, and may see part of one under way.
#[async_trait]
pub trait Deltas: Send + Sync {
    /// Reads distinct keys, in any order. An absent item is left out.
    async fn get(&self, keys: &[ItemKey]) -> Result<Vec<Item>>;

    /// The first `limit` items of a partition from `start` on, or all if there are fewer.
    async fn read_from(&self, start: &ItemKey, limit: usize) -> Result<Vec<Item>>;

    /// The item at a partition's highest position.
    async fn last(&self, partition: &str) -> Result<Option<Item>>;

    /// Makes all of up to [`MAX_WRITES_PER_COMMIT`] writes to distinct keys, or none. After
    /// `expires`, the store may remove each of the items at any time.
    async fn commit(&self, writes: Vec<Write>, expires: Option<Timestamp>) -> Result<Commit>;
}
