//! Copies a stretch of the journal into one local file, so that memory does not grow with it.

use std::{fs::File, io::Write, ops::Range, path::Path};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use sparse_index_core::{
    manifest::Summary,
    raw::{self, RawEvent, Versions},
};
use sparse_index_store::Journal;

use super::FoldError;
use crate::stream::journal;

const KEYS_AT_ONCE: usize = 1_000;
const READS_AT_ONCE: usize = 32;

/// Which events to copy.
pub(crate) struct Stretch<'a> {
    pub keys: Range<String>,
    /// Those that reached the source before this are the build's business.
    pub replay_from: Option<Timestamp>,
    pub base: &'a Summary,
}

#[derive(Default)]
pub(crate) struct Copied {
    pub bytes: u64,
    /// The time of the last batch.
    pub through: Option<Timestamp>,
    /// The time of the first batch that was left out, if there was no room for all.
    pub cut_at: Option<Timestamp>,
    /// Some event was not read for all that the base's timelines keep.
    pub lacks_details: bool,
}

/// Copies batches for as long as `has_room` accepts the bytes so far.
pub(crate) async fn copy_journal(
    journal: &dyn Journal,
    Stretch { keys, replay_from, base }: Stretch<'_>,
    path: &Path,
    has_room: impl Fn(u64) -> bool,
) -> Result<Copied, FoldError> {
    let mut file = File::create(path).map_err(FoldError::Scratch)?;
    let (mut after, mut copied, mut versions) =
        (keys.start, Copied::default(), Versions::default());
    let built = base.generation.family_started();
    let mut is_wanted = |event: &mut RawEvent| {
        let (arrived, came_early) = (event.arrived_micros(), event.arrived_before(Some(built)));
        !event.arrived_before(replay_from)
            && event.details.as_mut().is_none_or(|details| {
                details.id = details.id.early(came_early);
                versions.is_newest(
                    (&event.tenant, &event.user),
                    details.id,
                    arrived,
                    details.version,
                )
            })
    };
    loop {
        let mut page = journal.list(&after, KEYS_AT_ONCE).await?;
        page.retain(|key| *key < keys.end);
        let reads: Vec<_> = page.iter().map(|key| journal.read(key)).collect();
        let mut batches = stream::iter(reads).buffered(READS_AT_ONCE).zip(stream::iter(&page));
        while let Some((batch, key)) = batches.next().await {
            let found = journal::time_of(key).zip(batch?);
            let (written, batch) =
                found.ok_or_else(|| FoldError::Batch(format!("{key} is gone")))?;
            if !has_room(copied.bytes) {
                return Ok(Copied { cut_at: Some(written), ..copied });
            }
            let mut events = raw::read(key, &batch).map_err(FoldError::Batch)?;
            events.retain_mut(&mut is_wanted);
            let lacks_details = |it| events.iter().any(|event| event.details_for(it).is_none());
            copied.lacks_details |= base.timelines.as_ref().is_some_and(lacks_details);
            let batch = raw::to_batch(&events).map_err(FoldError::Scratch)?;
            file.write_all(&batch).map_err(FoldError::Scratch)?;
            (copied.bytes, copied.through) = (copied.bytes + batch.len() as u64, Some(written));
        }
        match page.get(KEYS_AT_ONCE - 1) {
            Some(last) => after.clone_from(last),
            None => return Ok(copied),
        }
    }
}
