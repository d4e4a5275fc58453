//! The rows of one shard that are yet to be written.

use std::collections::BTreeMap;

use foldhash::HashMap;
use sparse_index_core::{
    Day,
    layers::timelines::format::{Row, Rows},
    manifest::Summary,
};

use crate::aggregate::{Sorted, Steps};

/// The last day of each event, by user.
pub(super) type States = Vec<(String, BTreeMap<String, Day>)>;

#[derive(Default)]
pub(super) struct Draft {
    /// Those of one user are in order of time.
    pub rows: Vec<Row>,
    pub details: Rows,
    /// The names, by number.
    pub events: Vec<String>,
    /// The texts to write, by number: the users' ids, then each property's values.
    pub texts: Vec<Vec<String>>,
    /// How many users are numbered besides.
    pub earlier_users: u32,
    pub last_tie: Option<Day>,
    /// The ids of the users who had a row replaced by one of another event or day, by number.
    pub corrected: BTreeMap<u32, String>,
    pub possible_copies: u64,
    /// By rank: the number of each event, then that of each property's values.
    numbers: Vec<HashMap<u32, u32>>,
}

impl Draft {
    pub fn new(properties: usize) -> Draft {
        let (mut texts, mut numbers) = (vec![Vec::new()], vec![HashMap::default()]);
        texts.resize(1 + properties, vec![String::new()]);
        numbers.resize(1 + properties, HashMap::from_iter([(0, 0)]));
        Draft { details: Rows::new(properties), texts, numbers, ..Draft::default() }
    }

    pub fn add_user(&mut self, id: &str, steps: &Steps<'_, '_>, sorted: &Sorted) {
        let (user, mut last) = (self.texts[0].len() as u32, None);
        self.texts[0].push(id.to_owned());
        self.corrected.extend(steps.has_moved_a_row.then(|| (user, id.to_owned())));
        for step in steps.list.iter() {
            let mut details = steps.details(step);
            let lists = self.numbers[1..].iter_mut().zip(&mut self.texts[1..]);
            for (at, (numbers, texts)) in lists.enumerate() {
                let rank = details.properties[at];
                details.properties[at] = number(numbers, texts, rank, sorted.property_values(at));
            }
            let when = (step.moment, details.order);
            if last.replace((when, step.event)).is_some_and(|it| it.0 == when && it.1 != step.event)
            {
                self.last_tie = self.last_tie.max(Some(step.day));
            }
            let event =
                number(&mut self.numbers[0], &mut self.events, step.event, sorted.event_names());
            let details = self.details.keep(&details);
            self.rows.push(Row { time: step.moment, event, day: step.day, user, details });
        }
    }

    /// Those of the corrected users, who may have `more` rows.
    pub fn corrected_states(&self, more: &[Row], summary: &Summary) -> States {
        if self.corrected.is_empty() {
            return States::new();
        }
        let mut states =
            BTreeMap::from_iter(self.corrected.keys().map(|&it| (it, BTreeMap::new())));
        let days = summary.first_day()..=summary.as_of;
        for row in self.rows.iter().chain(more).filter(|row| days.contains(&row.day)) {
            if let Some(state) = states.get_mut(&row.user) {
                let last = state.entry(self.events[row.event as usize].clone()).or_insert(row.day);
                *last = row.day.max(*last);
            }
        }
        self.corrected.values().cloned().zip(states.into_values()).collect()
    }
}

/// The shard's number for the name that has this `rank`.
#[inline]
fn number(
    numbers: &mut HashMap<u32, u32>,
    texts: &mut Vec<String>,
    rank: u32,
    names: &[impl AsRef<str>],
) -> u32 {
    *numbers.entry(rank).or_insert_with(|| {
        texts.push(names[rank as usize].as_ref().to_owned());
        texts.len() as u32 - 1
    })
}
