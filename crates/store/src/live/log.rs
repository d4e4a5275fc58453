//! One lane of one tenant: a log of deltas with no gaps, and checkpoints of their sum.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sparse_index_core::Delta;

use super::{DeltaError, EpochItems, Family, items::damaged};

/// Bounds a cold reader's work: a checkpoint, and about twice this many entries.
const ENTRIES_PER_CHECKPOINT: u64 = 64;

/// The moves of the users of one commit, or of several.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    /// Their net change.
    pub delta: Delta,
    /// When the newest of their events reached the source.
    pub arrived: Option<Timestamp>,
}

/// The sum of the start of a lane's log.
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// The position of the first entry that is not in it.
    next: u64,
    sum: Entry,
}

impl Log {
    /// What the entries so far add up to.
    pub fn sum(&self) -> &Entry {
        &self.sum
    }

    /// Adds the entries that have been committed since. It stays borrowed if there are none.
    pub async fn catch_up<'a>(
        &'a self,
        items: &EpochItems,
        tenant: &str,
        lane: u8,
    ) -> Result<Cow<'a, Log>, DeltaError> {
        let mut log = Cow::Borrowed(self);
        let (mut may_jump, mut gap) = (true, None);
        loop {
            let start = items.key(Family::Delta, tenant, lane, log.next);
            let page = items.deltas.read_from(&start, ENTRIES_PER_CHECKPOINT as usize).await?;
            let mut is_at_end = (page.len() as u64) < ENTRIES_PER_CHECKPOINT;
            if !is_at_end && std::mem::take(&mut may_jump) {
                let beyond = log.next + ENTRIES_PER_CHECKPOINT;
                if let Some(ahead) = Log::checkpoint_from(items, tenant, lane, beyond).await? {
                    log = Cow::Owned(ahead);
                    continue;
                }
            }
            for item in page {
                // A read may pass a position just before it is written, but not twice.
                if item.key.position != log.next {
                    if gap.replace(log.next) == Some(log.next) {
                        return Err(damaged("an entry is missing"));
                    }
                    is_at_end = false;
                    break;
                }
                log.to_mut().append(&items.unpack(&item.value).await?);
            }
            if is_at_end {
                return Ok(log);
            }
        }
    }

    /// The position for the next entry, as far as can be seen.
    pub async fn end(items: &EpochItems, tenant: &str, lane: u8) -> Result<u64, DeltaError> {
        let last = items.deltas.last(&items.key(Family::Delta, tenant, lane, 0).partition).await?;
        Ok(last.map_or(0, |item| item.key.position + 1))
    }

    /// For the writer of the entry at `position` to call. If it dies first, readers only read more.
    pub async fn checkpoint_if_due(
        items: &EpochItems,
        tenant: &str,
        lane: u8,
        position: u64,
    ) -> Result<(), DeltaError> {
        if !(position + 1).is_multiple_of(ENTRIES_PER_CHECKPOINT) {
            return Ok(());
        }
        let earlier = Log::checkpoint_from(items, tenant, lane, 0).await?.unwrap_or_default();
        if let Cow::Owned(log) = earlier.catch_up(items, tenant, lane).await? {
            let key = items.key(Family::Checkpoint, tenant, lane, log.next);
            items.put(key, items.pack(&log.sum).await?).await?;
        }
        Ok(())
    }

    /// The newest checkpoint, unless it is before `least`.
    async fn checkpoint_from(
        items: &EpochItems,
        tenant: &str,
        lane: u8,
        least: u64,
    ) -> Result<Option<Log>, DeltaError> {
        let partition = items.key(Family::Checkpoint, tenant, lane, 0).partition;
        Ok(match items.deltas.last(&partition).await?.filter(|item| item.key.position >= least) {
            Some(item) => {
                Some(Log { next: item.key.position, sum: items.unpack(&item.value).await? })
            }
            None => None,
        })
    }

    fn append(&mut self, entry: &Entry) {
        self.next += 1;
        self.sum.delta.add(&entry.delta);
        self.sum.arrived = self.sum.arrived.max(entry.arrived);
    }
}
