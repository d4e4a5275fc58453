//! The files to read, wherever they are.

mod committed;
mod described;
mod excluded;
mod export;
mod find;
mod tables;

use std::{
    fmt,
    fs::File,
    io::{self, BufReader, Read},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::{Buf, Bytes};
pub use described::Described;
pub use excluded::Excluded;
pub use export::Export;
pub(crate) use find::is_bookkeeping;
pub use find::{find_local, select_remote};
use jiff::Timestamp;
use sparse_index_core::{hive, ledger::Stamp};
pub use tables::TableFormat;
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Frame, read::Form};

/// Streaming starts with a small read, which is all that telling the format takes.
const REMOTE_READS: Range<u64> = 4 << 10..8 << 20;

/// A file in an object store.
pub trait RemoteObject: Send + Sync {
    /// Reads exactly this range, blocking.
    fn read(&self, range: Range<u64>) -> io::Result<Bytes>;

    /// Its store's hash of it. Equal tags mean equal content, but not the reverse.
    fn tag(&self) -> Option<&str> {
        None
    }
}

impl RemoteObject for Bytes {
    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        Ok(self.slice(range.start as usize..range.end as usize))
    }
}

/// One event file.
#[derive(Clone)]
pub struct InputFile {
    pub(crate) name: Arc<str>,
    pub(crate) bytes: u64,
    /// In milliseconds since 1970.
    modified: Option<i64>,
    pub(crate) source: Source,
    /// `None` if its content must tell.
    pub(crate) form: Option<Form>,
    /// What has its rows in place of any content.
    pub(crate) frame: Option<Arc<dyn Frame>>,
    /// Which chunks to read: the one at this position of every so many.
    pub(crate) share: (usize, usize),
}

#[derive(Clone)]
pub(crate) enum Source {
    /// That of an archive's member is removed when its last reader is done.
    Local(Arc<dyn AsRef<Path> + Send + Sync>),
    Remote(Arc<dyn RemoteObject>),
}

impl InputFile {
    /// A file of `bytes` bytes at `url`, which errors name and which gives its Hive columns.
    pub fn remote(url: String, bytes: u64, object: Arc<dyn RemoteObject>) -> InputFile {
        InputFile::new(url.into(), bytes, Source::Remote(object))
    }

    /// A file of `bytes` bytes on this machine.
    pub fn local(path: PathBuf, bytes: u64) -> InputFile {
        let modified = path.metadata().and_then(|it| it.modified()).ok();
        let modified = modified.and_then(|it| Timestamp::try_from(it).ok());
        InputFile::new(path.display().to_string().into(), bytes, Source::Local(Arc::new(path)))
            .written_at(modified.map(Timestamp::as_millisecond))
    }

    /// The same, with its time in milliseconds since 1970.
    pub fn written_at(self, modified: Option<i64>) -> InputFile {
        InputFile { modified, ..self }
    }

    /// What it was when it was listed, if its time is known.
    pub fn stamp(&self) -> Option<Stamp> {
        Some(Stamp::new(&self.name, self.bytes, self.modified?))
    }

    /// A frame, which errors call `name`. Its progress is told in rows, of which it has about `rows`.
    pub fn of_frame(name: String, rows: u64, frame: Arc<dyn Frame>) -> InputFile {
        InputFile { frame: Some(frame), ..InputFile::remote(name, rows, Arc::new(Bytes::new())) }
    }

    pub(crate) fn new(name: Arc<str>, bytes: u64, source: Source) -> InputFile {
        InputFile { name, bytes, modified: None, source, form: None, frame: None, share: (0, 1) }
    }

    /// A local file of `bytes` bytes with a journal's batches, end to end.
    pub fn journal(path: PathBuf, bytes: u64) -> InputFile {
        let (name, form) = ("the journal".into(), Some(Form::Streamed));
        InputFile { name, form, ..InputFile::local(path, bytes) }
    }

    /// A generation's file of waiting events.
    pub fn waiting(name: String, content: Bytes) -> InputFile {
        let file = InputFile::remote(name, content.len() as u64, Arc::new(content));
        InputFile { form: Some(Form::Waiting), ..file }
    }

    /// Whether it is such a file.
    pub fn is_waiting(&self) -> bool {
        matches!(self.form, Some(Form::Waiting))
    }

    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Two files that share one have the same rows in the same places, whatever their names. Frames,
    /// and events that an index stored itself, have none. A file with a tag is read only if it `has_a_likeness`.
    pub fn checksums(&self, has_a_likeness: bool) -> Result<Vec<u128>, Error> {
        if self.frame.is_some() || matches!(self.form, Some(Form::Streamed | Form::Waiting)) {
            return Ok(Vec::new());
        }
        let checksum = |content: &mut dyn Read| {
            let mut hash = Xxh3::new();
            for (name, value) in self.hive_columns() {
                hash.update(format!("{name}={value}/").as_bytes());
            }
            io::copy(&mut BufReader::with_capacity(1 << 20, content), &mut hash)?;
            io::Result::Ok(hash.digest128())
        };
        let tag = self.tag();
        let of_tag = tag.map(|tag| checksum(&mut tag.as_bytes()));
        let of_content = (tag.is_none() || has_a_likeness).then(|| checksum(&mut self.stream()?));
        of_tag.into_iter().chain(of_content).map(|it| it.map_err(|it| self.error(it))).collect()
    }

    fn tag(&self) -> Option<&str> {
        if let Source::Remote(object) = &self.source { object.tag() } else { None }
    }

    /// The `name=value` folders on its path. A null value is empty.
    pub fn hive_columns(&self) -> Vec<(String, String)> {
        let mut folders = self.name.split(std::path::is_separator);
        folders.next_back();
        let folders = folders.filter(|_| self.frame.is_none());
        let columns = folders.filter_map(hive::column).map(|(name, value)| match value {
            hive::Value::Text(text) => (name.into(), text.into()),
            hive::Value::Undecodable(written) => (name.into(), written.into()),
            hive::Value::Null => (name.into(), String::new()),
        });
        columns.collect()
    }

    pub(crate) fn stream(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match &self.source {
            Source::Local(path) => Box::new(File::open(&**path)?),
            Source::Remote(object) => Box::new(RemoteStream::new(object.clone(), 0..self.bytes)),
        })
    }

    pub(crate) fn error(&self, problem: impl fmt::Display) -> Error {
        Error::of_file(&self.name, problem)
    }
}

impl fmt::Debug for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub(crate) struct RemoteStream {
    object: Arc<dyn RemoteObject>,
    unread: Range<u64>,
    next_read: u64,
    buffer: Bytes,
}

impl RemoteStream {
    pub fn new(object: Arc<dyn RemoteObject>, unread: Range<u64>) -> RemoteStream {
        RemoteStream { object, unread, next_read: REMOTE_READS.start, buffer: Bytes::new() }
    }
}

impl Read for RemoteStream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.buffer.is_empty() && !self.unread.is_empty() {
            let end = self.unread.end.min(self.unread.start + self.next_read);
            self.buffer = self.object.read(self.unread.start..end)?;
            (self.unread.start, self.next_read) = (end, REMOTE_READS.end);
        }
        (&mut self.buffer).reader().read(out)
    }
}
