//! An event's time to the microsecond, which orders a path. An [`EventTime`] is its coarse form.

use jiff::{
    civil::{Date, DateTime},
    fmt::strtime,
    tz::TimeZone,
};
use sparse_index_core::{Day, EventTime, on_clock};

use super::{InvalidTime, spelling};

const MICROS: i64 = 1_000_000;
const MICROS_PER_DAY: i64 = 86_400 * MICROS;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// The formats that count days, each with the number that it gives to 1970-01-01.
const DAY_NUMBERS: [(&str, f64); 2] = [("epoch-days", 0.0), ("excel", 25_569.0)];

/// When exactly an event happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    /// Microseconds since the epoch.
    Instant(i64),
    /// A time with no offset, as microseconds since its clock showed the epoch.
    Clock(i64),
    /// A date alone, which is that day in every zone.
    Date(Day),
}

pub(super) fn is_format(text: &str) -> bool {
    text.contains('%') || DAY_NUMBERS.iter().any(|&(name, _)| name == text)
}

impl Moment {
    /// A date such as 20260630, with or without a time, or an epoch time whose size gives its unit.
    #[inline]
    pub fn from_number(number: i64) -> Result<Moment, InvalidTime> {
        let (date, clock) = match number {
            1900_0101..=2199_1231 => (number, None),
            1990_0101_0000..=2199_1231_2359 => (number / 10_000, Some(number % 10_000 * 100)),
            19_900_101_000_000..=21_991_231_235_959 => (number / MICROS, Some(number % MICROS)),
            1..100_000_000 => return Err(InvalidTime::SmallNumber),
            _ => {
                return Ok(Moment::Instant(match micros_per_tick(number) {
                    Some(micros) => number * micros,
                    None => number.div_euclid(1_000),
                }));
            }
        };
        let date = Date::new((date / 10_000) as i16, (date / 100 % 100) as i8, (date % 100) as i8);
        let day = Day::from(date.map_err(|_| InvalidTime::NoSuchTime)?);
        Ok(clock.map_or(Moment::Date(day), |clock| {
            // Digits past 23:59:59 stay on their day.
            let second =
                (clock / 10_000 * 3_600 + clock / 100 % 100 * 60 + clock % 100).min(86_399);
            Moment::Clock(i64::from(day.0) * MICROS_PER_DAY + second * MICROS)
        }))
    }

    /// Reads text by a format, or else in one of the usual spellings.
    #[inline]
    pub fn parse(text: &str, format: Option<&str>) -> Result<Moment, InvalidTime> {
        // It can mean nothing else, unless the format too begins with the year.
        if format.is_none_or(|format| !format.starts_with("%Y"))
            && let Some(moment) = Moment::plain_iso(text.as_bytes())
        {
            return Ok(moment);
        }
        match (text.trim(), format) {
            ("", _) => Err(InvalidTime::Empty),
            (text, Some(format)) => Moment::formatted(format, text),
            (text, None) => Moment::usual(text),
        }
    }

    /// Microseconds since the epoch, where a time with no offset is on the clock of `zone`.
    pub fn micros(self, zone: &TimeZone) -> i64 {
        match self {
            Moment::Instant(micros) => micros,
            Moment::Clock(micros) => on_clock(micros, zone),
            Moment::Date(Day(day)) => on_clock(i64::from(day).saturating_mul(MICROS_PER_DAY), zone),
        }
    }

    /// What its [`EventTime`] leaves out, in microseconds.
    pub fn remainder(self) -> u64 {
        match self {
            Moment::Instant(micros) => micros.rem_euclid(MICROS).unsigned_abs(),
            Moment::Clock(micros) => micros.rem_euclid(MICROS_PER_DAY).unsigned_abs(),
            Moment::Date(_) => 0,
        }
    }

    /// `2026-06-30`, or `2026-06-30T14:30:00.123Z` with or without its fraction and its `Z`. Most
    /// exports write these, and this is several times faster than reading every spelling.
    #[inline]
    fn plain_iso(text: &[u8]) -> Option<Moment> {
        let number = |digits: &[u8]| {
            let add =
                |sum, digit: &u8| Some(sum * 10 + i64::from(char::from(*digit).to_digit(10)?));
            digits.iter().try_fold(0, add)
        };
        let (date @ [_, _, _, _, b'-', _, _, b'-', _, _], rest) = text.split_first_chunk()? else {
            return None;
        };
        let (year, month, day) = (number(&date[..4])?, number(&date[5..7])?, number(&date[8..])?);
        let day = Day::from(Date::new(year as i16, month as i8, day as i8).ok()?);
        let Some((clock @ [b'T' | b' ', _, _, b':', _, _, b':', _, _], rest)) =
            rest.split_first_chunk()
        else {
            return rest.is_empty().then_some(Moment::Date(day));
        };
        let (hour, minute) = (number(&clock[1..3])?, number(&clock[4..6])?);
        let second = number(&clock[7..]).filter(|&it| hour < 24 && minute < 60 && it < 60)?;
        let (fraction, is_utc) = rest.strip_suffix(b"Z").map_or((rest, false), |it| (it, true));
        let millionths = match fraction {
            [] => 0,
            [b'.', digits @ ..] if digits.len() <= 6 => {
                number(digits)? * 10i64.pow(6 - digits.len() as u32)
            }
            _ => return None,
        };
        let seconds = i64::from(day.0) * 86_400 + hour * 3_600 + minute * 60 + second;
        let micros = seconds * MICROS + millionths;
        Some(if is_utc { Moment::Instant(micros) } else { Moment::Clock(micros) })
    }

