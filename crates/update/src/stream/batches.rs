//! One writer: an execution environment of the stream function, or the local server.

use std::sync::{Arc, Mutex};

use futures::future::join_all;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use sparse_index_core::{
    StoreError, lock,
    raw::{self, RawEvent},
};
use sparse_index_store::{self as store, Clock, Control, Journal, Live, Store, live::Epoch};

use super::{
    Applied, Gate, Interrupted, Shared,
    applier::{Applier, Origin},
    deltas::Guesses,
    journal,
    recent::RecentUsers,
};

/// An epoch leaves out erased users by itself, so this only bounds how long the journal takes theirs.
const GATE_MAX_AGE: SignedDuration = SignedDuration::from_secs(5);

/// How a [`Stream`] caches and guesses. None of it can change an answer.
#[derive(Clone, Copy, Debug)]
pub struct StreamOptions {
    /// The most memory for the generations' users.
    pub cache_bytes: u64,
    /// The bloom filter remembers at least this many of the latest users.
    pub recent_users: usize,
    /// It is acted on once this many of its guesses in a row have been right.
    pub trust_after: u64,
    /// Must differ between writers, as it makes their journal keys unique.
    pub seed: u64,
}

impl StreamOptions {
    /// The usual bloom filter, which takes 2.4 MB.
    pub fn new(cache_bytes: u64, seed: u64) -> StreamOptions {
        StreamOptions { cache_bytes, recent_users: 1_000_000, trust_after: 500, seed }
    }
}

/// A record that is not an event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    /// What is wrong with it.
    pub reason: String,
    /// The record as it came.
    pub record: serde_json::Value,
}

/// Takes batches of events. Any number of these may run at once, in any processes.
pub struct Stream {
    /// Only the events that it takes may be ingested.
    pub gate: Gate,
    shared: Arc<Shared>,
    control: Arc<dyn Control>,
    journal: Arc<dyn Journal>,
    recent: Mutex<RecentUsers>,
    appliers: Mutex<Vec<Arc<Applier>>>,
}

impl Stream {
    /// Reads nothing until it is given events.
    pub fn new(
        store: &Store,
        live: &Live,
        clock: Arc<dyn Clock>,
        options: StreamOptions,
    ) -> Stream {
        let StreamOptions { cache_bytes, recent_users, trust_after, seed } = options;
        Stream {
            gate: Gate::new(store, live.deltas.clone(), clock.clone(), GATE_MAX_AGE),
            shared: Shared::new(store, live, clock, cache_bytes, seed),
            control: store.control.clone(),
            journal: live.journal.clone(),
            recent: Mutex::new(RecentUsers::new(recent_users, trust_after, seed)),
            appliers: Mutex::default(),
        }
    }

    /// Once this has returned `Ok`, the events count in every live answer, now and after any swap
    /// or rollback. One that is dated after today waits.
    pub async fn ingest(&self, events: &[RawEvent]) -> Result<Applied, Interrupted> {
        if events.is_empty() {
            return Ok(Applied::default());
        }
        // In this order, an epoch that the read misses opens later, and so replays the batch.
        self.write_journal(events).await.map_err(Interrupted::at_start)?;
        let state = self.control.read().await.map_err(Interrupted::at_start)?;
        let now = self.shared.clock.now();
        let open: Vec<&Epoch> = state.live.iter().flat_map(|live| live.open_epochs(now)).collect();
        lock(&self.appliers).retain(|applier| open.contains(&&applier.items.epoch));

        let keeps_deltas = open.iter().any(|epoch| epoch.logs == 0);
        let guesses = if keeps_deltas { self.guess(events) } else { Guesses::default() };
        let outcomes = open.iter().map(|epoch| self.apply(epoch, events, &guesses));
        let applied = Interrupted::sum(join_all(Vec::from_iter(outcomes)).await)?;
        if keeps_deltas {
            lock(&self.recent).score(guesses.unseen.len() as u64, applied.wrong_guesses);
        }
        Ok(applied)
    }

    /// Keeps records with their reasons, as JSON Lines.
    pub async fn set_aside(&self, rejected: &[Rejected]) -> store::Result<()> {
        if rejected.is_empty() {
            return Ok(());
        }
        let key = journal::key(self.shared.clock.now(), self.random(), raw::PLAIN_SUFFIX);
        self.journal.set_aside(&key, rejected_lines(rejected)?.into()).await
    }

    async fn write_journal(&self, events: &[RawEvent]) -> store::Result<()> {
        let key = journal::key(self.shared.clock.now(), self.random(), raw::BATCH_SUFFIX);
        self.journal.append(&key, raw::to_batch(events).map_err(unwritable)?.into()).await
    }

    fn random(&self) -> u64 {
        lock(&self.shared.random).u64(..)
    }

    fn guess<'a>(&self, events: &'a [RawEvent]) -> Guesses<'a> {
        let recent = &mut *lock(&self.recent);
        let users = events.iter().map(|event| (event.tenant.as_str(), event.user.as_str()));
        Guesses {
            is_trusted: recent.is_trusted(),
            unseen: users.filter(|&(tenant, user)| recent.insert(tenant, user)).collect(),
        }
    }

    async fn apply(
        &self,
        epoch: &Epoch,
        events: &[RawEvent],
        guesses: &Guesses<'_>,
    ) -> Result<Applied, Interrupted> {
        let known = lock(&self.appliers).iter().find(|known| known.items.epoch == *epoch).cloned();
        let applier = match known {
            Some(applier) => applier,
            None => {
                let opened = Applier::open(self.shared.clone(), epoch.clone()).await;
                let applier = Arc::new(opened.map_err(Interrupted::at_start)?);
                lock(&self.appliers).push(applier.clone());
                applier
            }
        };
        applier.apply(events, Origin::Stream(guesses)).await
    }
}

pub(crate) fn rejected_lines(rejected: &[Rejected]) -> store::Result<String> {
    let lines = rejected.iter().map(|it| serde_json::to_string(it).map(|line| line + "\n"));
    lines.collect::<Result<_, _>>().map_err(|error| unwritable(error.into()))
}

fn unwritable(error: std::io::Error) -> StoreError {
    StoreError::new("write a batch as JSON", error)
}
