//! A build, with what brute force needs to know about it.

use std::sync::Arc;

use jiff::{Timestamp, tz::TimeZone};
use serde_json::json;
use sparse_index_build::{LayerOptions, Options};
use sparse_index_core::{
    Day, GenerationId,
    erased::{Erased, Erasure},
    manifest::Summary,
};
use sparse_index_ingest::Settings;
use sparse_index_testkit::{Build, Event, START};

use super::{HORIZON_DAYS, NAMES, Plot, Record, TENANTS, record::day_of, user_id};
use crate::dice::{Dice, hours, minutes};

const ZONES: [&str; 3] = ["UTC", "America/Los_Angeles", "Asia/Kolkata"];
/// A tenant and one of its users.
const DROPPED: (usize, usize) = (0, 0);
/// With so many users whom the stream never touches, a fold on the same day is a patch.
const BYSTANDERS: usize = 120;

pub struct Edition {
    pub build: Build,
    /// What the real builder was given. Other builds are made in a way of their own, as by Spark.
    input: Option<(String, Options)>,
    zone: TimeZone,
    /// For each of the story's records, its day here and whether the builder was given it.
    pub inputs: Vec<(Day, Input)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Included,
    /// It had been removed from the lake.
    Dropped,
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
        let is_dropped = |record: &Record| {
            plot.drops_user && started > START && (record.tenant, record.user) == DROPPED
        };
        let input = |record: &Record| match record.arrival {
            arrival if arrival < lake_end && is_dropped(record) => Input::Dropped,
            // A lake has some of what came after its end.
            arrival if arrival < lake_end || (arrival < started && dice.chance(0.3)) => {
                Input::Included
            }
            _ => Input::Missing,
        };
        let inputs: Vec<_> = records.iter().map(|it| (it.day_in(&zone), input(it))).collect();

        let included = (0..records.len()).filter(|&number| inputs[number].1 == Input::Included);
        let summary = Summary {
            as_of: Day(day_of(started, &zone).0 - dice.pick(&[0, 0, 1])),
            horizon_days: HORIZON_DAYS as u16,
            timezone: timezone.to_owned(),
            complete_until: Some(lake_end).filter(|_| dice.chance(0.93)),
            ..sparse_index_testkit::summary(GenerationId::new(started, 0))
        };
        if !plot.has_timelines && !plot.erases {
            let event = |number: usize| {
                let (Record { tenant, user, name, .. }, day) = (&records[number], inputs[number].0);
                let user = user_id((*tenant, *user));
                let (tenant, name) = (TENANTS[*tenant].to_owned(), NAMES[*name].to_owned());
                Event { tenant, user, name, day }
            };
            let build = Build::covering(summary, included.map(event).collect());
            return Edition { build, input: None, zone, inputs };
        }
        let bystanders = (0..BYSTANDERS).map(|user| bystander(user, summary.as_of));
        let lines = String::from_iter(included.map(|it| records[it].to_line(it)).chain(bystanders));
        let options = options(plot, &summary, &zone);
        let build = Build::of_file(summary.generation, lines.clone(), &options);
        Edition { build, input: Some((lines, options)), zone, inputs }
    }

    /// What the builder makes of the same input once some users have been erased.
    pub fn without(&self, erased: (Erasure, Arc<Erased>)) -> Build {
        let (lines, options) = self.input.clone().unwrap();
        let options = Options { erased: Some(erased), ..options };
        Build::of_file(self.build.id().clone(), lines, &options)
    }

    pub fn summary(&self) -> &Summary {
        &self.build.manifest.summary
    }

    pub fn day_at(&self, time: Timestamp) -> Day {
        day_of(time, &self.zone)
    }
}

fn bystander(user: usize, day: Day) -> String {
    let line = json!({
        "tenant": "z", "user_id": user, "event": NAMES[0], "timestamp": day,
        "record": null, "row_id": user,
    });
    format!("{line}\n")
}

fn options(plot: Plot, summary: &Summary, zone: &TimeZone) -> Options {
    let started = summary.generation.started();
    let sets_only = !plot.has_timelines || (plot.upgrades && started == START);
    let mut layers = LayerOptions { sets_only, ..LayerOptions::default() };
    if plot.has_extras && !sets_only {
        (layers.count_up_to, layers.path_windows) = (2, vec![summary.horizon_days]);
    }
    Options {
        rows: if sets_only { Settings::default() } else { plot.settings() },
        timezone: zone.clone(),
        as_of: Some(summary.as_of),
        horizon_days: summary.horizon_days,
        complete_until: summary.complete_until,
        layers,
        threads: 1,
        ..Options::default()
    }
}
