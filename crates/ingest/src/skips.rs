//! What becomes of a row that lacks a cell, or has one that cannot be read.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{BadRow, Batch, Error, Role, cells::Flaw};

/// Counts the rows that one thread leaves out.
#[derive(Default, Serialize, Deserialize)]
pub struct Skips {
    /// Whether unreadable rows are counted, instead of stopping at the first.
    skips_bad_rows: bool,
    /// By cause.
    pub skipped: Skipped,
    /// The first few unreadable rows.
    pub bad_rows: Vec<BadRow>,
}

impl Skips {
    /// How many unreadable rows are described.
    pub const SHOWN: usize = 5;

    /// None so far.
    pub fn new(skips_bad_rows: bool) -> Skips {
        Skips { skips_bad_rows, ..Skips::default() }
    }

    /// Takes a row of `batch`, with the flaw of each cell that has one.
    ///
    /// A null cell comes first: SQL would skip the row without reading its other cells.
    #[cold]
    pub fn add_row(
        &mut self,
        batch: &Batch<'_>,
        row: usize,
        flaws: &[(Role, Flaw)],
    ) -> Result<(), Error> {
        if let Some(&(role, _)) = flaws.iter().find(|&&(_, flaw)| flaw == Flaw::Null) {
            *self.skipped.without(role) += 1;
            return Ok(());
        }
        let Some(&(role, flaw)) = flaws.first() else { return Ok(()) };
        let describe =
            || batch.bad_row(row, flaw.describe(batch.name(role), &batch.raw_cell(role, row)));
        if flaw.affects_many() {
            return Err(Error::Misread(describe()));
        }
        // When the build stops here, a row that could not be split may have come first.
        let unsplit = batch.unreadable.first().filter(|_| !self.skips_bad_rows);
        self.add_unreadable(|| unsplit.into_iter().cloned().fold(describe(), Ord::min))
    }

    /// Takes the rows of `batch` that are not in its columns, and gives their number.
    pub fn add_rest(&mut self, batch: Batch<'_>) -> Result<u64, Error> {
        let rows = batch.unreadable.len() as u64 + batch.skipped.total();
        self.skipped.add(batch.skipped);
        batch.unreadable.into_iter().try_for_each(|bad| self.add_unreadable(|| bad))?;
        Ok(rows)
    }

    fn add_unreadable(&mut self, describe: impl FnOnce() -> BadRow) -> Result<(), Error> {
        if !self.skips_bad_rows {
            return Err(Error::Row(describe()));
        }
        self.skipped.unreadable += 1;
        if self.bad_rows.len() < Skips::SHOWN {
            self.bad_rows.push(describe());
        }
        Ok(())
    }
}

/// Rows that do not count, each under the first cause that applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// An export's item fails the mapping's conditions.
    pub other_items: u64,
    /// Those of users who were erased.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub erased: u64,
    /// The tenant is null or empty.
    pub no_tenant: u64,
    /// The user is null or empty.
    pub no_user: u64,
    /// The event is null or empty.
    pub no_event: u64,
    /// The time is null or empty.
    pub no_time: u64,
    /// The row cannot be read.
    pub unreadable: u64,
    /// The day is after the as-of day, or after today.
    pub after_as_of: u64,
    /// The day is before the longest window.
    pub before_horizon: u64,
}

impl Skipped {
    /// All of them.
    pub fn total(mut self) -> u64 {
        self.by_cause().into_iter().map(|(rows, _)| *rows).sum()
    }

    /// Adds those of another part of the input.
    pub fn add(&mut self, mut other: Skipped) {
        for ((rows, _), (more, _)) in self.by_cause().into_iter().zip(other.by_cause()) {
            *rows += *more;
        }
    }

    /// The rows whose cell for `role` is null or empty.
    pub(crate) fn without(&mut self, role: Role) -> &mut u64 {
        let Skipped { no_tenant, no_user, no_event, no_time, .. } = self;
        [no_tenant, no_user, no_event, no_time][role.position()]
    }

    fn by_cause(&mut self) -> [(&mut u64, &'static str); 9] {
        [
            (&mut self.other_items, "of other kinds"),
            (&mut self.erased, "of erased users"),
            (&mut self.no_tenant, "with no tenant"),
            (&mut self.no_user, "with no user"),
            (&mut self.no_event, "with no event"),
            (&mut self.no_time, "with no time"),
            (&mut self.unreadable, "unreadable"),
            (&mut self.after_as_of, "after the as-of day"),
            (&mut self.before_horizon, "outside the horizon"),
        ]
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut skipped = *self;
        let causes = skipped.by_cause().into_iter().filter(|(rows, _)| **rows > 0);
        let causes: Vec<_> = causes.map(|(rows, cause)| format!("{rows} {cause}")).collect();
        f.write_str(&causes.join(", "))
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
