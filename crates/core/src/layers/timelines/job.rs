//! One request, checked against a generation's timelines, and the way through a tenant's shards.

use std::{
    panic::resume_unwind,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use super::{
    Blocks, Timelines,
    format::{Column, Shard},
    picks::{Columns, Pick},
    scan::Scan,
    sight::Bound,
    tally::{Tallies, Totals},
    wanted::Needs,
};
use crate::{
    EventId,
    layers::{Module, Span},
    manifest::{Summary, TimelineSummary},
    query::{
        Budget, Condition, MICROS_PER_DAY, Properties, QueryError, Question, Request, Window,
        limits::MAX_COHORTS,
    },
    threads::CORES,
};

/// Below so many steps, starting a thread takes longer than it saves.
const STEPS_PER_THREAD: usize = 100_000;
/// Ready bitsets make a plain count this much cheaper than a look at each visit.
const VISITS_PER_COUNTING_STEP: usize = 16;

pub(super) struct Job<'a> {
    pub request: &'a Request,
    pub summary: &'a Summary,
    pub timelines: &'a TimelineSummary,
    pub span: Span<'a>,
    /// One for each result.
    pub windows: Vec<Window>,
    /// The position of the property that makes the groups.
    pub by: Option<usize>,
    /// Whether the filters and the op alone could let in a user with no event in the window.
    pub needs_population: bool,
    /// Those of all windows together.
    pub all_picks: Vec<Pick<'a>>,
}

