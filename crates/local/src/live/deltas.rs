//! Each epoch has a table of its own, so that its items can be dropped in one call.

use std::sync::{Arc, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use redb::{
    ReadOnlyTable, ReadTransaction, ReadableTable, TableDefinition, TableError, TableHandle,
};
use sparse_index_store::{Commit, Deltas, Item, ItemKey, Result, Write};

use super::{LiveFile, Outcome};

pub(super) const TABLE_PREFIX: &str = "deltas:";

/// The partition after its epoch's id, and the position. Bytes compare faster than text.
type Key<'a> = (&'a [u8], u64);
/// The version and the value.
type Value<'a> = (u64, &'a [u8]);
type Items = ReadOnlyTable<Key<'static>, Value<'static>>;

impl LiveFile {
    /// The ids of the epochs that have items.
    pub fn epochs(&self) -> Result<Vec<String>> {
        self.query(|transaction| {
            let tables = transaction.list_tables()?;
            Ok(tables.filter_map(|it| Some(it.name().strip_prefix(TABLE_PREFIX)?.into())).collect())
        })
    }

    /// Removes the items of an epoch that nothing reads or writes any more.
    pub fn remove_epoch(&self, id: &str) -> Result<()> {
        self.change(|transaction| Ok(_ = transaction.delete_table(table(&table_name(id)))?))
    }
}

pub(super) struct Tables {
    pub file: Arc<LiveFile>,
    pub sees_unsynced: bool,
}

impl Tables {
    fn query<T>(&self, query: impl FnOnce(&ReadTransaction) -> Outcome<T>) -> Result<T> {
        if self.sees_unsynced {
            return self.file.query(query);
        }
        let synced = self.file.synced.lock().unwrap_or_else(PoisonError::into_inner).clone();
        query(&synced).map_err(|error| self.file.failure("read", error))
    }
}

#[async_trait]
impl Deltas for Tables {
    async fn get(&self, keys: &[ItemKey]) -> Result<Vec<Item>> {
        self.query(|transaction| {
            let mut found = Vec::new();
            for keys in keys.chunk_by(|a, b| epoch_of(a) == epoch_of(b)) {
                let Some(items) = items_of(transaction, &keys[0])? else { continue };
                for key in keys {
                    found.extend(items.get(stored(key))?.map(|it| item(key.clone(), it.value())));
                }
            }
            Ok(found)
        })
    }

    async fn read_from(&self, start: &ItemKey, limit: usize) -> Result<Vec<Item>> {
        self.query(|transaction| {
            let Some(items) = items_of(transaction, start)? else { return Ok(Vec::new()) };
            partition_from(&items, start)?.take(limit).collect()
        })
    }

    async fn last(&self, partition: &str) -> Result<Option<Item>> {
        let start = &ItemKey { partition: partition.to_owned(), position: 0 };
        self.query(|transaction| {
            let Some(items) = items_of(transaction, start)? else { return Ok(None) };
            partition_from(&items, start)?.next_back().transpose()
        })
    }

    async fn commit(&self, writes: Vec<Write>, _: Option<Timestamp>) -> Result<Commit> {
        let by_epoch = || {
            let groups = writes.chunk_by(|a, b| epoch_of(&a.item.key) == epoch_of(&b.item.key));
            groups.map(|writes| (table_name(epoch_of(&writes[0].item.key)), writes))
        };
        self.file.change(|transaction| {
            let mut in_the_way = Vec::new();
            for (name, writes) in by_epoch() {
                let items = transaction.open_table(table(&name))?;
                for Write { item: Item { key, .. }, replaces } in writes {
                    let found = items.get(stored(key))?;
                    if found.as_ref().map(|it| it.value().0) != *replaces {
                        in_the_way.push(found.map(|it| item(key.clone(), it.value())));
                    }
                }
            }
            if !in_the_way.is_empty() {
                return Ok(Commit::Lost { current: in_the_way.into_iter().flatten().collect() });
            }
            for (name, writes) in by_epoch() {
                let mut items = transaction.open_table(table(&name))?;
                for Write { item, .. } in writes {
                    items.insert(stored(&item.key), (item.version, &item.value[..]))?;
                }
            }
            Ok(Commit::Stored)
        })
    }
}

fn table_name(epoch: &str) -> String {
    format!("{TABLE_PREFIX}{epoch}")
}

fn table(name: &str) -> TableDefinition<'_, Key<'static>, Value<'static>> {
    TableDefinition::new(name)
}

/// The table that `key` belongs in, unless nothing was ever written to it.
fn items_of(transaction: &ReadTransaction, key: &ItemKey) -> Outcome<Option<Items>> {
    match transaction.open_table(table(&table_name(epoch_of(key)))) {
        Err(TableError::TableDoesNotExist(_)) => Ok(None),
        opened => Ok(Some(opened?)),
    }
}

fn partition_from<'a>(
    items: &'a Items,
    start: &'a ItemKey,
) -> Outcome<impl DoubleEndedIterator<Item = Outcome<Item>> + 'a> {
    let first = stored(start);
    Ok(items.range(first..=(first.0, u64::MAX))?.map(|entry| {
        let (key, value) = entry?;
        Ok(item(ItemKey { position: key.value().1, ..start.clone() }, value.value()))
    }))
}

fn epoch_of(key: &ItemKey) -> &str {
    key.partition.split_once(':').map_or("", |(epoch, _)| epoch)
}

fn stored(key: &ItemKey) -> Key<'_> {
    (&key.partition.as_bytes()[epoch_of(key).len()..], key.position)
}

fn item(key: ItemKey, (version, value): Value<'_>) -> Item {
    Item { key, version, value: Bytes::copy_from_slice(value) }
}
