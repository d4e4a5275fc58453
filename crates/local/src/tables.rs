use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use sparse_index_core::{
    lock,
    page::{Page, PageKey},
};
use sparse_index_store::{Result, Tables, control::Slot};

use crate::{
    files::{self, Context},
    table_file::{TableReader, TableWriter},
};

/// A load writes a new file and renames it over the old, which its readers keep open.
///
/// A load must run in one process from its first page to its seal.
pub(crate) struct Files {
    root: PathBuf,
    writer: Mutex<Option<TableWriter>>,
    /// The last one opened for each table.
    readers: [Mutex<Option<Arc<TableReader>>>; 2],
}

impl Files {
    pub fn new(root: PathBuf) -> Files {
        Files { root, writer: Mutex::default(), readers: Default::default() }
    }

    fn path(&self, slot: &Slot) -> PathBuf {
        self.root.join(format!("{}.pages", slot.table))
    }

    fn draft(&self) -> PathBuf {
        self.root.join("load.partial")
    }

    /// Takes the load's writer out, so that one that fails is never used again.
    fn take_writer(&self, slot: &Slot) -> Option<TableWriter> {
        lock(&self.writer).take().filter(|writer| writer.is_for(slot))
    }

    fn create_writer(&self, slot: &Slot) -> io::Result<TableWriter> {
        fs::create_dir_all(&self.root)?;
        TableWriter::create(&self.draft(), slot)
    }

    fn reader(&self, slot: &Slot) -> io::Result<Option<Arc<TableReader>>> {
        let mut cached = lock(&self.readers[slot.table as usize]);
        if !cached.as_ref().is_some_and(|reader| reader.is_for(slot)) {
            let file = files::if_present(File::open(self.path(slot)))?;
            let reader = file.map(|file| TableReader::open(file, slot)).transpose()?;
            *cached = reader.flatten().map(Arc::new);
        }
        Ok(cached.clone())
    }

    /// Removes the draft if `write` fails, since the usual cause is a full disk.
    fn write_draft(&self, write: impl FnOnce() -> io::Result<()>) -> Result<()> {
        write().inspect_err(|_| _ = fs::remove_file(self.draft())).context("write", &self.draft())
    }
}

#[async_trait]
impl Tables for Files {
    async fn put(&self, slot: &Slot, pages: Vec<Page>) -> Result<()> {
        self.write_draft(|| {
            let mut writer = self.take_writer(slot).map_or_else(|| self.create_writer(slot), Ok)?;
            pages.into_iter().try_for_each(|page| writer.append(page))?;
            *lock(&self.writer) = Some(writer);
            Ok(())
        })
    }

    async fn seal(&self, slot: &Slot, _: Option<String>) -> Result<Option<String>> {
        self.write_draft(|| {
            let writer = match self.take_writer(slot) {
                Some(writer) => writer,
                None if self.reader(slot)?.is_some() => return Ok(()),
                None => self.create_writer(slot)?,
            };
            writer.finish()?;
            *lock(&self.readers[slot.table as usize]) = None;
            files::commit(&self.draft(), &self.path(slot))
        })?;
        Ok(None)
    }

    async fn get(&self, slot: &Slot, keys: &[PageKey]) -> Result<Vec<Page>> {
        let read = || match self.reader(slot)? {
            Some(reader) => keys.iter().filter_map(|key| reader.get(key).transpose()).collect(),
            None => Ok(Vec::new()),
        };
        read().context("read", &self.path(slot))
    }
}
