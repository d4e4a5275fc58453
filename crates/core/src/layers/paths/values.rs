//! The values of a range of nodes, and of the sets that pass a filter.

use std::ops::Range;

use super::Group;
use crate::{
    Amount, EventId, Predicate, SetList, Values,
    amount::{Extremes, widest},
};

/// Counts and sums come from prefix sums, and extremes from a segment tree.
#[derive(Debug)]
pub(super) struct NodeValues {
    /// Those that have any.
    nodes: Vec<u32>,
    /// The count and the sum before each of them, and after the last.
    before: Vec<(u64, i128)>,
    /// The second half has a leaf for each of them. Position `n` covers `2n` and `2n + 1`.
    extremes: Vec<Extremes>,
}

impl NodeValues {
    pub fn new(values: &[(u32, Values)]) -> NodeValues {
        let (mut before, mut total) = (vec![(0, 0)], Values::default());
        let mut extremes = vec![None; values.len()];
        for &(_, own) in values {
            total += own;
            before.push((total.count, total.sum.0));
            extremes.push(own.range);
        }
        for at in (1..values.len()).rev() {
            extremes[at] = widest(extremes[2 * at], extremes[2 * at + 1]);
        }
        NodeValues { nodes: values.iter().map(|&(node, _)| node).collect(), before, extremes }
    }

    pub fn of(&self, nodes: Range<u32>) -> Values {
        let [start, end] =
            [nodes.start, nodes.end].map(|bound| self.nodes.partition_point(|&node| node < bound));
        let (mut low, mut high, mut range) =
            (start + self.nodes.len(), end + self.nodes.len(), None);
        while low < high {
            let edges = [(low % 2 == 1).then_some(low), (high % 2 == 1).then_some(high - 1)];
            range = edges.into_iter().flatten().map(|at| self.extremes[at]).fold(range, widest);
            (low, high) = (low.div_ceil(2), high / 2);
        }
        let (first, last) = (self.before[start], self.before[end]);
        let (count, sum) = (last.0.wrapping_sub(first.0), last.1.wrapping_sub(first.1));
        Values { count, sum: Amount(sum), range }
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.nodes) + size_of_val(&*self.before) + size_of_val(&*self.extremes)
    }
}

/// Users and values by set, with a bit for each event and each number of times.
#[derive(Debug)]
pub(super) struct SetValues {
    event_count: u32,
    sets: SetList,
    groups: Vec<Group>,
}

impl SetValues {
    pub fn new(event_count: u32, rows: &[(Vec<EventId>, Group)]) -> SetValues {
        let mut all = SetValues { event_count, sets: SetList::default(), groups: Vec::new() };
        for (events, group) in rows {
            let counted = events.chunk_by(|a, b| a == b).flat_map(|it| it.iter().zip(1..=u8::MAX));
            let set = counted.map(|(&event, times)| all.bit(event, times)).collect();
            all.sets.push(&set);
            all.groups.push(*group);
        }
        all
    }

    /// Doing an event at all has the lowest bits, which are the fastest to test.
    pub fn bit(&self, event: EventId, times: u8) -> EventId {
        u32::from(times.saturating_sub(1)) * self.event_count + event
    }

    pub fn of<E>(
        &self,
        predicate: &Predicate,
        spend: &impl Fn(usize) -> Result<(), E>,
    ) -> Result<Group, E> {
        let passes = predicate.test_each(&self.sets, self.sets.len(), spend)?;
        let mut total = Group::default();
        self.groups.iter().zip(passes).filter(|&(_, pass)| pass).for_each(|(&it, _)| total += it);
        Ok(total)
    }

    pub fn memory_bytes(&self) -> usize {
        self.sets.memory_bytes() + size_of_val(&*self.groups)
    }
}
