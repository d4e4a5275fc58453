//! One table as one file: the pages end to end, a directory of them, and a footer.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
    path::Path,
    sync::Mutex,
};

use serde::{Deserialize, Serialize};
use sparse_index_core::{
    GenerationId, lock,
    page::{Page, PageKey},
};
use sparse_index_store::control::Slot;

/// Ends the file, and gives the version of this layout.
const MAGIC: &[u8; 8] = b"SPIXTBL1";
/// The directory's offset, its CRC-32, and [`MAGIC`].
const FOOTER_BYTES: u64 = 8 + 4 + 8;

#[derive(Serialize, Deserialize)]
struct Directory {
    generation: GenerationId,
    load: u64,
    /// Each page's key, offset and length; sorted once the file is finished.
    pages: Vec<(PageKey, u64, u32)>,
}

impl Directory {
    fn is_for(&self, slot: &Slot) -> bool {
        self.load == slot.load && self.generation == *slot.summary.floor()
    }
}

pub(crate) struct TableWriter {
    file: BufWriter<File>,
    length: u64,
    directory: Directory,
}

impl TableWriter {
    pub fn create(path: &Path, slot: &Slot) -> io::Result<TableWriter> {
        let generation = slot.summary.floor().clone();
        Ok(TableWriter {
            file: BufWriter::with_capacity(1 << 20, File::create(path)?),
            length: 0,
            directory: Directory { generation, load: slot.load, pages: Vec::new() },
        })
    }

    pub fn is_for(&self, slot: &Slot) -> bool {
        self.directory.is_for(slot)
    }

    pub fn append(&mut self, page: Page) -> io::Result<()> {
        let bytes = postcard::to_stdvec(&page).map_err(io::Error::other)?;
        self.file.write_all(&bytes)?;
        self.directory.pages.push((page.key, self.length, bytes.len() as u32));
        self.length += bytes.len() as u64;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        // Of two writes to one key, the later one counts.
        self.directory.pages.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)));
        self.directory.pages.dedup_by(|a, b| a.0 == b.0);
        let directory = postcard::to_stdvec(&self.directory).map_err(io::Error::other)?;
        self.file.write_all(&directory)?;
        self.file.write_all(&self.length.to_le_bytes())?;
        self.file.write_all(&crc32fast::hash(&directory).to_le_bytes())?;
        self.file.write_all(MAGIC)?;
        self.file.flush()
    }
}

/// What cannot be decoded reads as absent, which the query workflow reports as damage.
pub(crate) struct TableReader {
    file: Mutex<File>,
    directory: Directory,
}

impl TableReader {
    /// `None` unless the file is a whole table of `slot`.
    pub fn open(mut file: File, slot: &Slot) -> io::Result<Option<TableReader>> {
        let Some(footer_at) = file.metadata()?.len().checked_sub(FOOTER_BYTES) else {
            return Ok(None);
        };
        let (mut offset, mut checksum, mut magic) = ([0; 8], [0; 4], [0; 8]);
        file.seek(SeekFrom::Start(footer_at))?;
        for field in [&mut offset[..], &mut checksum, &mut magic] {
            file.read_exact(field)?;
        }
        let offset = u64::from_le_bytes(offset);
        if &magic != MAGIC || offset > footer_at {
            return Ok(None);
        }
        let bytes = read_at(&mut file, offset, footer_at - offset)?;
        if crc32fast::hash(&bytes) != u32::from_le_bytes(checksum) {
            return Ok(None);
        }
        let directory = postcard::from_bytes::<Directory>(&bytes).ok();
        let directory = directory.filter(|directory| directory.is_for(slot));
        Ok(directory.map(|directory| TableReader { file: Mutex::new(file), directory }))
    }

    pub fn is_for(&self, slot: &Slot) -> bool {
        self.directory.is_for(slot)
    }

    pub fn get(&self, key: &PageKey) -> io::Result<Option<Page>> {
        let pages = &self.directory.pages;
        let Ok(position) = pages.binary_search_by(|entry| entry.0.cmp(key)) else {
            return Ok(None);
        };
        let (_, offset, length) = pages[position];
        let mut file = lock(&self.file);
        let bytes = read_at(&mut file, offset, length.into())?;
        drop(file);
        Ok(postcard::from_bytes::<Page>(&bytes).ok().filter(|page| page.key == *key))
    }
}

fn read_at(file: &mut File, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(offset))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}
