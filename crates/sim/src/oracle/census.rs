//! Searches for a choice of the events under way that gives exactly an answer's sets, in all of
//! its windows at once. Half a move, or a user counted twice, leaves no such choice.

use std::{array, cmp::Reverse, fmt};

use sparse_index_core::query::{Figures, Response};

use super::Counts;
use crate::story::{HORIZON_DAYS, NAMES};

/// For each window, shortest first, a user's events as a mask.
type Sets = [usize; HORIZON_DAYS];

/// For each name, how many days ago a user may last have done it.
#[derive(Clone, Default)]
pub struct User {
    certain: [Option<usize>; NAMES.len()],
    possible: Vec<(usize, usize)>,
}

impl User {
    pub(super) fn add(&mut self, name: usize, age: usize, counts: Counts) {
        match counts {
            Counts::Must => self.certain[name] = Some(self.certain[name].unwrap_or(age).min(age)),
            Counts::May => self.possible.push((name, age)),
            Counts::MustNot => {}
        }
    }

    fn candidates(&self) -> Vec<Sets> {
        let with = |sets: Sets, (name, age): (usize, usize)| -> Sets {
            array::from_fn(|window| sets[window] | usize::from(age <= window) << name)
        };
        let certain =
            self.certain.iter().enumerate().filter_map(|(name, age)| Some((name, (*age)?)));
        let mut candidates = vec![certain.fold(Sets::default(), with)];
        for &event in &self.possible {
            candidates.extend(Vec::from_iter(candidates.iter().map(|&sets| with(sets, event))));
            candidates.sort_unstable();
            candidates.dedup();
        }
        candidates
    }
}

impl fmt::Debug for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let certain = NAMES.iter().zip(self.certain).filter_map(|(name, age)| Some((name, age?)));
        let certain = certain.map(|(name, age)| format!("{name}-{age}d"));
        let possible = self.possible.iter().map(|&(name, age)| format!("{}-{age}d?", NAMES[name]));
        write!(f, "{{{}}}", Vec::from_iter(certain.chain(possible)).join(" "))
    }
}

/// For each window, the users of each set.
#[derive(Clone)]
pub struct Census([[i64; 1 << NAMES.len()]; HORIZON_DAYS]);

impl Census {
    pub fn of(response: &Response<'_>) -> Census {
        let bit = |name: &&str| 1 << NAMES.iter().position(|known| known == name).unwrap();
        Census(array::from_fn(|window| {
            let mut users = [0; _];
            if let Figures::Sets { sets, .. } = &response.results[window].figures {
                for set in sets {
                    users[set.events.iter().map(bit).sum::<usize>()] += set.users.users as i64;
                }
            }
            users
        }))
    }

    pub fn can_be(self, users: &[User]) -> bool {
        self.search(users.iter().map(User::candidates).collect())
    }

    /// Takes the users who have no choice, and then tries the choices of the one who has fewest.
    fn search(mut self, mut users: Vec<Vec<Sets>>) -> bool {
        loop {
            users.iter_mut().for_each(|candidates| candidates.retain(|sets| self.has(sets)));
            users.sort_by_key(|candidates| Reverse(candidates.len()));
            if !self.is_within_reach(&users) {
                return false;
            }
            if users.last().is_none_or(|candidates| candidates.len() != 1) {
                break;
            }
            while let Some(only) = users.pop_if(|candidates| candidates.len() == 1) {
                if !self.has(&only[0]) {
                    return false;
                }
                self = self.without(&only[0]);
            }
        }
        let Some(candidates) = users.pop() else { return true };
        candidates.iter().any(|sets| self.clone().without(sets).search(users.clone()))
    }

    /// Whether each set has at least as many users who could have it as it needs.
    fn is_within_reach(&self, users: &[Vec<Sets>]) -> bool {
        self.0.iter().enumerate().all(|(window, needed)| {
            let mut needed = *needed;
            for candidates in users {
                let mut offered = 0u64;
                for set in candidates.iter().map(|sets| sets[window]) {
                    needed[set] -= i64::from(offered >> set & 1 == 0);
                    offered |= 1 << set;
                }
            }
            needed.iter().all(|&short| short <= 0)
        })
    }

    /// Users with the empty set are in no answer.
    fn has(&self, sets: &Sets) -> bool {
        self.0.iter().zip(sets).all(|(window, &set)| set == 0 || window[set] > 0)
    }

    fn without(mut self, sets: &Sets) -> Census {
        self.0.iter_mut().zip(sets).for_each(|(window, &set)| window[set] -= 1);
        self
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (window, days) in self.0.iter().zip(1..) {
            write!(f, "[{days} days:")?;
            for (set, users) in window.iter().enumerate().filter(|&(_, &users)| users > 0) {
                let names = (0..NAMES.len()).filter(|name| set >> name & 1 == 1);
                write!(f, " {users}x{}", Vec::from_iter(names.map(|name| NAMES[name])).join("+"))?;
            }
            write!(f, "]")?;
        }
        Ok(())
    }
}
