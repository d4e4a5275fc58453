//! Joins the neighbouring events of one user and day into a visit.
//!
//! No processor can guess whether an event begins a visit, so these loops have no such branch. They
//! are several, since each is then short enough for many rows to be under way at once.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use sparse_index_core::Day;

use super::{record::split_id, sighting::Sighting};

/// The events of a visit lie close together in the input, so a few thousand slots find most.
const RECENT_SLOTS: usize = 4_096;

/// The events of one batch.
pub(crate) struct Events<'a> {
    events: Vec<Event<'a>>,
}

pub(super) struct Event<'a> {
    pub tenant: u32,
    /// The user's id, as [`split_id`] gives it, and its length.
    pub head: u128,
    pub tail: &'a [u8],
    pub id_bytes: u32,
    pub sighting: Sighting,
}

impl<'a> Events<'a> {
    pub fn with_capacity(events: usize) -> Events<'a> {
        Events { events: Vec::with_capacity(events) }
    }

    #[inline(always)]
    pub fn push(&mut self, tenant: u32, user: &'a str, event: u32, day: Day) {
        let ((head, tail), sighting) = (split_id(user.as_bytes()), Sighting::new(event, day));
        self.events.push(Event { tenant, head, tail, id_bytes: user.len() as u32, sighting });
    }

    /// Gives each visit as one event. One that was displaced from its slot comes in several parts.
    pub(super) fn visits(&mut self) -> impl Iterator<Item = &Event<'a>> {
        let mut is_last = vec![true; self.events.len()];
        for (at, earlier) in self.earlier_in_slot().into_iter().enumerate() {
            let (own, other) = (&self.events[at], &self.events[earlier]);
            let continues = (earlier < at) & own.is_same_visit(other);
            let before = other.sighting;
            self.events[at].sighting.join_if(continues, before);
            is_last[earlier] &= !continues;
        }
        let (mut lasts, mut count) = (vec![0; is_last.len()], 0);
        for (at, is_last) in is_last.into_iter().enumerate() {
            lasts[count] = at;
            count += usize::from(is_last);
        }
        lasts.into_iter().take(count).map(|at| &self.events[at])
    }

    /// For each event, the last one before it that has the same hash, or else the first of all.
    fn earlier_in_slot(&self) -> Vec<usize> {
        let hasher = RandomState::default();
        let mut slots: Vec<usize> =
            self.events.iter().map(|it| it.hash(&hasher) as usize).collect();
        let mut recent = [0u32; RECENT_SLOTS];
        for (at, slot) in (0..).zip(&mut slots) {
            *slot = std::mem::replace(&mut recent[*slot % RECENT_SLOTS], at) as usize;
        }
        slots
    }
}

impl Event<'_> {
    #[inline]
    fn hash(&self, hasher: &RandomState) -> u64 {
        let Event { head, tail, .. } = *self;
        let hash = hasher
            .hash_one(head ^ u128::from(self.sighting.place() << 24 | u64::from(self.tenant)));
        if tail.is_empty() { hash } else { hash ^ hasher.hash_one(tail) }
    }

    #[inline]
    fn is_same_visit(&self, other: &Event<'_>) -> bool {
        (self.head == other.head)
            & (self.id_bytes == other.id_bytes)
            & (self.tenant == other.tenant)
            & (self.sighting.place() == other.sighting.place())
            & (self.tail.is_empty() || self.tail == other.tail)
    }
}
