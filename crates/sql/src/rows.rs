//! From responses to the query's rows.

use std::{cmp::Ordering, collections::BTreeMap};

use sparse_index_core::{
    Day,
    input_columns::Attribute,
    query::{Every, Figures, QueryError, Response, TableValue},
};

use crate::{
    Plan,
    plan::{Key, Order, Term},
};

const MAX_CELLS: usize = 20_000_000;

/// A group's value for one key.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Cell {
    Integer(i64),
    Text(String),
    Date(Day),
    Null,
}

/// The groups of a plan so far, each with its counts.
pub struct Rows<'a> {
    plan: &'a Plan,
    groups: BTreeMap<Vec<Cell>, Vec<u64>>,
}

impl<'a> Rows<'a> {
    /// Without keys, there is one group even if no row passes.
    pub fn new(plan: &'a Plan) -> Rows<'a> {
        let only = plan.keys.is_empty().then(|| (Vec::new(), vec![0; plan.counts.len()]));
        Rows { plan, groups: only.into_iter().collect() }
    }

    /// Takes one tenant's response to the request of the count at a position.
    pub fn add(&mut self, count: usize, response: &Response<'_>) -> Result<(), QueryError> {
        let (plan, rows) = (self.plan, &self.plan.counts[count]);
        for result in &response.results {
            let all = [(None, &result.figures)].into_iter().filter(|_| result.groups.is_none());
            for (value, figures) in
                all.chain(result.groups.iter().flatten().map(|it| (it.value, &it.figures)))
            {
                let mut add = |event: Option<&str>, users: u64| {
                    let cell = |key: &Key| match *key {
                        Key::Period(every) => Cell::Date(start_of(every, result.from)),
                        Key::Value(it @ Attribute::Tenant) => cell(plan, it, Some(response.tenant)),
                        Key::Value(it @ Attribute::Event) => cell(plan, it, event),
                        Key::Value(it) => cell(plan, it, value),
                    };
                    if users > 0 {
                        let group = self.groups.entry(plan.keys.iter().map(cell).collect());
                        group.or_insert_with(|| vec![0; plan.counts.len()])[count] = users;
                    }
                };
                match figures {
                    Figures::Count(it) => add(None, it.users),
                    Figures::Events { events } => {
                        let events = events
                            .iter()
                            .filter(|it| rows.passes(Attribute::Event, Some(it.event)));
                        events.for_each(|it| add(Some(it.event), it.users.users));
                    }
                    _ => {}
                }
            }
        }
        let cells = self.groups.len() * plan.outputs.len().max(plan.counts.len());
        QueryError::at_most(cells, MAX_CELLS, "the number of groups times columns")
    }

    /// Those that the query gives, in its order or else in that of their keys.
    pub fn finish(self) -> Vec<Vec<TableValue>> {
        type Group = (Vec<Cell>, Vec<u64>);
        let Plan { order, outputs, offset, limit, .. } = self.plan;
        let mut groups =
            Vec::from_iter(self.groups.into_iter().filter(|(_, counts)| self.plan.keeps(counts)));
        let compare = |a: &Group, b: &Group, &Order { term, is_descending, nulls }: &Order| {
            let ascending = match term {
                Term::Count(at) => a.1[at].cmp(&b.1[at]),
                Term::Key(at) => match (&a.0[at], &b.0[at]) {
                    (Cell::Null, Cell::Null) => Ordering::Equal,
                    (Cell::Null, _) => return nulls,
                    (_, Cell::Null) => return nulls.reverse(),
                    (a, b) => a.cmp(b),
                },
            };
            if is_descending { ascending.reverse() } else { ascending }
        };
        groups.sort_by(|a, b| {
            order.iter().fold(Ordering::Equal, |so_far, it| so_far.then_with(|| compare(a, b, it)))
        });
        let value = |(keys, counts): &Group, term| match term {
            Term::Count(at) => TableValue::Integer(counts[at] as i64),
            Term::Key(at) => match keys[at].clone() {
                Cell::Integer(number) => TableValue::Integer(number),
                Cell::Text(text) => TableValue::Text(text),
                Cell::Date(day) => TableValue::Date(day),
                Cell::Null => TableValue::Null,
            },
        };
        let groups = groups.iter().skip(*offset).take(*limit);
        groups.map(|group| outputs.iter().map(|it| value(group, it.term)).collect()).collect()
    }
}

/// A streamed event may bring text into a column of integers.
fn cell(plan: &Plan, attribute: Attribute, text: Option<&str>) -> Cell {
    let Some(text) = text else { return Cell::Null };
    let number =
        text.parse::<i64>().ok().filter(|it| plan.is_integer(attribute) && it.to_string() == text);
    number.map_or_else(|| Cell::Text(text.to_owned()), Cell::Integer)
}

pub(crate) fn start_of(every: Every, day: Day) -> Day {
    match every {
        Every::Day => day,
        Every::Week => day.monday(),
        Every::Month => day.date().map_or(day, |date| date.first_of_month().into()),
    }
}
