//! An index in a folder.
//!
//! ```text
//! control.json        the control state, replaced atomically; it is the pointer too
//! generations/ID/     manifest.json, sets/, users/
//! tables/blue.pages   a table's pages, replaced atomically by each load
//! staging/            builds in progress
//! live.redb           the journal and the deltas of `serve --live`
//! rejected/           the lines that it set aside
//! ```
//!
//! File calls block, as they are short: a query's tenant comes from the page cache.

mod control;
mod files;
mod generations;
mod live;
mod staging;
mod table_file;
mod tables;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
};

pub use live::LiveFile;
use sparse_index_store::{Result, Store};
pub use staging::Staging;

use crate::files::Context;

const GENERATIONS: &str = "generations";

/// The folder of an index.
#[derive(Clone, Debug)]
pub struct Folder {
    root: PathBuf,
}

impl Folder {
    /// The index at `root`. Nothing is created until something is written.
    pub fn new(root: &Path) -> Folder {
        Folder { root: root.to_owned() }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Whether a generation was ever written here.
    pub fn exists(&self) -> bool {
        self.root.join(GENERATIONS).is_dir()
    }

    /// Whether events were ever taken here.
    pub fn has_journal(&self) -> bool {
        self.root.join(live::FILE_NAME).is_file()
    }

    /// Opens the journal and the deltas, or makes them. It fails if another process has them.
    pub fn open_live(&self, cache_bytes: u64) -> Result<LiveFile> {
        LiveFile::open(&self.root, cache_bytes)
    }

    /// The storage traits, without the journal and the deltas.
    pub fn store(&self) -> Store {
        Store {
            generations: Arc::new(generations::Folders::new(self.root.join(GENERATIONS))),
            tables: Arc::new(tables::Files::new(self.root.join("tables"))),
            control: Arc::new(control::ControlFile::new(self.root.clone())),
            live: None,
        }
    }

    /// Waits for the sole right to load and swap. It lasts until the result is dropped or the
    /// process dies, so a killed build blocks no one.
    pub fn lock(&self) -> Result<File> {
        fs::create_dir_all(&self.root).context("create", &self.root)?;
        files::lock(&self.root.join("activation.lock"))
    }

    /// A folder for one build's files, on the index's own file system.
    pub fn staging(&self) -> Result<Staging> {
        Staging::create(&self.root.join("staging"))
    }
}
