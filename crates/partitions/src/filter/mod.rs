//! The SQL condition that skips sealed partitions without a key.
//!
//! It must pass every partition that the index has never seen, even one between two that it has.
//! So it says "one of the key's partitions, or not a sealed one", and names the sealed ones exactly,
//! with a pattern. Where whole days are sealed, ranges spare Trino from trying that.

mod column;
mod pattern;
mod spans;

use std::collections::{BTreeMap, BTreeSet};

use column::{Column, Kind, Value};
use spans::Spans;
use sparse_index_sql::syntax::string_literal;

use crate::lake::partition_values;

/// Past so many partitions, a list of them is longer and slower than a pattern.
const MAX_LISTED: usize = 64;
const SEPARATOR: &str = "/";

/// A condition on partition columns.
pub(crate) struct Filter {
    pub sql: String,
    /// How many of the known partitions pass it.
    pub scanned: usize,
}

/// The partitions that SQL cannot tell apart, such as `hour=7` and `hour=07`. Mostly it is one.
#[derive(Debug)]
struct Cell {
    name: String,
    values: Vec<Value>,
    partitions: usize,
}

impl Cell {
    /// The number of its first column's value.
    fn first(&self) -> Option<i64> {
        self.values.first()?.number
    }
}

#[derive(Debug)]
pub(crate) struct Filters {
    columns: Vec<Column>,
    /// The cells whose partitions are all sealed, in order of name.
    sealed: Vec<Cell>,
    /// For each partition, its place in `sealed`.
    cell_of: Vec<Option<usize>>,
    unsealed: Vec<usize>,
    /// The condition that no sealed partition passes.
    not_sealed: String,
    spans: Spans,
}

impl Filters {
    /// Takes each partition's path, and whether it has settled.
    pub fn new(partitions: &[(&str, bool)]) -> Filters {
        let (columns, rows) = read_columns(partitions.iter().map(|(path, _)| *path));
        // The latest may be written to again after any pause.
        let is_dated = |column: &Column| matches!(column.kind, Kind::Date | Kind::Timestamp);
        let first_of_time = columns.iter().position(is_dated).unwrap_or(0);
        let time_of = |row: &[Value]| -> Vec<Value> {
            let values = row.iter().zip(&columns).skip(first_of_time);
            values.filter(|(_, column)| column.counts_up).map(|(it, _)| it.clone()).collect()
        };
        let latest =
            rows.iter().flatten().map(|row| time_of(row)).max().filter(|it| !it.is_empty());

        let mut by_name = BTreeMap::<String, (Vec<Value>, Vec<usize>)>::new();
        for (place, row) in rows.into_iter().enumerate() {
            if let Some(row) = row.filter(|row| Some(time_of(row)) != latest) {
                let name = Vec::from_iter(row.iter().map(|value| &*value.text)).join(SEPARATOR);
                by_name.entry(name).or_insert((row, Vec::new())).1.push(place);
            }
        }
        let (mut sealed, mut cell_of) = (Vec::new(), vec![None; partitions.len()]);
        for (name, (values, places)) in by_name {
            if places.iter().all(|&place| partitions[place].1) {
                places.iter().for_each(|&place| cell_of[place] = Some(sealed.len()));
                sealed.push(Cell { name, values, partitions: places.len() });
            }
        }
        let not_sealed = none_of(&columns, sealed.iter());
        let unsealed = Vec::from_iter((0..cell_of.len()).filter(|&place| cell_of[place].is_none()));
        let first_of = |&place: &usize| {
            let (_, value) = partition_values(partitions[place].0).next()?;
            columns.first()?.kind.read(&value?)?.number
        };
        let spans = Spans::new(&columns, &sealed, unsealed.iter().filter_map(first_of));
        Filters { columns, sealed, cell_of, unsealed, not_sealed, spans }
    }

