//! Turns event files into a generation.
//!
//! ```text
//! scan                          --> aggregate
//! the rows that `ingest` reads      sorted runs of users, merged into users/ and sets/
//! ```
//!
//! The same events give the same data files, byte for byte, whatever the memory and the threads.
//! With a [`Base`], `increment` merges the runs into that generation instead. For timelines,
//! repeats and paths, single events go through a second sort into `layers`. [`spread`] has the
//! same steps as tasks for several machines.

mod aggregate;
mod base;
mod error;
mod increment;
mod input_columns;
mod layers;
mod ledger;
mod options;
mod recipe;
mod report;
mod scan;
mod seen;
mod similar;
mod sources;
pub mod spread;
mod waiting;

use std::{fs, path::Path};

pub use base::Base;
pub use error::BuildError;
pub use options::{LayerOptions, MIN_MEMORY_BYTES, Options, Shipper};
pub use report::{Built, DryRun, InputReport, PathReport, Progress, Warning};
use sparse_index_core::{
    GenerationId,
    manifest::{Manifest, Summary, Totals},
};
use sparse_index_ingest::{InputFile, first_rows};

use crate::{
    aggregate::Sorted, input_columns::Listing, layers::sets::Written, scan::Sorts,
    similar::ReadOwn, waiting::Waiting,
};

/// Reads `inputs` and writes a generation into the empty `folder`, which also takes any spill.
pub fn build(
    inputs: &[InputFile],
    options: &Options,
    generation: GenerationId,
    folder: &Path,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Built, BuildError> {
    let runs = Sorts::new(options, folder);
    let scanned = scan::scan(inputs, options, generation.started(), Some(&runs), progress)?;
    let mut built = Built::begin(scanned.report, scanned.waiting, options, generation, folder)?;
    built.spilled_bytes = runs.spilled_bytes();
    Listing::of(inputs).record(scanned.seen, scanned.has_times, options, folder, &mut built)?;
    let mut sorted = Sorted::new(runs.visits, scanned.names, options.stops_at_similar_names());
    let (first_day, is_patch) =
        (built.manifest.summary.first_day(), increment::is_small(options, &built));
    let job =
        layers::Job { sorted: &sorted, options, folder, has_times: scanned.has_times, is_patch };
    let layers::Left { corrections, directories } = job.write(runs.steps, progress, &mut built)?;
    sorted.corrections = corrections;
    built.manifest.blocks.extend(scanned.sources.write(folder).map_err(BuildError::Write)?);

    let job = increment::Job { sorted: &sorted, options, first_day, folder, is_patch };
    let written = match &options.base {
        Some(base) => job.write(base, directories, progress, &mut built.manifest)?,
        None => aggregate::write(&sorted, first_day, folder, options, progress)?,
    };
    let read_own: ReadOwn<'_> = &|file| Ok(fs::read(folder.join(&file.path))?.into());
    built.finish(written, options, folder, sorted.has_met_an_unusual_id().then_some(read_own))
}

impl Built {
    /// A generation that has only its waiting events so far.
    fn begin(
        input: InputReport,
        waiting: Waiting,
        options: &Options,
        generation: GenerationId,
        folder: &Path,
    ) -> Result<Built, BuildError> {
        let Some(as_of) = input.as_of else { return Err(BuildError::NoEvents(Box::new(input))) };
        let summary = Summary {
            generation,
            as_of,
            horizon_days: options.horizon_days,
            timezone: options.timezone_name().to_owned(),
            complete_until: options.complete_until,
            totals: Totals::default(),
            origin: options.origin.clone(),
            extras: None,
            timelines: None,
            merges_similar_names: options.rows.merge_similar_names,
            patch: None,
            erasure: options.erased.as_ref().map(|(erasure, _)| erasure.clone()),
            input_columns: None,
            has_streamed: false,
        };
        let (recipe, waiting) = (Some(options.recipe(&input)?), waiting.write(folder)?);
        let manifest = Manifest { recipe, waiting, ..Manifest::without_files(summary) };
        Ok(Built { manifest, input, spilled_bytes: 0, paths: Vec::new() })
    }

    /// Adds the sets and the users, and writes the manifest. It reads the users `to_compare` again.
    fn finish(
        mut self,
        written: Written,
        options: &Options,
        folder: &Path,
        to_compare: Option<ReadOwn<'_>>,
    ) -> Result<Built, BuildError> {
        if written.totals.users == 0 && options.to_scrub().is_none() {
            return Err(BuildError::NoEvents(Box::new(self.input)));
        }
        self.input.warnings.extend(written.not_sparse);
        let manifest = &mut self.manifest;
        (manifest.summary.totals, manifest.sets, manifest.users) =
            (written.totals, written.sets, written.users);
        to_compare
            .map_or(Ok(()), |read| similar::check_users(manifest, options.base.as_ref(), read))?;
        sparse_index_generation::write_manifest(folder, manifest)?;
        Ok(self)
    }
}

/// Reads `inputs` as [`build`] would at the time `now`, and writes nothing. Unreadable rows are
/// counted instead of stopping it.
pub fn dry_run(
    inputs: &[InputFile],
    options: &Options,
    now: jiff::Timestamp,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<DryRun, BuildError> {
    let options = &Options { skip_bad_rows: true, ..options.clone() };
    let input = scan::scan(inputs, options, now, None, progress)?.report;
    DryRun::new(input, inputs, options)
}

impl DryRun {
    fn new(
        input: InputReport,
        inputs: &[InputFile],
        options: &Options,
    ) -> Result<DryRun, BuildError> {
        let properties = Vec::from_iter(options.rows.properties().into_iter().map(str::to_owned));
        let rows = first_rows(inputs, &options.reader()?, properties.len())?;
        Ok(DryRun { input, rows, properties })
    }
}
