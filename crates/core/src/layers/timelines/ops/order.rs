//! The ops that read each user's whole path: `next`, `match`, and `values` with a prefix.
//!
//! Tied events may have come in any order, and a copy may not have happened at all. So an automaton
//! is run on every path that the data allows, and a user certainly counts only if all of them match.

use std::rc::Rc;

use foldhash::HashMap;

use super::Result;
use crate::{
    EventId,
    layers::{
        paths::Pattern,
        timelines::{
            bits::{Bits, Ranked},
            format::Column,
            gather::Moment,
            picks::Pick,
            sight::{Bound, Sight},
            tally::Tally,
        },
    },
};

/// Past so many ways to have used some of one tie's events, its bounds are found more loosely.
const MAX_SUBSETS: usize = 1_024;
/// What trying one event after one of those takes of a budget.
const STEPS_PER_TRY: usize = 8;

/// Counts the users who did the prefix, and names what they did straight after it.
pub(super) fn next<'a>(
    sight: Sight<'a, '_>,
    prefix: &[String],
    from_start: bool,
) -> Result<Tally<'a>> {
    let (prefix, mut users) = (ids(sight, prefix), 0);
    let (mut following, mut events) = (HashMap::<EventId, u64>::default(), Vec::new());
    each_path(sight, |_, path| {
        if !path.has_in_a_row(&prefix, from_start)? {
            return Ok(());
        }
        users += 1;
        let is_certain = path.is_certain();
        let starts =
            path.rows.windows(prefix.len() + 1).take(if from_start { 1 } else { usize::MAX });
        let fits =
            |rows: &&[Moment]| rows.iter().zip(&prefix).all(|(row, &it)| Some(row.event) == it);
        events.clear();
        match is_certain {
            true => events.extend(starts.filter(fits).map(|rows| rows[prefix.len()].event)),
            false => events.extend(path.rows.iter().map(|row| row.event)),
        }
        events.sort_unstable();
        events.dedup();
        for &event in &events {
            if is_certain
                || path.has_in_a_row(&[&prefix[..], &[Some(event)]].concat(), from_start)?
            {
                *following.entry(event).or_default() += 1;
            }
        }
        Ok(())
    })?;
    let name =
        |(event, users): (EventId, u64)| (vec![&*sight.scan.shard.events[event as usize]], users);
    Ok(Tally { named: following.into_iter().map(name).collect(), ..Tally::of(vec![users]) })
}

pub(super) fn matching<'a>(sight: Sight<'a, '_>, pattern: &Pattern) -> Result<Tally<'a>> {
    let (scan, mut users) = (sight.scan, 0);
    let pattern = pattern.as_stored(scan.job.summary, scan.work)?;
    let mut symbols = vec![pattern.other_symbol(); scan.shard.events.len()];
    for (name, symbol) in pattern.names().zip(0..) {
        scan.shard.event_id(name).into_iter().for_each(|event| symbols[event as usize] = symbol);
    }
    each_path(sight, |_, path| {
        let step = |state, symbol| pattern.step(state, symbol);
        let ends = path.run(Pattern::START, |event| symbols[event as usize], step)?;
        users += u64::from(path.judge(ends.into_iter().map(|it| pattern.outlook(it).matches_now)));
        Ok(())
    })?;
    Ok(Tally::of(vec![users]))
}

/// Those of the audience whose path begins with `prefix`.
pub(super) fn beginning_with(sight: Sight<'_, '_>, prefix: &[String]) -> Result<Bits> {
    let (prefix, mut users) = (ids(sight, prefix), Bits::none(sight.scan.shard.users));
    each_path(sight, |user, path| {
        path.has_in_a_row(&prefix, true).map(|has| {
            if has {
                users.add(user)
            }
        })
    })?;
    Ok(users)
}

fn ids(Sight { scan, .. }: Sight<'_, '_>, names: &[String]) -> Vec<Option<EventId>> {
    names.iter().map(|name| scan.job.event_id(scan.shard, name)).collect()
}

fn each_path(
    sight: Sight<'_, '_>,
    mut each: impl FnMut(u32, Path<'_, '_>) -> Result<()>,
) -> Result<()> {
    let ranked = Ranked::new(Rc::unwrap_or_clone(sight.audience()?));
    let with_copies = Sight { bound: Bound::Most, ..sight };
    let paths = with_copies.gather(&Pick::of(None, sight.window).timed(), &ranked)?;
    let mut users = ranked.users.iter().enumerate();
    users.try_for_each(|(rank, user)| each(user, Path { sight, rows: paths.of(rank) }))
}

/// One user's events, in order but for ties.
struct Path<'a, 's> {
    sight: Sight<'a, 's>,
    rows: &'s [Moment],
}

/// The events of one tie that an automaton cannot tell apart.
struct Kind<Symbol> {
    symbol: Symbol,
    /// How many are certainly there.
    least: usize,
    most: usize,
}

