//! The day and the exact time of each cell of a time column.

use arrow_array::{
    ArrayRef, Int64Array,
    cast::AsArray,
    types::{Date32Type, Float64Type, Int64Type},
};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use jiff::tz::TimeZone;
use sparse_index_core::{Calendar, Day, EventTime};

use super::{Cell, Flaw, IdColumn, each};
use crate::{Role, Rules, time::Moment};

/// The day on which each time falls.
pub fn days(column: &ArrayRef, rules: &Rules) -> Result<Vec<Cell<Day>>, ArrowError> {
    let times = &rules.times;
    match column.data_type() {
        DataType::Timestamp(unit, zone) if zone.is_some() || times.is_plain() => {
            let ticks = cast(column, &DataType::Int64)?;
            // Times with no zone are on the index's own clock, so they take no offset.
            let unshifted = Calendar::new(TimeZone::UTC);
            let (ticks, zone) =
                (ticks.as_primitive(), zone.as_ref().map_or(&unshifted, |_| &times.calendar));
            Ok(match unit {
                TimeUnit::Second => timestamps::<1>(ticks, zone),
                TimeUnit::Millisecond => timestamps::<1_000>(ticks, zone),
                TimeUnit::Microsecond => timestamps::<1_000_000>(ticks, zone),
                TimeUnit::Nanosecond => timestamps::<1_000_000_000>(ticks, zone),
            })
        }
        _ => each_moment(column, rules, |moment| times.day(moment)),
    }
}

/// Each time in microseconds since the epoch.
pub fn moments(column: &ArrayRef, rules: &Rules) -> Result<Vec<Cell<i64>>, ArrowError> {
    each_moment(column, rules, |moment| moment.micros(&rules.times.zone))
}

fn each_moment<T: Copy>(
    column: &ArrayRef,
    rules: &Rules,
    convert: impl Fn(Moment) -> T,
) -> Result<Vec<Cell<T>>, ArrowError> {
    let times = &rules.times;
    let of_text = |text: &str| -> Cell<T> { Ok(convert(times.parse(text)?)) };
    let of_integers = |read: &dyn Fn(i64) -> Moment| {
        let numbers = cast(column, &DataType::Int64)?;
        Ok(each(numbers.as_primitive::<Int64Type>(), |number| Ok(convert(read(number)))))
    };
    match column.data_type() {
        DataType::Date32 => {
            let dates = column.as_primitive::<Date32Type>();
            Ok(each(dates, |day| Ok(convert(Moment::Date(Day(day))))))
        }
        // ClickHouse's `Date`. No epoch time is as small.
        DataType::UInt16 if !times.has_format() => {
            of_integers(&|day| Moment::Date(Day(day as i32)))
        }
        DataType::Timestamp(unit, zone) => of_integers(&|ticks| {
            let micros = match unit {
                TimeUnit::Second => ticks.saturating_mul(1_000_000),
                TimeUnit::Millisecond => ticks.saturating_mul(1_000),
                TimeUnit::Microsecond => ticks,
                TimeUnit::Nanosecond => ticks.div_euclid(1_000),
            };
            if zone.is_some() { Moment::Instant(micros) } else { times.on_clock(micros) }
        }),
        DataType::Int32 | DataType::Int64 if times.is_plain() => {
            let numbers = cast(column, &DataType::Int64)?;
            let numbers = numbers.as_primitive::<Int64Type>();
            Ok(each(numbers, |number| Ok(convert(Moment::from_number(number)?))))
        }
        kind if kind.is_floating() || matches!(kind, DataType::Decimal128(..)) => {
            let numbers = cast(column, &DataType::Float64)?;
            Ok(each(numbers.as_primitive::<Float64Type>(), |number| match number.is_nan() {
                true => Err(Flaw::Null),
                false => of_text(&number.to_string()),
            }))
        }
        _ => {
            let texts = IdColumn::new(column, Role::Time, rules)?;
            // Dates and Hive folders repeat from row to row.
            let mut previous = ("", Err(Flaw::Null));
            let cells = (0..column.len()).map(|row| {
                let text = texts.get(row)?;
                if text != previous.0 {
                    previous = (text, of_text(text));
                }
                previous.1
            });
            Ok(cells.collect())
        }
    }
}

/// A constant divisor is a multiplication, so each unit gets a loop of its own.
fn timestamps<const TICKS_PER_SECOND: i64>(
    ticks: &Int64Array,
    calendar: &Calendar,
) -> Vec<Cell<Day>> {
    each(ticks, |ticks| Ok(calendar.day(EventTime::Instant(ticks.div_euclid(TICKS_PER_SECOND)))))
}
