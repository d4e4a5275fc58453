//! Conditions on rows, by SQL's logic of three values.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet},
};

use sparse_index_core::{Day, input_columns::Attribute, query::Window};

/// Which rows count: those on some days whose every attribute passes a test of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    /// Where it is open, it has the first or last day that there is.
    pub window: Window,
    pub(crate) tests: BTreeMap<Attribute, Vec<Logic<Test>>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Logic<T> {
    Leaf(T),
    Not(Box<Logic<T>>),
    And(Vec<Logic<T>>),
    Or(Vec<Logic<T>>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    IsNull,
    OneOf(BTreeSet<String>),
    Text(Operator, String),
    Integer(Operator, i64),
}

/// The results of a comparison for which it holds: less, equal and greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operator(pub [bool; 3]);

impl Operator {
    pub const EQUAL: Operator = Operator([false, true, false]);
    pub const UNEQUAL: Operator = Operator([true, false, true]);
    pub const LESS: Operator = Operator([true, false, false]);
    pub const AT_MOST: Operator = Operator([true, true, false]);
    pub const GREATER: Operator = Operator([false, false, true]);
    pub const AT_LEAST: Operator = Operator([false, true, true]);

    pub fn holds(self, ordering: Ordering) -> bool {
        self.0[(ordering as i8 + 1) as usize]
    }

    /// The same with its sides exchanged.
    pub fn mirrored(mut self) -> Operator {
        self.0.reverse();
        self
    }
}

impl<T> Logic<T> {
    /// `None` is unknown.
    pub fn value(&self, leaf: &impl Fn(&T) -> Option<bool>) -> Option<bool> {
        let unless = |parts: &[Logic<T>], deciding: bool| {
            let mut so_far = Some(!deciding);
            for value in parts.iter().map(|it| it.value(leaf)) {
                if value == Some(deciding) {
                    return value;
                }
                so_far = so_far.and(value);
            }
            so_far
        };
        match self {
            Logic::Leaf(test) => leaf(test),
            Logic::Not(part) => part.value(leaf).map(|it| !it),
            Logic::And(parts) => unless(parts, false),
            Logic::Or(parts) => unless(parts, true),
        }
    }
}

impl Logic<Test> {
    /// Some values, besides which only a null can pass, if it names such.
    fn candidates(&self) -> Option<BTreeSet<&str>> {
        match self {
            Logic::Leaf(Test::IsNull) => Some(BTreeSet::new()),
            Logic::Leaf(Test::OneOf(values)) => Some(values.iter().map(|it| &**it).collect()),
            Logic::And(parts) => parts.iter().find_map(Logic::candidates),
            Logic::Or(parts) => Some(
                parts
                    .iter()
                    .map(Logic::candidates)
                    .collect::<Option<Vec<_>>>()?
                    .into_iter()
                    .flatten()
                    .collect(),
            ),
            Logic::Leaf(_) | Logic::Not(_) => None,
        }
    }
}

impl Filter {
    /// Every day.
    pub const ALWAYS: Window = Window { from: Day(i32::MIN), through: Day(i32::MAX) };

    pub(crate) fn everything() -> Filter {
        Filter { window: Filter::ALWAYS, tests: BTreeMap::new() }
    }

    /// Whether a row may pass that has this value.
    pub fn passes(&self, attribute: Attribute, value: Option<&str>) -> bool {
        let leaf = |test: &Test| match test {
            Test::IsNull => Some(value.is_none()),
            Test::OneOf(values) => Some(values.contains(value?)),
            Test::Text(operator, other) => Some(operator.holds(value?.cmp(other))),
            Test::Integer(operator, other) => {
                Some(operator.holds(value?.parse::<i64>().ok()?.cmp(other)))
            }
        };
        self.tests.get(&attribute).into_iter().flatten().all(|it| it.value(&leaf) == Some(true))
    }

    /// Whether some test lets one value pass at most.
    pub(crate) fn leaves_one(&self, attribute: Attribute) -> bool {
        let mut lists =
            self.tests.get(&attribute).into_iter().flatten().filter_map(Logic::candidates);
        lists.any(|it| it.len() <= 1)
    }

    /// All values that pass, if it lists them. The index has no empty one.
    pub fn listed(&self, attribute: Attribute) -> Option<Vec<&str>> {
        let candidates = self
            .tests
            .get(&attribute)?
            .iter()
            .filter_map(Logic::candidates)
            .min_by_key(BTreeSet::len)?;
        Some(
            candidates
                .into_iter()
                .filter(|&it| !it.is_empty() && self.passes(attribute, Some(it)))
                .collect(),
        )
    }
}