impl<'a> Job<'a> {
    pub fn new(request: &'a Request, summary: &'a Summary) -> Result<Job<'a>, QueryError> {
        let both = summary.timelines.as_ref().zip(Timelines.span(summary));
        let (timelines, span) = both.ok_or_else(Timelines::not_built)?;
        let mut job = Job {
            request,
            summary,
            timelines,
            span,
            windows: request.dates.windows(&span)?,
            by: request.by.as_ref().map(|name| position(timelines, name)).transpose()?,
            needs_population: !implies_an_event(&request.condition)
                && !starts_with_an_event(request),
            all_picks: Vec::new(),
        };
        // A pick's days move with its window's, so the earliest and the latest window bound all.
        let extreme = |end: fn(_, _) -> _| {
            let ends = |a: Window, b: Window| Window {
                from: end(a.from, b.from),
                through: end(a.through, b.through),
            };
            job.picks(job.windows.iter().copied().reduce(ends).unwrap_or(span.horizon()))
        };
        let both = extreme(Ord::min)?.into_iter().zip(extreme(Ord::max)?);
        job.all_picks = both.map(|(a, b)| Pick { days: a.days.hull(b.days), ..a }).collect();
        job.check().map(|()| job)
    }

    fn check(&self) -> Result<(), QueryError> {
        let (Request { question, properties, .. }, timelines) = (self.request, self.timelines);
        for named in self.all_picks.iter().filter_map(|pick| pick.properties).chain([properties]) {
            named.0.keys().try_for_each(|name| position(timelines, name).map(drop))?;
        }
        if !timelines.has_times && question.limits().iter().any(|it| it.micros < MICROS_PER_DAY) {
            return Err(QueryError::invalid(
                "this index has dates with no time of day, so `within` cannot be less than a day; \
                 give \"1d\" or more, or build with a --time-column that has times",
            ));
        }
        match question {
            Question::Values { .. } if !timelines.has_values => Err(QueryError::NotBuilt(
                "this index has no values; build it with --value-column".to_owned(),
            )),
            Question::Retention(_) => {
                QueryError::at_most(self.windows.len(), MAX_COHORTS, "the number of periods")
            }
            _ => Ok(()),
        }
    }

    /// The position of each property that is named.
    pub fn positions(&self, named: &Properties) -> impl Iterator<Item = usize> {
        named.0.keys().filter_map(|name| position(self.timelines, name).ok())
    }

    /// The properties that choose events, and the one that groups them. In attribution, the
    /// request's choose among the touches that won instead.
    pub fn scope(&self) -> (&'a Properties, Option<usize>) {
        match self.request.question {
            Question::Attribution(_) => (Properties::ANY, None),
            _ => (&self.request.properties, self.by),
        }
    }

    /// The columns that it takes to tell whether a row has a pick's properties.
    pub fn filtered_columns(&self, pick: &Pick<'_>) -> Columns {
        let (named, by) = pick.properties.map_or(self.scope(), |own| (own, None));
        Columns::default().with(self.positions(named).chain(by).map(Column::property))
    }

    /// The shard's numbers for those of a pick's events that it has, ascending. `None` is all.
    pub fn event_ids(&self, shard: &Shard, pick: &Pick<'_>) -> Option<Vec<EventId>> {
        let known = pick.events?.iter().filter_map(|name| self.event_id(shard, name));
        let mut ids = Vec::from_iter(known);
        ids.sort_unstable();
        ids.dedup();
        Some(ids)
    }

    pub fn event_id(&self, shard: &Shard, name: &str) -> Option<EventId> {
        shard.event_id(&self.summary.spell(name))
    }

    /// What could leave a figure uncertain, with the remedy.
    pub fn doubt(&self) -> Option<&'static str> {
        let minds_ties = matches!(
            self.request.question,
            Question::Next { .. } | Question::Match(_) | Question::Values { prefix: Some(_), .. }
        );
        match (minds_ties, self.timelines.has_copies) {
            (false, false) => None,
            (true, false) => Some(
                "some events have equal times, so their order is unknown; build with --order-column",
            ),
            (false, true) => Some(
                "an incremental build read rows that equal earlier ones, and may be copies; build \
                 in full, with --id-column or from files that do not overlap",
            ),
            (true, true) => Some(
                "some events have equal times, or may be copies that an incremental build read; \
                 build in full, with --order-column and --id-column",
            ),
        }
    }

    /// Sums up the shards, on several threads if they are large.
    pub fn run(
        &self,
        shards: &'a [Shard],
        blocks: &'a Blocks,
        work: &Budget,
    ) -> Result<Totals<'a>, QueryError> {
        let needs = Vec::from_iter(shards.iter().map(|shard| (shard, Needs::of(self, shard))));
        let steps = needs.iter().flat_map(|(_, it)| &it.segments).map(|&(segment, columns)| {
            let is_plain = columns == Columns::default().with([Column::VISITS, Column::COPIES]);
            let is_cheap = is_plain && self.windows.len() == 1;
            segment.visits as usize / if is_cheap { VISITS_PER_COUNTING_STEP } else { 1 }
        });
        // Paid ahead, so that a budget which is too small refuses at once.
        let steps: usize = steps.sum();
        work.spend(steps)?;

        let next = AtomicUsize::new(0);
        let take_shards = || {
            let mut totals = Totals::new(self);
            while let Some((shard, needs)) = needs.get(next.fetch_add(1, Relaxed)) {
                totals.add(self.sum_up(&Scan::new(self, shard, needs, blocks, work)?)?, self)?;
            }
            Ok::<_, QueryError>(totals)
        };
        let threads = (steps / STEPS_PER_THREAD).min(*CORES).min(shards.len());
        thread::scope(|scope| {
            // If the system has no more threads to give, this one does the rest.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, take_shards).ok();
            let others = Vec::from_iter((1..threads).filter_map(spawn));
            let mut totals = take_shards()?;
            for other in others {
                totals.add(other.join().unwrap_or_else(|panic| resume_unwind(panic))?, self)?;
            }
            Ok(totals)
        })
    }

    fn sum_up(&self, scan: &Scan<'a, '_>) -> Result<Totals<'a>, QueryError> {
        let least = Tallies::of(scan, Bound::Least)?;
        let most = match self.doubt() {
            None => None,
            Some(_) if scan.is_uncertain.get() => Some(Tallies::of(scan, Bound::Most)?),
            Some(_) => Some(least.clone()),
        };
        Ok(Totals { least, most })
    }
}

fn position(timelines: &TimelineSummary, name: &str) -> Result<usize, QueryError> {
    timelines.properties.iter().position(|known| known == name).ok_or_else(|| {
        QueryError::Invalid(format!(
            "the index has no property {name:?}; name one of {:?}, or build with --property",
            timelines.properties
        ))
    })
}

/// Whether only users with an event that the request sees can pass.
fn implies_an_event(condition: &Condition) -> bool {
    match condition {
        Condition::Any(_) => true,
        Condition::All(names) => !names.is_empty(),
        Condition::Term(term) => !term.has_own_events(),
        Condition::And(parts) => parts.iter().any(implies_an_event),
        Condition::Or(parts) => parts.iter().all(implies_an_event),
        Condition::Not(_) => false,
    }
}

/// Whether the op itself counts only such users.
fn starts_with_an_event(request: &Request) -> bool {
    match &request.question {
        Question::Funnel(funnel) => {
            funnel.steps[0].properties.is_none()
                || (request.properties.is_any() && request.by.is_none())
        }
        Question::Frequency { .. } | Question::Retention(_) | Question::Attribution(_) => true,
        _ => false,
    }
}
