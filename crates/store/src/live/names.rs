//! A tenant's ids for event names, or for values, which conditional writes hand out.

use foldhash::HashMap;
use sparse_index_core::EventId;

use super::{DeltaError, Family, Items};
use crate::ItemKey;

/// Event names, each at the position of its id. They are only ever appended, so a copy that is out
/// of date is incomplete but never wrong.
#[derive(Clone, Debug)]
pub struct Names {
    family: Family,
    list: Vec<String>,
    ids: HashMap<String, EventId>,
}

impl Default for Names {
    fn default() -> Names {
        Names::of(Family::EventMapping)
    }
}

impl Names {
    /// None yet of those in this family's items.
    pub fn of(family: Family) -> Names {
        Names { family, list: Vec::new(), ids: HashMap::default() }
    }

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
    pub async fn catch_up(&mut self, items: &Items, tenant: &str) -> Result<(), DeltaError> {
        loop {
            let (lists, is_at_end) = items.read_on(&self.next_key(items, tenant), Vec::len).await?;
            lists.into_iter().for_each(|names| self.append(names));
            if is_at_end {
                return Ok(());
            }
        }
    }

    /// Gives each of the distinct `wanted` an id below `limit`, while there are any. New names take
    /// the next free ids by a put that fails if the first is taken, and then the loser learns the
    /// winner's names and tries again.
    pub async fn assign(
        &mut self,
        items: &Items,
        tenant: &str,
        mut wanted: Vec<&str>,
        limit: usize,
    ) -> Result<(), DeltaError> {
        loop {
            self.catch_up(items, tenant).await?;
            wanted.retain(|name| self.id(name).is_none());
            wanted.truncate(limit.saturating_sub(self.list.len()));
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

    fn next_key(&self, items: &Items, tenant: &str) -> ItemKey {
        items.key(self.family, tenant, "", self.list.len() as u64)
    }

    fn append(&mut self, names: Vec<String>) {
        self.ids.extend(names.iter().cloned().zip(self.list.len() as EventId..));
        self.list.extend(names);
    }
}
