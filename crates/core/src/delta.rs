use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{Day, EventId, EventSet, SetRef, UserState, set_list::SetIds};

/// A sum of rows that may be negative: how users who moved changed a tenant's index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Packed", into = "Packed")]
pub struct Delta {
    pub(crate) sets: SetIds,
    pub(crate) changes: HashMap<(Day, u32), i64>,
}

/// Each set in order, with its rows.
#[derive(Serialize, Deserialize)]
struct Packed(Vec<(Vec<EventId>, Vec<PackedRow>)>);

/// The step from the day before, and the users.
type PackedRow = (i32, i64);

impl Delta {
    /// Records that one user went from the state `old` to `new`.
    pub fn add_move(&mut self, old: &UserState, new: &UserState) {
        self.add_users(&mut Vec::from_iter(old.iter()), -1);
        self.add_users(&mut Vec::from_iter(new.iter()), 1);
    }

    /// Adds another delta that has the same event ids.
    pub fn add(&mut self, other: &Delta) {
        for (set, rows) in other.by_set() {
            self.add_rows(&set.iter().collect(), rows);
        }
    }

    /// How many event names it takes to name all of its sets.
    pub fn names_needed(&self) -> usize {
        let last = self.sets.list.iter().filter_map(|set| set.iter().last()).max();
        last.map_or(0, |last| last as usize + 1)
    }

    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        self.sets.memory_bytes() + size_of::<((Day, u32), i64)>() * self.changes.capacity()
    }

    /// Adds so many users, given the last day of each of their events. Reorders `state`.
    #[inline]
    pub(crate) fn add_users(&mut self, state: &mut [(EventId, Day)], users: i64) {
        state.sort_unstable_by_key(|&(_, day)| Reverse(day));
        let mut set = EventSet::default();
        let mut smaller = None;
        for same_day in state.chunk_by(|a, b| a.1 == b.1) {
            set.extend(same_day.iter().map(|&(event, _)| event));
            let (day, grown) = (same_day[0].1, self.sets.id(&set));
            *self.changes.entry((day, grown)).or_default() += users;
            if let Some(left) = smaller.replace(grown) {
                *self.changes.entry((day, left)).or_default() -= users;
            }
        }
    }

    pub(crate) fn add_rows(&mut self, set: &EventSet, rows: impl IntoIterator<Item = (Day, i64)>) {
        let set = self.sets.id(set);
        for (day, users) in rows {
            let sum = self.changes.entry((day, set)).or_default();
            *sum = sum.saturating_add(users);
        }
    }

    /// Each set that has a row other than zero, with those rows, in no order.
    pub(crate) fn by_set(&self) -> impl Iterator<Item = (SetRef<'_>, Vec<(Day, i64)>)> {
        let mut rows = vec![Vec::new(); self.sets.list.len()];
        for (&(day, set), &users) in self.changes.iter().filter(|&(_, &users)| users != 0) {
            rows[set as usize].push((day, users));
        }
        self.sets.list.iter().zip(rows).filter(|(_, rows)| !rows.is_empty())
    }
}

impl From<Delta> for Packed {
    fn from(delta: Delta) -> Packed {
        let pack = |(set, mut rows): (SetRef<'_>, Vec<(Day, i64)>)| {
            rows.sort_unstable();
            let mut previous = 0;
            let step = |(Day(day), users)| {
                (day.wrapping_sub(std::mem::replace(&mut previous, day)), users)
            };
            (set.iter().collect(), rows.into_iter().map(step).collect())
        };
        let mut sets: Vec<_> = delta.by_set().map(pack).collect();
        sets.sort_unstable();
        Packed(sets)
    }
}

impl From<Packed> for Delta {
    fn from(Packed(sets): Packed) -> Delta {
        let mut delta = Delta::default();
        for (events, steps) in sets {
            let rows = steps.into_iter().scan(0i32, |day, (step, users)| {
                *day = day.wrapping_add(step);
                Some((Day(*day), users))
            });
            delta.add_rows(&events.into_iter().collect(), rows);
        }
        delta
    }
}
