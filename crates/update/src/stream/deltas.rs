//! For an index without timelines: finds each user's state, and commits what the events change.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use futures::{StreamExt, future::join_all, stream};
use jiff::Timestamp;
use sparse_index_core::{Day, EventId, UserState};
use sparse_index_store::{
    ItemKey,
    live::{DeltaError, Family, Names},
};

use super::{
    Applied, Interrupted,
    applier::{Applier, Dated},
    base::{BaseState, BaseUsers},
    lane::{self, Lane, Move},
};

const TENANTS_AT_ONCE: usize = 32;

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

impl Applier {
    pub(super) async fn commit_deltas(
        &self,
        events: &[Dated<'_>],
        guesses: &Guesses<'_>,
    ) -> Result<Applied, Interrupted> {
        let mut applied = Applied::default();
        let mut visitors = self.visitors(events, &mut applied);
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

    /// Groups the events whose day has come, in order of tenant and user.
    fn visitors<'a>(&self, events: &'a [Dated<'_>], applied: &mut Applied) -> Vec<Visitor<'a>> {
        let (today, mut visitors) = (self.today(), BTreeMap::new());
        for &Dated { position, ref event, day } in events {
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
        names.assign(&self.items, tenant, wanted, usize::MAX).await?;
        let names = Arc::new(names);
        self.names.insert(tenant.to_owned(), names.clone());
        Ok(names)
    }
}
