//! Which days a request is about.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{QueryError, limits::MAX_PERIODS};
use crate::{Day, layers::Span};

/// Some whole days in a row. It is empty if `from` is after `through`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// The first.
    pub from: Day,
    /// The last.
    pub through: Day,
}

impl Window {
    /// So many days that end on `through`.
    pub fn ending(through: Day, days: u16) -> Window {
        Window { from: through.window_start(days), through }
    }

    pub(crate) fn days(self) -> u16 {
        self.through.window_length(self.from).clamp(0, u16::MAX.into()) as u16
    }

    /// Whether it has `day`.
    pub fn has(self, day: Day) -> bool {
        self.from <= day && day <= self.through
    }

    pub(crate) fn covers(self, other: Window) -> bool {
        self.from <= other.from && other.through <= self.through
    }

    /// The days that are in both.
    pub fn within(self, other: Window) -> Window {
        Window { from: self.from.max(other.from), through: self.through.min(other.through) }
    }

    /// Whether some day is in both.
    pub fn meets(self, other: Window) -> bool {
        let Window { from, through } = self.within(other);
        from <= through
    }

    /// From the earlier start to the later end.
    pub(crate) fn hull(self, other: Window) -> Window {
        Window { from: self.from.min(other.from), through: self.through.max(other.through) }
    }

    /// The window from `from`, or the error if that is before this horizon.
    pub(crate) fn reaching(self, from: i64, through: Day) -> Result<Window, QueryError> {
        match i32::try_from(from).map(Day) {
            Ok(from) if from >= self.from => Ok(Window { from, through }),
            _ => Err(QueryError::PastHorizon { horizon_days: self.days(), first_day: self.from }),
        }
    }
}

/// Where the windows of a request begin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    /// Lengths in days; 1 is the last day alone.
    Days(Vec<i64>),
    /// The first day.
    From(Day),
    /// The first day of the horizon.
    Horizon,
    /// Each length that was given to `--paths`, or else as [`Start::Horizon`].
    Built,
}

/// The length of a period.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Every {
    Day,
    Week,
    Month,
}

impl Every {
    fn ends_on(self, day: Day) -> bool {
        day.date().is_none_or(|date| match self {
            Every::Day => true,
            Every::Week => day.0 - day.monday().0 == 6,
            Every::Month => date.day() == date.days_in_month(),
        })
    }
}

/// The windows of a request, as it gives them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dates {
    /// Where each begins.
    pub start: Start,
    /// Where all end, unless that is the index's last day.
    pub through: Option<Day>,
    /// Cuts each into periods.
    pub every: Option<Every>,
    /// Gives each period so many days, up to its last.
    pub rolling: Option<u16>,
}

impl Dates {
    /// Whether every window ends on `last_day`.
    pub(crate) fn all_end_on(&self, last_day: Day) -> bool {
        self.every.is_none() && self.through.is_none_or(|through| through >= last_day)
    }

    /// The window of each result, from a layer that covers `span`.
    pub(crate) fn windows(&self, span: &Span<'_>) -> Result<Vec<Window>, QueryError> {
        let (horizon, end) = (span.horizon(), self.through.unwrap_or(span.as_of));
        let through = end.min(span.as_of);
        let from = |from: i64| match horizon.reaching(from, through)? {
            window if window.from <= through => Ok(window),
            Window { from, .. } if from > span.as_of => Err(QueryError::Invalid(format!(
                "the window begins on {from}, after the index's last day, {}; begin earlier",
                span.as_of
            ))),
            Window { from, .. } => Err(QueryError::Invalid(format!(
                "the window begins on {from}, after its `through`, {through}; swap the two, or end later"
            ))),
        };
        let of_length = |days: i64| match days {
            ..1 => Err(QueryError::invalid("`days` starts at 1, which is the last day alone")),
            _ => from(i64::from(end.0).saturating_sub(days - 1)),
        };
        let whole = match &self.start {
            Start::Days(days) => days.iter().copied().map(of_length).collect::<Result<_, _>>()?,
            Start::Built if !span.windows.is_empty() => {
                span.windows.iter().map(|&days| of_length(days.into())).collect::<Result<_, _>>()?
            }
            Start::From(first) => vec![from(first.0.into())?],
            Start::Horizon | Start::Built => vec![from(horizon.from.min(through).0.into())?],
        };
        self.periods(whole, horizon)
    }

    fn periods(&self, whole: Vec<Window>, horizon: Window) -> Result<Vec<Window>, QueryError> {
        let Some(every) = self.every else { return Ok(whole) };
        let mut periods = Vec::new();
        for Window { mut from, through: last } in whole {
            let days = (from.0..=last.0).map(Day);
            for through in days.filter(|&day| day == last || every.ends_on(day)) {
                let rolled = self.rolling.map(|days| Window::ending(through, days).within(horizon));
                periods.push(rolled.unwrap_or(Window { from, through }));
                from = Day(through.0 + 1);
            }
            QueryError::at_most(periods.len(), MAX_PERIODS, "the number of periods")?;
        }
        Ok(periods)
    }
}