impl Path<'_, '_> {
    fn may_be_a_copy(&self, row: &Moment) -> bool {
        self.sight.scan.segments[row.segment as usize].number(Column::COPIES, row.visit) != 0
    }

    fn is_certain(&self) -> bool {
        let is_open = |[a, b]: &[Moment; 2]| {
            a.at == b.at && (a.event != b.event || self.may_be_a_copy(a) || self.may_be_a_copy(b))
        };
        !self.rows.array_windows().any(is_open)
    }

    /// Whether the user counts toward this bound, given whether each possible path matches.
    fn judge(&self, outcomes: impl Iterator<Item = bool>) -> bool {
        let (any, all) = outcomes.fold((false, true), |(any, all), it| (any | it, all & it));
        if any != all {
            self.sight.scan.is_uncertain.set(true);
        }
        if self.sight.bound == Bound::Least { all } else { any }
    }

    /// Bit `n` of a state says that the path so far ends in the first `n` of `events`.
    fn has_in_a_row(&self, events: &[Option<EventId>], from_start: bool) -> Result<bool> {
        let (found, restart) = (1u128 << events.len(), u128::from(!from_start));
        let places = |event| {
            let places = (1..).zip(events).filter(|&(_, &it)| it == Some(event));
            places.fold(0u128, |all, (place, _)| all | 1 << place)
        };
        let step = |state: u128, places| {
            if state & found != 0 { found } else { state << 1 & places | restart }
        };
        Ok(self.judge(self.run(1, places, step)?.into_iter().map(|state| state & found != 0)))
    }

    /// Every state in which an automaton can end.
    fn run<State: Copy + Ord, Symbol: Copy + Ord>(
        &self,
        start: State,
        symbol: impl Fn(EventId) -> Symbol,
        step: impl Fn(State, Symbol) -> State,
    ) -> Result<Vec<State>> {
        let (mut states, mut tries) = (vec![start], 0);
        for tied in self.rows.chunk_by(|a, b| a.at == b.at) {
            if let [only] = tied {
                states.iter_mut().for_each(|state| *state = step(*state, symbol(only.event)));
                continue;
            }
            let mut rows =
                Vec::from_iter(tied.iter().map(|it| (symbol(it.event), self.may_be_a_copy(it))));
            rows.sort_unstable();
            let kinds = Vec::from_iter(rows.chunk_by(|a, b| a.0 == b.0).map(|same| Kind {
                symbol: same[0].0,
                least: same.iter().filter(|(_, is_a_copy)| !is_a_copy).count(),
                most: same.len(),
            }));
            let subsets = kinds.iter().fold(1usize, |all, kind| all.saturating_mul(kind.most + 1));
            tries += subsets.min(MAX_SUBSETS) * kinds.len();
            states = match subsets <= MAX_SUBSETS || kinds.len() == 1 {
                true => in_every_order(states, &kinds, subsets, &step),
                false => in_any_number(&states, &kinds, &step),
            };
        }
        self.sight.scan.work.spend(self.rows.len() + tries * STEPS_PER_TRY)?;
        Ok(states)
    }
}

/// The states after a tie. A subset is a number whose digits say how many of each kind it has.
fn in_every_order<State: Copy + Ord, Symbol: Copy>(
    before: Vec<State>,
    kinds: &[Kind<Symbol>],
    subsets: usize,
    step: impl Fn(State, Symbol) -> State,
) -> Vec<State> {
    let (mut after_subset, mut ends) = (vec![Vec::new(); subsets], Vec::new());
    after_subset[0] = before;
    for subset in 0..subsets {
        let (states, mut digit, mut is_whole) =
            (distinct(std::mem::take(&mut after_subset[subset])), 1, true);
        for kind in kinds {
            let used = subset / digit % (kind.most + 1);
            if used < kind.most {
                after_subset[subset + digit].extend(states.iter().map(|&it| step(it, kind.symbol)));
            }
            (digit, is_whole) = (digit * (kind.most + 1), is_whole && used >= kind.least);
        }
        ends.extend(states.into_iter().filter(|_| is_whole));
    }
    distinct(ends)
}

/// The states after any one or more events of these kinds, which include those after the tie.
fn in_any_number<State: Copy + Ord, Symbol: Copy>(
    before: &[State],
    kinds: &[Kind<Symbol>],
    step: impl Fn(State, Symbol) -> State,
) -> Vec<State> {
    let (mut found, mut open) = (std::collections::BTreeSet::new(), before.to_vec());
    while let Some(state) = open.pop() {
        open.extend(
            kinds.iter().map(|kind| step(state, kind.symbol)).filter(|&it| found.insert(it)),
        );
    }
    Vec::from_iter(found)
}

fn distinct<State: Ord>(mut states: Vec<State>) -> Vec<State> {
    states.sort_unstable();
    states.dedup();
    states
}
