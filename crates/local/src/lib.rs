//! An index in a folder.
//!
//! ```text
//! control.json        the control state, replaced atomically; it is the pointer too
//! generations/ID/     manifest.json, sets/, users/
//! tables/blue.pages   a table's pages, replaced atomically by each load
//! staging/            builds in progress
//! journal/            the events that `serve --live` took
//! rejected/           the lines that it set aside
//! ```
//!
//! File calls block, as they are short: a query's tenant comes from the page cache.

mod control;
mod deltas;
mod files;
mod generations;
mod journal;
mod staging;
mod table_file;
mod tables;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
};

pub use deltas::MemoryDeltas;
pub use journal::JournalFolder;
use sparse_index_core::{Day, GenerationId};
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

    /// Whether a generation has a file at `path`.
    pub fn has_file(&self, generation: &GenerationId, path: &str) -> bool {
        self.root.join(GENERATIONS).join(generation.as_str()).join(path).is_file()
    }

    /// Its journal, if it has one.
    pub fn journal(&self) -> Result<Option<JournalFolder>> {
        JournalFolder::open(&self.root)
    }

    /// Whether it has a journal that only [`Folder::migrated_journal`] or a server can open.
    pub fn has_old_journal(&self) -> bool {
        self.root.join(journal::OLD_FILE).is_file()
    }

    /// Its journal, after migrating an earlier release's.
    pub fn migrated_journal(&self) -> Result<Option<JournalFolder>> {
        JournalFolder::open_migrated(&self.root)
    }

    /// Opens its journal or makes it, with a file that keeps other servers out while it is open.
    /// `today` is the day that this server's clock is fixed to.
    pub fn journal_to_append(&self, today: Option<Day>) -> Result<(JournalFolder, File)> {
        JournalFolder::open_to_append(&self.root, today)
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
