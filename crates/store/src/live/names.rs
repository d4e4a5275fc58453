//! A tenant's event ids within one epoch.

use foldhash::HashMap;
use sparse_index_core::EventId;

use super::{DeltaError, EpochItems, Family, items::damaged};
use crate::ItemKey;

const ITEMS_PER_READ: usize = 1_000;

/// Event names, each at the position of its id. They are only ever appended, so a copy that is out
/// of date is incomplete but never wrong.
#[derive(Clone, Debug, Default)]
pub struct Names {
    list: Vec<String>,
    ids: HashMap<String, EventId>,
}

impl Names {
    /// Each name, at the position of its id.
    pub fn list(&self) -> &[String] {
        &self.list
    }

    /// The id of a name, if it is known here.
    pub fn id(&self, name: &str) -> Option<EventId> {
        self.ids.get(name).copied()
    }

    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        self.list.iter().map(|name| 2 * (size_of::<String>() + name.len()) + 16).sum()
    }

    /// Reads the names that have been added since.
    pub async fn catch_up(&mut self, items: &EpochItems, tenant: &str) -> Result<(), DeltaError> {
        loop {
            let page =
                items.deltas.read_from(&self.next_key(items, tenant), ITEMS_PER_READ).await?;
            let (known, mut is_at_end) = (self.list.len(), page.len() < ITEMS_PER_READ);
            for item in page {
                // A read may pass a position just before it is written; the next read has it.
                if item.key.position != self.list.len() as u64 {
                    is_at_end = false;
                    break;
                }
                self.append(items.unpack(&item.value).await?);
            }
            if is_at_end {
                return Ok(());
            }
            if self.list.len() == known
                && items.deltas.get(&[self.next_key(items, tenant)]).await?.is_empty()
            {
                return Err(damaged("event names are missing"));
            }
        }
    }

    /// Gives each of the distinct `wanted` an id. New names take the next free ids by a put that
    /// fails if the first is taken, and then the loser learns the winner's names and tries again.
    pub async fn assign(
        &mut self,
        items: &EpochItems,
        tenant: &str,
        mut wanted: Vec<&str>,
    ) -> Result<(), DeltaError> {
        loop {
            self.catch_up(items, tenant).await?;
            wanted.retain(|name| self.id(name).is_none());
            if wanted.is_empty() {
                return Ok(());
            }
            let value = items.pack(&wanted).await?;
            let stored = items.put(self.next_key(items, tenant), value.clone()).await?;
            self.append(items.unpack(&stored).await?);
            if stored == value {
                return Ok(());
            }
        }
    }

    fn next_key(&self, items: &EpochItems, tenant: &str) -> ItemKey {
        items.key(Family::EventMapping, tenant, "", self.list.len() as u64)
    }

    fn append(&mut self, names: Vec<String>) {
        self.ids.extend(names.iter().cloned().zip(self.list.len() as EventId..));
        self.list.extend(names);
    }
}
