//! Turns event files into a generation.
//!
//! ```text
//! scan                          --> aggregate
//! the rows that `ingest` reads      sorted runs of users, merged into users/ and sets/
//! ```
//!
//! The same events give the same data files, byte for byte, whatever the memory and the threads.
//! With a [`Base`], `increment` merges the runs into that generation instead. For timelines,
//! repeats and paths, single events go through a second sort into `layers`.

mod aggregate;
mod base;
mod error;
mod increment;
mod layers;
mod options;
mod recipe;
mod report;
mod scan;
mod similar;
mod sources;
mod waiting;

use std::path::Path;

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
    aggregate::{RunStore, Sorted},
    scan::Sorts,
};

/// Reads `inputs` and writes a generation into the empty `folder`, which also takes any spill.
pub fn build(
    inputs: &[InputFile],
    options: &Options,
    generation: GenerationId,
    folder: &Path,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Built, BuildError> {
    let new_sort = || RunStore::new(folder, options.memory_for_runs());
    let runs = Sorts { visits: new_sort(), steps: options.needs_single_events().then(new_sort) };
    let scanned = scan::scan(inputs, options, generation.started(), Some(&runs), progress)?;
    let input = scanned.report;
    let Some(as_of) = input.as_of else {
        return Err(BuildError::NoEvents(Box::new(input)));
    };
    let spilled_bytes = runs.steps.iter().chain([&runs.visits]).map(RunStore::spilled_bytes).sum();
    let first_day = as_of.window_start(options.horizon_days);
    let threads = options.threads_within_memory();
    let mut sorted = Sorted::new(runs.visits, scanned.names, options.stops_at_similar_names());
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
        has_streamed: false,
    };
    let (recipe, waiting) = (options.recipe(&input.columns)?, scanned.waiting.write(folder));
    let (recipe, waiting) = (Some(recipe), waiting.map_err(BuildError::Write)?);
    let manifest = Manifest { recipe, waiting, ..Manifest::without_files(summary) };
    let mut built = Built { manifest, input, spilled_bytes, paths: Vec::new() };
    let is_patch = increment::is_small(options, &built);
    let job =
        layers::Job { sorted: &sorted, options, folder, has_times: scanned.has_times, is_patch };
    let layers::Left { corrections, directories } = job.write(runs.steps, progress, &mut built)?;
    sorted.corrections = corrections;
    built.manifest.blocks.extend(scanned.sources.write(folder).map_err(BuildError::Write)?);

    let job = increment::Job { sorted: &sorted, options, first_day, folder, is_patch };
    let written = match &options.base {
        Some(base) => job.write(base, directories, progress, &mut built.manifest)?,
        None => aggregate::write(&sorted, first_day, folder, threads, progress)?,
    };
    if written.totals.users == 0 && options.to_scrub().is_none() {
        return Err(BuildError::NoEvents(Box::new(built.input)));
    }
    built.input.warnings.extend(written.not_sparse);
    let manifest = &mut built.manifest;
    (manifest.summary.totals, manifest.sets, manifest.users) =
        (written.totals, written.sets, written.users);
    if sorted.has_met_an_unusual_id() {
        similar::check_users(manifest, options.base.as_ref(), folder)?;
    }
    sparse_index_generation::write_manifest(folder, manifest).map_err(BuildError::Write)?;
    Ok(built)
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
    let properties = Vec::from_iter(options.rows.properties().into_iter().map(str::to_owned));
    Ok(DryRun {
        input,
        rows: first_rows(inputs, &options.reader()?, properties.len())?,
        properties,
    })
}
