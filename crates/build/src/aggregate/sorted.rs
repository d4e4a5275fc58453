//! The input's users in order, each once and with the last day of each of their events.

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use sparse_index_core::{Day, similar};

use super::{
    RunStore,
    merge::{Merge, MergedUser},
    record::Word,
    runs::Runs,
    sighting::{Sighting, keep_latest},
};
use crate::{
    BuildError,
    scan::{Interner, NameLists, Names},
};

/// A tenant's rank and a user's id: the order of `users/`.
pub(crate) type UserKey<'a> = (u32, &'a [u8]);

/// Names in order. From here on, a name is known by its rank.
pub(super) struct Ranking {
    pub names: Vec<Arc<str>>,
    pub rank_of_id: Vec<u32>,
}

impl From<Interner> for Ranking {
    fn from(interner: Interner) -> Ranking {
        let (names, ids): (Vec<_>, Vec<_>) = interner.into_sorted().into_iter().unzip();
        let mut rank_of_id = vec![0; ids.len()];
        ids.into_iter().zip(0..).for_each(|(id, rank)| rank_of_id[id as usize] = rank);
        Ranking { names, rank_of_id }
    }
}

/// The true last day of each event, by tenant and user, for those who had a row replaced by one with
/// the same id. Their sightings still have the row that was replaced.
pub(crate) type Corrections = BTreeMap<(String, String), BTreeMap<String, Day>>;

/// All that the scan gathered.
pub(crate) struct Sorted {
    pub(super) runs: Runs,
    pub(super) tenants: Ranking,
    pub(super) events: Ranking,
    pub(super) properties: Vec<Ranking>,
    pub corrections: Corrections,
    pub stops_at_similar_names: bool,
    has_met_an_unusual_id: AtomicBool,
}

impl Sorted {
    pub fn new(runs: RunStore, names: Names, stops_at_similar_names: bool) -> Sorted {
        let (runs, tenants, events) = (runs.finish(), names.tenants.into(), names.events.into());
        Sorted {
            runs,
            tenants,
            events,
            properties: names.properties.into_iter().map(Ranking::from).collect(),
            corrections: Corrections::new(),
            stops_at_similar_names,
            has_met_an_unusual_id: false.into(),
        }
    }

    /// Takes note of an id that is written, if it could be another spelling of some other.
    #[inline]
    pub fn meet(&self, id: &str) {
        if self.stops_at_similar_names && similar::user(id) != id {
            self.has_met_an_unusual_id.store(true, Ordering::Relaxed);
        }
    }

    pub fn has_met_an_unusual_id(&self) -> bool {
        self.has_met_an_unusual_id.load(Ordering::Relaxed)
    }

    /// By rank.
    pub fn event_names(&self) -> &[Arc<str>] {
        &self.events.names
    }

    /// Those of each kind, by rank.
    pub fn name_lists(&self) -> NameLists {
        [&self.tenants, &self.events]
            .into_iter()
            .chain(&self.properties)
            .map(|it| it.names.clone())
            .collect()
    }

    /// The values of a property, by rank.
    pub fn property_values(&self, property: usize) -> &[Arc<str>] {
        &self.properties[property].names
    }

    /// A user's whole state, if that is not what their sightings say.
    #[inline]
    pub fn correction(&self, user: &User<'_, '_>) -> Option<&BTreeMap<String, Day>> {
        let key =
            (!self.corrections.is_empty()).then(|| (user.tenant.to_owned(), user.id.to_owned()))?;
        self.corrections.get(&key)
    }

    /// Where a user would be, even one of a tenant that the input lacks.
    pub fn key<'k>(&self, (tenant, user): (&str, &'k str)) -> UserKey<'k> {
        match self.tenants.names.binary_search_by(|name| (**name).cmp(tenant)) {
            Ok(rank) => (rank as u32, user.as_bytes()),
            Err(next) => (next as u32, &[]),
        }
    }

    /// The users from `start` and before `end` who have an event from `first_day` on.
    pub fn users(
        &self,
        start: UserKey<'_>,
        end: Option<UserKey<'_>>,
        first_day: Day,
    ) -> Result<Users<'_>, BuildError> {
        let mut users = Users {
            sorted: self,
            merge: Merge::new(&self.runs, &self.tenants, start).map_err(BuildError::Write)?,
            end: end.map(|(tenant, user)| (tenant, user.to_vec())),
            first_day,
            merged: MergedUser::default(),
            id: String::new(),
            state: Vec::new(),
        };
        users.advance()?;
        Ok(users)
    }
}

/// A cursor over a range of users.
pub(crate) struct Users<'a> {
    sorted: &'a Sorted,
    merge: Merge<'a>,
    end: Option<(u32, Vec<u8>)>,
    first_day: Day,
    merged: MergedUser<Sighting>,
    id: String,
    /// Empty at the end.
    state: Vec<(u32, Day)>,
}

/// The user at a cursor.
pub(crate) struct User<'a, 'u> {
    pub tenant: &'a str,
    pub id: &'u str,
    pub(super) tenant_rank: u32,
    /// The rank and the last day of each event, in order.
    pub(super) state: &'u [(u32, Day)],
    event_names: &'a [Arc<str>],
}

impl<'a> Users<'a> {
    #[inline]
    pub fn current(&self) -> Option<User<'a, '_>> {
        (!self.state.is_empty()).then(|| User {
            tenant: &self.sorted.tenants.names[self.merged.tenant as usize],
            id: &self.id,
            tenant_rank: self.merged.tenant,
            state: &self.state,
            event_names: &self.sorted.events.names,
        })
    }

    #[inline]
    pub fn advance(&mut self) -> Result<(), BuildError> {
        let user = &mut self.merged;
        self.state.clear();
        while self.state.is_empty()
            && self.merge.next(user).map_err(BuildError::Write)?
            && self.end.as_ref().is_none_or(|(tenant, id)| (user.tenant, &user.id) < (*tenant, id))
        {
            keep_latest(&mut user.words);
            for sighting in user.words.iter().filter(|it| it.day() >= self.first_day) {
                for event in sighting.events() {
                    self.state
                        .push((self.sorted.events.rank_of_id[event as usize], sighting.day()));
                }
            }
        }
        self.state.sort_unstable_by_key(|&(event, _)| event);
        let id = str::from_utf8(&user.id).map_err(io::Error::other).map_err(BuildError::Write)?;
        self.sorted.meet(id);
        id.clone_into(&mut self.id);
        Ok(())
    }
}

impl<'a> User<'a, '_> {
    /// The name and the last day of each event.
    pub fn events(&self) -> impl Iterator<Item = (&'a str, Day)> {
        self.state.iter().map(|&(event, day)| (&*self.event_names[event as usize], day))
    }
}
