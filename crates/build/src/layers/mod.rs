//! How each layer is built, a module each.
//!
//! The sets come from each user's last days. The other layers need single events, and share one
//! pass over them: each has a `Tally` for some users of a tenant, and a `Sink` that joins those in
//! order and writes the files.

mod paths;
mod repeats;
pub(crate) mod sets;
mod timelines;

use std::{fs, path::Path};

use sparse_index_core::{
    layers::timelines::Directory,
    manifest::{Extras, Summary, Totals},
};

use crate::{
    Base, BuildError, Built, Options, Progress, Warning,
    aggregate::{self, Corrections, RunStore, Sorted, UserKey, UserSteps},
};

/// A part is one thread's task, and holds shards of at most so many users.
const USERS_PER_PART: usize = 128_000;
/// A patch writes little of each, and would otherwise have many tiny files.
const USERS_PER_PART_OF_A_PATCH: usize = 8 * USERS_PER_PART;

/// What the rest of the build needs of these layers.
#[derive(Default)]
pub(crate) struct Left {
    /// What the sets must learn.
    pub corrections: Corrections,
    /// For a patch: those that differ from the floor's, in order of tenant.
    pub directories: Vec<(String, Directory)>,
}

/// Some users of one tenant, who may have more in other parts.
struct Tenant<'a, Repeats> {
    name: &'a str,
    repeats: Repeats,
    paths: paths::Tally<'a>,
}

/// One range of users.
struct Part<'a> {
    tenants: Vec<Tenant<'a, repeats::Summed>>,
    timelines: timelines::Summed,
}

/// What all parts share.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub sorted: &'a Sorted,
    pub options: &'a Options,
    pub folder: &'a Path,
    /// Whether any new event has a time of day.
    pub has_times: bool,
    pub is_patch: bool,
}

impl<'a> Job<'a> {
    /// Adds the layers that need single events to `built`.
    pub fn write(
        self,
        steps: Option<RunStore>,
        progress: &(dyn Fn(Progress) + Sync),
        built: &mut Built,
    ) -> Result<Left, BuildError> {
        match (steps, &self.options.base) {
            (Some(steps), _) => return self.write_steps(steps, progress, built),
            (None, Some(base)) if base.manifest.summary.timelines.is_some() => {
                timelines::carry_forward(self, base, built)?;
            }
            // Repeats and paths cannot forget a user.
            (None, Some(base)) if self.options.to_scrub().is_none() => {
                carry_forward(base, self.folder, built)?;
            }
            (None, _) => {}
        }
        Ok(Left::default())
    }

    fn write_steps(
        self,
        steps: RunStore,
        progress: &(dyn Fn(Progress) + Sync),
        built: &mut Built,
    ) -> Result<Left, BuildError> {
        let (Job { sorted, options, folder, .. }, summary) =
            (self, &built.manifest.summary.clone());
        let users = &UserSteps::new(sorted, steps, summary.first_day());
        let earlier = options
            .base
            .as_ref()
            .map(|it| timelines::Earlier::read(it, summary.first_day()))
            .transpose()?;
        let parts = match &earlier {
            Some(earlier) if self.is_patch => earlier.parts(sorted, USERS_PER_PART_OF_A_PATCH),
            Some(earlier) => earlier.parts(sorted, USERS_PER_PART),
            None => users
                .part_starts(USERS_PER_PART)
                .into_iter()
                .map(|start| (start, &[][..]))
                .collect(),
        };
        let sum_part = |at: usize| {
            let ((start, shards), end) = (parts[at], parts.get(at + 1).map(|next| next.0));
            let tally =
                timelines::Tally::new(self, summary, at, earlier.as_ref().map(|it| (it, shards)))?;
            self.sum_part(users, (start, end), tally, summary)
        };

        let mut repeats = repeats::Sink::new(folder);
        let mut paths = paths::Sink::new(folder, sorted.event_names().iter().collect(), options);
        let mut timelines = timelines::Sink::new(self, earlier.as_ref());
        aggregate::in_order(parts.len(), options.threads_within_memory(), sum_part, |summed| {
            for (done, part) in (1..).zip(summed) {
                let part = part?;
                for tenant in part.tenants {
                    repeats.push(tenant.name, tenant.repeats)?;
                    paths.push(tenant.name, tenant.paths)?;
                }
                timelines.push(part.timelines)?;
                progress(Progress::Timelines { parts: done, of: parts.len() });
            }
            Ok::<_, BuildError>(())
        })?;

        let mut totals = Totals::default();
        totals += repeats.finish(built)?;
        totals += paths.finish(built)?;
        let has_paths = !options.layers.path_windows.is_empty();
        built.manifest.summary.extras =
            (has_paths || options.layers.has_repeats()).then(|| Extras {
                built_by: summary.generation.clone(),
                as_of: summary.as_of,
                horizon_days: summary.horizon_days,
                count_up_to: options.layers.count_up_to,
                path_windows: options.layers.path_windows.clone(),
                has_values: has_paths && options.has_values(),
                totals,
            });
        timelines.finish(built)
    }

    fn sum_part(
        self,
        users: &UserSteps<'a>,
        (start, end): (UserKey<'_>, Option<UserKey<'_>>),
        mut timelines: timelines::Tally<'_>,
        summary: &Summary,
    ) -> Result<Part<'a>, BuildError> {
        let finish = |Tenant::<repeats::Tally<'_>> { name, repeats, paths }| {
            Ok::<_, BuildError>(Tenant { name, repeats: repeats.finish(name)?, paths })
        };
        let (mut tenants, mut open) = (Vec::new(), None);
        users.for_each(start, end, |steps| {
            let name = steps.tenant;
            if let Some(finished) = open.take_if(|open: &mut Tenant<'_, _>| open.name != name) {
                tenants.push(finish(finished)?);
            }
            let tenant = open.get_or_insert_with(|| Tenant {
                name,
                repeats: repeats::Tally::new(self.sorted.event_names(), self.options),
                paths: paths::Tally::new(summary.as_of, self.options),
            });
            timelines.add_user(steps)?;
            steps.list.retain(|step| step.day <= summary.as_of);
            tenant.paths.add_user(steps);
            tenant.repeats.add_user(steps.list).map_err(BuildError::of_tenant(name))
        })?;
        tenants.extend(open.map(finish).transpose()?);
        Ok(Part { tenants, timelines: timelines.finish()? })
    }
}

/// Keeps the repeats and paths of a `base` that has no timelines, as they are.
fn carry_forward(base: &Base, folder: &Path, built: &mut Built) -> Result<(), BuildError> {
    let (old, new) = (&*base.manifest, &mut built.manifest);
    new.summary.extras = old.summary.extras.clone();
    (new.repeats, new.paths) = (old.repeats.clone(), old.paths.clone());
    for file in old.repeats.iter().chain(&old.paths) {
        let (content, target) = (base.read(file)?, folder.join(&file.path));
        let made = fs::create_dir_all(target.parent().unwrap_or(folder));
        made.and_then(|()| fs::write(target, content)).map_err(BuildError::Write)?;
    }
    let extras = built.manifest.summary.extras.iter();
    built
        .input
        .warnings
        .extend(extras.map(|it| Warning::CarriedForward(it.built_by.clone(), it.as_of)));
    Ok(())
}
