//! Repeats, paths and values, from each user's single events.

mod part;
mod paths;

use std::{fs, path::Path};

use part::Job;
use paths::PathSink;
use sparse_index_core::{
    Day, GenerationId,
    manifest::{DataFile, Extras},
};
use sparse_index_generation::SetsWriter;

use crate::{
    Base, BuildError, Options, PathReport, Progress, Warning,
    aggregate::{self, Journeys, RunStore, Sorted, TenantSink},
};

/// Users have far more paths than sets, so these parts are smaller than those of `users/`.
const USERS_PER_PART: usize = 100_000;

/// A generation's `repeats/` and `paths/`.
#[derive(Default)]
pub(crate) struct Written {
    pub extras: Option<Extras>,
    pub repeats: Vec<DataFile>,
    pub paths: Vec<DataFile>,
    pub reports: Vec<PathReport>,
    pub warnings: Vec<Warning>,
}

pub(crate) fn write(
    sorted: &Sorted,
    steps: RunStore,
    options: &Options,
    (generation, as_of): (&GenerationId, Day),
    folder: &Path,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Written, BuildError> {
    let journeys = &Journeys::new(sorted, steps);
    let job = Job { journeys, event_names: sorted.event_names(), options, as_of };
    let starts = journeys.part_starts(USERS_PER_PART);
    let sum_part = |at: usize| job.sum_part(starts[at], starts.get(at + 1).copied());
    let mut repeats = TenantSink::new(SetsWriter::for_repeats(folder), false);
    let mut paths = PathSink::new(folder, sorted.event_names().iter().collect(), options);
    aggregate::in_order(starts.len(), options.threads_within_memory(), sum_part, |parts| {
        for (done, part) in (1..).zip(parts) {
            for tenant in part? {
                tenant.repeats.into_iter().try_for_each(|rows| repeats.push(tenant.name, rows))?;
                paths.push(tenant.name, tenant.windows)?;
            }
            progress(Progress::Written { parts: done, of: starts.len() });
        }
        Ok::<_, BuildError>(())
    })?;

    let repeats = repeats.finish(Vec::new())?;
    let (written, mut totals) = paths.finish()?;
    totals += repeats.totals;
    let extras = Extras {
        built_by: generation.clone(),
        as_of,
        horizon_days: options.horizon_days,
        count_up_to: options.extras.count_up_to,
        path_windows: options.extras.path_windows.clone(),
        has_values: options.has_values(),
        totals,
    };
    Ok(Written { extras: Some(extras), repeats: repeats.sets, ..written })
}

/// Copies those of `base` into `folder`, as they are.
pub(crate) fn carry_forward(base: &Base, folder: &Path) -> Result<Written, BuildError> {
    let manifest = &base.manifest;
    for file in manifest.repeats.iter().chain(&manifest.paths) {
        let (content, target) = (base.read(file)?, folder.join(&file.path));
        let made = fs::create_dir_all(target.parent().unwrap_or(folder));
        made.and_then(|()| fs::write(target, content)).map_err(BuildError::Write)?;
    }
    let extras = manifest.summary.extras.clone();
    let carried = |extras: &Extras| Warning::CarriedForward(extras.built_by.clone(), extras.as_of);
    Ok(Written {
        warnings: extras.iter().map(carried).collect(),
        extras,
        repeats: manifest.repeats.clone(),
        paths: manifest.paths.clone(),
        reports: Vec::new(),
    })
}
