//! A request as a layer sees it, with what all layers do alike.

use std::{cell::Cell, collections::HashSet};

use super::{
    Budget, Figures, QueryError, Request, Window, WindowResult, limits::MAX_RESPONSE_NAME_BYTES,
};
use crate::{
    Changes, Day, EventId, Predicate, TenantIndex,
    layers::{Loaded, Part, timelines::Blocks},
    manifest::Summary,
};

/// What writing out one result takes of a [`Budget`].
const STEPS_PER_RESULT: usize = 100;

/// A planned request, with its tenant in memory.
pub struct Asked<'a, 'w> {
    pub(crate) request: &'a Request,
    pub(crate) summary: &'a Summary,
    /// The tenant's [`Part::BASE`].
    pub(crate) sets: &'a TenantIndex,
    /// Streamed events that `sets` lacks, which a count must add.
    pub(crate) changes: Option<&'a Changes>,
    pub(crate) work: &'w Budget,
    /// Those of the plan that the tenant has.
    pub(super) parts: Vec<(Part, &'a Loaded)>,
    /// What was read from files.
    pub(crate) blocks: &'a Blocks,
    /// One for each result.
    pub(crate) windows: Vec<Window>,
    /// Why a figure may be uncertain, if the layer knows.
    pub(crate) doubt: Cell<Option<&'static str>>,
    pub(super) name_bytes: Cell<usize>,
    /// Set once a layer has found every name in the filters, to spare a second search.
    pub(super) filters_are_known: Cell<bool>,
}

impl<'a> Asked<'a, '_> {
    pub(crate) fn part(&self, wanted: Part) -> Option<&'a Loaded> {
        self.parts.iter().find(|(part, _)| *part == wanted).map(|&(_, loaded)| loaded)
    }

    /// The first day of the longest window.
    pub(crate) fn earliest(&self) -> Day {
        self.windows.iter().map(|window| window.from).min().unwrap_or(self.summary.as_of)
    }

    /// The request's filters. `id_of` is given each event as it is stored, and a number of times.
    pub(crate) fn predicate(&self, id_of: impl Fn(&str, u8) -> Option<EventId>) -> Predicate {
        self.filters_are_known.set(true);
        self.request.condition.compile(&|name, times| {
            let id = id_of(&self.summary.spell(name), times);
            self.filters_are_known.update(|known| known && id.is_some());
            id
        })
    }

    /// The result of each window. `figures` takes `steps`.
    pub(crate) fn each_window(
        &self,
        steps: usize,
        figures: impl Fn(Window) -> Result<Figures<'a>, QueryError>,
    ) -> Result<Vec<WindowResult<'a>>, QueryError> {
        let mut results = Vec::with_capacity(self.windows.len());
        for &window in &self.windows {
            self.work.spend(STEPS_PER_RESULT + steps)?;
            results.push(WindowResult::new(window, figures(window)?));
        }
        Ok(results)
    }

    /// Admits a name to the response, which must not outgrow memory while it is being made.
    pub(crate) fn name<'n>(&self, name: &'n str) -> Result<&'n str, QueryError> {
        self.name_bytes.update(|bytes| bytes + name.len() + size_of::<&str>());
        let fits = self.name_bytes.get() <= MAX_RESPONSE_NAME_BYTES;
        if fits { Ok(name) } else { Err(QueryError::ResponseTooLarge) }
    }

    /// The request's names that no part has, once each.
    pub(super) fn unknown_events(&self) -> Vec<&'a str> {
        let mut unknown = Vec::new();
        let mut check = |name: &'a str| {
            let stored = &self.summary.spell(name);
            let is_known = self.sets.event_id(stored).is_some()
                || self.changes.is_some_and(|changes| changes.event_id(stored).is_some())
                || self.parts.iter().any(|(part, loaded)| part.layer.has_event(loaded, stored));
            unknown.extend((!is_known).then_some(name));
        };
        self.request.question.names().into_iter().for_each(&mut check);
        if !self.filters_are_known.get() {
            self.request.condition.for_each_name(&mut check);
        }
        if unknown.len() > 1 {
            let mut seen = HashSet::with_hasher(foldhash::fast::RandomState::default());
            unknown.retain(|&name| seen.insert(name));
        }
        unknown
    }
}
