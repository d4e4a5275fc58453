//! Any answer as tidy rows: one for each step, event or period that it lists.

use super::{Figures, Listed, Question, Request, SumBounds, Users};

/// What a column holds, and so how many columns of a [`Table`](super::Table) it takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A name.
    Text,
    /// The number of a step, a period or times.
    Ordinal,
    /// Any other number.
    Number,
    /// A count that only copies can make uncertain. Without those, a table leaves its upper bound out.
    Count,
    /// A count with its upper bound beside it.
    Bounded,
    /// Like [`Kind::Count`], but copies can move it either way.
    Sum,
}

/// One figure or name.
#[derive(Clone)]
pub enum Cell {
    /// Empty for no value.
    Text(String),
    /// See [`Kind::Ordinal`].
    Ordinal(usize),
    /// `None` where there is nothing to compute it from.
    Number(Option<f64>),
    /// With its upper bound, if it is uncertain.
    Count(u64, Option<u64>),
    /// With both bounds, if it is uncertain.
    Sum(Option<f64>, Option<(f64, f64)>),
}

impl Cell {
    fn sum(sum: Option<f64>, bounds: &SumBounds) -> Cell {
        Cell::Sum(sum, bounds.sum_at_least.zip(bounds.sum_at_most))
    }
}

impl From<Users> for Cell {
    fn from(Users { users, users_at_most }: Users) -> Cell {
        Cell::Count(users, users_at_most)
    }
}

impl From<Listed> for Cell {
    fn from(Listed { users, users_at_most, .. }: Listed) -> Cell {
        Cell::Count(users, users_at_most)
    }
}

/// Those of the rows that answer a request.
pub fn columns(request: &Request) -> Vec<(&'static str, Kind)> {
    use Kind::{Bounded, Count, Number, Ordinal, Sum, Text};
    match &request.question {
        Question::Count => vec![("users", Count)],
        Question::Events => vec![("event", Text), ("users", Count)],
        Question::Sets => vec![("events", Text), ("users", Count)],
        Question::Funnel(funnel) => {
            let timing = funnel.timing.then_some(("median_seconds", Number));
            [("step", Ordinal), ("event", Text), ("users", Bounded)]
                .into_iter()
                .chain(timing)
                .collect()
        }
        Question::Next { .. } => {
            vec![("event", Text), ("users", Bounded), ("prefix_users", Bounded)]
        }
        Question::Match(_) => vec![("users", Bounded)],
        Question::Values { .. } => {
            let amounts = ["avg", "min", "max"].map(|name| (name, Number));
            [("users", Bounded), ("count", Count), ("sum", Sum)]
                .into_iter()
                .chain(amounts)
                .collect()
        }
        Question::Frequency { .. } => {
            vec![("at_least", Ordinal), ("users", Count), ("total", Count)]
        }
        Question::Retention(_) => vec![("period", Ordinal), ("returned", Count), ("users", Count)],
        Question::Attribution(_) => {
            vec![("conversions", Count), ("users", Count), ("sum", Sum), ("unattributed", Count)]
        }
        Question::Users { .. } => vec![("user_id", Text)],
        Question::Properties if request.by.is_none() => vec![("property", Text)],
        Question::Properties => vec![("value", Text), ("users", Count)],
    }
}

/// The cells under [`columns`].
pub fn rows(figures: &Figures<'_>) -> Vec<Vec<Cell>> {
    let text = |text: &dyn ToString| Cell::Text(text.to_string());
    match figures {
        &Figures::Count(users) => vec![vec![users.into()]],
        Figures::Events { events } => {
            events.iter().map(|it| vec![text(&it.event), it.users.into()]).collect()
        }
        Figures::Sets { sets, .. } => {
            sets.iter().map(|it| vec![text(&it.events.join(", ")), it.users.into()]).collect()
        }
        Figures::Funnel { steps } => {
            let is_timed = steps.iter().any(|step| step.median_seconds.is_some());
            let rows = (1..).zip(steps).map(|(number, step): (usize, _)| {
                let median = Cell::Number(step.median_seconds.flatten().map(|it| it as f64));
                let cells = [Cell::Ordinal(number), text(&step.event), step.users.into()];
                cells.into_iter().chain(is_timed.then_some(median)).collect()
            });
            rows.collect()
        }
        &Figures::Next { users, ref next, .. } => {
            next.iter().map(|it| vec![text(&it.event), it.users.into(), users.into()]).collect()
        }
        &Figures::Values { users, values: ref it } => {
            let amounts = [it.avg, it.min, it.max].map(Cell::Number);
            vec![
                [
                    users.into(),
                    Cell::Count(it.count, it.count_at_most),
                    Cell::sum(Some(it.sum), &it.sum_bounds),
                ]
                .into_iter()
                .chain(amounts)
                .collect(),
            ]
        }
        &Figures::Frequency { total, total_at_most, ref frequency, .. } => {
            let total = Cell::Count(total, total_at_most);
            frequency
                .iter()
                .map(|it| vec![Cell::Ordinal(it.at_least), it.users.into(), total.clone()])
                .collect()
        }
        &Figures::Retention { users, ref returned, ref returned_at_most } => {
            let rows = returned.iter().enumerate().map(|(period, &back)| {
                let most = returned_at_most.as_ref().map(|most| most[period]);
                vec![Cell::Ordinal(period), Cell::Count(back, most), users.into()]
            });
            rows.collect()
        }
        Figures::Attribution(it) => vec![vec![
            Cell::Count(it.conversions, it.conversions_at_most),
            it.users.into(),
            Cell::sum(it.sum, &it.sum_bounds),
            Cell::Count(it.unattributed, it.unattributed_at_most),
        ]],
        Figures::Users { user_ids, .. } => user_ids.iter().map(|id| vec![text(id)]).collect(),
        Figures::Properties { properties } => properties.iter().map(|it| vec![text(it)]).collect(),
        Figures::PropertyValues { values, .. } => {
            values.iter().map(|it| vec![text(&it.value.unwrap_or("")), it.users.into()]).collect()
        }
    }
}
