//! A full build as tasks for several machines, whose inputs and outputs can be serialised.
//!
//! ```text
//! survey    some files -> their counts, names and a sample of users     [`survey`]
//! plan      all of those -> the days, the names in order, and parts     [`Driver::plan`]
//! scatter   the same files -> sorted records, in pieces by part         [`Scatter`]
//! gather    all pieces of some parts -> their files, and their sums     [`gather`]
//! join      those sums in order -> sets, directories and the manifest   [`Planned::join`]
//! ```
//!
//! A part is a range of users, so no task holds a whole tenant.

mod tasks;

use std::{collections::BTreeMap, io, mem, path::Path};

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sparse_index_core::{
    GenerationId,
    manifest::{DataFile, Summary},
};
use sparse_index_generation::SetsWriter;
use sparse_index_ingest::InputFile;
pub use tasks::{Census, Gathered, Piece, Scatter, gather, survey};

pub use crate::sources::{Intake, likenesses};
use crate::{
    BuildError, Built, DryRun, Options,
    aggregate::{RunStore, Sorted},
    input_columns::Listing,
    layers::{self, sets::TenantSink},
    scan::{Counts, NameLists, Scan},
    seen::Seen,
    sources::Sources,
};

/// What the tasks after the survey must agree on.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    summary: Summary,
    /// In order, so that a name's id is its rank.
    names: NameLists,
    /// The first key of each part.
    starts: Vec<(u32, Vec<u8>)>,
}

impl Plan {
    /// The one that is being written.
    pub fn generation(&self) -> &GenerationId {
        &self.summary.generation
    }

    /// How many there are.
    pub fn parts(&self) -> usize {
        self.starts.len()
    }
}

/// Sums up the surveys.
pub struct Driver<'a> {
    options: &'a Options,
    scan: Scan<'a>,
    sources: Sources,
    counts: Vec<Counts>,
    sample: RunStore,
    listing: Listing,
}

/// Waits for the parts.
pub struct Planned<'a> {
    options: &'a Options,
    folder: &'a Path,
    built: Built,
    sorted: Sorted,
    sources: Sources,
    listing: Listing,
    seen: BTreeMap<usize, Seen>,
}

impl<'a> Driver<'a> {
    /// For a build that began at `now`.
    pub fn new(options: &'a Options, now: Timestamp) -> Result<Driver<'a>, BuildError> {
        let (sources, counts) = Default::default();
        let (scan, sample) = (Scan::new(options, now)?, RunStore::sampling());
        Ok(Driver { options, scan, sources, counts, sample, listing: Listing::default() })
    }

    /// What to take of each input, given the checksums of all or of none.
    pub fn intakes(
        &mut self,
        inputs: &[InputFile],
        checksums: Vec<Vec<u128>>,
    ) -> Result<Vec<Intake>, BuildError> {
        self.listing = Listing::of(inputs);
        self.sources = self.scan.sources(inputs, checksums)?;
        Ok((0..inputs.len()).map(|at| self.sources.intake(at)).collect())
    }

    /// Takes one task's.
    pub fn add(&mut self, census: Census) -> Result<(), BuildError> {
        let Scan { reader, names, waiting, .. } = &self.scan;
        reader.absorb(census.survey)?;
        waiting.keep(&census.waiting)?;
        names.extend(&census.names);
        self.counts.extend(census.counts);
        self.sample.add_sample(census.sample.into_iter().map(|((tenant, user), day)| {
            ((names.tenants.intern(&census.names[0][tenant as usize]).1, user), day)
        }));
        names.check_limits()
    }

    /// What a build would read. The first rows are those of `inputs`.
    pub fn dry_run(self, inputs: &[InputFile]) -> Result<DryRun, BuildError> {
        let report = self.scan.finish(inputs.len(), self.counts, self.sources)?.report;
        DryRun::new(report, inputs, self.options)
    }

    /// Begins a generation in the empty `folder`, from so many files.
    pub fn plan(
        self,
        files: usize,
        generation: GenerationId,
        folder: &'a Path,
    ) -> Result<(Plan, Planned<'a>), BuildError> {
        let (options, scanned) =
            (self.options, self.scan.finish(files, self.counts, self.sources)?);
        let built = Built::begin(scanned.report, scanned.waiting, options, generation, folder)?;
        let sorted = Sorted::new(self.sample, scanned.names, options.stops_at_similar_names());
        let summary = built.manifest.summary.clone();
        let starts = sorted.part_starts(summary.first_day(), layers::USERS_PER_PART);
        let starts = starts.into_iter().map(|(tenant, user)| (tenant, user.to_vec())).collect();
        let plan = Plan { summary, names: sorted.name_lists(), starts };
        Ok((
            plan,
            Planned {
                options,
                folder,
                built,
                sorted,
                sources: scanned.sources,
                listing: self.listing,
                seen: scanned.seen,
            },
        ))
    }
}

impl Planned<'_> {
    /// Writes all that the tasks have not. `read` gives a file that they have.
    pub fn join<E: From<BuildError>>(
        self,
        parts: impl Iterator<Item = Result<Gathered, E>>,
        read: impl Fn(&DataFile) -> io::Result<Bytes>,
    ) -> Result<Built, E> {
        let Planned { options, folder, mut built, ref sorted, sources, listing, seen } = self;
        let job = layers::Job { sorted, options, folder, has_times: false, is_patch: false };
        let mut sets =
            TenantSink::new(Some(SetsWriter::new(folder)), sorted.stops_at_similar_names);
        let (mut sinks, mut users, mut has_times, mut has_unusual_ids) =
            (job.sinks(None), Vec::new(), false, false);
        for part in parts {
            let mut part = part?;
            part.layers.into_iter().try_for_each(|it| sinks.push(it))?;
            users.extend(mem::take(&mut part.sets.files));
            part.sets
                .tenants
                .into_iter()
                .try_for_each(|(tenant, rows)| sets.push(&tenant, rows))?;
            (has_times, has_unusual_ids) =
                (has_times | part.has_times, has_unusual_ids | part.has_unusual_ids);
            built.spilled_bytes += part.spilled_bytes;
        }
        sinks.finish(&mut built)?;
        listing.record(seen, has_times, options, folder, &mut built)?;
        built.manifest.summary.timelines.iter_mut().for_each(|it| it.has_times = has_times);
        built.manifest.blocks.extend(sources.write(folder).map_err(BuildError::Write)?);
        Ok(built.finish(sets.finish(users)?, options, folder, has_unusual_ids.then_some(&read))?)
    }
}
