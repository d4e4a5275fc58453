//! Keeps a delta table in memory level with a folder's journal and its active generation.
//!
//! Each process that reads has its own, so a folder stores nothing of its streamed events but the
//! journal. The epoch is known only here, and is added to the control state that readers see.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use jiff::{Timestamp, tz::TimeZone};
use sparse_index_core::{Day, StoreError, lock};
use sparse_index_local::{JournalFolder, MemoryDeltas};
use sparse_index_store::{
    Clock, Control, Live, Result, Store, SystemClock,
    control::{ControlState, Slot},
    live::{DeltaError, Epoch, Failure, GRACE, Liveness},
};

use crate::{activation::new_epoch, stream::Replay};

pub(crate) struct Follower {
    /// With the real control state, and the journal.
    pub store: Store,
    pub live: Live,
    pub clock: Arc<dyn Clock>,
    deltas: Arc<MemoryDeltas>,
    /// Held while a new generation is being replayed into. Batches go on meanwhile.
    switching: tokio::sync::Mutex<()>,
    replay: tokio::sync::Mutex<Option<Replay>>,
    served: Mutex<Served>,
}

#[derive(Default)]
struct Served {
    slot: Option<Slot>,
    liveness: Option<Liveness>,
    events: u64,
    /// Epochs that a slow reader may still be adding, with when they were replaced.
    replaced: Vec<(String, Timestamp)>,
}

impl Follower {
    pub fn new(store: &Store, journal: Arc<JournalFolder>) -> Follower {
        let (deltas, clock) =
            (Arc::<MemoryDeltas>::default(), Arc::new(FolderClock(journal.today())));
        let live = Live { source: journal.source(), journal, deltas: deltas.clone() };
        let store = Store { live: Some(live.clone()), ..store.clone() };
        let (switching, replay, served) = Default::default();
        Follower { store, live, clock, deltas, switching, replay, served }
    }

    /// Applies the batches that have come since.
    pub async fn advance(&self) -> Result<()> {
        let mut current = self.replay.lock().await;
        let Some(replay) = &mut *current else { return Ok(()) };
        let Some(cause) = failure(replay.follow().await)? else {
            lock(&self.served).events = replay.events;
            return Ok(());
        };
        *current = None;
        if let Some(liveness) = &mut lock(&self.served).liveness {
            liveness.failure =
                liveness.serving.take().map(|epoch| Failure { load: epoch.load, cause });
        }
        Ok(())
    }

    /// How many of the journal's events the served generation lacks.
    pub fn events(&self) -> u64 {
        lock(&self.served).events
    }

    /// Whether it serves the active generation of `state` as it should.
    pub fn serves(&self, state: &ControlState) -> bool {
        let served = lock(&self.served);
        // Deltas lack the events that were waiting for a later day.
        let is_of_today = |(slot, epoch): (&Slot, &Epoch)| {
            epoch.logs > 0
                || slot.summary.zone().is_ok_and(|it| self.clock.today(&it) == epoch.opened_on)
        };
        let epoch = served.liveness.as_ref().and_then(|liveness| liveness.serving.as_ref());
        served.slot == state.active && served.slot.as_ref().zip(epoch).is_none_or(is_of_today)
    }

    /// Goes over to the active generation, once that has all of the journal.
    pub async fn switch(&self) -> Result<()> {
        let _turn = self.switching.lock().await;
        let state = self.store.control.read().await?;
        self.drop_replaced();
        let Some(slot) = state.active.as_ref().filter(|_| !self.serves(&state)) else {
            return Ok(());
        };
        let (mut liveness, mut replay) = (self.liveness(&state), None);
        if let Some(epoch) = liveness.serving.clone() {
            let id = epoch.id.clone();
            let open = async {
                let opened =
                    Replay::new(&self.store, &self.live, self.clock.clone(), epoch).await?;
                replay.insert(opened).follow().await
            };
            let outcome = open.await.inspect_err(|_| self.deltas.remove_epoch(&id));
            if let Some(cause) = failure(outcome)? {
                (liveness.serving, replay) = (None, None);
                liveness.failure = Some(Failure { load: slot.load, cause });
            }
        }
        let mut current = self.replay.lock().await;
        if let Some(replay) = &mut replay {
            replay.follow().await.map_err(|cause| StoreError::new("replay the journal", cause))?;
        }
        let served = &mut *lock(&self.served);
        served.events = replay.as_ref().map_or(0, |replay| replay.events);
        *current = replay;
        let before = served.liveness.replace(liveness).and_then(|liveness| liveness.serving);
        served.replaced.extend(before.map(|epoch| (epoch.id, self.clock.now())));
        served.slot = Some(slot.clone());
        Ok(())
    }

    /// `state` as a reader must see it.
    pub fn as_served(&self, state: ControlState) -> ControlState {
        let served = lock(&self.served);
        ControlState { active: served.slot.clone(), live: served.liveness.clone(), ..state }
    }

    /// That of `state` with a new epoch, unless its active generation cannot be live.
    pub fn liveness(&self, state: &ControlState) -> Liveness {
        let (source, now) = (&self.live.source, self.clock.now());
        let coverage =
            state.live.as_ref().filter(|it| it.source == source.id).and_then(|it| it.coverage);
        let mut liveness = Liveness::new(source.id.clone(), coverage);
        liveness.serving = state.active.as_ref().and_then(|slot| {
            let start = (liveness.replay_start(&slot.summary, now).ok()?, state.erasure.clone());
            Some(new_epoch(format!("{:x}", fastrand::u64(..)), slot, start, source, &*self.clock))
        });
        liveness
    }

    fn drop_replaced(&self) {
        let is_over =
            |(_, at): &mut (String, Timestamp)| self.clock.now().duration_since(*at) > GRACE;
        let over = Vec::from_iter(lock(&self.served).replaced.extract_if(.., is_over));
        over.iter().for_each(|(id, _)| self.deltas.remove_epoch(id));
    }
}

/// The cause, if trying again would not help.
fn failure(outcome: std::result::Result<(), DeltaError>) -> Result<Option<String>> {
    match outcome {
        Ok(()) => Ok(None),
        Err(DeltaError::Damaged(cause)) => Ok(Some(cause)),
        Err(DeltaError::Store(error)) => Err(error),
    }
}

/// How a reader comes by the control state.
#[async_trait]
pub(crate) trait Follow: Send + Sync {
    async fn state(&self) -> Result<ControlState>;
}

/// A process that does not write the journal catches up whenever it is asked.
#[async_trait]
impl Follow for Follower {
    async fn state(&self) -> Result<ControlState> {
        self.switch().await?;
        self.advance().await?;
        Ok(self.as_served(self.store.control.read().await?))
    }
}

/// That as a control state, which is only ever read.
pub(crate) struct Followed(pub Arc<dyn Follow>);

#[async_trait]
impl Control for Followed {
    async fn read(&self) -> Result<ControlState> {
        self.0.state().await
    }

    async fn replace(&self, _: &ControlState) -> Result<bool> {
        Err(StoreError::new("write the control state", "this is a reader's copy"))
    }

    async fn publish(&self, _: &Slot) -> Result<()> {
        Ok(())
    }

    async fn published(&self) -> Result<Option<Slot>> {
        Ok(self.read().await?.active)
    }
}

/// The real time, on a day that may be chosen.
struct FolderClock(Option<Day>);

impl Clock for FolderClock {
    fn now(&self) -> Timestamp {
        SystemClock.now()
    }

    fn today(&self, zone: &TimeZone) -> Day {
        self.0.unwrap_or_else(|| SystemClock.today(zone))
    }
}
