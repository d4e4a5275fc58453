//! Users by their sets of events. Each event in turn splits the sets that there are so far.

use super::Result;
use crate::layers::timelines::{bits::Ranked, picks::Pick, sight::Sight, tally::Tally};

/// What placing one visit takes of a budget.
const STEPS_PER_VISIT: usize = 4;

/// An earlier set with one event more. The first set is the empty one.
#[derive(Clone, Copy, Default)]
struct Set {
    rest: u32,
    event: u32,
    /// The set that its users with the current event move to, if that was made for this event.
    grown: u32,
    users: u64,
}

pub(super) fn tally<'a>(sight: Sight<'a, '_>) -> Result<Tally<'a>> {
    let (names, ranked) = (&sight.scan.shard.events, Ranked::new(&*sight.audience()?));
    let mut users_by_event = vec![Vec::new(); names.len()];
    sight.each_visit(&Pick::of(None, sight.window), |open, hit| {
        if ranked.has(hit.user) {
            users_by_event[open.visits.runs[hit.run as usize].event as usize].push(hit.user);
        }
    })?;
    let visits: usize = users_by_event.iter().map(Vec::len).sum();
    sight.scan.work.spend(names.len() + visits * STEPS_PER_VISIT)?;

    let (mut sets, mut set_of) = (vec![Set::default()], vec![0u32; ranked.count()]);
    for (event, mut users) in (0..).zip(users_by_event) {
        let first_new = sets.len() as u32;
        ranked.rank_each(&mut users);
        for rank in users {
            let own = &mut set_of[rank as usize];
            if *own < first_new {
                if sets[*own as usize].grown < first_new {
                    sets[*own as usize].grown = sets.len() as u32;
                    sets.push(Set { rest: *own, event, ..Set::default() });
                }
                *own = sets[*own as usize].grown;
            }
        }
    }
    set_of.into_iter().for_each(|set| sets[set as usize].users += 1);

    let named = (0..).zip(&sets).skip(1).filter(|(_, set)| set.users > 0).map(|(at, set)| {
        let chain = std::iter::successors(Some(at), |&at: &u32| {
            Some(sets[at as usize].rest).filter(|&it| it > 0)
        });
        let mut events = Vec::from_iter(chain.map(|at| &*names[sets[at as usize].event as usize]));
        events.sort_unstable();
        (events, set.users)
    });
    Ok(Tally { named: named.collect(), ..Tally::of(vec![ranked.count() as u64]) })
}
