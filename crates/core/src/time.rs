//! When an event happened, and on which day that is.

use jiff::{
    SignedDuration, Timestamp,
    civil::DateTime,
    tz::{Offset, TimeZone},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Day, query::MICROS_PER_DAY};

const SECONDS_PER_DAY: i64 = 86_400;

/// An event's time before a time zone has made it a day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum EventTime {
    /// A moment, in seconds since the epoch.
    Instant(i64),
    /// A date, or a time with no offset: it is on this day in every zone.
    Date(Day),
}

/// Stands for a `Timestamp` in a JSON Schema.
#[derive(JsonSchema)]
#[schemars(with = "String", inline, description = "", extend("format" = "date-time"))]
pub struct TimestampSchema;

/// The days of one time zone.
#[derive(Clone, Debug)]
pub struct Calendar {
    zone: TimeZone,
    /// Spares a look-up for each event in a zone such as UTC.
    fixed_offset: Option<Offset>,
}

impl Calendar {
    /// Days that begin at midnight in `zone`.
    pub fn new(zone: TimeZone) -> Calendar {
        Calendar { fixed_offset: zone.to_fixed_offset().ok(), zone }
    }

    /// The day on which `time` falls.
    #[inline]
    pub fn day(&self, time: EventTime) -> Day {
        let second = match time {
            EventTime::Date(day) => return day,
            EventTime::Instant(second) => second,
        };
        let offset = self.fixed_offset.unwrap_or_else(|| self.offset_at(second));
        let day = second.saturating_add(offset.seconds().into()).div_euclid(SECONDS_PER_DAY);
        Day(day.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
    }

    /// In microseconds since the epoch, the moment so many `micros` after `time` began. A date
    /// begins at this zone's midnight, and its hours are those of the clock.
    pub fn moment(&self, time: EventTime, micros: u64) -> i64 {
        match time {
            EventTime::Instant(second) => {
                second.saturating_mul(1_000_000).saturating_add_unsigned(micros)
            }
            EventTime::Date(Day(day)) => {
                let midnight = i64::from(day).saturating_mul(MICROS_PER_DAY);
                on_clock(midnight.saturating_add_unsigned(micros), &self.zone)
            }
        }
    }

    /// Many tools write a date as its midnight, in the index's zone or in UTC.
    pub fn is_a_date_alone(&self, moment: i64, day: Day) -> bool {
        moment % MICROS_PER_DAY == 0 || moment == self.moment(EventTime::Date(day), 0)
    }

    /// Placeholders such as 9999-12-31 lie just past the range of a `Timestamp`.
    fn offset_at(&self, second: i64) -> Offset {
        Timestamp::from_second(second).map_or(Offset::UTC, |time| self.zone.to_offset(time))
    }
}

/// The moment at which the clocks of `zone` show so many microseconds since the epoch.
pub fn on_clock(micros: i64, zone: &TimeZone) -> i64 {
    let epoch = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
    let time = epoch.saturating_add(SignedDuration::from_micros(micros));
    // Placeholders such as 9999-12-31 lie just past the range of a `Timestamp`.
    zone.to_timestamp(time).map_or(micros, |instant| instant.as_microsecond())
}
