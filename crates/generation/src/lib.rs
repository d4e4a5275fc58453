//! The Parquet files of a generation, which Spark, Athena and DuckDB can read too.
//!
//! `docs/internals/formats.md` gives the columns and the order of rows.

mod blocks;
mod columns;
mod file;
mod paths;
mod sets;
mod typed;
mod users;

use std::{collections::BTreeMap, io, path::Path};

pub use blocks::BlockChecksums;
use bytes::Bytes;
pub use columns::EventNames;
pub use file::{sha256, write_whole};
pub use paths::PathsWriter;
pub use sets::{SetsWriter, read_sets, read_tallies};
use sparse_index_core::{
    TenantRows,
    layers::{EachTenant, LayerFile, PackError, paths::Trie},
    manifest::{self, Manifest},
};
pub use users::{UserGroup, UserRows, UsersFooter, UsersWriter, read_users};

/// Writes the manifest into `folder`, which makes the generation there complete.
pub fn write_manifest(folder: &Path, manifest: &Manifest) -> io::Result<()> {
    std::fs::write(folder.join(manifest::FILE_NAME), manifest.to_json()?)
}

/// The whole content of one of a layer's files.
pub struct FileBytes(pub Bytes);

impl LayerFile for FileBytes {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn rows(&self, each: EachTenant<'_, TenantRows>) -> Result<(), PackError> {
        read_sets(self.0.clone(), each)
    }

    fn paths(&self, each: EachTenant<'_, BTreeMap<u16, Trie>>) -> Result<(), PackError> {
        paths::read_paths(self.0.clone(), each)
    }
}
