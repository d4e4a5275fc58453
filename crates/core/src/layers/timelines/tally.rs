//! What some users come to, in one form for every op, so that shards merge alike.

use foldhash::HashMap;

use super::{
    Job, ops,
    scan::Scan,
    sight::{Bound, Sight, Split},
};
use crate::{
    Amount, Values,
    query::{QueryError, limits::MAX_GROUP_FIGURES},
};

/// What making and merging one tally takes of a budget.
const STEPS_PER_TALLY: usize = 100;

/// The sums of one result or one group.
#[derive(Clone, Default)]
pub(super) struct Tally<'a> {
    /// The op says what each is. The first is of users, and orders the groups.
    pub counts: Vec<u64>,
    /// Users by event, or by set of events.
    pub named: HashMap<Vec<&'a str>, u64>,
    pub values: Values,
    /// The sum of those below zero.
    pub losses: i128,
    /// For each step of a funnel, each user's seconds to it.
    pub seconds: Vec<Vec<u32>>,
    /// The least ids.
    pub ids: Vec<&'a str>,
}

impl<'a> Tally<'a> {
    pub fn of(counts: Vec<u64>) -> Tally<'a> {
        Tally { counts, ..Tally::default() }
    }

    pub fn count(&self, at: usize) -> u64 {
        self.counts.get(at).copied().unwrap_or(0)
    }

    pub fn add_value(&mut self, value: Amount) {
        self.values += value.into();
        self.losses = self.losses.wrapping_add(value.0.min(0));
    }

    /// Keeps one id more than a page has, which shows that another page follows.
    pub fn trim_ids(&mut self, limit: usize) {
        self.ids.sort();
        self.ids.truncate(limit.saturating_add(1));
    }

    fn add(&mut self, other: Tally<'a>, limit: usize) {
        self.counts.resize(self.counts.len().max(other.counts.len()), 0);
        self.counts.iter_mut().zip(other.counts).for_each(|(own, more)| *own += more);
        other
            .named
            .into_iter()
            .for_each(|(name, more)| *self.named.entry(name).or_default() += more);
        self.values += other.values;
        self.losses = self.losses.wrapping_add(other.losses);
        self.seconds.resize(self.seconds.len().max(other.seconds.len()), Vec::new());
        self.seconds.iter_mut().zip(other.seconds).for_each(|(own, more)| own.extend(more));
        self.ids.extend(other.ids);
        self.trim_ids(limit);
    }
}

/// The sums of one result.
#[derive(Clone, Default)]
pub(super) struct Grouped<'a> {
    pub whole: Tally<'a>,
    /// By value. No value is the empty text.
    pub groups: HashMap<&'a str, Tally<'a>>,
}

/// The sums of each result.
#[derive(Clone)]
pub(super) struct Tallies<'a>(pub Vec<Grouped<'a>>);

impl<'a> Tallies<'a> {
    /// Those of one shard.
    pub fn of(scan: &Scan<'a, '_>, bound: Bound) -> Result<Tallies<'a>, QueryError> {
        let (job, mut figures) = (scan.job, 0);
        let of_window = |(period, &window)| {
            let sight = Sight { scan, window, group: None, bound };
            scan.work.spend(STEPS_PER_TALLY)?;
            let grouped = ops::grouped(sight, period)?;
            figures += grouped.figures();
            within_limit(figures).map(|()| grouped)
        };
        job.windows.iter().enumerate().map(of_window).collect::<Result<_, _>>().map(Tallies)
    }

    fn add(&mut self, other: Tallies<'a>, limit: usize) -> Result<(), QueryError> {
        for (own, more) in self.0.iter_mut().zip(other.0) {
            own.whole.add(more.whole, limit);
            if own.groups.is_empty() {
                own.groups = more.groups;
                continue;
            }
            for (value, tally) in more.groups {
                own.groups.entry(value).or_default().add(tally, limit);
            }
        }
        within_limit(self.0.iter().map(Grouped::figures).sum())
    }
}

impl<'a> Grouped<'a> {
    /// Applies `tally` to a result, and then to each of its groups.
    pub fn of(
        sight: Sight<'a, '_>,
        mut tally: impl FnMut(Sight<'a, '_>) -> Result<Tally<'a>, QueryError>,
    ) -> Result<Grouped<'a>, QueryError> {
        let (scan, mut grouped) =
            (sight.scan, Grouped { whole: tally(sight)?, ..Grouped::default() });
        let Some(property) = scan.job.by else { return Ok(grouped) };
        let split = Split::new(scan, &scan.job.picks(sight.window)?, property)?;
        grouped.groups.reserve(split.values().count());
        for value in split.values() {
            scan.work.spend(STEPS_PER_TALLY)?;
            let tally = tally(Sight { group: Some((&split, value)), ..sight })?;
            if tally.count(0) > 0 {
                grouped.groups.insert(scan.value(property, value), tally);
            }
        }
        Ok(grouped)
    }

    fn figures(&self) -> usize {
        let of_groups = self.groups.values().map(|it| it.counts.len() + it.named.len());
        of_groups.sum::<usize>() + self.whole.named.len()
    }
}

fn within_limit(figures: usize) -> Result<(), QueryError> {
    QueryError::at_most(
        figures,
        MAX_GROUP_FIGURES,
        "the number of figures in all periods and groups",
    )
}

/// The least that can be true of some shards, and the most if anything is in doubt.
pub(super) struct Totals<'a> {
    pub least: Tallies<'a>,
    pub most: Option<Tallies<'a>>,
}

impl<'a> Totals<'a> {
    pub fn new(job: &Job<'_>) -> Totals<'a> {
        let least = Tallies(vec![Grouped::default(); job.windows.len()]);
        Totals { most: job.doubt().map(|_| least.clone()), least }
    }

    pub fn add(&mut self, other: Totals<'a>, job: &Job<'_>) -> Result<(), QueryError> {
        self.least.add(other.least, job.request.limit)?;
        let mut both = self.most.iter_mut().zip(other.most);
        both.try_for_each(|(own, more)| own.add(more, job.request.limit))
    }
}
