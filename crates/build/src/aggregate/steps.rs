//! Single events through the external sort, for timelines, repeats and paths.
//!
//! Each takes two words, and more only for the details that it has:
//!
//! ```text
//! day (32 bits) | flags (8) | event (24)   moment   [two properties]...  [order]  [value]  [id, place]
//! ```

use std::io;

use sparse_index_core::{Amount, Day, Identity, layers::timelines::format::Details};

use super::{
    Ranking, RunStore, Sorted, UserKey, VisitTable,
    merge::{Merge, MergedUser},
    record::Word,
    runs::Runs,
};
use crate::{BuildError, scan::Interner};

const EVENT_BITS: u32 = 24;
const HAS_ORDER: u64 = 1 << EVENT_BITS;
/// These take two words, and so have two bits.
const HAS_VALUE: u64 = HAS_ORDER * 0b110;
const HAS_ID: u64 = HAS_VALUE << 2;

/// Words that are not sightings have no day.
impl Word for u64 {
    fn day(self) -> Day {
        Day(i32::MAX)
    }
}

/// The number of words in the step that begins with `head`.
#[inline]
fn length(head: u64, properties: usize) -> usize {
    2 + properties.div_ceil(2) + (head & (HAS_ORDER | HAS_ID | HAS_VALUE)).count_ones() as usize
}

/// Gathers steps until it is full, then sorts them by user into a run.
pub(crate) struct StepTable {
    /// Each leads to its step's first word.
    users: VisitTable,
    words: Vec<u64>,
    properties: usize,
}

impl StepTable {
    pub fn new(properties: usize) -> StepTable {
        StepTable { users: VisitTable::new(), words: Vec::new(), properties }
    }

    /// `place` grows with the row's position in the whole input.
    #[inline]
    pub fn add(
        &mut self,
        (tenant, user): (u32, &str),
        (event, day, moment): (u32, Day, i64),
        details: &Details,
        place: impl FnOnce() -> u64,
    ) {
        let (&Details { order, value, id, ref properties, .. }, words) = (details, &mut self.words);
        self.users.add_word(tenant, user, words.len() as u64);
        let flags = u64::from(order.is_some()) * HAS_ORDER
            + u64::from(id.is_some()) * HAS_ID
            + u64::from(value.is_some()) * HAS_VALUE;
        words.extend([
            u64::from(day.0.cast_unsigned()) << 32 | flags | u64::from(event),
            moment.cast_unsigned(),
        ]);
        let pairs = properties.as_chunks().0.iter().take(self.properties.div_ceil(2));
        words.extend(pairs.map(|&[low, high]| u64::from(high) << 32 | u64::from(low)));
        if flags != 0 {
            words.extend(order.map(i64::cast_unsigned));
            words.extend(value.iter().flat_map(|&Amount(it)| [it as u64, (it >> 64) as u64]));
            words.extend(id.is_some().then(|| [id.0, place()]).into_iter().flatten());
        }
    }

    pub fn is_full(&self) -> bool {
        self.users.is_full()
    }

    pub fn drain_into(&mut self, runs: &RunStore, tenants: &Interner) -> io::Result<()> {
        let mut starts = Vec::new();
        let combine = |words: &mut Vec<u64>| {
            starts.append(words);
            for own in starts.drain(..).map(|start| &self.words[start as usize..]) {
                words.extend_from_slice(&own[..length(own[0], self.properties)]);
            }
        };
        self.users.drain_with(runs, tenants, size_of_val(&*self.words), combine)?;
        self.words.clear();
        Ok(())
    }
}

/// One event.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub moment: i64,
    /// Its rank.
    pub event: u32,
    pub day: Day,
    /// Where its words begin.
    at: usize,
}

/// One user's events.
pub(crate) struct Steps<'a, 'u> {
    pub tenant: &'a str,
    pub key: UserKey<'u>,
    /// In order of time, each event once.
    pub list: &'u mut Vec<Step>,
    /// Whether a row was replaced by one of another event or day, and so must leave the sets.
    pub has_moved_a_row: bool,
    words: &'u [u64],
    properties: &'a [Ranking],
}

impl Steps<'_, '_> {
    /// Its properties are ranks.
    #[inline]
    pub fn details(&self, step: &Step) -> Details {
        details(&self.words[step.at..], self.properties)
    }

