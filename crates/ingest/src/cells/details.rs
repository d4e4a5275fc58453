//! What only timelines need of a row: its value, its place among equal times, and its own id.

use arrow_array::{Array, ArrayRef, cast::AsArray};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType};
use sparse_index_core::{Amount, IdKind, Identity, InvalidAmount};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Cell, Flaw, moments};
use crate::{Batch, Error, Role, Rules};

/// The cells of a column in which an empty one is no flaw.
type Optional<T> = Result<Vec<Cell<Option<T>>>, ArrowError>;

/// Each value.
pub fn values(column: &ArrayRef, rules: &Rules) -> Optional<Amount> {
    optional(column, rules, value)
}

/// Each number that orders events with equal times.
pub fn orders(column: &ArrayRef, rules: &Rules) -> Optional<i64> {
    optional(column, rules, order)
}

/// Each row's identity: its own id, or else what its reader knows it by.
pub fn identities(batch: &Batch<'_>) -> Result<Vec<Cell<Identity>>, Error> {
    let (ids, rules, rows) = (batch.ids(Role::Id)?, batch.rules, batch.columns[Role::Id].len());
    let mut events = None;
    let mut seeds = vec![None; rows];
    if rules.ids_need_name_and_time() {
        let times =
            moments(&batch.columns[Role::Time], rules).map_err(batch.unusable(Role::Time))?;
        let events = events.insert(batch.ids(Role::Event)?);
        for (row, (seed, time)) in seeds.iter_mut().zip(times).enumerate() {
            *seed = Some((events.get(row).unwrap_or(""), time.unwrap_or(0)));
        }
    }
    let identity = |(row, seed)| match ids.get(row) {
        Err(Flaw::Null) => Ok(batch.identities.get(row).copied().unwrap_or_default()),
        id => id.map(|id| own_identity(id, seed)),
    };
    Ok(seeds.into_iter().enumerate().map(identity).collect())
}

/// That of a row with this id. With a name and a time, only rows that share those are one event.
pub(crate) fn own_identity(id: &str, within: Option<(&str, i64)>) -> Identity {
    let seed =
        within.map_or(0, |(name, time)| xxh3_64_with_seed(name.as_bytes(), time.cast_unsigned()));
    Identity::new(IdKind::Own, xxh3_64_with_seed(id.as_bytes(), seed)).moving(within.is_none())
}

/// That of the event at `position` in whatever has these bytes as its name or content.
pub fn place_identity(source: &[u8]) -> impl Fn(u64) -> Identity + use<> {
    let seed = xxh3_64_with_seed(source, 0);
    move |position| Identity::new(IdKind::Place, xxh3_64_with_seed(&position.to_le_bytes(), seed))
}

pub(crate) fn value(text: &str) -> Cell<Amount> {
    text.parse().map_err(|invalid| match invalid {
        InvalidAmount::NotANumber if text.contains(',') => Flaw::HasComma,
        invalid => Flaw::NotAValue(invalid),
    })
}

pub(crate) fn order(text: &str) -> Cell<i64> {
    // pandas turns integers into floats when some are null.
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_whole = fraction.bytes().all(|digit| digit == b'0');
    whole.parse().ok().filter(|_| is_whole).ok_or(Flaw::NotAnOrder)
}

fn optional<T>(column: &ArrayRef, rules: &Rules, read: impl Fn(&str) -> Cell<T>) -> Optional<T> {
    let is_float = column.data_type().is_floating();
    let is_null = |text: &str| rules.is_null(text) || (is_float && text == "NaN");
    let texts = cast(column, &DataType::Utf8View)?;
    let cells = texts.as_string_view().iter().map(|text| text.map(str::trim));
    Ok(cells.map(|text| text.filter(|text| !is_null(text)).map(&read).transpose()).collect())
}
