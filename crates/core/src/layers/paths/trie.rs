//! Paths as they are packed into pages: a trie, in depth-first order.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Group, Kind};
use crate::{
    EventId, InvalidRows, Values,
    limits::{MAX_NAME_BYTES, MAX_PATH_EVENTS, MAX_PATH_LENGTH, MAX_TENANT_USERS},
    manifest::Totals,
    rows::{at_most, require},
};

/// One tenant's paths in one window. The same users always give an equal value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trie {
    /// Sorted; an event's id is its position.
    pub(super) events: Vec<String>,
    /// Without the root. Siblings are in order of event.
    pub(super) nodes: Vec<Node>,
    /// The values of those who stop at a node, for the positions that have any, in order.
    pub(super) values: Vec<(u32, Values)>,
    /// Sorted events, with repeats.
    pub(super) sets: Vec<(Vec<EventId>, Group)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Node {
    pub event: EventId,
    /// 1 for a first event.
    pub depth: u16,
    /// Users whose path ends here.
    pub whole: u32,
    /// Users whose path was cut here.
    pub cut: u32,
}

impl Trie {
    /// Its users, its sets, and as rows its distinct paths.
    pub fn totals(&self) -> Totals {
        let stops = || self.nodes.iter().flat_map(|node| [node.whole, node.cut]).map(u64::from);
        let rows = stops().filter(|&users| users > 0).count() as u64;
        Totals { tenants: 0, users: stops().sum(), sets: self.sets.len() as u64, rows }
    }

    /// How many event names it has.
    pub(crate) fn event_count(&self) -> usize {
        self.events.len()
    }

    /// Checks everything that queries rely on, so that they need no checks of their own.
    pub(crate) fn check(self) -> Result<Trie, InvalidRows> {
        let Trie { events, nodes, values, sets } = &self;
        let longest_name = events.iter().map(String::len).max().unwrap_or(0);
        at_most(longest_name, MAX_NAME_BYTES, "bytes in an event name")?;
        at_most(nodes.len(), MAX_PATH_EVENTS, "events in its paths")?;
        require(events.is_sorted_by(|a, b| a < b), "its event names are out of order")?;
        let in_sets = sets.iter().flat_map(|(set, _)| set.iter().copied());
        let mut ids = nodes.iter().map(|node| node.event).chain(in_sets);
        require(ids.all(|id| (id as usize) < events.len()), "an event has no name")?;

        let depths = || nodes.iter().map(|node| u32::from(node.depth));
        let mut steps = std::iter::once(0).chain(depths()).zip(depths());
        require(steps.all(|(last, depth)| (1..=last + 1).contains(&depth)), "it is not a tree")?;
        let valued = values.iter().map(|&(node, _)| node as usize).chain([nodes.len()]);
        require(valued.is_sorted_by(|a, b| a < b), "its values are out of order")?;

        let users = self.totals().users;
        at_most(users as usize, MAX_TENANT_USERS as usize, "users")?;
        let in_sets = sets.iter().fold(0u64, |sum, (_, group)| sum.saturating_add(group.users));
        require(sets.is_empty() || in_sets == users, "its paths and sets differ in users")?;
        Ok(self)
    }
}

/// Makes a [`Trie`] of rows, which may come in any order.
#[derive(Debug, Default)]
pub struct TrieBuilder {
    ids: HashMap<String, EventId>,
    rows: Vec<(Vec<EventId>, Kind, Group)>,
    path_events: usize,
}

impl TrieBuilder {
    /// Adds one row.
    pub fn add<'a>(
        &mut self,
        kind: Kind,
        events: impl Iterator<Item = &'a str>,
        group: Group,
    ) -> Result<(), InvalidRows> {
        let events: Vec<_> = events.map(|name| self.id(name)).collect();
        require(!events.is_empty() && group.users > 0, "a row has no events or no users")?;
        if kind != Kind::Set {
            self.path_events += events.len();
            at_most(events.len(), MAX_PATH_LENGTH.into(), "events in a path")?;
            at_most(self.path_events, MAX_PATH_EVENTS, "events in its paths")?;
        }
        self.rows.push((events, kind, group));
        Ok(())
    }

    /// Puts the rows into their canonical order.
    pub fn finish(mut self) -> Result<Trie, InvalidRows> {
        let mut names: Vec<_> = self.ids.into_iter().collect();
        names.sort_unstable();
        let mut ranks = vec![0; names.len()];
        names.iter().zip(0..).for_each(|(&(_, id), rank)| ranks[id as usize] = rank);
        for (events, kind, _) in &mut self.rows {
            events.iter_mut().for_each(|event| *event = ranks[*event as usize]);
            if *kind == Kind::Set {
                events.sort_unstable();
            }
        }
        self.rows.sort_unstable_by(|a, b| a.0.cmp(&b.0));

        let events = names.into_iter().map(|(name, _)| name).collect();
        let (mut trie, mut previous) = (Trie { events, ..Trie::default() }, Vec::new());
        for (events, kind, group) in self.rows {
            if kind == Kind::Set {
                trie.sets.push((events, group));
            } else {
                trie.push_path(&previous, &events, kind, group)?;
                previous = events;
            }
        }
        trie.check()
    }

    fn id(&mut self, name: &str) -> EventId {
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let id = self.ids.len() as EventId;
        self.ids.insert(name.to_owned(), id);
        id
    }
}

impl Trie {
    /// `path` sorts after `previous` or equals it, so it ends at the last node.
    fn push_path(
        &mut self,
        previous: &[EventId],
        path: &[EventId],
        kind: Kind,
        Group { users, values }: Group,
    ) -> Result<(), InvalidRows> {
        let shared = previous.iter().zip(path).take_while(|(a, b)| a == b).count();
        let nodes = path.iter().zip(1..).skip(shared);
        self.nodes.extend(nodes.map(|(&event, depth)| Node { event, depth, ..Node::default() }));

        let last = self.nodes.len() - 1;
        let Node { whole, cut, .. } = &mut self.nodes[last];
        let stopped = if kind == Kind::Cut { cut } else { whole };
        let sum = u32::try_from(users).ok().and_then(|users| stopped.checked_add(users));
        *stopped = sum.ok_or(InvalidRows::TOO_MANY_USERS)?;
        match self.values.last_mut() {
            Some((node, known)) if *node as usize == last => *known += values,
            _ if values.count > 0 => self.values.push((last as u32, values)),
            _ => {}
        }
        Ok(())
    }
}
