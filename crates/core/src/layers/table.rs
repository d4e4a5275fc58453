//! What a layer keeps in the index tables.

use std::{collections::BTreeMap, error::Error};

use super::{Loaded, Part, paths::Trie};
use crate::{
    TenantRows,
    manifest::{Summary, Totals},
    page::{Page, PageError, PageKey, TenantSummary, slices},
    patch::Piece,
};

/// How a layer's files become pages, and its pages become parts in memory.
pub trait InTable: Sync {
    /// The key family of the list of its tenants.
    fn list_family(&self) -> &'static str;

    /// The parts that each of its tenants has.
    fn parts(&self, summary: &Summary) -> Vec<Part>;

    /// Packs each tenant of one of its files, in the file's order.
    fn pack(&self, file: &dyn LayerFile, summary: &Summary) -> Packed;

    /// The keys to read first. For a usual tenant, there are no others.
    fn first_keys(&self, tenant: &str, part: Part, summary: &Summary) -> Vec<PageKey>;

    /// The remaining keys, given the page at the very first.
    fn further_keys(&self, first: &Page) -> Result<Vec<PageKey>, PageError> {
        slices::further_keys(first)
    }

    /// Opens a part, given the pages at all of those keys.
    fn open(&self, pages: &[Page]) -> Result<Loaded, PageError>;

    /// Lays a piece of a patch, which has these `bytes`, over what the table has of a tenant.
    fn patch(&self, floor: Option<Loaded>, _: Piece, _bytes: &[u8]) -> Patched {
        Ok(floor)
    }

    /// Checks the same pages, and gives what they add to the manifest's totals.
    fn totals(&self, pages: &[Page]) -> Result<Totals, PageError>;
}

/// The tenants of one file.
pub type Packed = Result<Vec<PackedTenant>, PackError>;

/// A part with its patch, unless that leaves nothing of it.
pub type Patched = Result<Option<Loaded>, PackError>;

/// Why a file cannot be packed.
pub type PackError = Box<dyn Error + Send + Sync>;

/// Takes one tenant of a file.
pub type EachTenant<'a, T> = &'a mut dyn FnMut(String, T) -> Result<(), PackError>;

/// The ways to decode a file, which keep Parquet out of this crate.
pub trait LayerFile {
    /// Its content, if this crate knows its format.
    fn bytes(&self) -> &[u8];

    /// Hands over each tenant's index rows.
    fn rows(&self, each: EachTenant<'_, TenantRows>) -> Result<(), PackError>;

    /// Hands over each tenant's paths, by window.
    fn paths(&self, each: EachTenant<'_, BTreeMap<u16, Trie>>) -> Result<(), PackError>;
}

/// One tenant of one layer.
#[derive(Debug)]
pub struct PackedTenant {
    /// Its entry in the list of tenants.
    pub summary: TenantSummary,
    /// The pages of all of its parts.
    pub pages: Vec<Page>,
}
