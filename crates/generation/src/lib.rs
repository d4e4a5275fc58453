//! The Parquet files of a generation, which Spark, Athena and DuckDB can read too.
//!
//! `docs/formats.md` gives the columns and the order of rows.

mod blocks;
mod columns;
mod file;
mod paths;
mod sets;
mod typed;
mod users;

use std::{io, path::Path};

pub use blocks::BlockChecksums;
pub use columns::EventNames;
pub use file::sha256;
pub use paths::{PathsWriter, read_paths};
pub use sets::{SetsWriter, read_sets, read_tallies};
use sparse_index_core::manifest::{self, Manifest};
pub use users::{UserGroup, UserRows, UsersFooter, UsersWriter, read_users};

/// Writes the manifest into `folder`, which makes the generation there complete.
pub fn write_manifest(folder: &Path, manifest: &Manifest) -> io::Result<()> {
    std::fs::write(folder.join(manifest::FILE_NAME), manifest.to_json()?)
}
