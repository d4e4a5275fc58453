//! Copies a stretch of the journal into one local file, so that memory does not grow with it.

use std::{fs::File, io::Write, ops::Range, path::Path};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use sparse_index_core::raw::FILE_SUFFIX;
use sparse_index_store::Journal;

use super::FoldError;
use crate::stream::journal;

const KEYS_AT_ONCE: usize = 1_000;
const READS_AT_ONCE: usize = 32;

pub(crate) struct Copied {
    pub bytes: u64,
    /// The time of the first batch that was left out, if there was no room for all.
    pub cut_at: Option<Timestamp>,
}

/// Copies the batches with these `keys` for as long as `has_room` accepts the bytes so far.
pub(crate) async fn copy_journal(
    journal: &dyn Journal,
    keys: Range<String>,
    path: &Path,
    has_room: impl Fn(u64) -> bool,
) -> Result<Copied, FoldError> {
    let mut file = File::create(path).map_err(FoldError::Scratch)?;
    let (mut after, mut bytes) = (keys.start, 0);
    loop {
        let mut page = journal.list(&after, KEYS_AT_ONCE).await?;
        page.retain(|key| *key < keys.end);
        let reads: Vec<_> = page.iter().map(|key| journal.read(key)).collect();
        let mut batches = stream::iter(reads).buffered(READS_AT_ONCE).zip(stream::iter(&page));
        while let Some((batch, key)) = batches.next().await {
            let unreadable =
                || FoldError::Batch(format!("{key} is gone, or is of another release"));
            let written = journal::time_of(key).filter(|_| key.ends_with(FILE_SUFFIX));
            let (written, batch) = written.zip(batch?).ok_or_else(unreadable)?;
            if !has_room(bytes) {
                return Ok(Copied { bytes, cut_at: Some(written) });
            }
            file.write_all(&batch).map_err(FoldError::Scratch)?;
            bytes += batch.len() as u64;
        }
        match page.get(KEYS_AT_ONCE - 1) {
            Some(last) => after.clone_from(last),
            None => return Ok(Copied { bytes, cut_at: None }),
        }
    }
}
