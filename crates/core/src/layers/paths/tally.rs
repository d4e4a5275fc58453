use std::mem;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Group, Kind};
use crate::{EventId, Values};

/// Ends the key of a cut path.
const CUT: EventId = EventId::MAX;

/// Sums users by path and by set. Neither their order nor that of [`PathTally::merge`]s matters.
#[derive(Debug, Serialize, Deserialize)]
pub struct PathTally {
    length: usize,
    max_events: usize,
    /// In all distinct paths together, which bounds the nodes of their trie.
    events: usize,
    paths: HashMap<Box<[EventId]>, Group>,
    sets: HashMap<Box<[EventId]>, Group>,
    /// The key last looked up, kept for its memory.
    key: Vec<EventId>,
}

impl PathTally {
    /// Cuts paths at `length`, and halves that for as long as they have more than `max_events`.
    pub fn new(length: usize, max_events: usize) -> PathTally {
        let (paths, sets) = Default::default();
        PathTally { length, max_events, events: 0, paths, sets, key: Vec::new() }
    }

    /// Adds one user's events, in order.
    pub fn add_path(&mut self, events: &[EventId], values: Values) {
        self.insert(events, Group { users: 1, values });
        self.shorten_to_fit();
    }

    /// Adds the same user's set, in which an event is counted up to `most` times. Reorders `events`.
    pub fn add_set(&mut self, events: &mut [EventId], most: u8, values: Values) {
        events.sort_unstable();
        let counted = events.chunk_by(|a, b| a == b).flat_map(|same| same.iter().take(most.into()));
        self.key.clear();
        self.key.extend(counted);
        add_to(&mut self.sets, &self.key, Group { users: 1, values });
    }

    /// Adds other users of the same tenant and window, whose events have the same ids.
    pub fn merge(&mut self, other: PathTally) {
        if other.length < self.length {
            self.shorten(other.length);
        }
        other.paths.into_iter().for_each(|(path, group)| self.insert(&path, group));
        other.sets.into_iter().for_each(|(set, group)| *self.sets.entry(set).or_default() += group);
        self.shorten_to_fit();
    }

    /// The length at which paths are cut by now.
    pub fn length(&self) -> usize {
        self.length
    }

    /// How many distinct sets it has been given.
    pub fn sets(&self) -> usize {
        self.sets.len()
    }

    /// Each distinct path and then each set, in order of their ids.
    pub fn rows(&self) -> Vec<(Kind, &[EventId], Group)> {
        let paths = self.paths.iter().map(|(key, &group)| match key.strip_suffix(&[CUT]) {
            Some(start) => (Kind::Cut, start, group),
            None => (Kind::Whole, &**key, group),
        });
        let sets = self.sets.iter().map(|(set, &group)| (Kind::Set, &**set, group));
        let mut rows: Vec<_> = paths.chain(sets).collect();
        rows.sort_unstable_by_key(|&(kind, events, _)| (kind == Kind::Set, events, kind));
        rows
    }

    /// `path` may be a key already.
    fn insert(&mut self, path: &[EventId], group: Group) {
        let kept = &path[..path.len().min(self.length)];
        let kept = kept.strip_suffix(&[CUT]).unwrap_or(kept);
        self.key.clear();
        self.key.extend_from_slice(kept);
        self.key.extend((kept.len() < path.len()).then_some(CUT));
        if add_to(&mut self.paths, &self.key, group) {
            self.events += kept.len();
        }
    }

    fn shorten_to_fit(&mut self) {
        while self.events > self.max_events && self.length > 1 {
            self.shorten(self.length / 2);
        }
    }

    fn shorten(&mut self, length: usize) {
        (self.length, self.events) = (length, 0);
        mem::take(&mut self.paths).into_iter().for_each(|(path, group)| self.insert(&path, group));
    }
}

/// Says whether the key is new.
fn add_to(groups: &mut HashMap<Box<[EventId]>, Group>, key: &[EventId], group: Group) -> bool {
    match groups.get_mut(key) {
        Some(known) => {
            *known += group;
            false
        }
        None => groups.insert(key.into(), group).is_none(),
    }
}
