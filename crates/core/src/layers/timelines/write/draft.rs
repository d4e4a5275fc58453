//! The rows of one shard that are yet to be written.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Setting, States};
use crate::{
    Day,
    layers::timelines::format::{Details, Row, Rows},
};

/// New rows for one shard.
#[derive(Default)]
pub struct Draft {
    /// Those of one user are in order of time.
    pub(super) rows: Vec<Row>,
    pub(super) details: Rows,
    /// The names, by number.
    pub(super) events: Vec<String>,
    /// The texts to write, by number: the users' ids, then each property's values.
    pub(super) texts: Vec<Vec<String>>,
    /// How many users are numbered besides.
    pub(super) earlier_users: u32,
    pub(super) last_tie: Option<Day>,
    /// The ids of the users who had a row replaced by one of another event or day, by number.
    pub(super) corrected: BTreeMap<u32, String>,
    /// By the caller's key: the number of each event, then that of each property's values.
    numbers: Vec<HashMap<u32, u32>>,
    /// The time, order and event of the last user's last row.
    last: Option<((i64, Option<i64>), u32)>,
}

impl Draft {
    /// For an index with so many properties.
    pub fn new(properties: usize) -> Draft {
        let (mut texts, mut numbers) = (vec![Vec::new()], vec![HashMap::default()]);
        texts.resize(1 + properties, vec![String::new()]);
        numbers.resize(1 + properties, HashMap::from_iter([(0, 0)]));
        Draft { details: Rows::new(properties), texts, numbers, ..Draft::default() }
    }

    /// How many it has.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// Goes on to the next user, in order of id.
    pub fn begin_user(&mut self, id: &str, has_moved_a_row: bool) {
        let user = self.texts[0].len() as u32;
        self.texts[0].push(id.to_owned());
        self.corrected.extend(has_moved_a_row.then(|| (user, id.to_owned())));
        self.last = None;
    }

    /// Adds that user's next row, in order of time. The event and the properties are keys of the
    /// caller's, with 0 for no value. `text` spells a key: list 0 has the events, and each later one
    /// a property's values.
    #[inline]
    pub fn push<'t>(
        &mut self,
        (event, day, time): (u32, Day, i64),
        mut details: Details,
        text: impl Fn(usize, u32) -> &'t str,
    ) {
        let number = |list, numbers: &mut HashMap<u32, u32>, texts: &mut Vec<String>, key| {
            *numbers.entry(key).or_insert_with(|| {
                texts.push(text(list, key).to_owned());
                texts.len() as u32 - 1
            })
        };
        let lists = self.numbers[1..].iter_mut().zip(&mut self.texts[1..]);
        for (at, (numbers, texts)) in lists.enumerate() {
            details.properties[at] = number(1 + at, numbers, texts, details.properties[at]);
        }
        let when = (time, details.order);
        if self.last.replace((when, event)).is_some_and(|it| it.0 == when && it.1 != event) {
            self.last_tie = self.last_tie.max(Some(day));
        }
        let event = number(0, &mut self.numbers[0], &mut self.events, event);
        let (user, details) = (self.texts[0].len() as u32 - 1, self.details.keep(&details));
        self.rows.push(Row { time, event, day, user, details });
    }

    /// Puts each user's rows in order of time again.
    pub(super) fn sort(&mut self) {
        let order = |row: &Row| self.details.details(row).order;
        self.rows.sort_by(|a, b| {
            (a.user, a.time).cmp(&(b.user, b.time)).then_with(|| order(a).cmp(&order(b)))
        });
    }

    /// Those of the corrected users, who may have `more` rows.
    pub(super) fn corrected_states(&self, more: &[Row], setting: Setting) -> States {
        if self.corrected.is_empty() {
            return States::new();
        }
        let mut states =
            BTreeMap::from_iter(self.corrected.keys().map(|&it| (it, BTreeMap::new())));
        for row in self.rows.iter().chain(more).filter(|row| setting.horizon.has(row.day)) {
            if let Some(state) = states.get_mut(&row.user) {
                let last = state.entry(self.events[row.event as usize].clone()).or_insert(row.day);
                *last = row.day.max(*last);
            }
        }
        self.corrected.values().cloned().zip(states.into_values()).collect()
    }
}
