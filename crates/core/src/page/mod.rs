//! The page format: a tenant's rows packed into a few items of a key-value table.
//!
//! Every page carries the format's version and a checksum of its key and content, so a page that
//! was changed, or stored under another key, is never read as data.

pub(crate) mod packing;
pub(crate) mod slices;
mod tenant_list;

use serde::{Deserialize, Serialize};
pub use tenant_list::{TenantSummary, pack_tenant_list, tenant_list_key, unpack_tenant_list};

use crate::InvalidRows;

/// The version of the page format that this release writes.
pub const FORMAT: u32 = 1;

/// The most packed bytes in one page, which leaves room under DynamoDB's 400 KB.
pub const PAGE_BYTES: usize = 256 * 1024;

/// Where a page is stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PageKey {
    /// The key family, the tenant and the horizon, such as `EventMapping:12345:180`.
    pub partition: String,
    /// The page number, from 0.
    pub page: u32,
}

/// One stored item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// Where it is stored.
    pub key: PageKey,
    /// The version of the format.
    pub format: u32,
    /// The CRC-32 of the key and the body.
    pub checksum: u32,
    /// The content.
    pub body: Body,
}

/// The content of a page; each key family has its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Body {
    /// Event names, in order of id.
    EventMapping {
        /// The id of the first name.
        event_id: u32,
        /// The packed names.
        event: Vec<u8>,
    },
    /// A slice of the packed sets and a slice of the packed rows; either may be empty.
    EventListWithFrequency {
        /// Part of the sets.
        event_list: Vec<u8>,
        /// Part of the rows.
        frequency: Vec<u8>,
    },
    /// How much there is to read.
    EventListCount {
        /// The tenant's rows.
        row_count: u32,
        /// Its `EventMapping` pages.
        mapping_pages: u32,
        /// Its `EventListWithFrequency` pages.
        frequency_pages: u32,
    },
    /// Some of the generation's tenants, in order.
    TenantList {
        /// The packed [`TenantSummary`] values.
        tenants: Vec<u8>,
    },
    /// A part of one packed value.
    Slice {
        /// How many parts there are.
        pages: u32,
        /// This one.
        bytes: Vec<u8>,
    },
}

/// Why pages cannot be written or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PageError {
    /// Another release wrote the page.
    #[error("a page has format {0}, and this release reads format {FORMAT}")]
    UnknownFormat(u32),
    /// The page was changed after it was written.
    #[error("page {} of {:?} fails its checksum", .0.page, .0.partition)]
    Checksum(PageKey),
    /// The pages are intact but do not belong together.
    #[error("pages are missing or out of order")]
    Incomplete,
    /// The packed bytes do not follow the format.
    #[error("a page is malformed: {0}")]
    Malformed(#[from] postcard::Error),
    /// The pages decode to impossible rows.
    #[error(transparent)]
    Rows(#[from] InvalidRows),
}

impl Page {
    pub(crate) fn new(key: PageKey, body: Body) -> Page {
        Page { checksum: checksum(&key, &body), key, format: FORMAT, body }
    }

    /// The size of the packed content.
    pub fn packed_bytes(&self) -> usize {
        self.body.parts().1.iter().map(|bytes| bytes.len()).sum()
    }

    pub(crate) fn verified_body(&self) -> Result<&Body, PageError> {
        if self.format != FORMAT {
            Err(PageError::UnknownFormat(self.format))
        } else if self.checksum != checksum(&self.key, &self.body) {
            Err(PageError::Checksum(self.key.clone()))
        } else {
            Ok(&self.body)
        }
    }
}

impl Body {
    fn parts(&self) -> ([u32; 3], [&[u8]; 2]) {
        match self {
            Body::EventMapping { event_id, event } => ([*event_id, 0, 0], [event, &[]]),
            Body::EventListWithFrequency { event_list, frequency } => {
                ([event_list.len() as u32, 0, 0], [event_list, frequency])
            }
            Body::EventListCount { row_count, mapping_pages, frequency_pages } => {
                ([*row_count, *mapping_pages, *frequency_pages], [&[], &[]])
            }
            Body::TenantList { tenants } => ([0; 3], [tenants, &[]]),
            Body::Slice { pages, bytes } => ([*pages, 0, 0], [bytes, &[]]),
        }
    }
}

fn checksum(key: &PageKey, body: &Body) -> u32 {
    let (numbers, bytes) = body.parts();
    let mut crc = crc32fast::Hasher::new();
    crc.update(key.partition.as_bytes());
    crc.update(&key.page.to_le_bytes());
    numbers.iter().for_each(|number| crc.update(&number.to_le_bytes()));
    bytes.iter().for_each(|bytes| crc.update(bytes));
    crc.finalize()
}

/// Splits `items` into the fewest runs that each weigh at most [`PAGE_BYTES`].
pub(crate) fn page_runs<T>(
    mut items: &[T],
    weight: impl Fn(&T) -> usize,
) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut total = 0;
        let fitting = items.iter().take_while(|item| {
            total += weight(item);
            total <= PAGE_BYTES
        });
        items.split_off(..fitting.count().max(1))
    })
}
