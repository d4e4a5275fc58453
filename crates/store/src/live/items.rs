//! The keys and values of one epoch's items.
//!
//! ```text
//! key      EPOCH:FAMILY:length of TENANT:TENANT:user or lane
//! value    format (1 byte) | postcard | CRC-32 of both (4 bytes)
//! ```

use std::{fmt, ops::Deref, slice, sync::Arc};

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use sparse_index_core::StoreError;

use super::Epoch;
use crate::{Commit, Deltas, Item, ItemKey, Write};

const FORMAT: u8 = 1;
/// A full commit of values this large stays under DynamoDB's 4 MB, even counted as base64.
const MAX_INLINE_BYTES: usize = 24_000;
const PART_BYTES: usize = 256 << 10;
/// A put to a key of its own is lost only to throttling or to another put of the same value.
const PUT_ATTEMPTS: usize = 4;
const ITEMS_PER_READ: usize = 1_000;

/// Why the delta table could not be used.
#[derive(Debug, thiserror::Error)]
pub enum DeltaError {
    /// Storage failed, and trying again may work.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Something is not as it was written, and trying again will not help.
    #[error("{0}")]
    Damaged(String),
}

/// What a partition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Event names, at the position of the first one's id.
    EventMapping,
    /// One user's whole state, with the position of the entry that last changed it as its version.
    User,
    /// A lane's entries, at consecutive positions from 0.
    Delta,
    /// The sum of a lane's entries before this position.
    Checkpoint,
    /// The entries of a log that tenants share, at consecutive positions from 0.
    Rows,
    /// Hashes of properties' values, numbered as event names are.
    Values,
}

