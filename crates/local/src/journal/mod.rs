//! A folder's journal: segments that batches are appended to, each named for its first key.
//!
//! One server appends, and any process may read. Keys must grow from batch to batch.

mod frames;
mod meta;
mod migrate;
mod rewrite;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Mutex,
};

use async_trait::async_trait;
use bytes::Bytes;
use frames::Frames;
use meta::Meta;
pub(crate) use migrate::OLD_FILE;
use sparse_index_core::{Day, StoreError, lock};
use sparse_index_store::{Journal, Result, Source};

use crate::files::{self, Context};

const FOLDER: &str = "journal";
const SEGMENT_SUFFIX: &str = ".log";
/// A segment that has reached this size takes no more.
const SEGMENT_BYTES: u64 = 8 << 20;
const CACHED_SEGMENTS: usize = 64;

/// An open journal.
pub struct JournalFolder {
    root: PathBuf,
    folder: PathBuf,
    meta: Meta,
    /// By the first key of each segment that was read lately.
    frames: Mutex<BTreeMap<String, Frames>>,
}

impl JournalFolder {
    /// That of the index at `root`, if it has one.
    pub(crate) fn open(root: &Path) -> Result<Option<JournalFolder>> {
        let (root, folder) = (root.to_owned(), root.join(FOLDER));
        Ok(Meta::read(&folder)?.map(|meta| JournalFolder {
            root,
            folder,
            meta,
            frames: Mutex::default(),
        }))
    }

    /// Like [`JournalFolder::open`], after moving the batches of an earlier release's file into it.
    pub(crate) fn open_migrated(root: &Path) -> Result<Option<JournalFolder>> {
        migrate::run(root, &root.join(FOLDER))?;
        JournalFolder::open(root)
    }

    /// Opens or makes it, for the one server that may append for as long as it keeps the file.
    pub(crate) fn open_to_append(root: &Path, today: Option<Day>) -> Result<(JournalFolder, File)> {
        files::create_folder(root).context("create", root)?;
        let path = root.join("live.lock");
        let sole = File::options().create(true).append(true).open(&path).context("open", &path)?;
        let taken = "another `serve --live` has it open; stop that one, or serve without --live";
        sole.try_lock()
            .map_err(|_| StoreError::new(format!("open {}", root.join(FOLDER).display()), taken))?;

        let known = JournalFolder::open_migrated(root)?.map(|journal| journal.meta);
        let (folder, meta) = (root.join(FOLDER), Meta { today, ..known.unwrap_or_else(Meta::new) });
        meta.write(&folder)?;
        let journal =
            JournalFolder { root: root.to_owned(), folder, meta, frames: Mutex::default() };
        journal.last_key()?;
        Ok((journal, sole))
    }

    /// What feeds it.
    pub fn source(&self) -> Source {
        Source { id: self.meta.source.clone(), stream: None, lanes: 1 }
    }

    /// The day that the last server's clock was fixed to.
    pub fn today(&self) -> Option<Day> {
        self.meta.today
    }

    /// Waits for the sole right to change it, which lasts as long as the result.
    pub fn lock(&self) -> Result<File> {
        files::lock(&self.folder.join("lock"))
    }

    /// That of its last batch. It fails if a batch that was acknowledged is not there.
    pub fn last_key(&self) -> Result<Option<String>> {
        let (acknowledged, segments) = (meta::acknowledged(&self.folder)?, self.segments()?);
        let mut last = None;
        if let Some(segment) = segments.last() {
            last = self.with_frames(segment, true, |it| it.0.last().map(|(key, _)| key.clone()))?;
        }
        if last < acknowledged {
            return Err(self.damaged(format_args!(
                "it lacks acknowledged events; restore it, or delete {} in it to go on without those",
                meta::ACKNOWLEDGED
            )));
        }
        Ok(last)
    }

    /// Their first keys, in order.
    fn segments(&self) -> Result<Vec<String>> {
        let mut segments = Vec::new();
        for entry in fs::read_dir(&self.folder).context("list", &self.folder)? {
            let name = entry.context("list", &self.folder)?.file_name();
            segments.extend(
                name.to_str().and_then(|it| it.strip_suffix(SEGMENT_SUFFIX)).map(String::from),
            );
        }
        segments.sort_unstable();
        Ok(segments)
    }