    fn usual(text: &str) -> Result<Moment, InvalidTime> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        if let Ok(number) = whole.parse()
            && fraction.bytes().all(|byte| byte.is_ascii_digit())
        {
            let millionths = i64::from(spelling::micros(fraction));
            return Ok(match Moment::from_number(number)? {
                Moment::Instant(micros) => Moment::Instant(
                    micros + millionths * micros_per_tick(number).unwrap_or(0) / MICROS,
                ),
                Moment::Clock(micros) => Moment::Clock(micros + millionths),
                date => date,
            });
        }
        let (time, has_clock, zone) = spelling::parse(text)?;
        Ok(Moment::in_zone(time, has_clock, zone))
    }

    fn formatted(format: &str, text: &str) -> Result<Moment, InvalidTime> {
        if let Some((_, epoch)) = DAY_NUMBERS.iter().find(|&&(name, _)| name == format) {
            let days = text.replace(',', ".").parse().ok().filter(|days: &f64| days.abs() < 3e6);
            let days = days.ok_or(InvalidTime::WrongFormat)? - epoch;
            return Ok(match days.fract() == 0.0 {
                true => Moment::Date(Day(days as i32)),
                false => Moment::Clock((days * 86_400_000.0).round() as i64 * 1_000),
            });
        }
        let wrong = |_| InvalidTime::WrongFormat;
        let parsed = strtime::parse(format, text).map_err(wrong)?;
        if let Some(time) = parsed.timestamp() {
            return Ok(Moment::Instant(time.as_microsecond()));
        }
        if parsed.year().is_some_and(|year| year < 100 && !text.contains(&format!("{year:04}"))) {
            return Err(InvalidTime::ShortYear);
        }
        let named = parsed.iana_time_zone().map(TimeZone::get).transpose().map_err(wrong)?;
        let zone = parsed.offset().map(TimeZone::fixed).or(named);
        Ok(Moment::in_zone(parsed.to_datetime().map_err(wrong)?, parsed.hour().is_some(), zone))
    }

    fn in_zone(time: DateTime, has_clock: bool, zone: Option<TimeZone>) -> Moment {
        match zone.and_then(|zone| zone.to_timestamp(time).ok()) {
            Some(instant) => Moment::Instant(instant.as_microsecond()),
            None if has_clock => Moment::Clock(time.duration_since(EPOCH).as_micros() as i64),
            None => Moment::Date(time.date().into()),
        }
    }
}

/// `None` for nanoseconds.
#[inline]
fn micros_per_tick(epoch_time: i64) -> Option<i64> {
    match epoch_time.unsigned_abs() {
        ..100_000_000_000 => Some(MICROS),
        100_000_000_000..100_000_000_000_000 => Some(1_000),
        100_000_000_000_000..100_000_000_000_000_000 => Some(1),
        _ => None,
    }
}

impl From<Moment> for EventTime {
    #[inline]
    fn from(moment: Moment) -> EventTime {
        match moment {
            Moment::Instant(micros) => EventTime::Instant(micros.div_euclid(MICROS)),
            Moment::Clock(micros) => EventTime::Date(Day(micros.div_euclid(MICROS_PER_DAY) as i32)),
            Moment::Date(day) => EventTime::Date(day),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_moment_keeps_its_microseconds() {
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let noon = 1_782_820_800_000_000;
        for (text, micros) in [
            ("2026-06-30T12:00:00.000250999Z", 250),
            ("2026-06-30 14:00:00,5", 500_000),
            ("30 Jun 2026 2:00:01.25 PM", 1_250_000),
            ("20260630140001.5", 1_500_000),
            ("202606301401", 60_000_000),
            ("1782820800.000001", 1),
            ("1782820800123.5", 123_500),
            ("1782820800000007", 7),
            ("1782820800000007999", 7),
        ] {
            assert_eq!(Moment::parse(text, None).unwrap().micros(&zone), noon + micros, "{text}");
        }
        let formatted = Moment::parse("30.06.26 14:00:00.75", Some("%d.%m.%y %H:%M:%S%.f"));
        assert_eq!(formatted.unwrap().micros(&zone), noon + 750_000);
    }
}
