//! An erasure from start to end.

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use sparse_index_core::{GenerationId, StoreError, raw};
use sparse_index_local::JournalFolder;
use sparse_index_store::{Clock, SystemClock};

use super::{Change, Checks, FOLDER_POINTER_TTL, Index};
use crate::{
    Error, Result,
    erase::{Erase, Scrubbed, Users},
    fold::pending,
    stream::Rejected,
};

/// How long a stack's bucket keeps a file that was deleted.
const DELETED_FILES_KEPT: SignedDuration = SignedDuration::from_hours(7 * 24);
/// The bucket keeps an expired batch for a day, and both it and the table take days to remove things.
const REMOVAL_TIME: SignedDuration = SignedDuration::from_hours(4 * 24);
const STACK_PATIENCE: Duration = Duration::from_secs(60);

/// What an erasure did.
#[derive(Debug, Serialize)]
pub struct ErasureReport {
    /// The active generation, which has none of the users.
    pub generation: GenerationId,
    /// How many of them the one before it had.
    pub users_removed: u64,
    /// Records that had been set aside, and named one of them.
    pub records_removed: u64,
    /// By then no file or table of the index has their ids.
    pub gone_by: Timestamp,
}

impl Index {
    /// Returns once no answer counts these users.
    pub async fn erase(&self, users: &Users) -> Result<ErasureReport> {
        let state = self.store.control.read().await?;
        if let (None, Some(generation)) = (self.folder(), pending(&self.store, &state).await?) {
            return Error::refused(format!(
                "generation {generation} is loading; run `sparse-index status --wait`, and try again"
            ));
        }
        let (mut key, (staging, _temporary)) = ([0; 16], self.staging()?);
        getrandom::fill(&mut key)
            .map_err(|error| StoreError::new("draw a key", error.to_string()))?;
        let (store, clock) = (self.store.clone(), Arc::new(SystemClock));
        let erase = Erase { store, clock, scratch: staging.path().to_owned(), key };
        let scrubbed = erase.prepare(users).await?;

        let journal = self.folder().map(|it| it.migrated_journal()).transpose()?.flatten();
        let lock = journal.as_ref().map(JournalFolder::lock).transpose()?;
        let mut records_removed =
            journal.iter().try_fold(0, |_, it| purge(it, &scrubbed, users))?;
        erase.store(&scrubbed).await?;
        let (generation, checks) =
            (scrubbed.erasure.home.clone(), Checks { force: false, max_shrink: Some(100) });
        let changed = self.change(Change::Activate(Some(generation.clone()), checks)).await;
        drop(lock);
        // On a stack, a fold of it may have taken its place already.
        if self.store.control.read().await?.erasure != Some(scrubbed.erasure) {
            return match changed {
                Err(error @ Error::Store(_)) => Err(error),
                _ => Error::refused(
                    "the erasure has not taken effect, since another build, fold or erasure came \
                     first; run it again",
                ),
            };
        }
        tokio::time::sleep(FOLDER_POINTER_TTL.unsigned_abs()).await;
        let mut kept_for = SignedDuration::ZERO;
        if let Some(stack) = self.stack() {
            self.wait(STACK_PATIENCE).await?;
            records_removed = stack.purge_backlog(users).await?;
            let retention =
                self.store.live.as_ref().and_then(|it| it.source.stream).map(|it| it.retention);
            kept_for = retention.unwrap_or_default().max(DELETED_FILES_KEPT) + REMOVAL_TIME;
        } else if !self.run(None).sweep().await? {
            return Error::refused(
                "no answer counts them now, but an earlier generation is still stored; run this \
                 again in a few minutes",
            );
        }
        let (users_removed, gone_by) = (scrubbed.users_removed, SystemClock.now() + kept_for);
        Ok(ErasureReport { generation, users_removed, records_removed, gone_by })
    }
}

/// Takes the users out of a folder's journal, and gives how many set-aside lines named them.
fn purge(journal: &JournalFolder, scrubbed: &Scrubbed, users: &Users) -> Result<u64> {
    let merges = scrubbed.manifest.summary.merges_similar_names;
    journal.rewrite(|key, content| {
        let failed = |cause: String| StoreError::new("rewrite the journal", cause);
        let mut events = raw::read(key, content).map_err(failed)?;
        match events.extract_if(.., |event| scrubbed.erased.covers(event, merges)).count() {
            0 => Ok(content.to_vec()),
            _ => raw::write(key, &events).map_err(|error| failed(error.to_string())),
        }
    })?;
    Ok(journal.remove_rejected(|line| {
        let record = serde_json::from_str(line).map(|it: Rejected| it.record).unwrap_or_default();
        users.are_named_in(record.as_str().unwrap_or(line))
    })?)
}
