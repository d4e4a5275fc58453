//! One thread's single events, which it keeps only if the build has repeats or paths.

use std::ops::RangeInclusive;

use arrow_schema::ArrowError;
use sparse_index_core::Day;
use sparse_index_ingest::{Batch, Role, cells};

use super::decoded::Decoded;
use crate::{
    Options,
    aggregate::{Step, StepTable},
};

/// Adds the rows of a batch that may turn out to be within `horizon`.
pub(super) fn gather(
    table: &mut StepTable,
    batch: &Batch<'_>,
    decoded: &Decoded<'_>,
    horizon: RangeInclusive<Day>,
    options: &Options,
) -> Result<(), ArrowError> {
    let longest = options.layers.path_windows.last().copied().unwrap_or(0);
    let paths_from = Day(horizon.start().0 + i32::from(options.horizon_days - longest));
    let is_on_path = |day| longest > 0 && day >= paths_from;
    let moments = match decoded.days.iter().flatten().any(|&day| is_on_path(day)) {
        true => cells::moments(&batch.columns[Role::Time], batch.rules)?,
        false => Vec::new(),
    };
    for row in 0..decoded.days.len() {
        let Some((tenant, user, event, day)) =
            decoded.row(row).filter(|it| horizon.contains(&it.3))
        else {
            continue;
        };
        if is_on_path(day) {
            let (order, value) = (decoded.order(row), decoded.value(row));
            table.add(
                tenant,
                user,
                Step {
                    moment: moments.get(row).and_then(|moment| moment.ok()),
                    order,
                    event,
                    day,
                    value,
                },
            );
        } else if options.layers.has_repeats() {
            table.add(tenant, user, Step { moment: None, order: None, event, day, value: None });
        }
    }
    Ok(())
}
