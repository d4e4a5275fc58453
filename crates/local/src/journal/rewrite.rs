//! Takes things out of a journal. The caller holds its lock.

use std::fs;

use sparse_index_store::Result;

use super::{DRAFT, JournalFolder, frames, write_whole};
use crate::files::{self, Context};

pub(super) const REJECTED: &str = "rejected";

impl JournalFolder {
    /// Removes the batches whose keys are before `key`. The very last stays as an empty one.
    pub fn trim(&self, key: &str, empty: impl Fn(&str) -> Vec<u8>) -> Result<()> {
        let (segments, last) = (self.segments()?, self.last_key()?);
        for (at, segment) in segments.iter().enumerate().filter(|(_, first)| first.as_str() < key) {
            if segments.get(at + 1).is_some_and(|next| next.as_str() <= key) {
                fs::remove_file(self.path(segment)).context("remove", &self.path(segment))?;
                continue;
            }
            self.rewrite_segment(segment, |own, content| {
                Ok(if own >= key {
                    Some(content.to_vec())
                } else {
                    last.as_deref().filter(|&it| it == own).map(&empty)
                })
            })?;
        }
        Ok(())
    }

    /// Puts in each batch's place what `change` makes of its key and content.
    pub fn rewrite(&self, change: impl Fn(&str, &[u8]) -> Result<Vec<u8>>) -> Result<()> {
        files::if_present(fs::remove_file(self.folder.join(DRAFT)))
            .context("tidy", &self.folder)?;
        let segments = self.segments()?;
        for (at, segment) in segments.iter().enumerate() {
            self.with_frames(segment, at + 1 == segments.len(), |_| ())?;
            self.rewrite_segment(segment, |key, content| change(key, content).map(Some))?;
        }
        Ok(())
    }

    /// Removes the lines that were set aside and are to go, and says how many those were.
    pub fn remove_rejected(&self, is_to_go: impl Fn(&str) -> bool) -> Result<u64> {
        let (folder, mut removed) = (self.root.join(REJECTED), 0);
        let mut remove = || {
            for entry in files::if_present(fs::read_dir(&folder))?.into_iter().flatten() {
                let path = entry?.path();
                let text = fs::read_to_string(&path)?;
                let (gone, kept): (Vec<_>, Vec<_>) =
                    text.split_inclusive('\n').partition(|it| is_to_go(it));
                match (gone.len(), kept.len()) {
                    (0, _) => {}
                    (_, 0) => fs::remove_file(&path)?,
                    _ => write_whole(&path, kept.concat().as_bytes())?,
                }
                removed += gone.len() as u64;
            }
            Ok(removed)
        };
        remove().context("rewrite", &folder)
    }

    fn rewrite_segment(
        &self,
        segment: &str,
        change: impl Fn(&str, &[u8]) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        let path = self.path(segment);
        let (before, mut after) = (fs::read(&path).context("read", &path)?, Vec::new());
        let mut rest = &before[..];
        while let Some((key, content, length)) = frames::decode(rest) {
            if let Some(content) = change(key, content)? {
                after.extend(frames::encode(key, &content).context("write", &path)?);
            }
            rest = &rest[length..];
        }
        if after == before { Ok(()) } else { write_whole(&path, &after).context("write", &path) }
    }
}