    /// Of the rows with one id it keeps the last in the input, as a later build would.
    fn settle(&mut self) {
        let (words, properties) = (self.words, self.properties);
        let rest = |step: &Step| {
            let details = details(&words[step.at..], properties);
            (details.order, step.event, details)
        };
        self.list
            .sort_unstable_by(|a, b| a.moment.cmp(&b.moment).then_with(|| rest(a).cmp(&rest(b))));

        let with_ids =
            self.list.iter().enumerate().filter(|(_, step)| words[step.at] & HAS_ID != 0);
        let mut ids = Vec::from_iter(with_ids.map(|(at, step)| {
            let end = step.at + length(words[step.at], properties.len());
            (Identity(words[end - 2]).plain(), words[end - 1], at)
        }));
        ids.sort_unstable();
        let mut replaced = Vec::new();
        for &[(.., earlier), (.., later)] in ids.array_windows().filter(|[a, b]| a.0 == b.0) {
            let [a, b] = [earlier, later].map(|at| (self.list[at].event, self.list[at].day));
            self.has_moved_a_row |= a != b;
            replaced.push(self.list[earlier].at);
        }
        if !replaced.is_empty() {
            replaced.sort_unstable();
            self.list.retain(|step| replaced.binary_search(&step.at).is_err());
        }
    }
}

#[inline]
fn details(words: &[u64], properties: &[Ranking]) -> Details {
    let (head, mut details) = (words[0], Details::default());
    for (at, values) in properties.iter().enumerate() {
        details.properties[at] =
            values.rank_of_id[(words[2 + at / 2] >> (at % 2 * 32)) as u32 as usize];
    }
    let mut rest = words[2 + properties.len().div_ceil(2)..].iter().copied();
    let mut next_if = |flag| (head & flag != 0).then(|| rest.next())?;
    details.order = next_if(HAS_ORDER).map(u64::cast_signed);
    let halves = next_if(HAS_VALUE).zip(next_if(HAS_VALUE));
    details.value = halves.map(|(low, high)| Amount(i128::from(low) | i128::from(high) << 64));
    details.id = Identity(next_if(HAS_ID).unwrap_or(0));
    details
}

/// The steps of all users.
pub(crate) struct UserSteps<'a> {
    sorted: &'a Sorted,
    runs: Runs,
    first_day: Day,
}

impl<'a> UserSteps<'a> {
    /// Leaves out those before `first_day`.
    pub fn new(sorted: &'a Sorted, runs: RunStore, first_day: Day) -> UserSteps<'a> {
        UserSteps { sorted, runs: runs.finish(), first_day }
    }

    /// Gives each user from `start` and before `end`.
    pub fn for_each(
        &self,
        start: UserKey<'_>,
        end: Option<UserKey<'_>>,
        mut each: impl FnMut(&mut Steps<'a, '_>) -> Result<(), BuildError>,
    ) -> Result<(), BuildError> {
        let Sorted { tenants, events, properties, .. } = self.sorted;
        let mut merge = Merge::new(&self.runs, tenants, start).map_err(BuildError::Write)?;
        let (mut user, mut list) = (MergedUser::<u64>::default(), Vec::new());
        while merge.next(&mut user).map_err(BuildError::Write)?
            && end.is_none_or(|end| (user.tenant, user.id.as_slice()) < end)
        {
            let (words, mut at) = (user.words.as_slice(), 0);
            list.clear();
            while let Some(&[head, moment, ..]) = words.get(at..) {
                let (event, day) =
                    (events.rank_of_id[(head % HAS_ORDER) as usize], Day((head >> 32) as i32));
                if day >= self.first_day {
                    list.push(Step { moment: moment.cast_signed(), event, day, at });
                }
                at += length(head, properties.len());
            }
            if !list.is_empty() {
                let (tenant, key) =
                    (&*tenants.names[user.tenant as usize], (user.tenant, &*user.id));
                let mut steps = Steps {
                    tenant,
                    key,
                    list: &mut list,
                    has_moved_a_row: false,
                    words,
                    properties,
                };
                steps.settle();
                each(&mut steps)?;
            }
        }
        Ok(())
    }
}
