//! A trie arranged for queries. In depth-first order a node's subtree is one range, so the users
//! who got as far as that node are a difference of two prefix sums.

use std::{cmp::Reverse, iter, ops::Range};

use super::{
    Bounds, Group, Pattern, Trie,
    pattern::Outlook,
    values::{NodeValues, SetValues},
};
use crate::{EventId, Predicate, query::limits::MAX_STEPS};

/// One tenant's paths in one window. In its arguments, `None` is an event that no one did.
#[derive(Debug)]
pub struct PathIndex {
    names: Vec<String>,
    events: Vec<EventId>,
    depths: Vec<u16>,
    /// Where each node's subtree ends.
    ends: Vec<u32>,
    /// Those who stop before each node, and after the last.
    before: Vec<Stopped>,
    /// The nodes of each event, in order.
    nodes_of: Vec<Vec<u32>>,
    node_values: NodeValues,
    set_values: SetValues,
}

#[derive(Clone, Copy, Debug, Default)]
struct Stopped {
    users: u32,
    /// Those of them whose path was cut.
    cut: u32,
}

/// The users of some subtrees, which are met in order.
#[derive(Clone, Copy, Default)]
struct Once {
    /// Where the last of them ends.
    until: u32,
    sum: Stopped,
}

/// What users did next.
#[derive(Debug)]
pub struct Following<'a> {
    /// Those who did the prefix, whether or not anything came after it.
    pub users: Bounds,
    /// Largest first, then by name.
    pub events: Vec<(&'a str, Bounds)>,
    /// So many users may have done an event that is not listed.
    pub unsure: u64,
}

impl PathIndex {
    /// Prepares a trie for queries, in time linear in its nodes.
    pub fn new(Trie { events: names, nodes, values, sets }: Trie) -> PathIndex {
        let mut ends = vec![nodes.len() as u32; nodes.len()];
        let (mut before, mut sum) = (Vec::with_capacity(nodes.len() + 1), Stopped::default());
        let (mut nodes_of, mut open) = (vec![Vec::new(); names.len()], Vec::new());
        for (at, node) in (0..).zip(&nodes) {
            open.drain(usize::from(node.depth) - 1..)
                .for_each(|done: u32| ends[done as usize] = at);
            open.push(at);
            nodes_of[node.event as usize].push(at);
            before.push(sum);
            sum = Stopped { users: sum.users + node.whole + node.cut, cut: sum.cut + node.cut };
        }
        before.push(sum);
        PathIndex {
            events: nodes.iter().map(|node| node.event).collect(),
            depths: nodes.iter().map(|node| node.depth).collect(),
            node_values: NodeValues::new(&values),
            set_values: SetValues::new(names.len() as u32, &sets),
            names,
            ends,
            before,
            nodes_of,
        }
    }

    /// The id of an event name, if a path or a set has it.
    pub fn event_id(&self, name: &str) -> Option<EventId> {
        self.names.binary_search_by(|it| it.as_str().cmp(name)).ok().map(|at| at as EventId)
    }

    /// The users who did the steps so far in order, after each step. One event fills one step.
    pub fn funnel(&self, steps: &[Option<EventId>]) -> Vec<Bounds> {
        let (everyone, mut ahead) = (self.stopped(self.all()), vec![self.all()]);
        let reach = |step: &Option<EventId>| {
            let mut nodes = step.map_or(&[][..], |event| &self.nodes_of[event as usize]);
            let (mut reached, mut further) = (Stopped::default(), Vec::new());
            for range in &ahead {
                // The first such event on a path takes the step, so its subtree is passed over.
                let mut start = range.start;
                while let Some(&node) = skip_to(&mut nodes, start).filter(|&&it| it < range.end) {
                    let Stopped { users, cut } = self.stopped(self.subtree(node));
                    reached = Stopped { users: reached.users + users, cut: reached.cut + cut };
                    further.push(self.below(node));
                    start = self.ends[node as usize];
                }
            }
            ahead = further;
            Bounds { users: reached.users.into(), unsure: (everyone.cut - reached.cut).into() }
        };
        steps.iter().map(reach).collect()
    }

