//! What only timelines need of a row: its value, its place among equal times, and its own id.

use arrow_array::{Array, ArrayRef, cast::AsArray};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType};
use sparse_index_core::{Amount, InvalidAmount};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Cell, Flaw, moments};
use crate::{Batch, Error, Preset, Role, Rules};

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

/// A hash of each row's own id that is not 0, or 0 if it has none.
pub fn identities(batch: &Batch<'_>) -> Result<Vec<Cell<u64>>, Error> {
    let (ids, rules, rows) = (batch.ids(Role::Id)?, batch.rules, batch.columns[Role::Id].len());
    let mut seeds = vec![0; rows];
    // Mixpanel takes two rows for one event only if their names and times are equal too.
    if rules.is_for(Preset::Mixpanel) && rules.settings.id_column.is_empty() {
        let times =
            moments(&batch.columns[Role::Time], rules).map_err(batch.unusable(Role::Time))?;
        let events = batch.ids(Role::Event)?;
        for (row, (seed, time)) in seeds.iter_mut().zip(times).enumerate() {
            let (event, time) = (events.get(row).unwrap_or(""), time.unwrap_or(0));
            *seed = xxh3_64_with_seed(event.as_bytes(), time.cast_unsigned());
        }
    }
    let hash = |(row, seed)| match ids.get(row) {
        Err(Flaw::Null) => Ok(0),
        id => id.map(|id| xxh3_64_with_seed(id.as_bytes(), seed).max(1)),
    };
    Ok(seeds.into_iter().enumerate().map(hash).collect())
}

fn optional<T>(column: &ArrayRef, rules: &Rules, read: impl Fn(&str) -> Cell<T>) -> Optional<T> {
    let is_float = column.data_type().is_floating();
    let is_null = |text: &str| rules.is_null(text) || (is_float && text == "NaN");
    let texts = cast(column, &DataType::Utf8View)?;
    let cells = texts.as_string_view().iter().map(|text| text.map(str::trim));
    Ok(cells.map(|text| text.filter(|text| !is_null(text)).map(&read).transpose()).collect())
}
