//! Follows a path into a column of structs, maps, lists or JSON text.

use std::{borrow::Cow, sync::Arc};

use arrow_array::{Array, ArrayRef, StringViewArray, StructArray, UInt32Array, cast::AsArray};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType};
use arrow_select::take::take;

use crate::{
    Role, Rules,
    cells::{Flaw, IdColumn},
    columns::{Keys, same_name, splits},
    read::{
        batch::with_printable_zone,
        json::{Extractor, is_typed_value},
    },
};

type Result<T> = std::result::Result<T, ArrowError>;

/// Arrow has several layouts for one kind of value, and this is the one that Parquet gives.
pub(super) fn plain_type(own: &DataType) -> DataType {
    use DataType::*;
    match own {
        Dictionary(_, values) if matches!(**values, Utf8) => Utf8View,
        Dictionary(_, values) => plain_type(values),
        RunEndEncoded(_, values) => plain_type(values.data_type()),
        LargeUtf8 => Utf8View,
        LargeBinary | BinaryView => Binary,
        LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            List(item.clone())
        }
        &Decimal32(digits, scale) | &Decimal64(digits, scale) => Decimal128(digits, scale),
        Date64 => Date32,
        other => other.clone(),
    }
}

/// `column` in that layout. The fields of a null struct may hold anything, and become null too.
pub(super) fn plain(column: &ArrayRef) -> Result<ArrayRef> {
    if let Some(fields) = column.as_struct_opt().filter(|it| it.null_count() > 0) {
        let (names, columns) = fields.flatten();
        return Ok(Arc::new(StructArray::try_new(names, columns, None)?));
    }
    match plain_type(column.data_type()) {
        same if same == *column.data_type() => Ok(column.clone()),
        other => cast(column, &other),
    }
}

/// The cells at `path` below `column`, or its own if there is no path.
pub(super) fn cells(
    column: &ArrayRef,
    path: Option<&str>,
    role: Role,
    rules: &Rules,
) -> Result<ArrayRef> {
    let column = &plain(column)?;
    let Some(path) = path else { return own_cells(column, role, rules) };
    if let Some(text) = cast_text(column)? {
        return in_json(&text, path, role);
    }
    let mut found = Vec::new();
    for (name, rest) in splits(path) {
        found.extend(
            child(column, name)?.map(|it| cells(&it, rest.as_deref(), role, rules)).transpose()?,
        );
    }
    first_with_a_value(found, column.len(), role, rules)
}

/// For each row, the cell of the first column that has a value.
pub(super) fn first_with_a_value(
    mut columns: Vec<ArrayRef>,
    rows: usize,
    role: Role,
    rules: &Rules,
) -> Result<ArrayRef> {
    columns.retain(|column| column.logical_null_count() < rows);
    if let [only] = &columns[..] {
        return Ok(only.clone());
    }
    let is_an_id = !matches!(role, Role::Time | Role::Value | Role::Order);
    let spelled = |column| cast(&with_printable_zone(column)?, &DataType::Utf8View);
    let texts = columns.iter().map(spelled).collect::<Result<Vec<_>>>()?;
    let ids = columns
        .iter()
        .zip(&texts)
        .map(|(own, text)| IdColumn::new(if is_an_id { own } else { text }, Role::Time, rules));
    let ids = ids.collect::<Result<Vec<_>>>()?;
    let cell = |row| {
        let mut given = ids.iter().zip(&columns).map(|(ids, column)| match ids.get(row) {
            Ok("NaN") if column.data_type().is_floating() => Err(Flaw::Null),
            cell => cell,
        });
        let found = given.find(|cell| *cell != Err(Flaw::Null)).transpose();
        found.map_err(|flaw| ArrowError::CastError(format!("a cell {flaw}")))
    };
    Ok(Arc::new((0..rows).map(cell).collect::<Result<StringViewArray>>()?))
}

/// GA4 has a field for each type, and fills one.
fn own_cells(column: &ArrayRef, role: Role, rules: &Rules) -> Result<ArrayRef> {
    let typed = column.as_struct_opt().into_iter().flat_map(|fields| {
        let named = fields.column_names().into_iter().zip(fields.columns());
        named.filter(|(name, _)| is_typed_value(name)).map(|(_, field)| field.clone())
    });
    match Vec::from_iter(typed) {
        typed if !typed.is_empty() => first_with_a_value(typed, column.len(), role, rules),
        _ if column.data_type().is_nested() => {
            Err(ArrowError::CastError("it is nested, so it needs a dotted path into it".to_owned()))
        }
        _ => Ok(column.clone()),
    }
}

/// A struct's field, a map's entry, or a list's element by its position or its `key`.
fn child(column: &ArrayRef, name: &str) -> Result<Option<ArrayRef>> {
    let column = plain(column)?;
    if let Some(fields) = column.as_struct_opt() {
        let names = fields.column_names();
        return Ok(
            best_match(names.iter().copied().map(Some), name).map(|at| fields.column(at).clone())
        );
    }
    let (offsets, keys, values) = if let Some(map) = column.as_map_opt() {
        (map.value_offsets(), map.keys().clone(), map.values().clone())
    } else if let Some(list) = column.as_list_opt::<i32>() {
        if let Ok(position) = name.parse::<u32>() {
            let at = |ends: &[i32]| {
                position.checked_add(ends[0] as u32).filter(|&it| it < ends[1] as u32)
            };
            let positions: UInt32Array = list.value_offsets().windows(2).map(at).collect();
            return take(list.values(), &positions, None).map(Some);
        }
        let field =
            |name| list.values().as_struct_opt().map_or(Ok(None), |_| child(list.values(), name));
        let (Some(keys), Some(values)) = (field("key")?.or(field("name")?), field("value")?) else {
            return Ok(None);
        };
        (list.value_offsets(), keys, values)
    } else {
        return Ok(None);
    };
    let keys = cast(&keys, &DataType::Utf8View)?;
    let keys = keys.as_string_view();
    let positions = offsets.windows(2).map(|ends| {
        let own = (ends[0] as usize..ends[1] as usize)
            .map(|at| keys.is_valid(at).then(|| keys.value(at)));
        best_match(own, name).map(|at| ends[0] as u32 + at as u32)
    });
    take(&values, &UInt32Array::from_iter(positions), None).map(Some)
}

/// The position of the exact spelling, or else of another.
fn best_match<'k>(
    mut keys: impl Iterator<Item = Option<&'k str>> + Clone,
    name: &str,
) -> Option<usize> {
    let exact = keys.clone().position(|key| key == Some(name));
    exact.or_else(|| keys.position(|key| key.is_some_and(|key| same_name(key, name))))
}

fn cast_text(column: &ArrayRef) -> Result<Option<ArrayRef>> {
    let is_text =
        matches!(column.data_type(), DataType::Utf8 | DataType::Utf8View | DataType::Binary);
    is_text.then(|| cast(column, &DataType::Utf8View)).transpose()
}

fn in_json(texts: &ArrayRef, path: &str, role: Role) -> Result<ArrayRef> {
    let (keys, mut extractor) = (Keys::to([path]), Extractor::default());
    let cell = |text: Option<&str>| {
        let found = text.map(|text| extractor.within(text, &keys, role)).transpose();
        Ok(found.map_err(ArrowError::CastError)?.filter(|it| !it.is_empty()).map(Cow::from))
    };
    Ok(Arc::new(texts.as_string_view().iter().map(cell).collect::<Result<StringViewArray>>()?))
}
