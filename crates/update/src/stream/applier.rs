//! Adds a batch of events to one epoch.

use std::{borrow::Cow, ops::AddAssign, sync::Arc};

use jiff::tz::TimeZone;
use sparse_index_core::{
    Calendar, Day,
    erased::Erased,
    manifest::{self, Manifest},
    raw::RawEvent,
    similar,
};
use sparse_index_service::cache::{ByteCache, byte_cache};
use sparse_index_store::live::{DeltaError, Epoch, EpochItems, Names};

use super::{Shared, deltas::Guesses};
use crate::erase::read_list;

const NAME_CACHE_BYTES: u64 = 32 << 20;

/// What applying a batch came to, summed over the open epochs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    /// Users whose state, or whose events, were written.
    pub users_changed: u64,
    /// Events that wait for their day.
    pub waiting: u64,
    /// Users whose state was read.
    pub states_read: u64,
    /// Users whose state was not read, because the bloom filter had not seen them.
    pub reads_saved: u64,
    /// Users that the bloom filter had not seen, but who had a state.
    pub wrong_guesses: u64,
    /// Commits that had to be made again.
    pub commits_lost: u64,
}

impl AddAssign for Applied {
    fn add_assign(&mut self, other: Applied) {
        self.users_changed += other.users_changed;
        self.waiting += other.waiting;
        self.states_read += other.states_read;
        self.reads_saved += other.reads_saved;
        self.wrong_guesses += other.wrong_guesses;
        self.commits_lost += other.commits_lost;
    }
}

/// A batch was applied only in part. Sending any of it again is harmless.
#[derive(Debug, thiserror::Error)]
#[error("the events from number {first} on may not count yet")]
pub struct Interrupted {
    /// The events before this position count.
    pub first: usize,
    /// Why the one at this position may not.
    #[source]
    pub cause: DeltaError,
}

impl Interrupted {
    pub(crate) fn at_start(cause: impl Into<DeltaError>) -> Interrupted {
        Interrupted { first: 0, cause: cause.into() }
    }

    /// The sum of some outcomes, or the failure that reaches furthest back.
    pub(crate) fn sum(outcomes: Vec<Result<Applied, Interrupted>>) -> Result<Applied, Interrupted> {
        let mut sum = Applied::default();
        let failures =
            outcomes.into_iter().filter_map(|outcome| outcome.map(|own| sum += own).err());
        failures.min_by_key(|failure| failure.first).map_or(Ok(sum), Err)
    }
}

/// Where some events come from.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Stream(&'a Guesses<'a>),
    Journal,
    /// The generation's own file of waiting events.
    Waiting,
}

/// An event that belongs in the epoch, spelled as its generation would.
pub(super) struct Dated<'e> {
    /// In its batch.
    pub position: usize,
    pub event: Cow<'e, RawEvent>,
    pub day: Day,
}

pub(crate) struct Applier {
    pub(super) shared: Arc<Shared>,
    pub items: EpochItems,
    pub manifest: Manifest,
    pub(super) zone: TimeZone,
    pub(super) names: ByteCache<String, Arc<Names>>,
    erased: Option<Arc<Erased>>,
}

impl Applier {
    pub(super) async fn open(shared: Arc<Shared>, epoch: Epoch) -> Result<Applier, DeltaError> {
        let damaged = |cause: &dyn std::fmt::Display| {
            DeltaError::Damaged(format!("generation {} cannot be read: {cause}", epoch.generation))
        };
        let json = shared.generations.read(&epoch.generation, manifest::FILE_NAME).await?;
        let json = json.ok_or_else(|| damaged(&"its manifest is missing"))?;
        let manifest = Manifest::parse(&json).map_err(|error| damaged(&error))?;
        let zone = manifest.summary.zone().map_err(|error| damaged(&error))?;
        let erased = match &epoch.erasure {
            Some(erasure) => Some(read_list(&*shared.generations, erasure).await?),
            None => None,
        };
        let items = EpochItems::new(shared.deltas.clone(), epoch);
        Ok(Applier { shared, items, manifest, zone, names: byte_cache(NAME_CACHE_BYTES), erased })
    }

    pub async fn apply(
        &self,
        events: &[RawEvent],
        origin: Origin<'_>,
    ) -> Result<Applied, Interrupted> {
        let events = self.own(events);
        match (self.items.epoch.logs, origin) {
            (0, Origin::Stream(guesses)) => self.commit_deltas(&events, guesses).await,
            (0, _) => self.commit_deltas(&events, &Guesses::default()).await,
            _ => self.append_rows(&events, origin).await.map_err(Interrupted::at_start),
        }
    }

    /// Later events wait.
    pub(super) fn today(&self) -> Day {
        let today = self.shared.clock.today(&self.zone);
        today.max(self.items.epoch.opened_on).max(self.manifest.summary.as_of)
    }

    fn own<'e>(&self, events: &'e [RawEvent]) -> Vec<Dated<'e>> {
        let (summary, calendar) = (&self.manifest.summary, Calendar::new(self.zone.clone()));
        let dated = |(position, event): (usize, &'e RawEvent)| {
            let (day, merges) = (calendar.day(event.time), summary.merges_similar_names);
            // What the build should have had but has not was removed, and must not come back.
            let is_own = day >= summary.first_day()
                && !event.arrived_before(self.items.epoch.replay_from)
                && self.erased.as_ref().is_none_or(|erased| !erased.covers(event, merges));
            let event = || if merges { Cow::Owned(merged(event)) } else { Cow::Borrowed(event) };
            is_own.then(|| Dated { position, event: event(), day })
        };
        events.iter().enumerate().filter_map(dated).collect()
    }
}

/// The journal keeps names as they came, since another generation may not merge them.
fn merged(event: &RawEvent) -> RawEvent {
    RawEvent {
        tenant: similar::name(&event.tenant).into_owned(),
        user: similar::user(&event.user).into_owned(),
        name: similar::name(&event.name).into_owned(),
        ..event.clone()
    }
}