    /// The partition columns, as SQL.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| &*column.quoted)
    }

    /// The places of the partitions that every filter passes.
    pub fn unsealed(&self) -> &[usize] {
        &self.unsealed
    }

    /// A filter that passes the partitions at `places`, if it prunes any.
    pub fn keeping(&self, places: &[usize]) -> Option<Filter> {
        let mut kept = Vec::from_iter(places.iter().filter_map(|&place| self.cell_of[place]));
        kept.sort_unstable();
        kept.dedup();
        let others =
            self.sealed.iter().enumerate().filter(|(at, _)| kept.binary_search(at).is_err());
        let passed = kept.iter().map(|&at| self.sealed[at].partitions).sum::<usize>();
        let firsts = kept.iter().filter_map(|&at| self.sealed[at].first());
        let firsts = BTreeSet::from_iter(firsts.filter(|&first| self.spans.have(first)));
        let others = others.map(|(_, cell)| cell);
        let sql = match (kept.len(), self.spans.outside(self.columns.first()?, &firsts)) {
            (all, _) if all == self.sealed.len() => return None,
            (_, Some(outside)) if firsts.len() <= MAX_LISTED => {
                let is_left = |cell: &&Cell| {
                    cell.first().is_none_or(|it| !self.spans.have(it) || firsts.contains(&it))
                };
                format!("({outside}) AND {}", none_of(&self.columns, others.filter(is_left)))
            }
            (0, _) => self.not_sealed.clone(),
            (1..=MAX_LISTED, _) => format!("{} OR {}", self.one_of(&kept), self.not_sealed),
            _ => none_of(&self.columns, others),
        };
        Some(Filter { sql, scanned: passed + self.unsealed.len() })
    }

    fn one_of(&self, cells: &[usize]) -> String {
        let row = |fields: Vec<String>| match &fields[..] {
            [only] => only.clone(),
            _ => format!("({})", fields.join(", ")),
        };
        let literals = cells.iter().map(|&at| {
            let values = self.columns.iter().zip(&self.sealed[at].values);
            row(values.map(|(column, value)| column.literal(value)).collect())
        });
        let columns = row(self.columns.iter().map(Column::typed).collect());
        format!("{columns} IN ({})", Vec::from_iter(literals).join(", "))
    }
}

/// Passes all but `cells`, nulls included. Unlike a test for a match, in which `$` may stop before
/// a line break, erasing the match proves that it was the whole name.
fn none_of<'a>(columns: &[Column], cells: impl Iterator<Item = &'a Cell>) -> String {
    let names = Vec::from_iter(cells.map(|cell| &*cell.name));
    let pattern = string_literal(&format!("^{}$", pattern::matching(&names)));
    let name =
        Vec::from_iter(columns.iter().map(Column::text)).join(&format!(" || '{SEPARATOR}' || "));
    format!("coalesce(regexp_replace({name}, {pattern}, '') <> '', true)")
}

/// The columns of `paths`, and each one's values, if a filter can name it.
fn read_columns<'a>(
    paths: impl Iterator<Item = &'a str>,
) -> (Vec<Column>, Vec<Option<Vec<Value>>>) {
    let folders = Vec::from_iter(paths.map(|path| Vec::from_iter(partition_values(path))));
    let mut rows = vec![Some(Vec::new()); folders.len()];
    let mut columns = Vec::new();
    for (at, (name, _)) in folders.first().into_iter().flatten().enumerate() {
        let given = Vec::from_iter(folders.iter().map(|row| row.get(at)?.1.as_deref()));
        let (column, values) = Column::infer(name, &given);
        for (row, value) in rows.iter_mut().zip(values) {
            *row = row.take().zip(value).map(|(mut row, value)| {
                row.push(value);
                row
            });
        }
        columns.push(column);
    }
    // With two text columns, the separator inside a value could make two names equal.
    if columns.iter().filter(|column| column.kind == Kind::Text).count() > 1 {
        for row in &mut rows {
            row.take_if(|row| row.iter().any(|value| value.text.contains(SEPARATOR)));
        }
    }
    (columns, rows)
}
