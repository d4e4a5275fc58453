//! Lengths of time on the command line.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

const LONGEST: Duration = Duration::from_hours(366 * 24);

/// Up to a year, such as `90m` or `1d12h`. A day is 24 hours.
pub fn any(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Ok(Span::new()) } else { text.parse() };
    let given = span.and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    (given.ok().and_then(|given| Duration::try_from(given).ok()))
        .filter(|&given| given <= LONGEST)
        .ok_or(
            "expected up to a year in days, hours, minutes or seconds, such as 2d, 48h, 15m or 30s",
        )
}

pub fn positive(text: &str) -> Result<Duration, &'static str> {
    Some(any(text)?).filter(|given| !given.is_zero()).ok_or("it must be longer than zero")
}
