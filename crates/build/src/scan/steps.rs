//! One thread's single events, which it keeps only if the build has more than sets.

use std::ops::RangeInclusive;

use jiff::tz::TimeZone;
use sparse_index_core::{Calendar, Day, layers::timelines::format::Details};
use sparse_index_ingest::{Batch, Role, cells};

use super::{Names, decoded::Decoded};
use crate::{
    BuildError,
    aggregate::{RunStore, StepTable},
};

/// Room for the rows of one file.
const ROW_BITS: u32 = 40;

pub(super) struct SingleEvents<'a> {
    table: StepTable,
    runs: &'a RunStore,
    names: &'a Names,
    calendar: Calendar,
    /// Whether any has a time of day.
    pub has_times: bool,
    /// The last time that turned out to be a date alone.
    midnight: i64,
}

impl<'a> SingleEvents<'a> {
    pub fn new(runs: &'a RunStore, names: &'a Names, zone: &TimeZone) -> SingleEvents<'a> {
        let table = StepTable::new(names.properties.len());
        let calendar = Calendar::new(zone.clone());
        SingleEvents { table, runs, names, calendar, has_times: false, midnight: 0 }
    }

    /// Adds the rows of a batch that are on these `days`.
    pub fn add(
        &mut self,
        batch: &Batch<'_>,
        decoded: &Decoded<'_>,
        file: usize,
        days: RangeInclusive<Day>,
    ) -> Result<(), BuildError> {
        let moments = cells::moments(&batch.columns[Role::Time], batch.rules);
        let mut details = Details::default();
        for (row, moment) in moments.map_err(batch.unusable(Role::Time))?.into_iter().enumerate() {
            if let (Some((tenant, user, event, day)), Ok(moment)) = (decoded.row(row), moment)
                && days.contains(&day)
            {
                self.has_times = self.has_times || !self.is_a_date_alone(moment, day);
                decoded.details(row, &mut details);
                let place = || (file as u64) << ROW_BITS | batch.row_number(row);
                self.table.add((tenant, user), (event, day, moment), &details, place);
            }
        }
        if self.table.is_full() { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<(), BuildError> {
        self.table.drain_into(self.runs, &self.names.tenants).map_err(BuildError::Write)
    }

    fn is_a_date_alone(&mut self, moment: i64, day: Day) -> bool {
        std::mem::replace(&mut self.midnight, moment) == moment
            || self.calendar.is_a_date_alone(moment, day)
    }
}
