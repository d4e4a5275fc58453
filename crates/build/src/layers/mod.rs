//! How each layer is built, a module each.
//!
//! The sets come from each user's last days. The other layers need single events, and share one
//! pass over them: each has a `Tally` for some users of a tenant, and a `Sink` that joins those in
//! order and writes the files.

mod paths;
mod repeats;
pub(crate) mod sets;

use std::{fs, path::Path};

use sparse_index_core::{
    layers::Layer,
    manifest::{Extras, Summary, Totals},
};

use crate::{
    Base, BuildError, Built, Options, Progress, Warning,
    aggregate::{self, RunStore, Sorted, UserKey, UserSteps},
};

/// Users have far more paths than sets, so these parts are smaller than those of `users/`.
const USERS_PER_PART: usize = 100_000;

/// Some users of one tenant, who may have more in other parts.
struct Tenant<'a, Repeats> {
    name: &'a str,
    repeats: Repeats,
    paths: paths::Tally<'a>,
}

/// Adds the layers that need single events to `built`.
pub(crate) fn write(
    sorted: &Sorted,
    steps: RunStore,
    options: &Options,
    folder: &Path,
    progress: &(dyn Fn(Progress) + Sync),
    built: &mut Built,
) -> Result<(), BuildError> {
    let (users, summary) = (&UserSteps::new(sorted, steps), &built.manifest.summary);
    let starts = users.part_starts(USERS_PER_PART);
    let sum_part = |at: usize| {
        sum_part(users, (starts[at], starts.get(at + 1).copied()), sorted, options, summary)
    };
    let mut repeats = repeats::Sink::new(folder);
    let mut paths = paths::Sink::new(folder, sorted.event_names().iter().collect(), options);
    aggregate::in_order(starts.len(), options.threads_within_memory(), sum_part, |parts| {
        for (done, part) in (1..).zip(parts) {
            for tenant in part? {
                repeats.push(tenant.name, tenant.repeats)?;
                paths.push(tenant.name, tenant.paths)?;
            }
            progress(Progress::Written { parts: done, of: starts.len() });
        }
        Ok::<_, BuildError>(())
    })?;

    let mut extras = Extras {
        built_by: summary.generation.clone(),
        as_of: summary.as_of,
        horizon_days: summary.horizon_days,
        count_up_to: options.layers.count_up_to,
        path_windows: options.layers.path_windows.clone(),
        has_values: options.has_values(),
        totals: Totals::default(),
    };
    extras.totals += repeats.finish(built)?;
    extras.totals += paths.finish(built)?;
    built.manifest.summary.extras = Some(extras);
    Ok(())
}

fn sum_part<'a>(
    users: &UserSteps<'a>,
    (start, end): (UserKey<'_>, Option<UserKey<'_>>),
    sorted: &'a Sorted,
    options: &'a Options,
    summary: &Summary,
) -> Result<Vec<Tenant<'a, repeats::Summed>>, BuildError> {
    let finish = |Tenant::<repeats::Tally<'_>> { name, repeats, paths }| {
        Ok::<_, BuildError>(Tenant { name, repeats: repeats.finish(name)?, paths })
    };
    let (mut tenants, mut open, first_day) = (Vec::new(), None, summary.first_day());
    users.for_each(start, end, |name, steps| {
        if let Some(finished) = open.take_if(|open: &mut Tenant<'_, _>| open.name != name) {
            tenants.push(finish(finished)?);
        }
        let tenant = open.get_or_insert_with(|| Tenant {
            name,
            repeats: repeats::Tally::new(sorted.event_names(), options),
            paths: paths::Tally::new(summary.as_of, options),
        });
        steps.retain(|step| step.day >= first_day);
        tenant.repeats.add_user(steps).map_err(BuildError::of_tenant(name))?;
        tenant.paths.add_user(steps);
        Ok(())
    })?;
    tenants.extend(open.map(finish).transpose()?);
    Ok(tenants)
}

/// Copies the layers of `base` that take no new events into `folder`, as they are.
pub(crate) fn carry_forward(
    base: &Base,
    folder: &Path,
    built: &mut Built,
) -> Result<(), BuildError> {
    let carried = || Layer::ALL.iter().filter(|layer| !layer.takes_new_events());
    for file in carried().flat_map(|layer| layer.files(&base.manifest)) {
        let (content, target) = (base.read(file)?, folder.join(&file.path));
        let made = fs::create_dir_all(target.parent().unwrap_or(folder));
        made.and_then(|()| fs::write(target, content)).map_err(BuildError::Write)?;
    }
    built.manifest.carry_forward(&base.manifest);
    let span = carried().find_map(|layer| layer.span(&base.manifest.summary));
    built
        .input
        .warnings
        .extend(span.map(|it| Warning::CarriedForward(it.built_by.clone(), it.as_of)));
    Ok(())
}
