//! Lengths of time on the command line.

use std::time::Duration;

use jiff::SignedDuration;

const LONGEST: Duration = Duration::from_hours(366 * 24);

pub fn any(text: &str) -> Result<Duration, &'static str> {
    let given = if text == "0" { Ok(SignedDuration::ZERO) } else { text.parse() };
    (given.ok().and_then(|given| Duration::try_from(given).ok()))
        .filter(|&given| given <= LONGEST)
        .ok_or("expected up to a year in hours, minutes or seconds, such as 48h, 15m or 30s")
}

pub fn positive(text: &str) -> Result<Duration, &'static str> {
    Some(any(text)?).filter(|given| !given.is_zero()).ok_or("it must be longer than zero")
}
