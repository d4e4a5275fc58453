//! The spellings of a time that need no format: ISO 8601, and what warehouses,
//! spreadsheets and web servers make of it. Nothing here guesses.

use jiff::{
    civil::DateTime,
    tz::{Offset, TimeZone},
};

use super::InvalidTime;

type Result<T> = std::result::Result<T, InvalidTime>;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The time to the microsecond, whether that has more than a date, and its zone if it names one.
pub(super) fn parse(text: &str) -> Result<(DateTime, bool, Option<TimeZone>)> {
    let mut rest = Rest(text);
    let (year, month, day) = rest.date()?;
    let has_clock = !rest.0.is_empty();
    let (hour, minute, second, micros) = rest.clock().ok_or(InvalidTime::UnknownSpelling)?;
    let zone = rest.zone().ok_or(InvalidTime::UnknownSpelling)?;
    // A leap second belongs to the day that it ends.
    let second = if second == 60 { 59 } else { second };
    let time = DateTime::new(year, month, day, hour, minute, second, micros * 1_000);
    Ok((time.map_err(|_| InvalidTime::NoSuchTime)?, has_clock, zone))
}

/// The millionths in the digits after a point.
pub(super) fn micros(fraction: &str) -> i32 {
    let digits = fraction.bytes().chain([b'0'; 6]).take(6);
    digits.fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'))
}

/// One of the three parts of a date.
#[derive(Clone, Copy)]
enum Part {
    Year(i16),
    MonthName(i8),
    /// A day, or a month as a number.
    Small(i8),
}

/// The text that is still to be read.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn date(&mut self) -> Result<(i16, i8, i8)> {
        let mut ahead = Rest(self.0);
        if let Some(digits) = Some(ahead.digits()).filter(|digits| digits.len() == 8) {
            *self = ahead;
            let compact = || Some((digits[..4].parse().ok()?, two(digits, 4)?, two(digits, 6)?));
            return compact().ok_or(InvalidTime::UnknownSpelling);
        }
        ahead = Rest(self.0);
        if position_in(&WEEKDAYS, ahead.letters()).is_some() {
            *self = ahead;
        }
        use Part::{MonthName, Small, Year};
        match [(); 3].map(|()| self.part()) {
            [Some(Year(year)), Some(Small(month) | MonthName(month)), Some(Small(day))]
            | [Some(Small(day)), Some(MonthName(month)), Some(Year(year))]
            | [Some(MonthName(month)), Some(Small(day)), Some(Year(year))] => {
                Ok((year, month, day))
            }
            [Some(Small(a)), Some(Small(b)), Some(Year(year))] if a == b || a.max(b) > 12 => {
                Ok((year, a.min(b), a.max(b)))
            }
            [Some(Small(_)), Some(Small(_)), Some(Year(_) | Small(_))] => {
                Err(InvalidTime::AmbiguousDate)
            }
            _ => Err(InvalidTime::UnknownSpelling),
        }
    }

    fn part(&mut self) -> Option<Part> {
        self.take(|byte| b"-/., ".contains(&byte));
        let digits = self.digits();
        match digits.len() {
            0 => Some(Part::MonthName(position_in(&MONTHS, self.letters())? as i8 + 1)),
            1 | 2 => digits.parse().ok().map(Part::Small),
            4 => digits.parse().ok().map(Part::Year),
            _ => None,
        }
    }

    /// Midnight if the text ends here.
    fn clock(&mut self) -> Option<(i8, i8, i8, i32)> {
        if self.0.is_empty() {
            return Some((0, 0, 0, 0));
        }
        self.take(|byte| b"Tt_:, ".contains(&byte));
        let first = self.digits();
        let (hour, minute, second) = match first.len() {
            4 | 6 => (two(first, 0)?, two(first, 2)?, two(first, 4).unwrap_or(0)),
            1 | 2 => (first.parse().ok()?, self.after_colon()?, self.after_colon()?),
            _ => return None,
        };
        let micros = if self.skip(".") || self.skip(",") { micros(self.digits()) } else { 0 };
        self.0 = self.0.trim_start();
        let mut ahead = Rest(self.0);
        let word = ahead.letters();
        let half = ["am", "pm"].iter().position(|half| word.eq_ignore_ascii_case(half));
        let Some(half) = half else { return Some((hour, minute, second, micros)) };
        self.0 = ahead.0.trim_start();
        (1..=12).contains(&hour).then_some((hour % 12 + 12 * half as i8, minute, second, micros))
    }

    /// Zero if no colon follows.
    fn after_colon(&mut self) -> Option<i8> {
        if self.skip(":") { self.digits().parse().ok() } else { Some(0) }
    }

    /// `Some(None)` if the text ends here. Abbreviations such as CST mean several things.
    fn zone(&mut self) -> Option<Option<TimeZone>> {
        if self.0.is_empty() {
            return Some(None);
        }
        let is_utc = ["Z", "z", "UTC", "GMT"].iter().any(|name| self.skip(name));
        let sign = match () {
            () if self.skip("+") => 1,
            () if self.skip("-") => -1,
            () if is_utc && (self.0.is_empty() || self.0.starts_with('[')) => 0,
            () => {
                let name = self.0.trim_matches(['[', ']']);
                return TimeZone::get(name)
                    .ok()
                    .filter(|_| !is_utc && name.contains('/'))
                    .map(Some);
            }
        };
        let digits = self.digits();
        let (hours, minutes) = match digits.len() {
            0 if sign == 0 => (0, 0),
            1 | 2 => (digits.parse().ok()?, self.after_colon()?),
            4 => (two(digits, 0)?, two(digits, 2)?),
            _ => return None,
        };
        // The offset settles it, so a name after it, as Java and Go write, adds nothing.
        let is_done = self.0.is_empty() || self.0.starts_with(['[', ' ']);
        let offset =
            Offset::from_seconds(sign * (i32::from(hours) * 3_600 + i32::from(minutes) * 60));
        offset.ok().filter(|_| is_done && minutes < 60).map(|offset| Some(TimeZone::fixed(offset)))
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn digits(&mut self) -> &'a str {
        self.take(|byte| byte.is_ascii_digit())
    }

    fn letters(&mut self) -> &'a str {
        self.take(|byte| byte.is_ascii_alphabetic())
    }

    /// `is_wanted` must accept only ASCII.
    fn take(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a str {
        let (taken, rest) =
            self.0.split_at(self.0.bytes().take_while(|&byte| is_wanted(byte)).count());
        self.0 = rest;
        taken
    }
}

fn two(digits: &str, at: usize) -> Option<i8> {
    digits.get(at..at + 2)?.parse().ok()
}

/// Finds a name by at least its first three letters.
fn position_in(names: &[&str], word: &str) -> Option<usize> {
    let starts =
        |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    if word.len() < 3 { None } else { names.iter().position(starts) }
}
