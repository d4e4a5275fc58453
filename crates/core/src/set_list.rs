//! Many event sets in a few flat arrays. A tenant with many names has millions of small sets, which
//! would each cost several times their content as allocations of their own.

use std::{collections::hash_map, hash::BuildHasher, iter};

use foldhash::HashMap;
use hashbrown::{HashTable, hash_table};
use serde::{Deserialize, Serialize};

use crate::{EventId, EventSet, event_set::bits};

/// A gap that leads to no event, so that several can make up a longer one.
const SKIP: u16 = u16::MAX;

/// A list of event sets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetList {
    masks: Vec<u64>,
    /// Where each set's gaps end, up to the last set that has any.
    ends: Vec<usize>,
    /// The wide events of all sets, each as its distance from the one before.
    gaps: Vec<u16>,
}

/// One set of a [`SetList`]. Sets sort by their masks, and then by their wide events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SetRef<'a> {
    mask: u64,
    gaps: &'a [u16],
}

impl<'a> SetRef<'a> {
    /// The events, in ascending order.
    pub fn iter(self) -> impl Iterator<Item = EventId> + 'a {
        bits(self.mask).chain(self.wide_events())
    }

    pub(crate) fn is_wide(self) -> bool {
        !self.gaps.is_empty()
    }

    #[inline]
    pub(crate) fn wide_events(self) -> impl Iterator<Item = EventId> + 'a {
        let mut event = 0;
        self.gaps.iter().filter_map(move |&gap| {
            event += EventId::from(gap);
            (gap != SKIP).then_some(event)
        })
    }
}

impl SetList {
    /// How many sets there are.
    pub fn len(&self) -> usize {
        self.masks.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.masks.is_empty()
    }

    /// Each set in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = SetRef<'_>> {
        (0..self.len()).map(|position| self.get(position))
    }

    /// About how many steps it takes to read every set.
    pub fn steps(&self) -> usize {
        self.masks.len() + self.gaps.len()
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> SetRef<'_> {
        let start = || position.checked_sub(1).map_or(0, |before| self.ends[before]);
        let gaps = self.ends.get(position).map_or(&[][..], |&end| &self.gaps[start()..end]);
        SetRef { mask: self.masks[position], gaps }
    }

    pub(crate) fn masks(&self) -> &[u64] {
        &self.masks
    }

    pub(crate) fn push(&mut self, set: &EventSet) {
        let start = self.gaps.len();
        put_gaps(set, &mut self.gaps);
        self.end_set(set.mask, start);
    }

    pub(crate) fn copy(&mut self, set: SetRef<'_>) {
        let start = self.gaps.len();
        self.gaps.extend_from_slice(set.gaps);
        self.end_set(set.mask, start);
    }

    pub(crate) fn clear(&mut self) {
        self.masks.clear();
        self.ends.clear();
        self.gaps.clear();
    }

    /// An empty list that can take as much as this one has without growing.
    pub(crate) fn with_same_room(&self) -> SetList {
        SetList {
            masks: Vec::with_capacity(self.masks.len()),
            ends: Vec::with_capacity(self.ends.len()),
            // Other ids can need more skips.
            gaps: Vec::with_capacity(self.gaps.len() + self.gaps.len() / 8),
        }
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.masks.shrink_to_fit();
        self.ends.shrink_to_fit();
        self.gaps.shrink_to_fit();
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        size_of::<u64>() * self.masks.capacity()
            + size_of::<usize>() * self.ends.capacity()
            + size_of::<u16>() * self.gaps.capacity()
    }

    fn end_set(&mut self, mask: u64, first_gap: usize) {
        if self.gaps.len() > first_gap {
            self.ends.resize(self.masks.len(), first_gap);
            self.ends.push(self.gaps.len());
        }
        self.masks.push(mask);
    }
}

fn put_gaps(set: &EventSet, gaps: &mut Vec<u16>) {
    let (mut previous, longest) = (0, EventId::from(SKIP));
    for &event in &set.wide {
        let gap = event - std::mem::replace(&mut previous, event);
        gaps.extend(iter::repeat_n(SKIP, (gap / longest) as usize));
        gaps.push((gap % longest) as u16);
    }
}

/// Numbers distinct sets in the order in which they come.
#[derive(Clone, Debug, Default)]
pub(crate) struct SetIds {
    pub list: SetList,
    narrow: HashMap<u64, u32>,
    /// Each id with its set's hash, so that growing the table reads no set.
    wide: HashTable<(u32, u32)>,
    /// Those of the set last looked up, kept for their memory.
    gaps: Vec<u16>,
}

impl SetIds {
    #[inline]
    pub fn id(&mut self, set: &EventSet) -> u32 {
        if !set.wide.is_empty() {
            return self.wide_id(set);
        }
        match self.narrow.entry(set.mask) {
            hash_map::Entry::Occupied(known) => *known.get(),
            hash_map::Entry::Vacant(place) => {
                self.list.push(set);
                *place.insert(self.list.len() as u32 - 1)
            }
        }
    }

    /// Frees all that it takes to find a set.
    pub fn into_list(self) -> SetList {
        self.list
    }

    pub fn memory_bytes(&self) -> usize {
        self.list.memory_bytes()
            + size_of::<(u64, u32)>() * self.narrow.capacity()
            + self.wide.allocation_size()
    }

    fn wide_id(&mut self, set: &EventSet) -> u32 {
        self.gaps.clear();
        put_gaps(set, &mut self.gaps);
        let set = SetRef { mask: set.mask, gaps: &self.gaps };
        let hash = self.narrow.hasher().hash_one(set) as u32;
        // The table reads both ends of a hash.
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let is_same =
            |&(id, other): &(u32, u32)| other == hash && self.list.get(id as usize) == set;
        match self.wide.entry(spread(hash), is_same, |&(_, hash)| spread(hash)) {
            hash_table::Entry::Occupied(known) => known.get().0,
            hash_table::Entry::Vacant(place) => {
                self.list.copy(set);
                place.insert((self.list.len() as u32 - 1, hash)).get().0
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored generations have their sets in this order.
    #[test]
    fn sets_keep_their_events_and_sort_by_them_across_any_gap() {
        let events = [0, 63, 64, 65, 65_534, 65_535, 65_536, 65_599, 131_070, 131_134, 3_199_999];
        let mut random = fastrand::Rng::with_seed(1);
        let mut pick = |_| events.into_iter().filter(|_| random.u8(..4) == 0).collect();
        let sets: Vec<EventSet> = (0..300).map(&mut pick).collect();
        let mut ids = SetIds::default();
        let numbered: Vec<_> = sets.iter().map(|set| (set, ids.id(set) as usize)).collect();
        for &(a, a_id) in &numbered {
            assert!(ids.list.get(a_id).iter().eq(a.iter()));
            for &(b, b_id) in &numbered {
                let order = (a.mask, &a.wide).cmp(&(b.mask, &b.wide));
                assert_eq!(ids.list.get(a_id).cmp(&ids.list.get(b_id)), order);
                assert_eq!(a_id == b_id, order.is_eq());
            }
        }
    }
}
