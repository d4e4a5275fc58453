//! Opens an epoch for a slot, replays the journal into it, and closes the epochs that it replaced.

use jiff::{SignedDuration, Timestamp};
use sparse_index_core::erased::Erasure;
use sparse_index_store::{
    self as store, Clock, Live, Source,
    control::{ControlState, Job, Slot},
    live::{
        CLOCK_MARGIN, Closing, Coverage, DeltaError, Epoch, Failure, GRACE, Liveness, Opening,
        Replayed, SHARED_LOGS,
    },
};

use super::{Run, plan::read_manifest, run::Stop, state};
use crate::stream::{Replay, journal};

/// A stream keeps its records for a day. An hour of that is allowed for the reading to start.
const STREAM_BACKLOG: SignedDuration = SignedDuration::from_hours(23);
const FOR_EVER: SignedDuration = SignedDuration::from_hours(1_000 * 365 * 24);

impl Run {
    /// Makes the active generation live if it can be and is not, as when the stream came after it.
    /// Says whether that is done, or must go on in another run.
    pub async fn catch_up(&self) -> store::Result<bool> {
        let Some(slot) = self.tend_epochs().await?.active else { return Ok(true) };
        match self.replay(&slot, None).await {
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::OutOfTime) => return Ok(false),
            _ => {}
        }
        state::update(&*self.store.control, |state| {
            if let Some(live) = state.live.as_mut().filter(|_| state.active.as_ref() == Some(&slot))
            {
                serve_opened(live, &slot, None);
            }
        })
        .await?;
        Ok(true)
    }

    /// Records the source of a folder's journal. Its epochs are kept only in memory.
    pub(crate) async fn adopt_journal(&self) -> store::Result<()> {
        state::update(&*self.store.control, |state| {
            self.tend(state);
            if let Some(live) = &mut state.live {
                (live.serving, live.opening, live.closing, live.failure) = Default::default();
            }
        })
        .await
    }

    /// For a journal that never expires: if every stored generation is complete past some of its
    /// batches, records that it no longer has those, and gives the key before which they lie.
    pub(crate) async fn give_up_old_batches(&self) -> store::Result<Option<String>> {
        let Some(live) = &self.store.live else { return Ok(None) };
        let (mut vouched, decided) = (Vec::new(), self.store.control.read().await?.high_water);
        for generation in self.store.generations.list().await? {
            let manifest = read_manifest(&self.store, &generation).await?.and_then(Result::ok);
            // A removed generation leaves behind the files that others share.
            if manifest.is_some() || Some(&generation) > decided.as_ref() {
                vouched.push(manifest.and_then(|manifest| manifest.summary.vouched_until()));
            }
        }
        // `None` is least, so one generation that vouches for nothing keeps the whole journal.
        let Some(since) = vouched.into_iter().min().flatten() else { return Ok(None) };
        let key = since.checked_sub(CLOCK_MARGIN).map(journal::prefix).unwrap_or_default();
        if live.journal.list("", 1).await?.first().is_none_or(|oldest| *oldest >= key) {
            return Ok(None);
        }
        state::update(&*self.store.control, |state| {
            self.tend(state);
            if let Some(live) = &mut state.live {
                let since = live.coverage.map_or(since, |earlier| earlier.since.max(since));
                live.coverage = Some(Coverage { since, retention: FOR_EVER });
            }
        })
        .await?;
        Ok(Some(key))
    }

    /// Records the journal's source, and lets go of the epochs that no reader can be using.
    pub(crate) async fn tend_epochs(&self) -> store::Result<ControlState> {
        state::update(&*self.store.control, |state| {
            self.tend(state);
            state.clone()
        })
        .await
    }

    /// Ends with an epoch that is ready to serve, or with none if `slot` cannot be live.
    pub(crate) async fn replay(&self, slot: &Slot, job: Option<&Job>) -> Result<(), Stop> {
        let Some(live) = &self.store.live else { return Ok(()) };
        let opened = state::update(&*self.store.control, |state| self.open(state, live, slot, job));
        let Some(Opening { epoch, replayed, .. }) = opened.await? else { return Ok(()) };
        let cause = match self.replay_steps(live, slot, &epoch, replayed).await {
            Ok(stopped) => return stopped,
            Err(DeltaError::Store(error)) => return Err(error.into()),
            Err(DeltaError::Damaged(cause)) => state::shortened(&cause),
        };
        // Counts without the stream are better than those of an older generation for ever.
        tracing::error!(generation = %epoch.generation, "it will not be live: {cause}");
        let give_up = |state: &mut ControlState| {
            if let Some(live) = &mut state.live
                && live.opening.take_if(|opening| opening.epoch == epoch).is_some()
            {
                live.failure = Some(Failure { load: slot.load, cause: cause.clone() });
            }
        };
        Ok(state::update(&*self.store.control, give_up).await?)
    }

    async fn replay_steps(
        &self,
        live: &Live,
        slot: &Slot,
        epoch: &Epoch,
        mut replayed: Replayed,
    ) -> Result<Result<(), Stop>, DeltaError> {
        let mut replay = Replay::new(&self.store, live, self.clock.clone(), epoch.clone()).await?;
        while replayed != Replayed::Everything {
            replayed = replay.step(&replayed).await?;
            let is_wanted = state::update(&*self.store.control, |state| {
                self.tend(state);
                self.checkpoint(state, slot, epoch, &replayed).is_some()
            });
            if !is_wanted.await? {
                return Ok(Err(Stop::Superseded));
            }
            if replayed != Replayed::Everything && self.check_time().is_err() {
                return Ok(Err(Stop::OutOfTime));
            }
        }
        Ok(Ok(()))
    }

    /// `None` if the epoch is no longer being opened.
    fn checkpoint(
        &self,
        state: &mut ControlState,
        slot: &Slot,
        epoch: &Epoch,
        replayed: &Replayed,
    ) -> Option<()> {
        let live = state.live.as_mut()?;
        // The part of the journal that the step wanted may have expired before it was listed.
        let has_expired = live.replay_start(&slot.summary, self.clock.now()).is_err();
        live.opening.take_if(|opening| opening.epoch == *epoch && has_expired);
        let opening = live.opening.as_mut().filter(|opening| opening.epoch == *epoch)?;
        opening.replayed = replayed.clone().max(opening.replayed.clone());
        Some(())
    }

    /// The opening of `slot`, which is made if there is none and the slot needs one.
    fn open(
        &self,
        state: &mut ControlState,
        live: &Live,
        slot: &Slot,
        job: Option<&Job>,
    ) -> Option<Opening> {
        self.tend(state);
        let (job, now) = (job.map(|job| job.id), self.clock.now());
        let id = format!("{}-{}", now.as_millisecond(), state.revision + 1);
        let opening = state.live.as_ref().and_then(|live| live.opening.as_ref());
        let is_wanted = match job {
            Some(id) => state.job.as_ref().is_some_and(|job| job.id == id),
            // Only a job's own replay comes first: on a folder, a killed build's job stays.
            None => {
                state.active.as_ref() == Some(slot) && opening.is_none_or(|it| it.job.is_none())
            }
        };
        let erasure = state.erasure.clone();
        let liveness = state.live.as_mut().filter(|_| is_wanted)?;
        let replay_from = liveness.replay_start(&slot.summary, now);
        // A replay that stood still for long may have lost its journal, or items of its own.
        liveness.opening.take_if(|opening| {
            opening.job == job && (replay_from.is_err() || opening.epoch.is_expiring(now))
        });
        if let Some(opening) = liveness.opening.as_ref().filter(|opening| opening.job == job) {
            return Some(opening.clone());
        }
        let is_settled = liveness.serving.as_ref().is_some_and(|epoch| epoch.is_for(slot))
            || liveness.failure.as_ref().is_some_and(|failure| failure.load == slot.load);
        if job.is_none() && is_settled {
            return None;
        }
        let epoch = new_epoch(id, slot, (replay_from.ok()?, erasure), &live.source, &*self.clock);
        Some(liveness.opening.insert(Opening { epoch, job, replayed: Replayed::Nothing }).clone())
    }

    /// The clock is read after the state was, so a `close_at` lies a whole grace period after its
    /// epoch stopped serving.
    fn tend(&self, state: &mut ControlState) {
        let now = self.clock.now();
        if let Some(live) = &self.store.live {
            adopt(state, &live.source, now);
        }
        let Some(live) = &mut state.live else { return };
        live.opening.take_if(|opening| match opening.job {
            Some(id) => state.job.as_ref().is_none_or(|job| job.id != id),
            None => state.active.as_ref().is_none_or(|slot| !opening.epoch.is_for(slot)),
        });
        live.closing.retain_mut(|closing| {
            *closing.close_at.get_or_insert(now.checked_add(GRACE).unwrap_or(now)) > now
        });
    }
}

