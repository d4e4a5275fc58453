//! Finds the items that earlier loads left in a table.

use aws_sdk_dynamodb::{Client, types::AttributeValue};
use sparse_index_store::control::Slot;

use super::item::{GENERATION, LOAD, PAGE, is_stamped};
use crate::{
    attributes::{Attributes, Item, PK, item, text},
    error::explain,
};

/// What one page of a scan found.
pub(super) struct Swept {
    pub stale_keys: Vec<Item>,
    /// Where the scan goes on, unless it has ended.
    pub cursor: Option<String>,
}

/// The scan is consistent, or a page just written could show its old stamp and be deleted.
pub(super) async fn scan_page(
    dynamodb: &Client,
    table: &str,
    slot: &Slot,
    cursor: Option<&str>,
) -> Result<Swept, String> {
    let page = (dynamodb.scan().table_name(table))
        .consistent_read(true)
        .projection_expression("#key, #page, #generation, #load")
        .expression_attribute_names("#key", PK)
        .expression_attribute_names("#page", PAGE)
        .expression_attribute_names("#generation", GENERATION)
        .expression_attribute_names("#load", LOAD)
        .set_exclusive_start_key(cursor.map(parse_cursor).transpose()?)
        .send()
        .await
        .map_err(explain)?;
    let stale = page.items.into_iter().flatten().filter(|item| !is_stamped(slot, item));
    let last_key = page.last_evaluated_key.filter(|key| !key.is_empty());
    Ok(Swept {
        stale_keys: stale.map(into_key).collect(),
        cursor: last_key.as_ref().map(format_cursor).transpose()?,
    })
}

fn into_key(mut item: Item) -> Item {
    item.retain(|name, _| name == PK || name == PAGE);
    item
}

/// The page number stays text, since an item that no load wrote may have any number.
fn format_cursor(key: &Item) -> Result<String, String> {
    match (key.number::<String>(PAGE), key.text(PK)) {
        (Some(page), Some(partition)) => Ok(format!("{page} {partition}")),
        _ => Err(format!("its keys are not {PK} and {PAGE}; deploy the stack again")),
    }
}

fn parse_cursor(cursor: &str) -> Result<Item, String> {
    let (page, partition) =
        cursor.split_once(' ').ok_or_else(|| format!("{cursor:?} is not a scan's cursor"))?;
    Ok(item([(PK, text(partition)), (PAGE, AttributeValue::N(page.to_owned()))]))
}
