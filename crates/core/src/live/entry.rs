//! One entry of a shared log: some events of any tenants, as one generation reads them.

use std::io;

use serde::{Deserialize, Serialize};

use crate::{Amount, Identity, packing, raw::Versions};

/// One user's part of an entry.
#[derive(Debug, Serialize, Deserialize)]
pub struct Visitor<'a> {
    /// Their id.
    pub user: &'a str,
    /// The last day of each of their events in the generation.
    #[serde(borrow)]
    pub base: Vec<(&'a str, i32)>,
    /// In the order that they came.
    pub events: Vec<Logged<'a>>,
}

/// One event.
#[derive(Debug, Serialize, Deserialize)]
pub struct Logged<'a> {
    /// What was done.
    pub name: &'a str,
    /// In the generation's zone.
    pub day: i32,
    /// When it reached the source, in microseconds, or 0.
    pub arrived: i64,
    /// What timelines get of it.
    pub rest: Rest<'a>,
}

/// What timelines get of an event.
#[derive(Debug, Serialize, Deserialize)]
pub enum Rest<'a> {
    /// Nothing: it is one of the generation's waiting events, which they have.
    Built,
    /// Nothing: it was not read for all that they keep.
    Lacking,
    /// A row.
    Whole(#[serde(borrow)] WholeRow<'a>),
}

/// All that timelines keep of an event, besides its name and day.
#[derive(Debug, Serialize, Deserialize)]
pub struct WholeRow<'a> {
    /// In microseconds since the epoch.
    pub time: i64,
    /// Whether that is more than a date.
    pub has_time: bool,
    /// Which event it is.
    pub id: Identity,
    /// As in [`RawDetails`](crate::raw::RawDetails).
    pub version: u64,
    /// What it was worth.
    pub value: Option<Amount>,
    /// Its place among events of one time.
    pub order: Option<i64>,
    /// In the generation's order. No value is empty.
    #[serde(borrow)]
    pub properties: Vec<&'a str>,
}

impl Logged<'_> {
    /// Whether no later version of it has come before.
    pub(super) fn is_newest(&self, user: &str, versions: &mut Versions) -> bool {
        let Rest::Whole(row) = &self.rest else { return true };
        versions.is_newest(user, row.id, self.arrived, row.version)
    }
}

/// A reader keeps entries as they are stored, and opens only those of the tenants that it is asked about.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The CRC-32 of each tenant's id, ascending.
    tenants: Vec<[u8; 4]>,
    /// Each tenant with its visitors, in postcard's format and compressed with zstd.
    packed: Vec<u8>,
}

type Content<'a> = Vec<(&'a str, Vec<Visitor<'a>>)>;

impl Entry {
    /// One with these tenants' visitors.
    pub fn new(content: &Content<'_>) -> io::Result<Entry> {
        let mut tenants = Vec::from_iter(content.iter().map(|(tenant, _)| mark(tenant)));
        tenants.sort_unstable();
        let plain = postcard::to_stdvec(content).map_err(io::Error::other)?;
        Ok(Entry { tenants, packed: packing::pack(&plain)? })
    }

    /// If not, it certainly has no event of this tenant.
    pub fn may_have(&self, tenant: &str) -> bool {
        self.tenants.binary_search(&mark(tenant)).is_ok()
    }

    /// About how much memory this takes.
    pub fn memory_bytes(&self) -> usize {
        2 * size_of::<Entry>() + size_of_val(&*self.tenants) + self.packed.len()
    }

    /// The tenants that it has.
    pub fn tenants(&self) -> io::Result<Vec<String>> {
        Ok(decode(&self.unpack()?)?.into_iter().map(|(tenant, _)| tenant.to_owned()).collect())
    }

    pub(super) fn unpack(&self) -> io::Result<Vec<u8>> {
        packing::unpack(&self.packed)
    }
}

/// One tenant's, from an unpacked entry.
pub(super) fn visitors<'a>(plain: &'a [u8], tenant: &str) -> io::Result<Vec<Visitor<'a>>> {
    Ok(decode(plain)?.into_iter().filter(|it| it.0 == tenant).flat_map(|it| it.1).collect())
}

fn decode(plain: &[u8]) -> io::Result<Content<'_>> {
    postcard::from_bytes(plain).map_err(io::Error::other)
}

fn mark(tenant: &str) -> [u8; 4] {
    crc32fast::hash(tenant.as_bytes()).to_le_bytes()
}
