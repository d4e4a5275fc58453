//! An item of the delta table, as DynamoDB holds it.

use sparse_index_store::{Item, ItemKey};

use crate::attributes::{self, Attributes, PK, binary, number, text};

pub(super) const POSITION: &str = "Position";
pub(super) const VERSION: &str = "Version";
const VALUE: &str = "Value";
/// The table's time-to-live attribute.
const EXPIRES: &str = "Expires";

pub(super) fn key(key: &ItemKey) -> attributes::Item {
    attributes::item([(PK, text(&key.partition)), (POSITION, number(key.position))])
}

/// `expires` is in seconds since the epoch.
pub(super) fn encode(item: Item, expires: Option<u64>) -> attributes::Item {
    let content = [(VERSION, number(item.version)), (VALUE, binary(item.value.into()))];
    let expiry = expires.map(|second| (EXPIRES, number(second)));
    let mut encoded = key(&item.key);
    encoded.extend(attributes::item(content.into_iter().chain(expiry)));
    encoded
}

/// An item that has lost an attribute gets an empty value, which its reader finds damaged. Left
/// out, it would pass for one that was never written.
pub(super) fn decode(mut item: attributes::Item) -> Result<Item, String> {
    let key = (item.text(PK).zip(item.number(POSITION)))
        .map(|(partition, position)| ItemKey { partition: partition.to_owned(), position })
        .ok_or_else(|| format!("an item's {POSITION} is not a whole number; delete that item"))?;
    let (version, value) = item.number(VERSION).zip(item.take_binary(VALUE)).unwrap_or_default();
    Ok(Item { key, version, value: value.into() })
}
