//! Adds the moves of users to the base's rows, a tenant at a time.

use std::iter::Peekable;

use sparse_index_core::{Day, Tally, manifest::DataFile};
use sparse_index_generation::read_tallies;

use crate::{Base, BuildError, aggregate, layers::sets::TenantSink};

/// A tenant, and how some of its users changed its rows.
pub(super) type Moves<'a> = (&'a str, Tally);

/// `moves` are in order of tenant, and may have several for one.
pub(super) fn write<'a>(
    base: &Base,
    moves: impl Iterator<Item = Result<Moves<'a>, BuildError>>,
    first_day: Day,
    sink: &mut TenantSink,
) -> Result<(), BuildError> {
    let mut join = Join { moves: moves.peekable(), first_day, sink };
    let files = &base.manifest.sets;
    // Decoding ahead keeps a second core busy once the last users are written.
    aggregate::in_order(
        files.len(),
        1,
        |number| read(base, &files[number]),
        |files| {
            for tenants in files {
                for (tenant, tally) in tenants? {
                    join.write_new_tenants(Some(&tenant))?;
                    join.write(&tenant, tally)?;
                }
            }
            join.write_new_tenants(None)
        },
    )
}

fn read(base: &Base, file: &DataFile) -> Result<Vec<(String, Tally)>, BuildError> {
    let mut tenants = Vec::new();
    let read = read_tallies(base.read(file)?, |tenant, tally| {
        tenants.push((tenant, tally));
        Ok(())
    });
    read.map(|()| tenants).map_err(|cause| base.damaged(file, cause))
}

struct Join<'s, M: Iterator> {
    moves: Peekable<M>,
    first_day: Day,
    sink: &'s mut TenantSink,
}

impl<'a, M: Iterator<Item = Result<Moves<'a>, BuildError>>> Join<'_, M> {
    /// Writes the tenants before `end`, which the base does not have.
    fn write_new_tenants(&mut self, end: Option<&str>) -> Result<(), BuildError> {
        while let Some((tenant, tally)) = self.next_if(|it| end.is_none_or(|end| it < end))? {
            self.write(tenant, tally)?;
        }
        Ok(())
    }

    fn write(&mut self, tenant: &str, mut tally: Tally) -> Result<(), BuildError> {
        while let Some((_, moves)) = self.next_if(|other| other == tenant)? {
            tally.merge(moves).map_err(BuildError::of_tenant(tenant))?;
        }
        tally.drop_before(self.first_day);
        let rows = tally.finish().map_err(BuildError::of_tenant(tenant))?;
        if rows.users() == 0 { Ok(()) } else { self.sink.push(tenant, rows) }
    }

    fn next_if(&mut self, wanted: impl Fn(&str) -> bool) -> Result<Option<Moves<'a>>, BuildError> {
        let is_due = |next: &M::Item| next.as_ref().map_or(true, |(tenant, _)| wanted(tenant));
        self.moves.next_if(is_due).transpose()
    }
}
