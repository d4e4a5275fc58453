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

use sparse_index_core::manifest::{Extras, Summary, Totals};

use crate::{
    Base, BuildError, Built, Options, Progress, Warning,
    aggregate::{self, Corrections, RunStore, Sorted, UserKey, UserSteps},
};

/// A part is one thread's task, and holds shards of at most so many users.
const USERS_PER_PART: usize = 128_000;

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
}

impl<'a> Job<'a> {
    /// Adds the layers that need single events to `built`, and says what the sets must learn of them.
    pub fn write(
        self,
        steps: RunStore,
        progress: &(dyn Fn(Progress) + Sync),
        built: &mut Built,
    ) -> Result<Corrections, BuildError> {
        let (Job { sorted, options, folder, .. }, summary) =
            (self, &built.manifest.summary.clone());
        let users = &UserSteps::new(sorted, steps, summary.first_day());
        let earlier =
            options.base.as_ref().map(|it| timelines::Earlier::read(it, summary)).transpose()?;
        let parts = match &earlier {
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
        let mut timelines = timelines::Sink::new(self);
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

/// Keeps the layers of `base` that this build cannot add to, as they are.
pub(crate) fn carry_forward(
    base: &Base,
    folder: &Path,
    built: &mut Built,
) -> Result<(), BuildError> {
    for file in built.manifest.carry_forward(&base.manifest) {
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
