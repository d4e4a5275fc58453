//! When an event happened, however that is spelled.

mod moment;
mod spelling;

use jiff::tz::TimeZone;
pub(crate) use moment::Moment;
use sparse_index_core::{Calendar, Day};

use crate::{Error, Preset, Settings, quote};

/// Why a cell is not a time. Each completes a sentence about the cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTime {
    #[error("is empty")]
    Empty,
    #[error("is not a time in a known spelling")]
    UnknownSpelling,
    #[error("does not match the time format")]
    WrongFormat,
    #[error("is not a date and time that exists")]
    NoSuchTime,
    #[error("is too small for an epoch time")]
    SmallNumber,
    #[error("could have its day or its month first")]
    AmbiguousDate,
    #[error("has a year of two digits, for which the time format needs %y, not %Y")]
    ShortYear,
}

/// How the times of some input are read.
#[derive(Clone)]
pub(crate) struct Times {
    format: Option<String>,
    /// That of times with no offset, unless it is the index's.
    input_zone: Option<TimeZone>,
    /// Mixpanel's older projects count the seconds on their own clock.
    epoch_is_on_clock: bool,
    pub zone: TimeZone,
    pub calendar: Calendar,
}

impl Times {
    pub fn new(settings: &Settings, zone: &TimeZone) -> Result<Times, Error> {
        let format = settings.time_format.clone();
        if format.as_ref().is_some_and(|format| !moment::is_format(format)) {
            let advice =
                "--time-format takes a strftime pattern such as %d/%m/%Y, epoch-days or excel";
            return Err(Error::Options(advice.to_owned()));
        }
        let named = |name: &String| {
            TimeZone::get(name)
                .map_err(|_| Error::Options(format!("there is no zone {}", quote(name))))
        };
        let given = settings.input_timezone.as_ref().map(named).transpose()?;
        Ok(Times {
            format,
            epoch_is_on_clock: given.is_some() && settings.preset == Some(Preset::Mixpanel),
            input_zone: (given.or(settings.preset.map(|_| TimeZone::UTC)))
                .filter(|input| input.iana_name() != zone.iana_name()),
            zone: zone.clone(),
            calendar: Calendar::new(zone.clone()),
        })
    }

    #[inline]
    pub fn parse(&self, text: &str) -> Result<Moment, InvalidTime> {
        Ok(match Moment::parse(text, self.format.as_deref())? {
            Moment::Instant(micros) if self.epoch_is_on_clock && !text.contains(':') => {
                self.on_clock(micros)
            }
            Moment::Clock(micros) => self.on_clock(micros),
            moment => moment,
        })
    }

    /// A time with no offset, from microseconds since its clock showed the epoch.
    #[inline]
    pub fn on_clock(&self, micros: i64) -> Moment {
        let moment = Moment::Clock(micros);
        self.input_zone.as_ref().map_or(moment, |zone| Moment::Instant(moment.micros(zone)))
    }

    /// Whether numbers and times with no offset mean what they would with no options.
    pub fn is_plain(&self) -> bool {
        self.format.is_none() && self.input_zone.is_none() && !self.epoch_is_on_clock
    }

    pub fn has_format(&self) -> bool {
        self.format.is_some()
    }

    #[inline]
    pub fn day(&self, moment: Moment) -> Day {
        self.calendar.day(moment.into())
    }
}
