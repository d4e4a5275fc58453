//! A user reaches a step if any chain of their events does. Of all chains that end at one moment,
//! the one that began last is best for every limit, so each step is one pass over its events.

use std::rc::Rc;

use super::Result;
use crate::{
    layers::timelines::{
        bits::Ranked,
        format::Column,
        gather::{Gathered, Kept, Moment, When},
        sight::Sight,
        tally::{Grouped, Tally},
    },
    query::{Funnel, MICROS_PER_SECOND, Ties, Within},
};

/// Counts the users who reach each step.
pub(super) fn grouped<'a>(sight: Sight<'a, '_>, funnel: &'a Funnel) -> Result<Grouped<'a>> {
    let events =
        Vec::from_iter(funnel.steps.iter().map(|it| sight.scan.job.summary.spell(&it.event)));
    let repeats_an_event = (1..events.len()).any(|at| events[..at].contains(&events[at]));
    match repeats_an_event || sight.scan.has(Column::ORDERS) {
        true => follow(sight, funnel, can_fill),
        false => follow::<i64>(sight, funnel, |_, _| true),
    }
}

fn follow<'a, R: Kept>(
    sight: Sight<'a, '_>,
    funnel: &'a Funnel,
    can_fill: fn(&[&[R]], When) -> bool,
) -> Result<Grouped<'a>> {
    let picks = sight.scan.job.steps(funnel, sight.window);
    let entering = |sight: Sight<'a, '_>| sight.audience_with(&picks[0]);
    let Some(second) = picks.get(1) else {
        return Grouped::of(sight, |it| Ok(Tally::of(vec![entering(it)?.count()])));
    };
    // A group chooses only among first steps, so all groups share the rows of the later ones.
    let mut going_on = Rc::unwrap_or_clone(sight.users(second)?);
    if sight.scan.job.by.is_none() {
        going_on.and(&entering(sight)?);
    }
    let shared = Ranked::new(&going_on);
    let later = picks[1..]
        .iter()
        .map(|it| sight.gather(it, &shared))
        .collect::<Result<Vec<Gathered<R>>>>()?;
    Grouped::of(sight, |sight| {
        let (mut users, mut tally) = (entering(sight)?, Tally::of(vec![0; picks.len()]));
        tally.counts[0] = users.count();
        tally.seconds.resize(if funnel.timing { picks.len() } else { 0 }, Vec::new());
        users.and(&going_on);
        let first = sight.gather(&picks[0], &Ranked::new(&users))?;
        let mut ranks = Vec::from_iter(users.iter());
        shared.rank_each(&mut ranks);
        let (rows, chains, longer) = Default::default();
        let mut walk = Walk { funnel, can_fill, rows, chains, longer };
        let mut steps = 0;
        for (own, rank) in ranks.into_iter().enumerate() {
            walk.rows.clear();
            walk.rows.push(first.of(own));
            walk.rows.extend(later.iter().map(|step| step.of(rank as usize)));
            steps += walk.rows.iter().map(|it| it.len()).sum::<usize>();
            for step in 1..picks.len() {
                let Some(fastest) =
                    (!walk.rows[step].is_empty()).then(|| walk.take(step)).flatten()
                else {
                    break;
                };
                tally.counts[step] += 1;
                if let Some(seconds) = tally.seconds.get_mut(step) {
                    seconds.push((fastest / MICROS_PER_SECOND) as u32);
                }
            }
        }
        sight.scan.work.spend(steps).map(|()| tally)
    })
}

/// Some events of one user that fill the steps so far.
#[derive(Clone, Copy)]
struct Chain {
    end: When,
    start: i64,
    /// The first step that it filled at `end`.
    tied_from: usize,
}

