//! From events to a generation, as an external sort of users.
//!
//! Each thread gathers events in a [`VisitTable`], and drains it as a sorted run whenever it is
//! full. The runs are then merged, a range of users per thread, which gives each user's state once
//! and in order: straight into `users/`, and a tenant at a time into rows.

mod exchange;
mod merge;
mod part;
mod record;
mod runs;
mod sighting;
mod sorted;
mod steps;
mod table;
mod visits;

use std::path::Path;

pub(crate) use exchange::{Cutter, Receiver};
pub(crate) use part::{Job, Part};
pub(crate) use runs::{RunStore, Sampled};
use sorted::Ranking;
pub(crate) use sorted::{Corrections, Sorted, User, UserKey, Users};
use sparse_index_core::{Day, threads::in_order};
use sparse_index_generation::SetsWriter;
pub(crate) use steps::{Step, StepTable, Steps, UserSteps};
pub(crate) use table::VisitTable;
pub(crate) use visits::Events;

use crate::{
    BuildError, Options, Progress,
    layers::sets::{TenantSink, Written},
};

/// A part is one thread's task and one file of `users/`.
const USERS_PER_PART: usize = 400_000;
/// Smaller inputs get smaller parts, so that they too keep several threads busy.
const MIN_USERS_PER_PART: usize = 30_000;
const PARTS_WANTED: usize = 16;

/// Merges the runs into the data files of a generation, leaving out days before `first_day`.
pub(crate) fn write(
    sorted: &Sorted,
    first_day: Day,
    folder: &Path,
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Written, BuildError> {
    let (job, starts) =
        (Job::new(sorted, first_day, folder), sorted.part_starts(first_day, USERS_PER_PART));
    let write_part = |at: usize| job.write_part(at, starts[at], starts.get(at + 1).copied());
    in_order(starts.len(), options.threads_within_memory(), write_part, |parts| {
        let (mut sink, mut users) = (
            TenantSink::new(Some(SetsWriter::new(folder)), sorted.stops_at_similar_names),
            Vec::new(),
        );
        for (done, part) in (1..).zip(parts) {
            let part = options.go_on().and(part)?;
            users.extend(part.files);
            part.tenants.into_iter().try_for_each(|(tenant, rows)| sink.push(&tenant, rows))?;
            progress(Progress::Written { parts: done, of: starts.len() });
        }
        sink.finish(users)
    })
}

impl Sorted {
    /// The first key of each part. They depend on the users alone, so the files do too.
    pub fn part_starts(&self, first_day: Day, users_per_part: usize) -> Vec<UserKey<'_>> {
        let sample = self.runs.sample(&self.tenants, first_day);
        let users = sample.len() * runs::USERS_PER_SAMPLE as usize;
        let parts =
            users.div_ceil(users_per_part).max(PARTS_WANTED.min(users / MIN_USERS_PER_PART));
        let later = (1..parts).map(|part| sample[part * sample.len() / parts]);
        [(0, &[][..])].into_iter().chain(later).collect()
    }
}
