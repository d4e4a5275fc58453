//! A build, with what brute force needs to know about it.

use jiff::{Timestamp, tz::TimeZone};
use sparse_index_core::{Day, GenerationId, manifest::Summary};
use sparse_index_testkit::{Build, Event, START};

use super::{HORIZON_DAYS, Plot, Record, record::day_of};
use crate::dice::{Dice, hours, minutes};

const ZONES: [&str; 3] = ["UTC", "America/Los_Angeles", "Asia/Kolkata"];
/// A tenant and one of its users.
const ERASED: (usize, usize) = (0, 0);

pub struct Edition {
    pub build: Build,
    zone: TimeZone,
    /// For each of the story's records, its day here and whether the builder was given it.
    pub inputs: Vec<(Day, Input)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Included,
    Erased,
    /// It had not reached the lake.
    Missing,
}

impl Edition {
    pub fn new(plot: Plot, started: Timestamp, records: &[Record], dice: &Dice) -> Edition {
        let timezone = if plot.changes_zone { dice.pick(&ZONES) } else { ZONES[0] };
        let zone = TimeZone::get(timezone).unwrap();
        let lake_end = match started == START && plot.has_gap_before_stream {
            true => started - hours(2),
            false => started - dice.up_to(dice.pick(&[minutes(0), minutes(10), hours(2)])),
        };
        let is_erased = |record: &Record| {
            plot.erases_user && started > START && (record.tenant, record.user) == ERASED
        };
        let input = |record: &Record| match record.arrival {
            arrival if arrival < lake_end && is_erased(record) => Input::Erased,
            // A lake has some of what came after its end.
            arrival if arrival < lake_end || (arrival < started && dice.chance(0.3)) => {
                Input::Included
            }
            _ => Input::Missing,
        };
        let inputs: Vec<_> = records.iter().map(|it| (it.day_in(&zone), input(it))).collect();

        let included = records.iter().zip(&inputs).filter(|(_, it)| it.1 == Input::Included);
        let events = included.map(|(record, &(day, _))| {
            let event = record.to_event();
            Event { tenant: event.tenant, user: event.user, name: event.name, day }
        });
        let summary = Summary {
            as_of: Day(day_of(started, &zone).0 - dice.pick(&[0, 0, 1])),
            horizon_days: HORIZON_DAYS as u16,
            timezone: timezone.to_owned(),
            complete_until: Some(lake_end).filter(|_| dice.chance(0.93)),
            ..sparse_index_testkit::summary(GenerationId::new(started, 0))
        };
        Edition { build: Build::covering(summary, events.collect()), zone, inputs }
    }

    pub fn summary(&self) -> &Summary {
        &self.build.manifest.summary
    }

    pub fn day_at(&self, time: Timestamp) -> Day {
        day_of(time, &self.zone)
    }
}
