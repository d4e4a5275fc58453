//! A reader's copy of an epoch's shared logs.

use std::{
    collections::BTreeSet,
    ops::Range,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use sparse_index_core::{live::Entry, lock};
use sparse_index_store::live::{EpochItems, NotLive, SharedLog};

use super::Unlive;

pub(super) struct Tails {
    items: EpochItems,
    logs: Vec<Tail>,
    bytes: AtomicU64,
    max_bytes: u64,
}

#[derive(Default)]
struct Tail {
    /// Held while it is being read.
    reading: tokio::sync::Mutex<()>,
    entries: Mutex<Vec<Arc<Entry>>>,
    /// How many of those an answer must have, if that is known.
    due: Mutex<Option<usize>>,
}

impl Tails {
    pub fn new(items: EpochItems, max_bytes: u64) -> Tails {
        let logs = (0..items.epoch.logs).map(|_| Tail::default()).collect();
        Tails { items, logs, bytes: AtomicU64::new(0), max_bytes }
    }

    pub fn logs(&self) -> impl Iterator<Item = u8> + use<> {
        0..self.items.epoch.logs
    }

    pub fn log_of(&self, tenant: &str) -> u8 {
        SharedLog::number_of(&self.items, tenant)
    }

    /// Reads all that had been appended when this was called, and gives the log's length.
    pub async fn read_on(&self, number: u8) -> Result<usize, Unlive> {
        let (tail, log) = (self.tail(number), SharedLog { items: &self.items, number });
        let _turn = tail.reading.lock().await;
        loop {
            let (new, is_at_end) = log.read(self.length(number)).await?;
            let bytes = new.iter().map(Entry::memory_bytes).sum::<usize>() as u64;
            let fits = |held: u64| Some(held + bytes).filter(|&all| all <= self.max_bytes);
            self.bytes.fetch_update(Relaxed, Relaxed, fits).map_err(|_| NotLive::TooLarge)?;
            let entries = &mut *lock(&tail.entries);
            entries.extend(new.into_iter().map(Arc::new));
            if is_at_end {
                return Ok(entries.len());
            }
        }
    }

    /// How many of a log's entries an answer must have, unless it must be read first.
    pub fn due(&self, number: u8) -> Option<usize> {
        *lock(&self.tail(number).due)
    }

    /// Raises that, or with `None` forgets it.
    pub fn set_due(&self, number: u8, length: Option<usize>) {
        let due = &mut *lock(&self.tail(number).due);
        *due = length.map(|length| length.max(due.unwrap_or(0)));
    }

    /// How many of a log's entries have been read.
    pub fn length(&self, number: u8) -> usize {
        lock(&self.tail(number).entries).len()
    }

    /// The entries at some positions of its log that may have events of `tenant`.
    pub fn of_tenant(&self, tenant: &str, positions: Range<usize>) -> Vec<Arc<Entry>> {
        let entries = lock(&self.tail(self.log_of(tenant)).entries);
        entries[positions].iter().filter(|entry| entry.may_have(tenant)).cloned().collect()
    }

    /// The tenants in a log's entries from position `start` on.
    pub fn tenants(&self, number: u8, start: usize) -> Result<BTreeSet<String>, Unlive> {
        let (entries, mut tenants) =
            (lock(&self.tail(number).entries)[start..].to_vec(), BTreeSet::new());
        for entry in entries {
            tenants.extend(entry.tenants()?);
        }
        Ok(tenants)
    }

    fn tail(&self, number: u8) -> &Tail {
        &self.logs[usize::from(number)]
    }
}
