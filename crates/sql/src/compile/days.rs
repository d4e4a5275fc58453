//! Days: of rows, of literals, and the windows and periods that they make.

use jiff::{
    civil::{DateTime, Time},
    fmt::temporal::DateTimeParser,
};
use sparse_index_core::{
    Day,
    input_columns::Attribute,
    query::{Every, Window},
};
use sqlparser::ast::{
    BinaryOperator, CastKind, DataType, DateTimeField, Expr, Interval, TypedString,
};

use super::{
    Compiler, Result,
    expressions::{Call, bare, call, comparison, number, text},
    refuse,
};
use crate::{Filter, filter::Operator, plan::DayLimit};

/// Enough for any date that SQL can write.
const MAX_SHIFT_DAYS: i64 = 4_000_000;

/// What an expression makes of a row's time.
enum Reading {
    Day {
        is_a_folder: bool,
    },
    /// The time itself, on the clock of a zone or on its own.
    Time {
        is_in_a_zone: bool,
    },
}

/// The start of a day.
#[derive(Clone, Copy)]
struct Midnight {
    day: Day,
    has_a_zone: bool,
}

impl Compiler<'_> {
    /// What a condition comes to, if it is one on days.
    pub(super) fn day_limits(&self, condition: &Expr) -> Result<Option<Vec<DayLimit>>> {
        let (subject, bounds) = match (condition, comparison(condition)) {
            (Expr::Between { expr, negated: false, low, high }, _) => {
                (&**expr, vec![(Operator::AT_LEAST, &**low), (Operator::AT_MOST, high)])
            }
            (_, Some((left, operator, right))) if self.midnight(left).is_some() => {
                (right, vec![(operator.mirrored(), left)])
            }
            (_, Some((left, operator, right))) => (left, vec![(operator, right)]),
            _ => return Ok(None),
        };
        let Some(reading) = self.reading(subject)? else { return Ok(None) };
        let (is_of_a_folder, mut limits) =
            (matches!(reading, Reading::Day { is_a_folder: true }), Vec::new());
        for (operator, bound) in bounds {
            let Some(Midnight { day, has_a_zone }) = self.midnight(bound) else {
                return refuse(
                    bound,
                    format_args!(
                        "windows are whole days of {}; give a date, or a midnight",
                        self.summary.timezone
                    ),
                );
            };
            let is_of_whole_days = match reading {
                Reading::Day { .. } => !has_a_zone && operator != Operator::UNEQUAL,
                Reading::Time { is_in_a_zone } => {
                    !is_in_a_zone && matches!(operator, Operator::AT_LEAST | Operator::LESS)
                }
            };
            if !is_of_whole_days {
                let cause =
                    "windows are whole days; compare a day with dates, or a time by >= and <";
                return refuse(condition, cause);
            }
            let Operator([earlier, same, later]) = operator;
            let step = i32::from(!same);
            let mut add = |sign: &str, window| {
                let sql = format!("({subject}) {sign}{} ({bound})", if same { "=" } else { "" });
                limits.push(DayLimit { sql, window, is_of_a_folder, is_for_all: false });
            };
            if !earlier {
                add(">", Window { from: Day(day.0 + step), ..Filter::ALWAYS });
            }
            if !later {
                add("<", Window { through: Day(day.0 - step), ..Filter::ALWAYS });
            }
        }
        Ok(Some(limits))
    }

    /// The period whose start an expression gives for each row, if it does.
    pub(super) fn period(&self, expr: &Expr) -> Result<Option<Every>> {
        if let Some(inner) =
            as_a_date(expr).filter(|it| call(it).is_some_and(|it| it.name == "date_trunc"))
        {
            return self.period(inner);
        }
        let Some(Call { arguments, .. }) =
            call(expr).filter(|it| it.name == "date_trunc" && it.arguments.len() == 2)
        else {
            return Ok(
                matches!(self.reading(expr)?, Some(Reading::Day { .. })).then_some(Every::Day)
            );
        };
        let every = match text(arguments[0]).map(str::to_lowercase).as_deref() {
            Some("day") => Every::Day,
            Some("week") => Every::Week,
            Some("month") => Every::Month,
            _ => return refuse(expr, "a period is a 'day', a 'week' or a 'month'"),
        };
        Ok(self.reading(arguments[1])?.map(|_| every))
    }

    fn reading(&self, expr: &Expr) -> Result<Option<Reading>> {
        if let Some(inner) = as_a_date(expr) {
            return Ok(self.reading(inner)?.map(|reading| match reading {
                Reading::Time { .. } => Reading::Day { is_a_folder: false },
                day => day,
            }));
        }
        let (time, zone) = match (bare(expr), call(expr)) {
            (Expr::AtTimeZone { timestamp, time_zone }, _) => (&**timestamp, &**time_zone),
            (_, Some(Call { name, arguments, .. }))
                if name == "at_timezone" && arguments.len() == 2 =>
            {
                (arguments[0], arguments[1])
            }
            _ => {
                return Ok(self.column(expr)?.filter(|it| it.0 == Attribute::Time).map(
                    |(_, name)| match self.plan.columns.days.contains(&name) {
                        true => Reading::Day { is_a_folder: name != self.plan.columns.time },
                        false => Reading::Time { is_in_a_zone: false },
                    },
                ));
            }
        };
        // This is how Trino is told that a time with no zone is in UTC.
        let is_of_utc = |it: &Call<'_>| {
            it.name == "with_timezone"
                && it.arguments.len() == 2
                && text(it.arguments[1]) == Some("UTC")
        };
        let time = call(time).filter(is_of_utc).map_or(time, |it| it.arguments[0]);
        match self.reading(time)? {
            Some(Reading::Time { .. }) if text(zone) == Some(&self.summary.timezone) => {
                Ok(Some(Reading::Time { is_in_a_zone: true }))
            }
            _ => refuse(expr, format_args!("the index has the days of {}", self.summary.timezone)),
        }
    }

    fn midnight(&self, expr: &Expr) -> Option<Midnight> {
        let shifted = |expr, days: i64| {
            // Days of 24 hours from a time with a zone need not end at a midnight.
            let Midnight { day, .. } = self.midnight(expr).filter(|it| {
                !it.has_a_zone && (-MAX_SHIFT_DAYS..=MAX_SHIFT_DAYS).contains(&days)
            })?;
            Some(Midnight { day: Day(day.0 + days as i32).date()?.into(), has_a_zone: false })
        };
        let of_day = |day| Midnight { day, has_a_zone: false };
        match (bare(expr), call(expr)) {
            (Expr::TypedString(TypedString { data_type: DataType::Date, value, .. }), _) => {
                Some(of_day(value.clone().into_string()?.parse().ok()?))
            }
            (
                Expr::TypedString(TypedString {
                    data_type: DataType::Timestamp(..), value, ..
                }),
                _,
            ) => self.timestamp(&value.clone().into_string()?),
            (Expr::BinaryOp { left, op: BinaryOperator::Plus, right }, _) => {
                shifted(left, days_of(right)?)
            }
            (Expr::BinaryOp { left, op: BinaryOperator::Minus, right }, _) => {
                shifted(left, days_of(right)?.checked_neg()?)
            }
            (_, Some(Call { name, arguments, .. }))
                if name == "current_date" && arguments.is_empty() =>
            {
                self.today.map(of_day)
            }
            (_, Some(Call { name, arguments, .. }))
                if name == "date_add"
                    && arguments.len() == 3
                    && text(arguments[0]) == Some("day") =>
            {
                shifted(arguments[2], number(arguments[1])?)
            }
            _ => Some(of_day(text(as_a_date(expr).unwrap_or(expr))?.parse().ok()?)),
        }
    }

    /// Such as `2026-06-01 00:00:00` or `2026-06-01 07:00:00 UTC`.
    fn timestamp(&self, literal: &str) -> Option<Midnight> {
        let (written, zone) = match literal.rsplit_once(' ') {
            Some((time, zone)) if !zone.starts_with(|first: char| first.is_ascii_digit()) => {
                (time, Some(zone))
            }
            _ => (literal, None),
        };
        // The parser would pass an offset by, and drop what is finer than a nanosecond.
        let is_plain =
            written.bytes().skip(10).all(|it| it.is_ascii_digit() || b" :.".contains(&it));
        let time: DateTime = written.parse().ok().filter(|_| is_plain)?;
        let Some(zone) = zone else {
            return (time.time() == Time::MIN)
                .then(|| Midnight { day: time.date().into(), has_a_zone: false });
        };
        let zone = DateTimeParser::new().parse_time_zone(zone).ok()?;
        let here = zone
            .to_ambiguous_zoned_datetime(time)
            .unambiguous()
            .ok()?
            .with_time_zone(self.zone.clone());
        (here.start_of_day().ok()? == here)
            .then(|| Midnight { day: here.date().into(), has_a_zone: true })
    }
}

/// What `date(…)` or `CAST(… AS DATE)` is of.
fn as_a_date(expr: &Expr) -> Option<&Expr> {
    match bare(expr) {
        Expr::Cast { kind: CastKind::Cast, expr, data_type: DataType::Date, format: None } => {
            Some(expr)
        }
        _ => call(expr)
            .filter(|it| it.name == "date" && it.arguments.len() == 1)
            .map(|it| it.arguments[0]),
    }
}

fn days_of(expr: &Expr) -> Option<i64> {
    match bare(expr) {
        Expr::Interval(Interval {
            value,
            leading_field: Some(DateTimeField::Day),
            last_field: None,
            ..
        }) => text(value)?.parse().ok(),
        _ => None,
    }
}