/// One for `slot`, in an index that has this list of erased users.
pub(crate) fn new_epoch(
    id: String,
    slot: &Slot,
    (replay_from, erasure): (Option<Timestamp>, Option<Erasure>),
    source: &Source,
    clock: &dyn Clock,
) -> Epoch {
    let (summary, now) = (&slot.summary, clock.now());
    Epoch {
        id,
        generation: summary.generation.clone(),
        load: slot.load,
        lanes: source.lanes.max(1),
        logs: if summary.timelines.is_some() { SHARED_LOGS } else { 0 },
        erasure: summary.erasure.clone().into_iter().chain(erasure).max_by_key(|it| it.number),
        opened_at: now,
        // A zone that is not known fails the replay, which says so.
        opened_on: summary.zone().map_or(summary.as_of, |zone| clock.today(&zone)),
        replay_from,
        expires_at: source.stream.and_then(|stream| now.checked_add(stream.retention).ok()),
    }
}

/// Starts afresh if the source is another, and notes what can change within one.
fn adopt(state: &mut ControlState, source: &Source, now: Timestamp) {
    if let Some(live) = state.live.as_mut().filter(|live| live.source == source.id) {
        if let (Some(coverage), Some(stream)) = (&mut live.coverage, source.stream)
            && coverage.retention != stream.retention
        {
            // What the old retention has let go does not come back with a longer one.
            let kept_since = now.checked_sub(coverage.retention).unwrap_or(coverage.since);
            let since = coverage.since.max(kept_since + SignedDuration::from_hours(1));
            *coverage = Coverage { since, retention: stream.retention };
        }
        return;
    }
    let backlog = now.checked_sub(STREAM_BACKLOG).unwrap_or(now);
    let coverage = (source.stream)
        .map(|stream| Coverage { since: stream.enabled.max(backlog), retention: stream.retention });
    state.live = Some(Liveness::new(source.id.clone(), coverage));
}

/// Makes readers of the active `slot` add the epoch that was replayed for it, and no other slot's.
pub(crate) fn serve_opened(live: &mut Liveness, slot: &Slot, job: Option<u64>) {
    let opened = live.opening.take_if(|opening| {
        opening.job == job && opening.epoch.is_for(slot) && opening.replayed == Replayed::Everything
    });
    let replaced = match opened {
        Some(Opening { epoch, .. }) => {
            // The patches of one floor share a load, and this one has not failed.
            live.failure = None;
            live.serving.replace(epoch)
        }
        None => live.serving.take_if(|epoch| !epoch.is_for(slot)),
    };
    live.closing.extend(replaced.map(|epoch| Closing { epoch, close_at: None }));
}
