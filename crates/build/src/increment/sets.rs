//! Adds the moves of users to the floor's rows, a file at a time.

use std::{collections::BTreeMap, ops::Bound};

use sparse_index_core::{
    Moves, Tally, TenantRows, layers::sets::pack, manifest::Totals, page::TenantSummary,
    threads::in_order,
};
use sparse_index_generation::read_tallies;

use super::Job;
use crate::{Base, BuildError, layers::sets::TenantSink};

/// A tenant's new rows, and for a patch their size, if it has moves.
type Tenant = (String, TenantRows, Option<TenantSummary>);

/// For a patch, gives the size of each tenant of `moves`.
pub(super) fn write(
    job: Job<'_>,
    base: &Base,
    moves: &BTreeMap<String, Moves>,
    sink: &mut TenantSink,
) -> Result<Vec<TenantSummary>, BuildError> {
    let (files, mut changed) = (base.manifest.sets.len().max(1), Vec::new());
    let merge_file = |number| merge_file(job, base, number, moves);
    in_order(files, job.options.threads_within_memory(), merge_file, |files| {
        for tenants in files {
            for (tenant, rows, summary) in tenants? {
                changed.extend(summary);
                if rows.users() > 0 {
                    sink.push(&tenant, rows)?;
                }
            }
        }
        Ok(changed)
    })
}

/// The first file also takes the tenants before its first.
fn merge_file(
    job: Job<'_>,
    base: &Base,
    number: usize,
    moves: &BTreeMap<String, Moves>,
) -> Result<Vec<Tenant>, BuildError> {
    let files = &base.manifest.sets;
    let start = files.get(number).filter(|_| number > 0).map_or("", |file| &file.first_tenant);
    let end =
        files.get(number + 1).map_or(Bound::Unbounded, |it| Bound::Excluded(&*it.first_tenant));
    let own = moves.range::<str, _>((Bound::Included(start), end));
    let mut tallies = BTreeMap::from_iter(own.map(|(it, _)| (it.clone(), Tally::default())));
    if let Some(file) = files.get(number) {
        let keep = |tenant, tally| Ok(_ = tallies.insert(tenant, tally));
        read_tallies(base.read(file)?, keep).map_err(|cause| base.damaged(file, cause))?;
    }
    let finish = |(tenant, mut tally): (String, Tally)| {
        let (own, invalid) = (moves.get(&tenant), BuildError::of_tenant(&tenant));
        own.iter().try_for_each(|moves| moves.add_to(&mut tally)).map_err(&invalid)?;
        tally.drop_before(job.first_day);
        let rows = tally.finish().map_err(invalid)?;
        let summary = own.filter(|_| job.is_patch).map(|_| {
            let pages = pack(&tenant, job.options.horizon_days, &rows).unwrap_or_default();
            TenantSummary::new(tenant.clone(), Totals::of(&rows), rows.events().len(), &pages)
        });
        Ok((tenant, rows, summary))
    };
    tallies.into_iter().map(finish).collect()
}