impl Family {
    /// Its part of a key.
    pub fn name(self) -> &'static str {
        match self {
            Family::EventMapping => "EventMapping",
            Family::User => "User",
            Family::Delta => "Delta",
            Family::Checkpoint => "Checkpoint",
            Family::Rows => "Rows",
            Family::Values => "Values",
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Value<'a> {
    Inline(&'a [u8]),
    /// The content is in items of its own, under a key made of its hash.
    Parts {
        sha256: [u8; 32],
        count: u64,
    },
}

/// Items whose keys begin alike, and that expire together.
#[derive(Clone)]
pub struct Items {
    /// The table that they are in.
    pub deltas: Arc<dyn Deltas>,
    /// Begins their keys. It has no colon.
    pub id: String,
    /// When they may be removed.
    pub expires_at: Option<Timestamp>,
}

/// The items of one epoch.
#[derive(Clone)]
pub struct EpochItems {
    items: Items,
    /// Whose they are.
    pub epoch: Epoch,
}

impl EpochItems {
    /// Those in this table.
    pub fn new(deltas: Arc<dyn Deltas>, epoch: Epoch) -> EpochItems {
        let items = Items { deltas, id: epoch.id.clone(), expires_at: epoch.expires_at };
        EpochItems { items, epoch }
    }
}

impl Deref for EpochItems {
    type Target = Items;

    fn deref(&self) -> &Items {
        &self.items
    }
}

impl Items {
    /// The key of a tenant's item. `member` is a user or a lane, where the family has them.
    pub fn key(
        &self,
        family: Family,
        tenant: &str,
        member: impl fmt::Display,
        position: u64,
    ) -> ItemKey {
        let (epoch, family, length) = (&self.id, family.name(), tenant.len());
        ItemKey { partition: format!("{epoch}:{family}:{length}:{tenant}:{member}"), position }
    }

    /// Packs `content` as a value. If it is too large for one, this stores its parts first.
    pub async fn pack(&self, content: &impl Serialize) -> Result<Bytes, DeltaError> {
        let bytes = postcard::to_stdvec(content).map_err(damaged)?;
        if bytes.len() <= MAX_INLINE_BYTES {
            return seal(&Value::Inline(&bytes));
        }
        let (sha256, bytes) = (Sha256::digest(&bytes).into(), Bytes::from(bytes));
        let mut count = 0;
        for part in bytes.chunks(PART_BYTES) {
            self.put(self.part_key(&sha256, count), bytes.slice_ref(part)).await?;
            count += 1;
        }
        seal(&Value::Parts { sha256, count })
    }

    /// Checks and unpacks what [`Items::pack`] made.
    pub async fn unpack<T: DeserializeOwned>(&self, value: &[u8]) -> Result<T, DeltaError> {
        let (sha256, count) = match unseal(value)? {
            Value::Inline(bytes) => return postcard::from_bytes(bytes).map_err(damaged),
            Value::Parts { sha256, count } => (sha256, count),
        };
        let parts = self.deltas.read_from(&self.part_key(&sha256, 0), count as usize).await?;
        let bytes = parts.iter().map(|part| &part.value[..]).collect::<Vec<_>>().concat();
        if Sha256::digest(&bytes)[..] != sha256 {
            return Err(damaged("its parts do not match their checksum"));
        }
        postcard::from_bytes(&bytes).map_err(damaged)
    }

    /// The items from `start` on that follow it without a gap, and whether they are all for now.
    /// `length` says how many positions an item's content takes.
    pub(super) async fn read_on<T: DeserializeOwned>(
        &self,
        start: &ItemKey,
        length: impl Fn(&T) -> usize,
    ) -> Result<(Vec<T>, bool), DeltaError> {
        let page = self.deltas.read_from(start, ITEMS_PER_READ).await?;
        let (mut read, mut next, is_at_end) =
            (Vec::new(), start.position, page.len() < ITEMS_PER_READ);
        for item in page {
            // A read may pass a position just before it is written; the next read has it.
            if item.key.position != next {
                let is_lost =
                    read.is_empty() && self.deltas.get(slice::from_ref(start)).await?.is_empty();
                return if is_lost {
                    Err(damaged("an earlier one is missing"))
                } else {
                    Ok((read, false))
                };
            }
            next += length(read.push_mut(self.unpack(&item.value).await?)) as u64;
        }
        Ok((read, is_at_end))
    }

    /// Makes all of the writes or none.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<Commit, StoreError> {
        self.deltas.commit(writes, self.expires_at).await
    }

    /// Stores an item unless its key is taken, and gives the value that is there now.
    pub(super) async fn put(&self, key: ItemKey, value: Bytes) -> Result<Bytes, StoreError> {
        let write = Write { item: Item { key, version: 0, value }, replaces: None };
        for _ in 0..PUT_ATTEMPTS {
            match self.commit(vec![write.clone()]).await? {
                Commit::Stored => return Ok(write.item.value),
                Commit::Lost { mut current } => {
                    if let Some(earlier) = current.pop() {
                        return Ok(earlier.value);
                    }
                }
            }
        }
        Err(StoreError::new("write to the delta table", "it kept turning the write down"))
    }

    fn part_key(&self, sha256: &[u8; 32], position: u64) -> ItemKey {
        ItemKey { partition: format!("{}:Part:{}", self.id, hex::encode(sha256)), position }
    }
}

fn seal(value: &Value<'_>) -> Result<Bytes, DeltaError> {
    let mut bytes = postcard::to_extend(value, vec![FORMAT]).map_err(damaged)?;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes.into())
}

fn unseal(value: &[u8]) -> Result<Value<'_>, DeltaError> {
    let (content, checksum) = value.split_last_chunk().ok_or_else(|| damaged("it is cut off"))?;
    match content {
        _ if crc32fast::hash(content).to_le_bytes() != *checksum => {
            Err(damaged("its checksum does not match"))
        }
        [FORMAT, rest @ ..] => postcard::from_bytes(rest).map_err(damaged),
        _ => Err(DeltaError::Damaged(format!(
            "an item of the delta table is not in format {FORMAT}, which this release reads"
        ))),
    }
}

pub(super) fn damaged(cause: impl fmt::Display) -> DeltaError {
    DeltaError::Damaged(format!("an item of the delta table is damaged ({cause})"))
}
