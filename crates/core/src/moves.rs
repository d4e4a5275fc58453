//! How some users changed a tenant's sets, kept apart from the rows that they change.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    Day, Delta, EventId, InvalidRows, Predicate, Row, SetList, Tally, TenantIndex, UserState,
    query::{Budget, QueryError},
};

/// A [`Delta`] with the names of its events.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Moves {
    names: Vec<String>,
    delta: Delta,
    /// Filled in when it is needed.
    #[serde(skip)]
    ids: Arc<HashMap<String, EventId>>,
}

impl Moves {
    /// The state of a user who did these events on these days.
    pub fn state<'e>(&mut self, events: impl IntoIterator<Item = (&'e str, Day)>) -> UserState {
        events.into_iter().map(|(name, day)| (self.id(name), day)).collect()
    }

    /// Records that one user went from the state `old`, which may be empty, to `new`.
    pub fn add_move(&mut self, old: &UserState, new: &UserState) {
        if old != new {
            self.delta.add_move(old, new);
        }
    }

    /// Adds later moves, or those of other users.
    pub fn add(&mut self, other: &Moves) {
        let ids = Vec::from_iter(other.names.iter().map(|name| self.id(name)));
        for (set, rows) in other.delta.by_set() {
            let events = set.iter().filter_map(|event| ids.get(event as usize).copied());
            self.delta.add_rows(&events.collect(), rows);
        }
    }

    /// Adds them to the rows that they were made from.
    pub fn add_to(&self, tally: &mut Tally) -> Result<(), InvalidRows> {
        tally.add_delta(&self.delta, &self.names)
    }

    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        self.delta.memory_bytes() + self.names.iter().map(|it| 2 * it.len() + 64).sum::<usize>()
    }

    /// As they are now, for queries.
    pub(crate) fn freeze(&self) -> Changes {
        let rows = self.delta.changes.iter().filter(|&(_, &users)| users != 0);
        let rows = rows.map(|(&(day, set), &users)| Row { day, set, users: users as i32 });
        let (ids, sets) = (self.ids.clone(), self.delta.sets.list.clone());
        Changes { ids, sets, rows: rows.collect(), merged: OnceLock::new() }
    }

    fn id(&mut self, name: &str) -> EventId {
        if self.ids.len() < self.names.len() {
            self.ids = Arc::new(self.names.iter().cloned().zip(0..).collect());
        }
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let id = self.names.len() as EventId;
        Arc::make_mut(&mut self.ids).insert(name.to_owned(), id);
        self.names.push(name.to_owned());
        id
    }
}

/// [`Moves`] in flat lists. A count is a sum, so it adds these and needs no merge.
#[derive(Debug)]
pub struct Changes {
    ids: Arc<HashMap<String, EventId>>,
    sets: SetList,
    /// In no order.
    rows: Vec<Row>,
    merged: OnceLock<Result<TenantIndex, InvalidRows>>,
}

impl Changes {
    pub(crate) fn event_id(&self, name: &str) -> Option<EventId> {
        self.ids.get(name).copied()
    }

    /// Gives, for a window's first day, by how many its users who pass have changed.
    pub(crate) fn select(
        &self,
        predicate: &Predicate,
        work: &Budget,
    ) -> Result<impl Fn(Day) -> i64 + use<'_>, QueryError> {
        let passes =
            predicate.test_each(&self.sets, self.sets.len(), &|steps| work.spend(steps))?;
        Ok(move |start| {
            let counts = |row: &Row| passes[row.set as usize] & (row.day >= start);
            self.rows.iter().map(|row| i64::from(row.users) * i64::from(counts(row))).sum()
        })
    }

    /// What one window takes of a budget.
    pub(crate) fn steps(&self) -> usize {
        self.rows.len()
    }

    /// Their sum with the rows that they were made from, which must be the same in every call.
    pub(crate) fn merged(&self, base: &TenantIndex) -> Result<&TenantIndex, InvalidRows> {
        let merge = || {
            let (mut tally, mut ids) = (Tally::default(), vec![0; self.ids.len()]);
            tally.add_tenant(base.rows());
            self.ids.iter().for_each(|(name, &id)| ids[id as usize] = tally.event_id(name));
            tally.add_renumbered(&ids, &self.sets, &self.rows);
            tally.finish().map(TenantIndex::new)
        };
        self.merged.get_or_init(merge).as_ref().map_err(Clone::clone)
    }
}
