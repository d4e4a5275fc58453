//! What the other machines do.

use std::{collections::BTreeSet, io, mem, path::Path};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sparse_index_ingest::{Error as InputError, InputFile, Survey};

use super::{Intake, Plan};
use crate::{
    BuildError, Options,
    aggregate::{self, Cutter, Receiver, RunStore, Sampled, Sorted, UserKey, UserSteps},
    layers,
    scan::{Counts, NameLists, Scan, Sorts},
};

/// The first byte of a piece says which sort it is of.
const VISITS: u8 = 0;
const STEPS: u8 = 1;
/// From a task that has met a time of day.
const TIMED_STEPS: u8 = 2;

/// The number of a part, and some of its records.
pub type Piece = (u32, Vec<u8>);

/// What some of the input holds.
#[derive(Serialize, Deserialize)]
pub struct Census {
    pub(super) counts: Vec<Counts>,
    pub(super) survey: Survey,
    pub(super) names: NameLists,
    pub(super) waiting: Vec<u8>,
    pub(super) sample: Vec<Sampled>,
}

/// Reads some inputs of a build that began at `now`, and keeps none of their rows.
pub fn survey(
    inputs: &[InputFile],
    intakes: &[Intake],
    options: &Options,
    now: Timestamp,
) -> Result<Census, BuildError> {
    let (scan, runs) =
        (Scan::new(options, now)?, Sorts { visits: RunStore::sampling(), steps: None });
    Ok(Census {
        counts: scan.read(inputs, |at| intakes[at], Some(&runs), &|_| ())?,
        survey: scan.reader.into_survey(),
        names: scan.names.lists(),
        waiting: scan.waiting.into_lines(),
        sample: runs.visits.into_sample(),
    })
}

/// The rows of some inputs, sorted, to be handed out in pieces.
pub struct Scatter {
    starts: Vec<(u32, Vec<u8>)>,
    sorts: Vec<(Cutter, u8)>,
}

impl Scatter {
    /// Reads the inputs again. What does not fit in memory goes into `folder`.
    pub fn new(
        inputs: &[InputFile],
        intakes: &[Intake],
        options: &Options,
        plan: Plan,
        folder: &Path,
    ) -> Result<Scatter, BuildError> {
        let (scan, runs) = (plan.scan(options)?, Sorts::new(options, folder));
        let counts = scan.read(inputs, |at| intakes[at], Some(&runs), &|_| ())?;
        if !scan.names.lists().iter().map(Vec::len).eq(plan.names.iter().map(Vec::len)) {
            let problem = "it changed while it was read; build again, from a snapshot of it";
            return Err(InputError::of_file("the input", problem).into());
        }
        let label = if counts.iter().any(|it| it.has_times) { TIMED_STEPS } else { STEPS };
        let sorts = runs.steps.map(|it| (it, label)).into_iter().chain([(runs.visits, VISITS)]);
        let sorts = sorts.map(|(runs, label)| (Cutter::new(runs), label)).collect();
        Ok(Scatter { starts: plan.starts, sorts })
    }

    /// Some more, or `None` at the end.
    pub fn pieces(&mut self) -> io::Result<Option<Vec<Piece>>> {
        let starts = keys(&self.starts);
        self.sorts
            .iter_mut()
            .find_map(|(runs, label)| runs.next(&starts, *label).transpose())
            .transpose()
    }
}

/// What the driver needs of one part.
#[derive(Serialize, Deserialize)]
pub struct Gathered {
    /// Its position among all.
    pub part: u32,
    pub(super) layers: Option<layers::Part>,
    pub(super) sets: aggregate::Part,
    pub(super) has_times: bool,
    pub(super) has_unusual_ids: bool,
    pub(super) spilled_bytes: u64,
}

/// Takes all pieces of some parts in any order, and writes and ships their files through `folder`.
pub fn gather(
    pieces: impl Iterator<Item = io::Result<Piece>>,
    options: &Options,
    plan: &Plan,
    folder: &Path,
) -> Result<Vec<Gathered>, BuildError> {
    let (runs, mut parts, mut has_times) = (Sorts::new(options, folder), BTreeSet::new(), false);
    let (mut visits, mut steps) =
        (Receiver::new(&runs.visits), runs.steps.as_ref().map(Receiver::new));
    for piece in pieces {
        let (part, piece) = piece?;
        match (&piece[..], &mut steps) {
            ([VISITS, records @ ..], _) => visits.add(records)?,
            ([STEPS | TIMED_STEPS, records @ ..], Some(steps)) => steps.add(records)?,
            _ => return Err(io::Error::other("a shuffled piece is damaged").into()),
        }
        has_times |= piece[0] == TIMED_STEPS;
        parts.insert(part);
    }
    steps.iter_mut().chain([&mut visits]).try_for_each(Receiver::flush)?;

    let (Plan { summary, .. }, starts, mut spilled_bytes) =
        (plan, keys(&plan.starts), runs.spilled_bytes());
    let range = |&part: &u32| {
        (part as usize, starts[part as usize], starts.get(part as usize + 1).copied())
    };
    let mut sorted =
        Sorted::new(runs.visits, plan.scan(options)?.names, options.stops_at_similar_names());
    let mut summed = Vec::new();
    if let Some(steps) = runs.steps {
        let users = UserSteps::new(&sorted, steps, summary.first_day());
        let job = layers::Job { sorted: &sorted, options, folder, has_times, is_patch: false };
        for range in parts.iter().map(range) {
            let part = summed.push_mut(job.sum_part(&users, range, None, summary)?);
            options.ship(&part.timelines.files)?;
        }
    }
    sorted.corrections =
        summed.iter_mut().flat_map(|it| mem::take(&mut it.timelines.corrections)).collect();

    let (job, mut summed) =
        (aggregate::Job::new(&sorted, summary.first_day(), folder), summed.into_iter());
    let write = |(number, start, end)| {
        let sets = job.write_part(number, start, end)?;
        options.ship(&sets.files)?;
        let (has_unusual_ids, spilled_bytes) =
            (sorted.has_met_an_unusual_id(), mem::take(&mut spilled_bytes));
        Ok(Gathered {
            part: number as u32,
            layers: summed.next(),
            sets,
            has_times,
            has_unusual_ids,
            spilled_bytes,
        })
    };
    parts.iter().map(range).map(write).collect()
}

impl Plan {
    fn scan<'a>(&self, options: &'a Options) -> Result<Scan<'a>, BuildError> {
        let mut scan = Scan::new(options, self.summary.generation.started())?;
        scan.names.extend(&self.names);
        scan.first_day = self.summary.first_day();
        Ok(scan)
    }
}

fn keys(starts: &[(u32, Vec<u8>)]) -> Vec<UserKey<'_>> {
    starts.iter().map(|(tenant, user)| (*tenant, &user[..])).collect()
}
