//! Adds a batch of events to one epoch: finds each user's state, and what the events change.

use std::{borrow::Cow, collections::BTreeMap, ops::AddAssign, sync::Arc};

use foldhash::HashMap;
use futures::{StreamExt, future::join_all, stream};
use jiff::{Timestamp, tz::TimeZone};
use sparse_index_core::{
    Calendar, Day, EventId, UserState,
    manifest::{self, Manifest},
    raw::RawEvent,
    similar,
};
use sparse_index_service::cache::{ByteCache, byte_cache};
use sparse_index_store::{
    ItemKey,
    live::{DeltaError, Epoch, EpochItems, Family, Names},
};

use super::{
    Shared,
    base::{BaseState, BaseUsers},
    lane::{self, Lane, Move},
};

const TENANTS_AT_ONCE: usize = 32;
const NAME_CACHE_BYTES: u64 = 32 << 20;

/// What applying a batch came to, summed over the open epochs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    /// Users whose state was written.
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

/// The bloom filter's view of a batch.
#[derive(Default)]
pub(crate) struct Guesses<'a> {
    /// The tenants and users that it had not seen.
    pub unseen: foldhash::HashSet<(&'a str, &'a str)>,
    /// Whether to act on that.
    pub is_trusted: bool,
}

/// One user's part of a batch.
struct Visitor<'a> {
    tenant: &'a str,
    user: &'a str,
    key: ItemKey,
    /// The position of their first event in the batch.
    first: usize,
    events: Vec<(&'a str, Day)>,
    arrived: Option<Timestamp>,
    is_guessed: bool,
    /// Their item's version and state, which includes what the generation has.
    stored: Option<(u64, UserState)>,
    /// What the generation has, if there is no item.
    base: BaseState,
}

impl Visitor<'_> {
    fn is_covered_by_base(&self) -> bool {
        let base: HashMap<&str, Day> =
            self.base.iter().map(|(name, day)| (&**name, *day)).collect();
        self.events.iter().all(|(name, day)| base.get(name) >= Some(day))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let base = self.base.iter().map(|(name, _)| name.as_str());
        self.events.iter().map(|&(name, _)| name).chain(base)
    }

    fn into_move(self, names: &Names) -> Option<Move> {
        let coded =
            |name: &str, day: Day| -> Option<(EventId, Day)> { Some((names.id(name)?, day)) };
        let (version, state) = match self.stored {
            Some((version, state)) => (Some(version), state),
            None => (
                None,
                self.base.iter().map(|(name, day)| coded(name, *day)).collect::<Option<_>>()?,
            ),
        };
        let events =
            self.events.iter().map(|&(name, day)| coded(name, day)).collect::<Option<_>>()?;
        let Visitor { key, arrived, is_guessed, .. } = self;
        Some(Move { key, version, state, events, arrived, is_guessed })
    }
}

pub(crate) struct Applier {
    shared: Arc<Shared>,
    pub items: EpochItems,
    pub manifest: Manifest,
    zone: TimeZone,
    names: ByteCache<String, Arc<Names>>,
}

impl Applier {
    pub async fn open(shared: Arc<Shared>, epoch: Epoch) -> Result<Applier, DeltaError> {
        let damaged = |cause: &dyn std::fmt::Display| {
            DeltaError::Damaged(format!("generation {} cannot be read: {cause}", epoch.generation))
        };
        let json = shared.generations.read(&epoch.generation, manifest::FILE_NAME).await?;
        let json = json.ok_or_else(|| damaged(&"its manifest is missing"))?;
        let manifest = Manifest::parse(&json).map_err(|error| damaged(&error))?;
        let zone = manifest.summary.zone().map_err(|error| damaged(&error))?;
        let items = EpochItems { deltas: shared.deltas.clone(), epoch };
        Ok(Applier { shared, items, manifest, zone, names: byte_cache(NAME_CACHE_BYTES) })
    }

