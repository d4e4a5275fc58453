//! What each op makes of one shard. Those that need the order of events have modules of their own.

mod attribution;
mod funnel;
mod order;

pub(super) use attribution::attribute;
use foldhash::HashMap;

use super::{
    bits::Ranked,
    format::{Column, amount},
    picks::Pick,
    sight::Sight,
    tally::Tally,
};
use crate::query::{QueryError, Question, Retention};

/// What sorting one visit, or listing one id, takes of a budget.
const STEPS_TO_SORT: usize = 16;

type Result<T> = std::result::Result<T, QueryError>;

/// The sums for the result at position `period`, or for one of its groups.
pub(super) fn tally<'a>(sight: Sight<'a, '_>, period: usize) -> Result<Tally<'a>> {
    match &sight.scan.job.request.question {
        Question::Properties if sight.group.is_none() => Ok(Tally::default()),
        Question::Count | Question::Properties => Ok(Tally::of(vec![sight.audience()?.count()])),
        Question::Events => events(sight),
        Question::Sets => sets(sight),
        Question::Funnel(asked) => funnel::tally(sight, asked),
        Question::Next { prefix, from_start } => order::next(sight, prefix, *from_start),
        Question::Match(pattern) => order::matching(sight, pattern),
        Question::Values { prefix, of } => values(sight, prefix.as_deref(), of.as_deref()),
        Question::Frequency { of, up_to } => frequency(sight, of.as_deref(), *up_to),
        Question::Retention(asked) => retention(sight, asked, period),
        Question::Attribution(asked) => Ok(attribute(sight, asked)?.whole),
        Question::Users { after } => users(sight, after.as_deref()),
    }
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

fn sets<'a>(sight: Sight<'a, '_>) -> Result<Tally<'a>> {
    let (audience, mut pairs) = (sight.audience()?, Vec::new());
    sight.each_visit(&Pick::of(None, sight.window), |open, hit| {
        if audience.has(hit.user) {
            pairs.push(
                u64::from(hit.user) << 32 | u64::from(open.visits.runs[hit.run as usize].event),
            );
        }
    })?;
    sight.scan.work.spend(pairs.len() * STEPS_TO_SORT)?;
    pairs.sort_unstable();
    pairs.dedup();
    let mut sets = HashMap::<Vec<u32>, u64>::default();
    for own in pairs.chunk_by(|a, b| a >> 32 == b >> 32) {
        *sets.entry(own.iter().map(|&pair| pair as u32).collect()).or_default() += 1;
    }
    let named = sets.into_iter().map(|(events, users)| {
        let names = events.into_iter().map(|event| &*sight.scan.shard.events[event as usize]);
        let mut names = Vec::from_iter(names);
        names.sort_unstable();
        (names, users)
    });
    Ok(Tally { named: named.collect(), ..Tally::of(vec![audience.count()]) })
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
    let times = sight.times_each(&pick, &Ranked::new(sight.audience_with(&pick)?))?;
    for &times in times.iter().filter(|&&times| times > 0) {
        counts[times.min(up_to as u64) as usize - 1] += 1;
    }
    (1..up_to).rev().for_each(|at| counts[at - 1] += counts[at]);
    counts.push(times.iter().sum());
    Ok(Tally::of(counts))
}

/// Counts the cohort, and then those of it who came back in each period from its own.
fn retention<'a>(sight: Sight<'a, '_>, asked: &'a Retention, period: usize) -> Result<Tally<'a>> {
    let job = sight.scan.job;
    let mut cohort = sight.audience_with(&Pick::of(asked.start.as_deref(), sight.window))?;
    if let Some(earlier) = job.earlier_starts(asked, sight.window) {
        cohort.and_not(&*sight.users(&earlier)?);
    }
    let mut counts = vec![cohort.count()];
    sight.scan.spend_passes(job.windows.len() - period)?;
    for &later in &job.windows[period..] {
        let back =
            sight.users(&Pick::of(asked.r#return.as_deref(), later).whatever_properties())?;
        counts.push(cohort.count_shared(&back));
    }
    Ok(Tally::of(counts))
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
