//! The users who pass a request's filters, by bit algebra.

use std::rc::Rc;

use super::{
    bits::{Bits, Ranked},
    picks::Pick,
    sight::{Bound, Sight},
};
use crate::query::{Condition, QueryError};

type Result<T> = std::result::Result<T, QueryError>;

impl<'a> Sight<'a, '_> {
    /// For an op that counts only users with a certain event, it may have others too.
    pub fn audience(&self) -> Result<Rc<Bits>> {
        let job = self.scan.job;
        match job.needs_population {
            true => self.passing_with(&Pick::of(None, self.window)),
            false => self.passing(&job.request.condition).map(Rc::new),
        }
    }

    /// Those of the audience who have any of a pick's events.
    pub fn audience_with(&self, pick: &Pick<'a>) -> Result<Bits> {
        let mut users = Rc::unwrap_or_clone(self.passing_with(pick)?);
        if self.scan.job.needs_population {
            users.and(&*self.users(&Pick::of(None, self.window))?);
        }
        Ok(users)
    }

    fn passing_with(&self, pick: &Pick<'a>) -> Result<Rc<Bits>> {
        let (condition, mut users) = (&self.scan.job.request.condition, self.users(pick)?);
        if !condition.is_empty() {
            Rc::make_mut(&mut users).and(&self.passing(condition)?);
        }
        Ok(users)
    }

    fn passing(&self, condition: &'a Condition) -> Result<Bits> {
        let users = self.scan.shard.users;
        let doing = |pick| self.users(&pick).map(Rc::unwrap_or_clone);
        let combine =
            |start, parts: &mut dyn Iterator<Item = Result<Bits>>, join: fn(&mut _, &_)| {
                let mut all: Bits = start;
                for part in parts {
                    join(&mut all, &part?);
                    self.scan.spend_passes(2)?;
                }
                Ok(all)
            };
        match condition {
            Condition::Any(names) => doing(Pick::of(Some(names), self.window)),
            Condition::All(names) => {
                let mut parts = names.iter().map(|name| doing(Pick::one(name, self.window)));
                combine(Bits::all(users), &mut parts, Bits::and)
            }
            Condition::Term(term) => {
                match (self.scan.job.term(term, self.window)?, term.at_least) {
                    (pick, 1) => doing(pick),
                    (pick, least) => {
                        let (all, mut often) = (self.users(&pick)?, Bits::none(users));
                        let times = all.iter().zip(self.times_each(&pick, &Ranked::new(&all))?);
                        times
                            .filter(|&(_, times)| times >= least)
                            .for_each(|(user, _)| often.add(user));
                        Ok(often)
                    }
                }
            }
            Condition::And(parts) if parts.len() == 1 => self.passing(&parts[0]),
            Condition::And(parts) => {
                combine(Bits::all(users), &mut parts.iter().map(|it| self.passing(it)), Bits::and)
            }
            Condition::Or(parts) => {
                combine(Bits::none(users), &mut parts.iter().map(|it| self.passing(it)), Bits::or)
            }
            Condition::Not(part) => {
                // The fewest fail where the most pass.
                let bound = if self.bound == Bound::Least { Bound::Most } else { Bound::Least };
                let passing = Sight { bound, ..*self }.passing(part);
                combine(Bits::all(users), &mut [passing].into_iter(), Bits::and_not)
            }
        }
    }

    /// How many of a pick's events each of some users has, by rank.
    pub fn times_each(&self, pick: &Pick<'a>, ranked: &Ranked) -> Result<Vec<u64>> {
        let mut times = vec![0; ranked.count()];
        self.scan.spend_passes(8)?;
        self.each_visit(pick, |open, hit| {
            if ranked.has(hit.user) && self.counts(open, hit.visit) {
                times[ranked.rank(hit.user)] += open.visits.rows(hit.visit).len() as u64;
            }
        })?;
        Ok(times)
    }
}
