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

use serde::{Deserialize, Serialize};
use sparse_index_core::{
    layers::timelines::Directory,
    manifest::{Extras, Summary},
    threads::in_order,
};
use timelines::{Earlier, TenantShard};

use crate::{
    Base, BuildError, Built, Options, Progress, Warning,
    aggregate::{Corrections, RunStore, Sorted, UserKey, UserSteps},
};

/// A part is one thread's task, and holds shards of at most so many users.
pub(crate) const USERS_PER_PART: usize = 128_000;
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
#[derive(Serialize, Deserialize)]
struct Tenant {
    name: String,
    repeats: repeats::Summed,
    paths: paths::Summed,
}

/// One range of users.
#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    tenants: Vec<Tenant>,
    pub timelines: timelines::Summed,
}

/// Joins the parts, which it takes in order.
pub(crate) struct Sinks<'a> {
    options: &'a Options,
    repeats: repeats::Sink,
    paths: paths::Sink<'a>,
    timelines: timelines::Sink<'a>,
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
        let (Job { sorted, options, .. }, summary) = (self, &built.manifest.summary.clone());
        let users = &UserSteps::new(sorted, steps, summary.first_day());
        let earlier =
            options.base.as_ref().map(|it| Earlier::read(it, summary.first_day())).transpose()?;
        let parts = match &earlier {
            Some(earlier) if self.is_patch => earlier.parts(sorted, USERS_PER_PART_OF_A_PATCH),
            Some(earlier) => earlier.parts(sorted, USERS_PER_PART),
            None => {
                let starts = sorted.part_starts(summary.first_day(), USERS_PER_PART);
                starts.into_iter().map(|start| (start, &[][..])).collect()
            }
        };
        let sum_part = |at: usize| {
            let ((start, shards), end) = (parts[at], parts.get(at + 1).map(|next| next.0));
            self.sum_part(users, (at, start, end), earlier.as_ref().map(|it| (it, shards)), summary)
        };
        let mut sinks = self.sinks(earlier.as_ref());
        in_order(parts.len(), options.threads_within_memory(), sum_part, |summed| {
            for (done, part) in (1..).zip(summed) {
                sinks.push(options.go_on().and(part)?)?;
                progress(Progress::Timelines { parts: done, of: parts.len() });
            }
            Ok::<_, BuildError>(())
        })?;
        sinks.finish(built)
    }

    /// Writes the blocks of the part with this number, first key and end, and sums up its users.
    pub fn sum_part(
        self,
        users: &UserSteps<'a>,
        (number, start, end): (usize, UserKey<'_>, Option<UserKey<'_>>),
        earlier: Option<(&'a Earlier<'a>, &'a [TenantShard])>,
        summary: &'a Summary,
    ) -> Result<Part, BuildError> {
        type Open<'a> = (&'a str, repeats::Tally<'a>, paths::Tally<'a>);
        let finish = |(name, repeats, paths): Open<'_>| {
            let (repeats, paths) = (repeats.finish(name)?, paths.finish());
            Ok::<_, BuildError>(Tenant { name: name.to_owned(), repeats, paths })
        };
        let mut timelines = timelines::Tally::new(self, summary, number, earlier)?;
        let (mut tenants, mut open) = (Vec::new(), None::<Open<'_>>);
        users.for_each(start, end, |steps| {
            let name = steps.tenant;
            tenants.extend(open.take_if(|open| open.0 != name).map(finish).transpose()?);
            let (_, repeats, paths) = open.get_or_insert_with(|| {
                let repeats = repeats::Tally::new(self.sorted.event_names(), self.options);
                (name, repeats, paths::Tally::new(summary.as_of, self.options))
            });
            timelines.add_user(steps)?;
            steps.list.retain(|step| step.day <= summary.as_of);
            paths.add_user(steps);
            repeats.add_user(steps.list).map_err(BuildError::of_tenant(name))
        })?;
        tenants.extend(open.map(finish).transpose()?);
        Ok(Part { tenants, timelines: timelines.finish()? })
    }

    pub fn sinks(self, earlier: Option<&'a Earlier<'a>>) -> Sinks<'a> {
        let Job { sorted, options, folder, .. } = self;
        Sinks {
            options,
            repeats: repeats::Sink::new(folder),
            paths: paths::Sink::new(folder, sorted.event_names().iter().collect(), options),
            timelines: timelines::Sink::new(self, earlier),
        }
    }
}

impl Sinks<'_> {
    pub fn push(&mut self, part: Part) -> Result<(), BuildError> {
        for Tenant { name, repeats, paths } in part.tenants {
            self.repeats.push(&name, repeats)?;
            self.paths.push(name, paths)?;
        }
        self.timelines.push(part.timelines)
    }

    pub fn finish(self, built: &mut Built) -> Result<Left, BuildError> {
        let (options, mut totals) = (self.options, self.repeats.finish(built)?);
        totals += self.paths.finish(built)?;
        let (summary, has_paths) =
            (&mut built.manifest.summary, !options.layers.path_windows.is_empty());
        summary.extras = (has_paths || options.layers.has_repeats()).then(|| Extras {
            built_by: summary.generation.clone(),
            as_of: summary.as_of,
            horizon_days: summary.horizon_days,
            count_up_to: options.layers.count_up_to,
            path_windows: options.layers.path_windows.clone(),
            has_values: has_paths && options.has_values(),
            totals,
        });
        self.timelines.finish(built)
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
