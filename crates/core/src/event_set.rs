use std::iter;

/// An event name's number within one tenant.
pub type EventId = u32;

/// A set of events: a bitmask for the first 64 ids, and a list of the *wide* ones past those.
///
/// Most tenants have fewer than 64 event names, and then a set never allocates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventSet {
    pub(crate) mask: u64,
    /// Ascending.
    pub(crate) wide: Vec<EventId>,
}

impl EventSet {
    /// The events, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = EventId> + '_ {
        bits(self.mask).chain(self.wide.iter().copied())
    }

    /// Makes these its only events, and keeps its memory.
    pub(crate) fn assign(&mut self, events: impl IntoIterator<Item = EventId>) -> &EventSet {
        self.mask = 0;
        self.wide.clear();
        self.extend(events);
        self
    }
}

pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = EventId> {
    iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(lowest)
    })
}

impl Extend<EventId> for EventSet {
    #[inline]
    fn extend<I: IntoIterator<Item = EventId>>(&mut self, events: I) {
        events.into_iter().for_each(|event| match 1u64.checked_shl(event) {
            Some(bit) => self.mask |= bit,
            None => self.wide.push(event),
        });
        if self.wide.len() > 1 {
            // The stable sort merges a sorted start with the rest, instead of sorting it again.
            self.wide.sort();
            self.wide.dedup();
        }
    }
}

impl FromIterator<EventId> for EventSet {
    fn from_iter<I: IntoIterator<Item = EventId>>(events: I) -> EventSet {
        let mut set = EventSet::default();
        set.extend(events);
        set
    }
}
