//! What each op makes of one shard. Those that need the order of events have modules of their own.

mod attribution;
mod funnel;
mod order;
mod sets;

use super::{
    bits::Ranked,
    format::{Column, amount},
    picks::Pick,
    sight::Sight,
    tally::{Grouped, Tally},
};
use crate::query::{QueryError, Question, Retention};

/// What listing one id takes of a budget.
const STEPS_TO_SORT: usize = 16;

type Result<T> = std::result::Result<T, QueryError>;

/// The sums for the result at position `period`, and for its groups.
pub(super) fn grouped<'a>(sight: Sight<'a, '_>, period: usize) -> Result<Grouped<'a>> {
    match &sight.scan.job.request.question {
        Question::Count => Grouped::of(sight, count),
        Question::Properties => {
            Grouped::of(sight, |it| it.group.map_or(Ok(Tally::default()), |_| count(it)))
        }
        Question::Events => Grouped::of(sight, events),
        Question::Sets => Grouped::of(sight, sets::tally),
        Question::Funnel(asked) => funnel::grouped(sight, asked),
        Question::Next { prefix, from_start } => {
            Grouped::of(sight, |it| order::next(it, prefix, *from_start))
        }
        Question::Match(pattern) => Grouped::of(sight, |it| order::matching(it, pattern)),
        Question::Values { prefix, of } => {
            Grouped::of(sight, |it| values(it, prefix.as_deref(), of.as_deref()))
        }
        Question::Frequency { of, up_to } => {
            Grouped::of(sight, |it| frequency(it, of.as_deref(), *up_to))
        }
        Question::Retention(asked) => retention(sight, asked, period),
        Question::Attribution(asked) => attribution::attribute(sight, asked),
        Question::Users { after } => Grouped::of(sight, |it| users(it, after.as_deref())),
    }
}

fn count<'a>(sight: Sight<'a, '_>) -> Result<Tally<'a>> {
    Ok(Tally::of(vec![sight.audience()?.count()]))
}

fn events<'a>(sight: Sight<'a, '_>) -> Result<Tally<'a>> {
    let audience = sight.audience()?;
    let mut tally = Tally::of(vec![audience.count()]);
    for event in &sight.scan.shard.events {
        let users = sight.users(&Pick::one(event, sight.window))?.count_shared(&audience);
        tally.named.extend((users > 0).then(|| (vec![event.as_str()], users)));
    }
    Ok(tally)
}

fn values<'a>(
    sight: Sight<'a, '_>,
    prefix: Option<&[String]>,
    of: Option<&'a [String]>,
) -> Result<Tally<'a>> {
    let users = match prefix {
        Some(prefix) => order::beginning_with(sight, prefix)?.into(),
        None => sight.audience()?,
    };
    let mut tally = Tally::of(vec![users.count()]);
    sight.each_visit(&Pick::of(of, sight.window), |open, hit| {
        let lists = open.lists(Column::VALUES);
        if !lists.is_empty() && users.has(hit.user) && sight.counts(open, hit.visit) {
            let values = open.visits.rows(hit.visit).filter_map(|row| amount(lists, row));
            values.for_each(|value| tally.add_value(value));
        }
    })?;
    Ok(tally)
}

/// Counts the users with at least 1 to `up_to` events, and then the events.
fn frequency<'a>(
    sight: Sight<'a, '_>,
    of: Option<&'a [String]>,
    up_to: usize,
) -> Result<Tally<'a>> {
    let (pick, mut counts) = (Pick::of(of, sight.window), vec![0; up_to]);
    let times = sight.times_each(&pick, &Ranked::new(&sight.audience_with(&pick)?))?;
    for &times in times.iter().filter(|&&times| times > 0) {
        counts[times.min(up_to as u64) as usize - 1] += 1;
    }
    (1..up_to).rev().for_each(|at| counts[at - 1] += counts[at]);
    counts.push(times.iter().sum());
    Ok(Tally::of(counts))
}

/// Counts the cohort, and then those of it who came back in each period from its own.
fn retention<'a>(sight: Sight<'a, '_>, asked: &'a Retention, period: usize) -> Result<Grouped<'a>> {
    let job = sight.scan.job;
    let back =
        |&later| sight.users(&Pick::of(asked.r#return.as_deref(), later).whatever_properties());
    let backs = job.windows[period..].iter().map(back).collect::<Result<Vec<_>>>()?;
    let earlier = job.earlier_starts(asked, sight.window).map(|it| sight.users(&it)).transpose()?;
    Grouped::of(sight, |sight| {
        let mut cohort = sight.audience_with(&Pick::of(asked.start.as_deref(), sight.window))?;
        earlier.iter().for_each(|earlier| cohort.and_not(earlier));
        sight.scan.spend_passes(backs.len())?;
        Ok(Tally::of(
            [&cohort]
                .into_iter()
                .chain(backs.iter().map(|it| &**it))
                .map(|it| cohort.count_shared(it))
                .collect(),
        ))
    })
}

fn users<'a>(sight: Sight<'a, '_>, after: Option<&str>) -> Result<Tally<'a>> {
    let audience = sight.audience()?;
    let mut tally = Tally::of(vec![audience.count()]);
    sight.scan.work.spend(tally.count(0) as usize * STEPS_TO_SORT)?;
    tally
        .ids
        .extend(audience.iter().map(|it| sight.scan.user_id(it)).filter(|&id| Some(id) > after));
    tally.trim_ids(sight.scan.job.request.limit);
    Ok(tally)
}