    /// What came straight after `prefix`, for users whose path begins with it.
    pub(crate) fn next_from_start(&self, prefix: &[Option<EventId>]) -> Following<'_> {
        let (found, unsure) = self.descend(prefix);
        let (reached, below, cut_there) = match found {
            Some(Found::Root) => (self.all(), self.all(), 0),
            Some(Found::Node(node)) => {
                (self.subtree(node), self.below(node), self.stopped(node..node + 1).cut)
            }
            None => (0..0, 0..0, 0),
        };
        let users = Bounds { users: self.stopped(reached).users.into(), unsure };
        let unsure = unsure + u64::from(cut_there);
        let events = self.children(below).map(|node| {
            let users = self.stopped(self.subtree(node)).users.into();
            (self.events[node as usize], Bounds { users, unsure })
        });
        self.following(users, events, unsure)
    }

    /// What came straight after `prefix`, anywhere on a path. A user counts once for each event.
    /// Only the last [`MAX_STEPS`] of the prefix are looked at.
    pub(crate) fn next_anywhere(&self, prefix: &[Option<EventId>]) -> Following<'_> {
        // Bit `n` of a state says that the path so far ends in the prefix's first `n + 1` events.
        let prefix = &prefix[prefix.len().saturating_sub(MAX_STEPS)..];
        let mut places = vec![0u64; self.names.len()];
        for (place, event) in prefix.iter().enumerate() {
            event.iter().for_each(|&event| places[event as usize] |= 1 << place);
        }
        let whole_prefix = prefix.len().checked_sub(1).map_or(0, |last| 1 << last);
        let mut states = vec![0u64];
        let (mut reached, mut counted) = (Once::default(), vec![Once::default(); self.names.len()]);
        for (node, (&event, &depth)) in (0..).zip(self.events.iter().zip(&self.depths)) {
            states.truncate(depth.into());
            let before = states[states.len() - 1];
            let after = (before << 1 | 1) & places[event as usize];
            if before & whole_prefix == whole_prefix {
                self.count_once(node, &mut counted[event as usize]);
            }
            if after & whole_prefix == whole_prefix {
                self.count_once(node, &mut reached);
            }
            states.push(after);
        }
        let all_cut = self.stopped(self.all()).cut;
        let bounds = |Once { sum: Stopped { users, cut }, .. }| Bounds {
            users: users.into(),
            unsure: (all_cut - cut).into(),
        };
        let events = (0..).zip(counted.into_iter().map(bounds)).filter(|(_, it)| it.users > 0);
        self.following(bounds(reached), events, all_cut.into())
    }

    /// The users whose path has the pattern. It takes at most one step for each node.
    pub fn matching(&self, pattern: &Pattern) -> Bounds {
        let mut symbols = vec![pattern.other_symbol(); self.names.len()];
        for (name, symbol) in pattern.names().zip(0..) {
            self.event_id(name).into_iter().for_each(|event| symbols[event as usize] = symbol);
        }
        let (mut states, mut node, mut found) = (vec![Pattern::START], 0, Bounds::default());
        while let Some(&depth) = self.depths.get(node as usize) {
            states.truncate(depth.into());
            let symbol = symbols[self.events[node as usize] as usize];
            let state = pattern.step(states[states.len() - 1], symbol);
            let Outlook { matches_now, may_match, may_fail } = pattern.outlook(state);
            let is_settled = if matches_now { !may_fail } else { !may_match };
            let next = if is_settled { self.ends[node as usize] } else { node + 1 };
            let Stopped { users, cut } = self.stopped(node..next);
            found.users += u64::from(if matches_now { users - cut } else { 0 });
            match (may_match, may_fail) {
                (true, true) => found.unsure += u64::from(cut),
                (true, false) => found.users += u64::from(cut),
                (false, _) => {}
            }
            states.push(state);
            node = next;
        }
        found
    }

    /// The users whose path begins with `prefix`, and how many more may.
    pub(crate) fn values_after(&self, prefix: &[Option<EventId>]) -> (Group, u64) {
        let (found, unsure) = self.descend(prefix);
        let nodes = match found {
            Some(Found::Root) => self.all(),
            Some(Found::Node(node)) => self.subtree(node),
            None => 0..0,
        };
        let users = self.stopped(nodes.clone()).users.into();
        (Group { users, values: self.node_values.of(nodes) }, unsure)
    }

    /// The users who pass a predicate of [`PathIndex::bit`]s. `spend` is told of the steps ahead,
    /// and may refuse them.
    pub(crate) fn values_of<E>(
        &self,
        predicate: &Predicate,
        spend: &impl Fn(usize) -> Result<(), E>,
    ) -> Result<Group, E> {
        self.set_values.of(predicate, spend)
    }

    /// Whether any user's path was cut.
    pub(super) fn has_cuts(&self) -> bool {
        self.stopped(self.all()).cut > 0
    }

    /// Its nodes and names: about how many steps it takes to walk it.
    pub fn steps(&self) -> usize {
        self.events.len() + self.names.len()
    }

    /// What stands for doing an event at least so many times.
    pub fn bit(&self, name: &str, times: u8) -> Option<EventId> {
        Some(self.set_values.bit(self.event_id(name)?, times))
    }

    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        const NODE_BYTES: usize = 3 * size_of::<u32>() + size_of::<u16>() + size_of::<Stopped>();
        let names = self.names.iter().map(|name| 2 * size_of::<String>() + name.len());
        size_of::<PathIndex>()
            + names.sum::<usize>()
            + NODE_BYTES * self.events.len()
            + self.node_values.memory_bytes()
            + self.set_values.memory_bytes()
    }

    /// Where a prefix leads, and the users whose path was cut on the way there.
    fn descend(&self, prefix: &[Option<EventId>]) -> (Option<Found>, u64) {
        let (mut found, mut unsure) = (Found::Root, 0);
        for &event in prefix {
            let below = match found {
                Found::Root => self.all(),
                Found::Node(node) => {
                    unsure += u64::from(self.stopped(node..node + 1).cut);
                    self.below(node)
                }
            };
            match self.children(below).find(|&node| Some(self.events[node as usize]) == event) {
                Some(node) => found = Found::Node(node),
                None => return (None, unsure),
            }
        }
        (Some(found), unsure)
    }

    fn following(
        &self,
        users: Bounds,
        events: impl Iterator<Item = (EventId, Bounds)>,
        unsure: u64,
    ) -> Following<'_> {
        let named = events.map(|(event, users)| (self.names[event as usize].as_str(), users));
        let mut events: Vec<_> = named.collect();
        events.sort_by_key(|(_, bounds)| Reverse(bounds.users));
        Following { users, events, unsure }
    }

    /// Adds the users who got as far as `node`, unless they were added further up.
    #[inline]
    fn count_once(&self, node: u32, Once { until, sum }: &mut Once) {
        if node >= *until {
            let Stopped { users, cut } = self.stopped(self.subtree(node));
            *sum = Stopped { users: sum.users + users, cut: sum.cut + cut };
            *until = self.ends[node as usize];
        }
    }

    /// The topmost nodes of a range.
    fn children(&self, nodes: Range<u32>) -> impl Iterator<Item = u32> {
        let within = move |node: u32| (node < nodes.end).then_some(node);
        iter::successors(within(nodes.start), move |&node| within(self.ends[node as usize]))
    }

    fn stopped(&self, nodes: Range<u32>) -> Stopped {
        let (first, last) = (self.before[nodes.start as usize], self.before[nodes.end as usize]);
        Stopped { users: last.users - first.users, cut: last.cut - first.cut }
    }

    fn all(&self) -> Range<u32> {
        0..self.events.len() as u32
    }

    fn subtree(&self, node: u32) -> Range<u32> {
        node..self.ends[node as usize]
    }

    fn below(&self, node: u32) -> Range<u32> {
        node + 1..self.ends[node as usize]
    }
}

#[derive(Clone, Copy)]
enum Found {
    Root,
    Node(u32),
}

/// Drops the nodes before `start`, and gives the next. Most skips are short, so the search gallops.
fn skip_to<'a>(nodes: &mut &'a [u32], start: u32) -> Option<&'a u32> {
    let mut reach = 1;
    while nodes.get(reach).is_some_and(|&node| node < start) {
        reach *= 2;
    }
    let passed = nodes[..reach.min(nodes.len())].partition_point(|&node| node < start);
    *nodes = &nodes[passed..];
    nodes.first()
}