    fn path(&self, segment: &str) -> PathBuf {
        self.folder.join(format!("{segment}{SEGMENT_SUFFIX}"))
    }

    /// Only the last segment may end in a frame that a crash cut short, or that is being written.
    fn with_frames<T>(
        &self,
        segment: &str,
        is_last: bool,
        read: impl FnOnce(&Frames) -> T,
    ) -> Result<T> {
        let (cache, path) = (&mut *lock(&self.frames), self.path(segment));
        if cache.len() > CACHED_SEGMENTS {
            cache.clear();
        }
        let frames = cache.entry(segment.to_owned()).or_default();
        let is_whole = files::if_present(frames.read_on(&path)).context("read", &path)?;
        if is_whole == Some(false) && !is_last {
            return Err(self.damaged(format_args!(
                "a batch of {segment}{SEGMENT_SUFFIX} fails its checksum; restore that file, or \
                 delete it to go on without its events"
            )));
        }
        Ok(read(frames))
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> StoreError {
        StoreError::new(
            format!("read {}", self.folder.display()),
            format!("it is damaged: {cause}"),
        )
    }
}

#[async_trait]
impl Journal for JournalFolder {
    /// The caller holds the [lock](JournalFolder::lock), and has a thread that may block.
    async fn append(&self, key: &str, content: Bytes) -> Result<()> {
        let (mut segment, mut end) = (key.to_owned(), 0);
        if let Some(last) = self.segments()?.pop() {
            (end, segment) = (self.with_frames(&last, true, Frames::end)?, last);
        }
        let path = self.path(&segment);
        let append = || {
            let frame = frames::encode(key, &content)?;
            if end > 0 {
                let mut file = File::options().append(true).open(&path)?;
                // This drops what an append that failed has left.
                file.set_len(end)?;
                if end < SEGMENT_BYTES {
                    let written = file.write_all(&frame).and_then(|()| file.sync_data());
                    return written.inspect_err(|_| _ = file.set_len(end));
                }
                file.sync_data()?;
            }
            write_whole(&self.path(key), &frame)
        };
        let remedy = |error| io::Error::other(format!("{error}; check the free space"));
        append().map_err(remedy).context("write", &path)?;
        meta::acknowledge(&self.folder, key)
    }

    async fn list(&self, after: &str, limit: usize) -> Result<Vec<String>> {
        let (segments, mut keys) = (self.segments()?, Vec::new());
        let first = segments.partition_point(|first| first.as_str() <= after).saturating_sub(1);
        for (at, segment) in segments.iter().enumerate().skip(first) {
            if keys.len() < limit {
                self.with_frames(segment, at + 1 == segments.len(), |Frames(frames)| {
                    let later = &frames[frames.partition_point(|(key, _)| key.as_str() <= after)..];
                    keys.extend(later.iter().take(limit - keys.len()).map(|(key, _)| key.clone()));
                })?;
            }
        }
        Ok(keys)
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>> {
        let Some(segment) = self.segments()?.into_iter().rfind(|first| first.as_str() <= key)
        else {
            return Ok(None);
        };
        let path = self.path(&segment);
        let content = self.with_frames(&segment, true, |Frames(frames)| {
            let at = frames.binary_search_by(|(own, _)| own.as_str().cmp(key)).ok()?;
            Some(frames::read_range(&path, frames[at].1.clone()))
        })?;
        let Some(bytes) = content.transpose().context("read", &path)? else { return Ok(None) };
        let (_, content, _) = (frames::decode(&bytes).filter(|frame| frame.0 == key))
            .ok_or_else(|| self.damaged(format_args!("the batch {key} fails its checksum")))?;
        Ok(Some(Bytes::copy_from_slice(content)))
    }

    async fn set_aside(&self, key: &str, content: Bytes) -> Result<()> {
        let target = self.root.join(rewrite::REJECTED).join(key);
        let draft = self.folder.join(DRAFT);
        fs::write(&draft, content)
            .and_then(|()| files::commit(&draft, &target))
            .context("write", &target)
    }
}

/// Only the holder of the lock writes it, so one name does, and a crash leaves no more than one.
const DRAFT: &str = "draft";

fn write_whole(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = path.with_file_name(DRAFT);
    fs::write(&draft, content).and_then(|()| files::commit(&draft, path))
}
