//! The ops that read each user's whole path: `next`, `match`, and `values` with a prefix.
//!
//! Tied events may have come in any order, and a copy may not have happened at all. So an automaton
//! is run on every path that the data allows, and a user certainly counts only if all of them match.

use super::Result;
use crate::{
    EventId,
    layers::{
        paths::Pattern,
        timelines::{
            bits::{Bits, Ranked},
            format::Column,
            gather::{Kept, Moment, Packed, When},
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
    // For each event, its users so far, and the last of them.
    let mut following = vec![(0, None); sight.scan.shard.events.len()];
    sight.scan.work.spend(following.len())?;
    let mut add = |event: EventId, user| {
        let (users, last) = &mut following[event as usize];
        *users += u64::from(last.replace(user) != Some(user));
    };
    each_path(sight, |user, path| {
        if path.is_certain() {
            let starts = if from_start { 0 } else { path.rows.len() };
            let mut has_the_prefix = false;
            for rest in (0..=starts).map(|start| &path.rows[start..]) {
                let fits = |(row, event): (&Step, &Option<_>)| Some(row.event) == *event;
                if rest.len() >= prefix.len() && rest.iter().zip(&prefix).all(fits) {
                    has_the_prefix = true;
                    rest.get(prefix.len()).into_iter().for_each(|row| add(row.event, user));
                }
            }
            users += u64::from(has_the_prefix);
        } else if path.has_in_a_row(&prefix, from_start)? {
            users += 1;
            for event in distinct(path.rows.iter().map(|row| row.event).collect()) {
                if path.has_in_a_row(&[&prefix[..], &[Some(event)]].concat(), from_start)? {
                    add(event, user);
                }
            }
        }
        Ok(())
    })?;
    let named = sight.scan.shard.events.iter().zip(following).filter(|(_, (users, _))| *users > 0);
    let named = named.map(|(name, (users, _))| (vec![&**name], users)).collect();
    Ok(Tally { named, ..Tally::of(vec![users]) })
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
    let (audience, pick) = (sight.audience()?, Pick::of(None, sight.window).timed());
    let (with_copies, ranked) = (Sight { bound: Bound::Most, ..sight }, Ranked::new(&audience));
    let mut rows = Vec::new();
    let mut walk = |read: &dyn Fn(usize, &mut Vec<Step>)| {
        audience.iter().enumerate().try_for_each(|(rank, user)| {
            rows.clear();
            read(rank, &mut rows);
            each(user, Path { sight, rows: &rows })
        })
    };
    if Packed::suits(sight) && !sight.scan.has(Column::COPIES) {
        let paths = with_copies.gather::<Packed>(&pick, &ranked)?;
        let step = |it: &Packed| Step { at: it.at(), event: it.event(), may_be_a_copy: false };
        walk(&|rank, rows| rows.extend(paths.of(rank).iter().map(step)))
    } else {
        let paths = with_copies.gather::<Moment>(&pick, &ranked)?;
        let step = |&Moment { at, event, segment, visit, .. }: &Moment| {
            let may_be_a_copy =
                sight.scan.segments[segment as usize].number(Column::COPIES, visit) != 0;
            Step { at, event, may_be_a_copy }
        };
        walk(&|rank, rows| rows.extend(paths.of(rank).iter().map(step)))
    }
}

/// One user's events, in order but for ties.
struct Path<'a, 's> {
    sight: Sight<'a, 's>,
    rows: &'s [Step],
}

struct Step {
    at: When,
    event: EventId,
    may_be_a_copy: bool,
}

/// The events of one tie that an automaton cannot tell apart.
struct Kind<Symbol> {
    symbol: Symbol,
    /// How many are certainly there.
    least: usize,
    most: usize,
}

impl Path<'_, '_> {
    fn is_certain(&self) -> bool {
        let is_open = |[a, b]: &[Step; 2]| {
            a.at == b.at && (a.event != b.event || a.may_be_a_copy || b.may_be_a_copy)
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
                Vec::from_iter(tied.iter().map(|it| (symbol(it.event), it.may_be_a_copy)));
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
