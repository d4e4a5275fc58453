//! Single events through the external sort, for repeats and paths.
//!
//! Each takes a word for its day and name, and more only for what a path needs of it:
//!
//! ```text
//! day (32 bits) | flags (8) | event (24)  [moment]  [order]  [value, low]  [value, high]
//! ```

use std::io;

use sparse_index_core::{Amount, Day};

use super::{
    RunStore, Sorted, UserKey, VisitTable,
    merge::{Merge, MergedUser},
    record::Word,
    runs::Runs,
};
use crate::{BuildError, scan::Interner};

const EVENT_BITS: u32 = 24;
const HAS_MOMENT: u64 = 1 << EVENT_BITS;
const HAS_ORDER: u64 = HAS_MOMENT << 1;
const HAS_VALUE: u64 = HAS_MOMENT << 2;

/// One event. Steps sort in the order of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Step {
    /// `None` before the longest window of paths.
    pub moment: Option<i64>,
    pub order: Option<i64>,
    /// Its id going in, and its rank coming out.
    pub event: u32,
    pub day: Day,
    pub value: Option<Amount>,
}

/// Words that are not sightings have no day, so none of their users leaves the sample.
impl Word for u64 {
    fn day(self) -> Day {
        Day(i32::MAX)
    }
}

impl Step {
    fn put(self, words: &mut Vec<u64>) {
        let flags = [(self.moment.is_some(), HAS_MOMENT), (self.order.is_some(), HAS_ORDER)];
        let flags = flags.into_iter().chain([(self.value.is_some(), HAS_VALUE)]);
        let flags: u64 = flags.map(|(has, flag)| u64::from(has) * flag).sum();
        words.push(u64::from(self.day.0.cast_unsigned()) << 32 | flags | u64::from(self.event));
        words.extend([self.moment, self.order].into_iter().flatten().map(i64::cast_unsigned));
        words.extend(self.value.iter().flat_map(|&Amount(it)| [it as u64, (it >> 64) as u64]));
    }

    /// Takes the first step off `words`.
    fn take(words: &mut &[u64]) -> Option<Step> {
        let head = *words.split_off_first()?;
        let mut next_if = |flag| (head & flag != 0).then(|| words.split_off_first().copied())?;
        let [moment, order] = [HAS_MOMENT, HAS_ORDER].map(|it| next_if(it).map(u64::cast_signed));
        let halves = next_if(HAS_VALUE).zip(next_if(HAS_VALUE));
        let value = halves.map(|(low, high)| Amount(i128::from(low) | i128::from(high) << 64));
        let (event, day) = ((head % HAS_MOMENT) as u32, Day((head >> 32) as i32));
        Some(Step { moment, order, event, day, value })
    }
}

/// Gathers steps until it is full, then sorts them by user into a run.
pub(crate) struct StepTable {
    /// Each leads to its step's first word.
    users: VisitTable,
    words: Vec<u64>,
}

impl StepTable {
    pub fn new() -> StepTable {
        StepTable { users: VisitTable::new(), words: Vec::new() }
    }

    pub fn add(&mut self, tenant: u32, user: &str, step: Step) {
        self.users.add_word(tenant, user, self.words.len() as u64);
        step.put(&mut self.words);
    }

    pub fn is_full(&self) -> bool {
        self.users.is_full()
    }

    pub fn drain_into(&mut self, runs: &RunStore, tenants: &Interner) -> io::Result<()> {
        let mut starts = Vec::new();
        self.users.drain_with(
            runs,
            tenants,
            size_of_val(&*self.words),
            |words: &mut Vec<u64>| {
                starts.append(words);
                for mut own in starts.drain(..).map(|start| &self.words[start as usize..]) {
                    Step::take(&mut own).into_iter().for_each(|step| step.put(words));
                }
            },
        )?;
        self.words.clear();
        Ok(())
    }
}

/// The steps of all users.
pub(crate) struct UserSteps<'a> {
    sorted: &'a Sorted,
    runs: Runs,
}

impl<'a> UserSteps<'a> {
    pub fn new(sorted: &'a Sorted, runs: RunStore) -> UserSteps<'a> {
        UserSteps { sorted, runs: runs.finish() }
    }

    /// The first key of each of some even parts.
    pub fn part_starts(&self, users_per_part: usize) -> Vec<UserKey<'_>> {
        super::part_starts(self.runs.sample(&self.sorted.tenants, Day(0)), users_per_part)
    }

    /// Gives each user from `start` and before `end`, as their tenant and their steps in no order.
    pub fn for_each(
        &self,
        start: UserKey<'_>,
        end: Option<UserKey<'_>>,
        mut each: impl FnMut(&'a str, &mut Vec<Step>) -> Result<(), BuildError>,
    ) -> Result<(), BuildError> {
        let Sorted { tenants, events, .. } = self.sorted;
        let mut merge = Merge::new(&self.runs, tenants, start).map_err(BuildError::Write)?;
        let (mut user, mut steps) = (MergedUser::<u64>::default(), Vec::new());
        while merge.next(&mut user).map_err(BuildError::Write)?
            && end.is_none_or(|end| (user.tenant, user.id.as_slice()) < end)
        {
            let mut words = user.words.as_slice();
            steps.clear();
            while let Some(step) = Step::take(&mut words) {
                steps.push(Step { event: events.rank_of_id[step.event as usize], ..step });
            }
            each(&tenants.names[user.tenant as usize], &mut steps)?;
        }
        Ok(())
    }
}
