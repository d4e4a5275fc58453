//! The server's slow work, on threads of its own: going over to a new generation, trimming the
//! journal, and folding it.

use std::{
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use async_trait::async_trait;
use jiff::SignedDuration;
use sparse_index_core::{GenerationId, error_chain, lock, raw};
use sparse_index_local::{Folder, JournalFolder};
use sparse_index_store::{
    Result,
    control::{ControlState, Slot},
};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use super::{
    follower::{Follow, Follower},
    on_own_thread,
};
use crate::{
    activation::{DEFAULT_MAX_SHRINK_PERCENT, Run},
    fold::{Fold, FoldError},
    stream::journal,
};

/// How often an idle server looks for a new generation, and whether to fold.
const TICK: Duration = Duration::from_millis(250);
/// Requests wait this long for a new generation, and then get the old one until it is ready.
const PATIENCE: Duration = Duration::from_millis(500);
/// How long a fold that failed or was skipped waits for the next try.
const FOLD_RETRY: Duration = Duration::from_secs(60);
const FOLD_MEMORY_BYTES: u64 = 1 << 30;

pub(super) struct Keeper {
    pub follower: Follower,
    pub journal: Arc<JournalFolder>,
    folder: Folder,
    wake: Arc<Notify>,
    /// Counts the attempts to switch.
    attempts: watch::Sender<u64>,
    /// The last revision that a request has waited for in vain.
    waited_for: Mutex<u64>,
}

impl Keeper {
    /// Returns once the active generation has all of the journal. The threads end when it is dropped.
    pub async fn start(
        follower: Follower,
        (folder, journal): (Folder, Arc<JournalFolder>),
        fold_after: u64,
    ) -> Result<Arc<Keeper>> {
        let (wake, attempts, waited_for) = Default::default();
        let keeper = Arc::new(Keeper { follower, journal, folder, wake, attempts, waited_for });
        keeper.run().adopt_journal().await?;
        keeper.follower.switch().await?;
        on_own_thread("replay", keep_up(Arc::downgrade(&keeper), keeper.wake.clone()))?;
        on_own_thread("fold", keep_folding(Arc::downgrade(&keeper), fold_after))?;
        Ok(keeper)
    }

    fn run(&self) -> Run {
        Run {
            store: self.follower.store.clone(),
            clock: self.follower.clock.clone(),
            owner: "serve".to_owned(),
            deadline: None,
            max_shrink_percent: DEFAULT_MAX_SHRINK_PERCENT,
        }
    }

    /// Tries once for each active generation, since only an activation removes older ones.
    async fn trim(&self, trimmed_for: &mut Option<GenerationId>) -> Result<()> {
        let active =
            self.follower.store.control.read().await?.active.map(|it| it.summary.generation);
        if std::mem::replace(trimmed_for, active) == *trimmed_for {
            return Ok(());
        }
        let Some(key) = self.run().give_up_old_batches().await? else { return Ok(()) };
        let _lock = self.journal.lock()?;
        self.journal.trim(&key, |key| raw::write(key, &[]).unwrap_or_default())
    }

    async fn fold(&self) -> std::result::Result<(), FoldError> {
        let Follower { store, clock, .. } = &self.follower;
        let (base, last) = (store.control.read().await?.active, self.journal.last_key()?);
        // A replay repeats the last batch that was folded, which alone may be that large.
        let folded =
            base.as_ref().and_then(|it| it.summary.folded_until(&self.journal.source().id));
        if last.and_then(|key| journal::time_of(&key)) <= folded {
            return Ok(());
        }
        let scratch = self.folder.staging()?;
        let fold = Fold {
            store: store.clone(),
            clock: clock.clone(),
            deadline: clock.now() + SignedDuration::from_hours(24),
            scratch: scratch.path().to_owned(),
            disk_bytes: u64::MAX,
            memory_bytes: FOLD_MEMORY_BYTES,
            // The other cores are for requests.
            threads: 1,
        };
        let generation = fold.run().await?.generation;
        let _lock = self.folder.lock()?;
        if store.control.read().await?.active == base {
            let mut run = self.run();
            run.store.live = None;
            if let Err(refusal) = run.request(Some(generation), false).await {
                tracing::warn!("the fold is not used: {}", error_chain(&refusal));
            }
            run.finish_job().await?;
        }
        Ok(self.follower.switch().await?)
    }
}

async fn keep_up(keeper: Weak<Keeper>, wake: Arc<Notify>) {
    let (mut trimmed_for, mut last_failure) = (None, None);
    while let Some(keeper) = keeper.upgrade() {
        let switched = keeper.follower.switch().await;
        keeper.attempts.send_modify(|count| *count += 1);
        let failure =
            switched.and(keeper.trim(&mut trimmed_for).await).err().map(|it| error_chain(&it));
        if failure != last_failure {
            failure.iter().for_each(|cause| tracing::error!("{cause}"));
            last_failure = failure;
        }
        drop(keeper);
        _ = timeout(TICK, wake.notified()).await;
    }
}

async fn keep_folding(keeper: Weak<Keeper>, fold_after: u64) {
    while let Some(keeper) = keeper.upgrade() {
        let mut pause = TICK;
        if keeper.follower.events() >= fold_after
            && let Err(error) = keeper.fold().await
        {
            tracing::warn!("the journal was not folded: {}", error_chain(&error));
            pause = FOLD_RETRY;
        }
        drop(keeper);
        sleep(pause).await;
    }
}

#[async_trait]
impl Follow for Keeper {
    async fn state(&self) -> Result<ControlState> {
        let state = self.follower.store.control.read().await?;
        let served = self.follower.as_served(state.clone()).active;
        // Neither no generation nor one with erased users can stand in for the new one.
        let erasure = |slot: &Slot| slot.summary.erasure.clone();
        let may_go_on = served.as_ref().map(erasure) == state.active.as_ref().map(erasure);
        if !self.follower.serves(&state)
            && (!may_go_on || *lock(&self.waited_for) != state.revision)
        {
            let mut attempts = self.attempts.subscribe();
            // The first may have begun before this generation came.
            let enough = *attempts.borrow() + 2;
            let is_ready = |&count: &u64| {
                self.wake.notify_one();
                count >= enough || self.follower.serves(&state)
            };
            _ = timeout(
                if may_go_on { PATIENCE } else { Duration::MAX },
                attempts.wait_for(is_ready),
            )
            .await;
            *lock(&self.waited_for) = state.revision;
            if !may_go_on {
                // Only to learn why, if it has failed.
                self.follower.switch().await?;
            }
        }
        Ok(self.follower.as_served(state))
    }
}
