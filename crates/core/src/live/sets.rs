//! One tenant's streamed events, as changes to its sets.

use std::io;

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Entry, Rest, entry::visitors};
use crate::{Changes, Day, Moves, UserState, layers::timelines::write::States, raw::Versions};

/// What a user takes besides their id.
const BYTES_PER_USER: usize = 112;

/// The moves of a tenant's streamed users, up to one day. Another day needs another of these.
#[derive(Debug)]
pub struct LiveSets {
    today: Day,
    moves: Moves,
    /// Each one's state now, in the ids of `moves`.
    users: HashMap<Box<str>, UserState>,
    versions: Versions,
    arrived: i64,
    bytes: usize,
    /// Some event was not read for all that the timelines keep.
    pub lacks_details: bool,
    /// Some row may replace one of another event or day, which only the timelines can tell.
    pub may_need_correcting: bool,
}

impl LiveSets {
    /// Events dated after `today` wait.
    pub fn new(today: Day) -> LiveSets {
        let (moves, users, versions, arrived, bytes, lacks_details, may_need_correcting) =
            Default::default();
        LiveSets {
            today,
            moves,
            users,
            versions,
            arrived,
            bytes,
            lacks_details,
            may_need_correcting,
        }
    }

    /// Takes the tenant's events in the log's next entry.
    pub fn add(&mut self, tenant: &str, entry: &Entry) -> io::Result<()> {
        for mut visitor in visitors(&entry.unpack()?, tenant)? {
            visitor.events.retain(|event| event.is_newest(visitor.user, &mut self.versions));
            for event in &visitor.events {
                self.arrived = self.arrived.max(event.arrived);
                match &event.rest {
                    Rest::Built => {}
                    Rest::Lacking => self.lacks_details = true,
                    Rest::Whole(row) => self.may_need_correcting |= row.id.may_move(),
                }
            }
            let (user, old) = self.users.remove_entry(visitor.user).unwrap_or_else(|| {
                self.bytes += BYTES_PER_USER + visitor.user.len();
                let base = visitor.base.iter().map(|&(name, day)| (name, Day(day)));
                (visitor.user.into(), self.moves.state(base))
            });
            let events = visitor.events.iter().map(|event| (event.name, Day(event.day)));
            let due = self.moves.state(events.filter(|&(_, day)| day <= self.today));
            let new = old.iter().chain(due.iter()).collect();
            self.moves.add_move(&old, &new);
            self.users.insert(user, new);
        }
        Ok(())
    }

    /// Takes the states that merging the same entries into the timelines gave.
    pub fn correct(&mut self, states: States) {
        for (user, state) in states {
            let new = self.moves.state(state.iter().map(|(name, &day)| (name.as_str(), day)));
            if let Some(old) = self.users.get_mut(user.as_str()) {
                self.moves.add_move(old, &new);
                *old = new;
            }
        }
        self.may_need_correcting = false;
    }

    /// What to add to the generation's sets, unless nothing was streamed.
    pub fn changes(&self) -> Option<Changes> {
        (!self.users.is_empty()).then(|| self.moves.freeze())
    }

    /// When the newest event reached the source.
    pub fn arrived(&self) -> Option<Timestamp> {
        Timestamp::from_microsecond(self.arrived).ok().filter(|_| self.arrived != 0)
    }

    /// About how much memory this and its [`Changes`] take.
    pub fn memory_bytes(&self) -> usize {
        self.bytes + 2 * self.moves.memory_bytes() + self.versions.memory_bytes()
    }
}