    /// The journal keeps names as they came, since another generation may not merge them.
    fn as_stored<'e>(&self, events: &'e [RawEvent]) -> Cow<'e, [RawEvent]> {
        let merged = |event: &RawEvent| RawEvent {
            tenant: similar::name(&event.tenant).into_owned(),
            user: similar::user(&event.user).into_owned(),
            name: similar::name(&event.name).into_owned(),
            ..*event
        };
        match self.manifest.summary.merges_similar_names {
            true => events.iter().map(merged).collect(),
            false => events.into(),
        }
    }

    pub async fn apply(
        &self,
        events: &[RawEvent],
        guesses: &Guesses<'_>,
    ) -> Result<Applied, Interrupted> {
        let (mut applied, events) = (Applied::default(), self.as_stored(events));
        let mut visitors = self.visitors(&events, &mut applied);
        let found = self.find_states(&mut visitors, guesses, &mut applied);
        found.await.map_err(Interrupted::at_start)?;

        let mut by_tenant = BTreeMap::<&str, Vec<Visitor>>::new();
        for visitor in
            visitors.into_iter().filter(|it| it.stored.is_some() || !it.is_covered_by_base())
        {
            by_tenant.entry(visitor.tenant).or_default().push(visitor);
        }
        let tenants =
            by_tenant.into_iter().map(|(tenant, visitors)| self.apply_tenant(tenant, visitors));
        let tenants = stream::iter(Vec::from_iter(tenants)).buffer_unordered(TENANTS_AT_ONCE);
        applied += Interrupted::sum(tenants.collect().await)?;
        Ok(applied)
    }

    /// Groups the events that belong in this epoch now, in order of tenant and user.
    fn visitors<'a>(&self, events: &'a [RawEvent], applied: &mut Applied) -> Vec<Visitor<'a>> {
        let (summary, epoch) = (&self.manifest.summary, &self.items.epoch);
        let today = self.shared.clock.today(&self.zone).max(epoch.opened_on).max(summary.as_of);
        let calendar = Calendar::new(self.zone.clone());
        let mut visitors = BTreeMap::new();
        for (position, event) in events.iter().enumerate() {
            let day = calendar.day(event.time);
            // What the build should have had but has not was erased, and must not come back.
            if event.arrived_before(epoch.replay_from) || day < summary.first_day() {
                continue;
            }
            if day > today {
                applied.waiting += 1;
                continue;
            }
            let (tenant, user) = (event.tenant.as_str(), event.user.as_str());
            let visitor = visitors.entry((tenant, user)).or_insert_with(|| Visitor {
                tenant,
                user,
                key: self.items.key(Family::User, tenant, user, 0),
                first: position,
                events: Vec::new(),
                arrived: None,
                is_guessed: false,
                stored: None,
                base: BaseState::new(),
            });
            visitor.events.push((&event.name, day));
            visitor.arrived = visitor.arrived.max(event.arrived);
        }
        visitors.into_values().collect()
    }

    async fn find_states(
        &self,
        visitors: &mut [Visitor<'_>],
        guesses: &Guesses<'_>,
        applied: &mut Applied,
    ) -> Result<(), DeltaError> {
        let is_unseen =
            |visitor: &Visitor| guesses.unseen.contains(&(visitor.tenant, visitor.user));
        visitors.iter_mut().for_each(|it| it.is_guessed = guesses.is_trusted && is_unseen(it));
        let keys: Vec<_> =
            visitors.iter().filter(|it| !it.is_guessed).map(|it| it.key.clone()).collect();
        applied.states_read = keys.len() as u64;
        applied.reads_saved = (visitors.len() - keys.len()) as u64;
        let items = if keys.is_empty() { Vec::new() } else { self.items.deltas.get(&keys).await? };
        let items: HashMap<_, _> = items.iter().map(|item| (&item.key, item)).collect();

        let mut stateless = Vec::new();
        for visitor in visitors {
            match items.get(&visitor.key) {
                Some(item) => {
                    applied.wrong_guesses += u64::from(is_unseen(visitor));
                    visitor.stored = Some((item.version, self.items.unpack(&item.value).await?));
                }
                None => stateless.push(visitor),
            }
        }
        let users: Vec<_> = stateless.iter().map(|it| (it.tenant, it.user)).collect();
        let base = BaseUsers { shared: &self.shared, manifest: &self.manifest };
        for (visitor, state) in stateless.into_iter().zip(base.states(&users).await?) {
            visitor.base = state;
        }
        Ok(())
    }

    async fn apply_tenant(
        &self,
        tenant: &str,
        visitors: Vec<Visitor<'_>>,
    ) -> Result<Applied, Interrupted> {
        let first = visitors.iter().map(|visitor| visitor.first).min().unwrap_or(0);
        let interrupted = |cause| Interrupted { first, cause };
        let names = self.names_for(tenant, &visitors).await.map_err(interrupted)?;
        let mut by_lane = BTreeMap::<u8, Vec<Move>>::new();
        for visitor in visitors {
            let moves =
                by_lane.entry(lane::of_user(visitor.user, self.items.epoch.lanes)).or_default();
            let unnamed = || interrupted(DeltaError::Damaged("an event was given no id".into()));
            moves.push(visitor.into_move(&names).ok_or_else(unnamed)?);
        }
        let mut lanes = Vec::new();
        for (number, moves) in by_lane {
            let lane = Lane { shared: &self.shared, items: &self.items, tenant, number };
            lanes.push(async move { lane.commit_all(moves).await.map_err(interrupted) });
        }
        Interrupted::sum(join_all(lanes).await)
    }

    /// The tenant's names, with all that `visitors` have.
    async fn names_for(
        &self,
        tenant: &str,
        visitors: &[Visitor<'_>],
    ) -> Result<Arc<Names>, DeltaError> {
        let known = self.names.get(tenant).unwrap_or_default();
        let mut wanted: Vec<&str> = visitors
            .iter()
            .flat_map(Visitor::names)
            .filter(|name| known.id(name).is_none())
            .collect();
        if wanted.is_empty() {
            return Ok(known);
        }
        wanted.sort_unstable();
        wanted.dedup();
        let mut names = Names::clone(&known);
        names.assign(&self.items, tenant, wanted).await?;
        let names = Arc::new(names);
        self.names.insert(tenant.to_owned(), names.clone());
        Ok(names)
    }
}
