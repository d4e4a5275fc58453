//! What only paths need of a row: its value, and its place among equal times.

use arrow_array::{Array, ArrayRef, cast::AsArray};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType};
use sparse_index_core::{Amount, InvalidAmount};

use super::{Cell, Flaw};
use crate::Rules;

/// The cells of a column in which an empty one is no flaw.
type Optional<T> = Result<Vec<Cell<Option<T>>>, ArrowError>;

/// Each value.
pub fn values(column: &ArrayRef, rules: &Rules) -> Optional<Amount> {
    optional(column, rules, |text| {
        text.parse().map_err(|invalid| match invalid {
            InvalidAmount::NotANumber if text.contains(',') => Flaw::HasComma,
            invalid => Flaw::NotAValue(invalid),
        })
    })
}

/// Each number that orders events with equal times.
pub fn orders(column: &ArrayRef, rules: &Rules) -> Optional<i64> {
    optional(column, rules, |text| {
        // pandas turns integers into floats when some are null.
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_whole = fraction.bytes().all(|digit| digit == b'0');
        whole.parse().ok().filter(|_| is_whole).ok_or(Flaw::NotAnOrder)
    })
}

fn optional<T>(column: &ArrayRef, rules: &Rules, read: impl Fn(&str) -> Cell<T>) -> Optional<T> {
    let is_float = column.data_type().is_floating();
    let is_null = |text: &str| rules.is_null(text) || (is_float && text == "NaN");
    let texts = cast(column, &DataType::Utf8View)?;
    let cells = texts.as_string_view().iter().map(|text| text.map(str::trim));
    Ok(cells.map(|text| text.filter(|text| !is_null(text)).map(&read).transpose()).collect())
}
