//! Ranges of the first partition column in which every partition that there can be is sealed.
//!
//! Trino takes 0.2 ms to try a pattern on one partition, but skips such a range at once.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::{
    Cell,
    column::{Column, Kind},
};

/// Below this, the pattern costs less than the rest of a query.
const MIN_PARTITIONS: usize = 100;
/// If the catalog calls the column text, Trino tries each span on each partition.
const MAX_SPANS: usize = 4;
const HOURS: RangeInclusive<i64> = 0..=23;

#[derive(Debug, Default)]
pub(super) struct Spans(Vec<RangeInclusive<i64>>);

impl Spans {
    /// `unsealed` has the first column's number of every other partition. A value can get no further
    /// partition if there is no other column, or if that one has every hour of a day.
    pub fn new(columns: &[Column], sealed: &[Cell], unsealed: impl Iterator<Item = i64>) -> Spans {
        let mut cells = BTreeMap::<i64, Vec<&Cell>>::new();
        for cell in sealed {
            cell.first().into_iter().for_each(|first| cells.entry(first).or_default().push(cell));
        }
        unsealed.for_each(|first| _ = cells.remove(&first));
        let is_an_hour = |cell: &&Cell| cell.values[1].number.is_some_and(|it| HOURS.contains(&it));
        cells.retain(|_, own| match columns {
            [_] => true,
            [day, hour] => {
                (day.kind, hour.kind) == (Kind::Date, Kind::Integer)
                    && own.len() == HOURS.count()
                    && own.iter().all(is_an_hour)
            }
            _ => false,
        });
        let full = Vec::from_iter(cells.iter().map(|(&first, own)| (first, own.len())));
        let mut runs = Vec::from_iter(full.chunk_by(|a, b| a.0 + 1 == b.0));
        runs.retain(|run| run.iter().map(|it| it.1).sum::<usize>() >= MIN_PARTITIONS);
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        Spans(runs.iter().take(MAX_SPANS).map(|run| run[0].0..=run[run.len() - 1].0).collect())
    }

    pub fn have(&self, first: i64) -> bool {
        self.0.iter().any(|span| span.contains(&first))
    }

    /// Passes what is outside them, nulls included, and the values of `kept`.
    pub fn outside(&self, column: &Column, kept: &BTreeSet<i64>) -> Option<String> {
        let (typed, literal) = (column.typed(), |number: &i64| column.numbered(*number));
        let outside = self.0.iter().map(|it| {
            format!("{typed} NOT BETWEEN {} AND {}", literal(it.start()), literal(it.end()))
        });
        let mut sql =
            format!("{typed} IS NULL OR {}", outside.reduce(|a, b| format!("{a} AND {b}"))?);
        if !kept.is_empty() {
            sql += &format!(
                " OR {typed} IN ({})",
                Vec::from_iter(kept.iter().map(literal)).join(", ")
            );
        }
        Some(sql)
    }
}
