//! A page as a DynamoDB item.

use sparse_index_core::page::{Body, Page, PageKey};
use sparse_index_store::control::Slot;

use crate::attributes::{Attributes, Item, PK, binary, item, number, text};

pub(super) const PAGE: &str = "Page";
pub(super) const GENERATION: &str = "Generation";
pub(super) const LOAD: &str = "Load";
const FORMAT: &str = "Format";
const CHECKSUM: &str = "Checksum";

const EVENT_ID: &str = "EventId";
const EVENT: &str = "Event";
const EVENT_LIST: &str = "EventList";
const FREQUENCY: &str = "Frequency";
const ROW_COUNT: &str = "RowCount";
const MAPPING_PAGES: &str = "MappingPages";
const FREQUENCY_PAGES: &str = "FrequencyPages";
const TENANTS: &str = "Tenants";
const SLICES: &str = "Slices";
const SLICE: &str = "Slice";

pub(super) fn key(key: &PageKey) -> Item {
    item([(PK, text(&key.partition)), (PAGE, number(key.page))])
}

pub(super) fn encode(slot: &Slot, page: Page) -> Item {
    let common = [
        (PK, text(page.key.partition)),
        (PAGE, number(page.key.page)),
        (GENERATION, text(slot.summary.floor().as_str())),
        (LOAD, number(slot.load)),
        (FORMAT, number(page.format)),
        (CHECKSUM, number(page.checksum)),
    ];
    let body = match page.body {
        Body::EventMapping { event_id, event } => {
            vec![(EVENT_ID, number(event_id)), (EVENT, binary(event))]
        }
        Body::EventListWithFrequency { event_list, frequency } => {
            vec![(EVENT_LIST, binary(event_list)), (FREQUENCY, binary(frequency))]
        }
        Body::EventListCount { row_count, mapping_pages, frequency_pages } => vec![
            (ROW_COUNT, number(row_count)),
            (MAPPING_PAGES, number(mapping_pages)),
            (FREQUENCY_PAGES, number(frequency_pages)),
        ],
        Body::TenantList { tenants } => vec![(TENANTS, binary(tenants))],
        Body::Slice { pages, bytes } => vec![(SLICES, number(pages)), (SLICE, binary(bytes))],
    };
    item(common.into_iter().chain(body))
}

pub(super) fn is_stamped(slot: &Slot, item: &Item) -> bool {
    item.number(LOAD) == Some(slot.load)
        && item.text(GENERATION) == Some(slot.summary.floor().as_str())
}

/// `None` for an item that another load wrote, or that is not shaped like a page.
pub(super) fn decode(slot: &Slot, mut item: Item) -> Option<Page> {
    if !is_stamped(slot, &item) {
        return None;
    }
    Some(Page {
        key: PageKey { partition: item.text(PK)?.to_owned(), page: item.number(PAGE)? },
        format: item.number(FORMAT)?,
        checksum: item.number(CHECKSUM)?,
        body: decode_body(&mut item)?,
    })
}

fn decode_body(item: &mut Item) -> Option<Body> {
    Some(if let Some(event) = item.take_binary(EVENT) {
        Body::EventMapping { event_id: item.number(EVENT_ID)?, event }
    } else if let Some(event_list) = item.take_binary(EVENT_LIST) {
        Body::EventListWithFrequency { event_list, frequency: item.take_binary(FREQUENCY)? }
    } else if let Some(row_count) = item.number(ROW_COUNT) {
        Body::EventListCount {
            row_count,
            mapping_pages: item.number(MAPPING_PAGES)?,
            frequency_pages: item.number(FREQUENCY_PAGES)?,
        }
    } else if let Some(bytes) = item.take_binary(SLICE) {
        Body::Slice { pages: item.number(SLICES)?, bytes }
    } else {
        Body::TenantList { tenants: item.take_binary(TENANTS)? }
    })
}