/// One user's way through the steps.
struct Walk<'w, R> {
    funnel: &'w Funnel,
    can_fill: fn(&[&[R]], When) -> bool,
    /// Those that could fill each step.
    rows: Vec<&'w [R]>,
    /// Those of two steps or more, in order of their ends.
    chains: Vec<Chain>,
    /// Kept for its memory.
    longer: Vec<Chain>,
}

impl<R: Kept> Walk<'_, R> {
    /// Makes the chains one step longer, and gives the least time that any then takes.
    #[inline]
    fn take(&mut self, step: usize) -> Option<i64> {
        let mut longer = std::mem::take(&mut self.longer);
        longer.clear();
        if step == 1 {
            let first = |row: &R| Chain { end: row.at(), start: row.at().micros, tied_from: 0 };
            self.extend(self.rows[0], first, step, &mut longer);
        } else {
            self.extend(&self.chains, |chain| *chain, step, &mut longer);
        }
        self.longer = std::mem::replace(&mut self.chains, longer);
        self.chains.iter().map(|chain| chain.end.micros - chain.start).min()
    }

    #[inline(always)]
    fn extend<T>(
        &self,
        mut rest: &[T],
        as_chain: impl Fn(&T) -> Chain,
        step: usize,
        longer: &mut Vec<Chain>,
    ) {
        let Funnel { within, steps, ties, timing, .. } = self.funnel;
        let limit = |within: Option<Within>| within.map_or(i64::MAX, |it| it.micros);
        let (whole, own) = (limit(*within), limit(steps[step].within));
        let needs_one = !timing && self.rows.get(step + 1).is_none_or(|next| next.is_empty());
        let mut earlier = None::<Chain>;
        for end in self.rows[step].chunk_by(|a, b| a.at() == b.at()).map(|tied| tied[0].at()) {
            while let Some(chain) = rest.first().map(&as_chain).filter(|it| it.end < end) {
                let start = earlier.map_or(chain.start, |it| it.start.max(chain.start));
                (rest, earlier) = (&rest[1..], Some(Chain { start, ..chain }));
            }
            if let Some(chain) = earlier
                && end.micros - chain.end.micros <= own
                && end.micros - chain.start <= whole
            {
                longer.push(Chain { end, start: chain.start, tied_from: step });
            }
            let tied = rest.iter().map(&as_chain).take_while(|it| it.end == end);
            let mut last_tried = None;
            for chain in tied.filter(|it| last_tried.replace(it.tied_from) != Some(it.tied_from)) {
                if *ties == Ties::Any && (self.can_fill)(&self.rows[chain.tied_from..=step], end) {
                    longer.push(chain);
                }
            }
            if needs_one && !longer.is_empty() {
                return;
            }
        }
    }
}

/// Whether each of some steps can have a row of its own at one moment: a bipartite matching.
#[cold]
fn can_fill(steps: &[&[Moment]], at: When) -> bool {
    /// Finds a row for `step`, moving others on to make room.
    fn place<'m>(
        step: usize,
        choices: &[&'m [Moment]],
        taken: &mut Vec<(&'m Moment, usize)>,
        tried: &mut u64,
    ) -> bool {
        *tried |= 1 << step;
        let holder = |taken: &[(&Moment, usize)], row| taken.iter().position(|(it, _)| it.is(row));
        if let Some(free) = choices[step].iter().find(|row| holder(taken, row).is_none()) {
            taken.push((free, step));
            return true;
        }
        choices[step].iter().any(|row| {
            let Some(held) = holder(taken, row) else { return false };
            let other = taken[held].1;
            let has_moved = *tried >> other & 1 == 0 && place(other, choices, taken, tried);
            taken[held].1 = if has_moved { step } else { other };
            has_moved
        })
    }
    let choices = Vec::from_iter(steps.iter().map(|rows| {
        &rows[rows.partition_point(|row| row.at < at)..rows.partition_point(|row| row.at <= at)]
    }));
    let mut taken = Vec::new();
    (0..choices.len()).all(|step| place(step, &choices, &mut taken, &mut 0))
}
