//! Finds the new rows that could be copies of earlier ones, where no identity tells.

use foldhash::{HashMap, HashSet};

use crate::{
    Identity,
    layers::timelines::format::{Details, Row, Rows},
};

/// A row's user, event, and second or day.
type Key = (u32, u32, i64);

/// How many earlier rows have no identity, and how many one of each kind.
type Counts = [u64; 4];

pub(super) struct Twins {
    has_times: bool,
    /// By time and details too.
    equal: HashMap<(Key, i64, Details), Counts>,
    /// A lake may keep less of an event than the stream does, so for a row that may have reached
    /// both, this much is enough.
    alike: HashMap<Key, Counts>,
    /// What the new rows of one time and details have left of those.
    left_of_alike: HashMap<(Key, i64, Details), Counts>,
}

impl Twins {
    pub fn among(old: &[Row], details: &Rows, new: &[Row], has_times: bool) -> Twins {
        let (equal, alike, left_of_alike) = Default::default();
        let mut twins = Twins { has_times, equal, alike, left_of_alike };
        let wanted = HashSet::from_iter(new.iter().map(|row| twins.key(row)));
        for row in old {
            let key = twins.key(row);
            if wanted.contains(&key)
                && let own @ Details { may_be_a_copy: false, .. } = details.details(row)
            {
                twins.equal.entry((key, row.time, anonymous(own))).or_default()[own.id.kind()] += 1;
                twins.alike.entry(key).or_default()[own.id.kind()] += 1;
            }
        }
        twins
    }

    /// Whether one is left for `row`. Two different identities of one kind are two events.
    pub fn take(&mut self, row: &Row, details: Details) -> bool {
        let (key, own) = (self.key(row), details.id.kind());
        let class = (key, row.time, anonymous(details));
        let counts = match details.id.came_early() {
            // Of several rows that are alike, nothing says which is the copy.
            true => self.alike.get(&key).map(|&all| self.left_of_alike.entry(class).or_insert(all)),
            false => self.equal.get_mut(&class),
        };
        let mut kinds = counts.into_iter().flat_map(|counts| counts.iter_mut().enumerate().rev());
        let found = kinds.find(|(kind, left)| (own == 0 || *kind != own) && **left > 0);
        found.map(|(_, left)| *left -= 1).is_some()
    }

    fn key(&self, row: &Row) -> Key {
        let time = if self.has_times { row.time.div_euclid(1_000_000) } else { row.day.0.into() };
        (row.user, row.event, time)
    }
}

fn anonymous(details: Details) -> Details {
    Details { id: Identity::default(), ..details }
}
