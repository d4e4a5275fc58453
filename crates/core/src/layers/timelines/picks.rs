//! Which events a request looks at. The same picks choose the blocks to read and drive the scan.

use std::slice;

use super::{Job, format::Column};
use crate::{
    Day,
    query::{
        Attribution, Condition, Funnel, MICROS_PER_DAY, Properties, QueryError, Question,
        Retention, Term, Window, Within,
    },
};

/// Some events on some days.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pick<'r> {
    /// `None` for every event.
    pub events: Option<&'r [String]>,
    pub days: Window,
    /// `None` for the request's and the group's.
    pub properties: Option<&'r Properties>,
    /// What else it takes of each row.
    pub columns: Columns,
}

/// Some columns, a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Columns(u32);

impl Columns {
    pub fn with(self, columns: impl IntoIterator<Item = Column>) -> Columns {
        Columns(columns.into_iter().fold(self.0, |all, Column(column)| all | 1 << column))
    }

    pub fn and(self, other: Columns) -> Columns {
        Columns(self.0 | other.0)
    }

    pub fn has(self, Column(column): Column) -> bool {
        self.0 >> column & 1 != 0
    }
}

impl<'r> Pick<'r> {
    pub fn of(events: Option<&'r [String]>, days: Window) -> Pick<'r> {
        Pick { events, days, properties: None, columns: Columns::default() }
    }

    pub fn one(event: &'r String, days: Window) -> Pick<'r> {
        Pick::of(Some(slice::from_ref(event)), days)
    }

    pub fn whatever_properties(self) -> Pick<'r> {
        Pick { properties: Some(Properties::ANY), ..self }
    }

    pub fn with(self, columns: impl IntoIterator<Item = Column>) -> Pick<'r> {
        Pick { columns: self.columns.with(columns), ..self }
    }

    pub fn timed(self) -> Pick<'r> {
        self.with([Column::TIMES, Column::ORDERS])
    }
}

impl<'a> Job<'a> {
    /// All that the result for `window` looks at. Every window gives a list of the same length.
    pub fn picks(&self, window: Window) -> Result<Vec<Pick<'a>>, QueryError> {
        let everything = Pick::of(None, window);
        let mut picks = match &self.request.question {
            Question::Count | Question::Users { .. } => Vec::new(),
            Question::Properties if self.by.is_none() => return Ok(Vec::new()),
            Question::Events | Question::Sets | Question::Properties => vec![everything],
            Question::Next { .. } | Question::Match(_) => vec![everything.timed()],
            Question::Values { prefix, of } => {
                let path = prefix.iter().map(|_| everything.timed());
                path.chain([Pick::of(of.as_deref(), window).with([Column::VALUES])]).collect()
            }
            Question::Frequency { of, .. } => vec![Pick::of(of.as_deref(), window)],
            Question::Funnel(funnel) => self.steps(funnel, window),
            Question::Retention(retention) => {
                let Retention { start, r#return, .. } = retention;
                let earlier = self.earlier_starts(retention, window);
                let back = Pick::of(r#return.as_deref(), window).whatever_properties();
                [Pick::of(start.as_deref(), window), back].into_iter().chain(earlier).collect()
            }
            Question::Attribution(it) => self.conversions_and_touches(it, window).into(),
        };
        picks.extend(self.needs_population.then_some(everything));
        self.add_terms(&self.request.condition, window, &mut picks)?;
        Ok(picks)
    }

    fn add_terms(
        &self,
        condition: &'a Condition,
        window: Window,
        picks: &mut Vec<Pick<'a>>,
    ) -> Result<(), QueryError> {
        match condition {
            Condition::Any(names) | Condition::All(names) => {
                picks.push(Pick::of(Some(names), window))
            }
            Condition::Term(term) => picks.push(self.term(term, window)?),
            Condition::And(parts) | Condition::Or(parts) => {
                parts.iter().try_for_each(|part| self.add_terms(part, window, picks))?;
            }
            Condition::Not(part) => self.add_terms(part, window, picks)?,
        }
        Ok(())
    }

    pub fn term(&self, term: &'a Term, window: Window) -> Result<Pick<'a>, QueryError> {
        let days = term.window(window, self.span.horizon())?;
        Ok(Pick { properties: term.properties.as_ref(), ..Pick::one(&term.event, days) })
    }

    /// With a limit, later steps may lie after the window.
    pub fn steps(&self, funnel: &'a Funnel, window: Window) -> Vec<Pick<'a>> {
        let through = Day(window.through.0 + funnel.within.map_or(0, days_touched));
        let later = Window { through, ..window }.within(self.span.horizon());
        let picks = funnel.steps.iter().enumerate().map(|(at, step)| {
            let usual = match at {
                0 => Pick::one(&step.event, window),
                _ => Pick::one(&step.event, later).whatever_properties(),
            };
            Pick { properties: step.properties.as_ref().or(usual.properties), ..usual }.timed()
        });
        picks.collect()
    }

    /// What keeps a user out of the cohort of `window`.
    pub fn earlier_starts(&self, retention: &'a Retention, window: Window) -> Option<Pick<'a>> {
        let before = Window { through: Day(window.from.0 - 1), ..self.span.horizon() };
        let starts = Pick::of(retention.start.as_deref(), before).whatever_properties();
        retention.first_time.then_some(starts)
    }

    pub fn conversions_and_touches(&self, asked: &'a Attribution, window: Window) -> [Pick<'a>; 2] {
        let horizon = self.span.horizon();
        let from = asked.within.map_or(horizon.from, |it| Day(window.from.0 - days_touched(it)));
        let touches = Pick::of(Some(&asked.touch), Window { from, ..window }.within(horizon));
        [
            Pick::one(&asked.conversion, window).with([Column::VALUES]),
            touches.with((0..self.deciding_properties()).map(Column::property)),
        ]
        .map(|pick| pick.whatever_properties().timed())
    }

    /// How many of the first properties can decide whether a touch counts, and in which group.
    pub fn deciding_properties(&self) -> usize {
        let filtered = self.positions(&self.request.properties);
        filtered.chain(self.by).max().map_or(0, |last| last + 1)
    }
}

/// How many days away an event within the limit can be. One more allows for a day of 23 hours.
fn days_touched(Within { micros }: Within) -> i32 {
    (micros / MICROS_PER_DAY) as i32 + 2
}
