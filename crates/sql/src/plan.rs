//! A query in the index's terms.

use std::{cmp::Ordering, collections::BTreeSet};

use sparse_index_core::{
    input_columns::{Attribute, InputColumns},
    query::{Every, ValueType, Window},
};

use crate::filter::{Filter, Logic, Operator};

/// A query that the index can answer.
#[derive(Debug)]
pub struct Plan {
    /// Whether it asks for its requests, in place of its rows.
    pub is_explain: bool,
    /// The index's columns.
    pub columns: InputColumns,
    /// What it selects.
    pub outputs: Vec<Output>,
    /// Its `WHERE` clause.
    pub(crate) filter: Filter,
    pub(crate) keys: Vec<Key>,
    /// The rows that each count is of. With keys, the first is of all that pass `filter`.
    pub(crate) counts: Vec<Filter>,
    pub(crate) having: Logic<Comparison>,
    pub(crate) order: Vec<Order>,
    pub(crate) offset: usize,
    pub(crate) limit: usize,
    /// Whether Trino would only estimate some count.
    pub is_approximate: bool,
    /// What the query says of its table and of days, in its own words.
    pub(crate) written: Written,
}

#[derive(Debug, Default)]
pub(crate) struct Written {
    /// With its alias.
    pub table: String,
    pub has_a_quote_in_a_name: bool,
    pub limits: Vec<DayLimit>,
    /// The expressions that stand for [`Key::Period`].
    pub periods: BTreeSet<String>,
}

/// A condition that sets a first day or a last one.
#[derive(Debug)]
pub(crate) struct DayLimit {
    pub sql: String,
    pub window: Window,
    /// Whether it is of a Hive folder, and so the same for all of a file.
    pub is_of_a_folder: bool,
    /// Whether it is in `WHERE`, and not of one count.
    pub is_for_all: bool,
}

/// One column of the result.
#[derive(Debug)]
pub struct Output {
    /// What the query calls it, if anything.
    pub name: Option<String>,
    /// That of its values.
    pub r#type: ValueType,
    pub(crate) term: Term,
}

/// What rows are grouped by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    Value(Attribute),
    /// The first day of a period.
    Period(Every),
}

/// A figure of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    Key(usize),
    Count(usize),
}

/// Of a count with a number, or with another count.
#[derive(Debug)]
pub(crate) struct Comparison(pub Operand, pub Operator, pub Operand);

#[derive(Debug)]
pub(crate) enum Operand {
    Count(usize),
    Number(i64),
}

#[derive(Debug)]
pub(crate) struct Order {
    pub term: Term,
    pub is_descending: bool,
    pub nulls: Ordering,
}

impl Plan {
    /// The name of each column, as Trino gives it.
    pub fn names(&self) -> impl Iterator<Item = String> {
        (0..)
            .zip(&self.outputs)
            .map(|(at, it)| it.name.clone().unwrap_or_else(|| format!("_col{at}")))
    }

    /// Whether its rows come in an order.
    pub fn is_ordered(&self) -> bool {
        !self.order.is_empty()
    }

    /// Whether a group with these counts passes `HAVING`.
    pub(crate) fn keeps(&self, counts: &[u64]) -> bool {
        let value = |operand: &Operand| match *operand {
            Operand::Count(at) => counts[at] as i64,
            Operand::Number(number) => number,
        };
        let test = |Comparison(left, operator, right): &Comparison| {
            Some(operator.holds(value(left).cmp(&value(right))))
        };
        self.having.value(&test) == Some(true)
    }

    pub(crate) fn is_integer(&self, attribute: Attribute) -> bool {
        let is_listed = |name| self.columns.integers.iter().any(|it| it == name);
        self.columns.all().any(|(own, name)| own == attribute && is_listed(name))
    }
}
