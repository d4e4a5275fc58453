//! Sums users by how often they did each event, and writes `repeats/`.

use std::{cmp::Reverse, path::Path, sync::Arc};

use foldhash::HashMap;
use sparse_index_core::{
    Day, EventId, InvalidRows, TenantRows, layers::repeats::label, manifest::Totals,
};
use sparse_index_generation::SetsWriter;

use super::sets::TenantSink;
use crate::{BuildError, Built, Options, aggregate::Step};

/// `None` without users, as when the build keeps no repeats.
pub(super) type Summed = Option<TenantRows>;

pub(super) struct Tally<'a> {
    /// By rank.
    event_names: &'a [Arc<str>],
    count_up_to: u8,
    rows: sparse_index_core::Tally,
    /// By an event's rank and the number of times.
    label_ids: HashMap<(u32, u8), EventId>,
    /// The last user's, kept for its memory.
    state: Vec<(EventId, Day)>,
}

impl<'a> Tally<'a> {
    pub fn new(event_names: &'a [Arc<str>], options: &Options) -> Tally<'a> {
        let (rows, label_ids, state) = Default::default();
        Tally { event_names, count_up_to: options.layers.count_up_to, rows, label_ids, state }
    }

    /// Doing an event at least `n` times has the day of its `n`-th latest time.
    pub fn add_user(&mut self, steps: &mut [Step]) -> Result<(), InvalidRows> {
        if self.count_up_to == 1 {
            return Ok(());
        }
        steps.sort_unstable_by_key(|step| (step.event, Reverse(step.day)));
        self.state.clear();
        for same in steps.chunk_by(|a, b| a.event == b.event) {
            for (step, times) in same.iter().zip(1..=self.count_up_to) {
                let label = || label(&self.event_names[step.event as usize], times);
                let id = self.label_ids.entry((step.event, times));
                self.state.push((*id.or_insert_with(|| self.rows.event_id(&label())), step.day));
            }
        }
        self.rows.add_user(&mut self.state);
        self.rows.check_size()
    }

    pub fn finish(self, tenant: &str) -> Result<Summed, BuildError> {
        let rows = self.rows.finish().map_err(BuildError::of_tenant(tenant))?;
        Ok((rows.users() > 0).then_some(rows))
    }
}

pub(super) struct Sink(TenantSink);

impl Sink {
    pub fn new(folder: &Path) -> Sink {
        Sink(TenantSink::new(Some(SetsWriter::for_repeats(folder)), false))
    }

    pub fn push(&mut self, tenant: &str, rows: Summed) -> Result<(), BuildError> {
        rows.map_or(Ok(()), |rows| self.0.push(tenant, rows))
    }

    pub fn finish(self, built: &mut Built) -> Result<Totals, BuildError> {
        let written = self.0.finish(Vec::new())?;
        built.manifest.repeats = written.sets;
        Ok(written.totals)
    }
}
