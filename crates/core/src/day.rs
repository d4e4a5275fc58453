use std::{fmt, str::FromStr};

use jiff::{SignedDuration, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

const EPOCH: Date = Date::constant(1970, 1, 1);

/// A calendar day in the index's time zone, as days since 1970-01-01. Written `YYYY-MM-DD`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String", inline, description = "", extend("format" = "date"))]
pub struct Day(pub i32);

impl Day {
    /// The first day of the window of `days` days that ends on this one.
    pub fn window_start(self, days: u16) -> Day {
        Day(self.0.saturating_sub(i32::from(days) - 1))
    }

    /// The length of the window from `start` through this day. Not positive if `start` is later.
    pub(crate) fn window_length(self, start: Day) -> i64 {
        i64::from(self.0) - i64::from(start.0) + 1
    }

    /// The first day of its week.
    pub fn monday(self) -> Day {
        // Day 0 was a Thursday.
        Day(self.0.saturating_sub(self.0.wrapping_add(3).rem_euclid(7)))
    }

    /// The date, if it lies within the years -9999 to 9999.
    pub fn date(self) -> Option<Date> {
        EPOCH.checked_add(SignedDuration::from_hours(24 * i64::from(self.0))).ok()
    }
}

impl From<Date> for Day {
    fn from(date: Date) -> Day {
        Day((date.duration_since(EPOCH).as_hours() / 24) as i32)
    }
}

impl FromStr for Day {
    type Err = String;

    fn from_str(text: &str) -> Result<Day, String> {
        let date = Date::strptime("%Y-%m-%d", text).ok().filter(|_| text.len() == 10);
        date.map(Day::from).ok_or_else(|| format!("{text:?} is not a date such as 2026-06-30"))
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.date() {
            Some(date) => fmt::Display::fmt(&date, f),
            None => write!(f, "day {}", self.0),
        }
    }
}

impl fmt::Debug for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Day {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Day, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

/// For `#[serde(with)]`: a [`Day`] as its number, since not every one has a date.
pub mod any_day {
    use super::{Day, Deserialize, Deserializer, Serializer};

    /// Writes it.
    pub fn serialize<S: Serializer>(Day(day): &Day, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i32(*day)
    }

    /// Reads it.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Day, D::Error> {
        i32::deserialize(deserializer).map(Day)
    }
}
