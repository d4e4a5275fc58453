//! Commits the moves of one lane's users: their states and one entry of its log, all or nothing.

use jiff::Timestamp;
use sparse_index_core::{Day, EventId, UserState};
use sparse_index_store::{
    Commit, Item, ItemKey, MAX_WRITES_PER_COMMIT, Write,
    live::{DeltaError, Entry, EpochItems, Family, Log},
};

use super::{Applied, Shared};

const USERS_PER_COMMIT: usize = MAX_WRITES_PER_COMMIT - 1;

/// Which lane a user's moves go to. It must never change within an epoch.
pub(crate) fn of_user(user: &str, lanes: u8) -> u8 {
    (crc32fast::hash(user.as_bytes()) % u32::from(lanes.max(1))) as u8
}

/// One user's new events.
pub(crate) struct Move {
    pub key: ItemKey,
    /// The version of the user's item, or `None` if there is taken to be none.
    pub version: Option<u64>,
    /// The item's state, or else the generation's.
    pub state: UserState,
    pub events: Vec<(EventId, Day)>,
    pub arrived: Option<Timestamp>,
    /// The bloom filter's guess is all that says there is no item.
    pub is_guessed: bool,
}

impl Move {
    fn changes_state(&self) -> bool {
        self.events.iter().any(|&(event, day)| !self.state.covers(event, day))
    }
}

pub(crate) struct Lane<'a> {
    pub shared: &'a Shared,
    pub items: &'a EpochItems,
    pub tenant: &'a str,
    pub number: u8,
}

impl Lane<'_> {
    /// Returns once every reader can see every move.
    pub async fn commit_all(&self, mut moves: Vec<Move>) -> Result<Applied, DeltaError> {
        let (mut applied, mut losses) = (Applied::default(), 0);
        while !moves.is_empty() {
            let position = Log::end(self.items, self.tenant, self.number).await?;
            // Reads can see half of a commit. A state whose entry is not in sight yet must not
            // pass for proof that readers have the event.
            if moves.iter().all(|user| user.version.is_none_or(|version| version < position)) {
                moves.retain(Move::changes_state);
                let rest = moves.len().saturating_sub(USERS_PER_COMMIT);
                let users = &mut moves[rest..];
                if users.is_empty() || self.commit(position, users, &mut applied).await? {
                    moves.truncate(rest);
                    losses = 0;
                    continue;
                }
            }
            losses += 1;
            self.shared.pause(losses).await?;
        }
        Ok(applied)
    }

    /// Says whether the commit was stored. If not, it corrects what was assumed about `users`.
    async fn commit(
        &self,
        position: u64,
        users: &mut [Move],
        applied: &mut Applied,
    ) -> Result<bool, DeltaError> {
        let (mut entry, mut writes) = (Entry::default(), Vec::with_capacity(users.len() + 1));
        for user in &*users {
            let state: UserState = user.state.iter().chain(user.events.iter().copied()).collect();
            entry.delta.add_move(&user.state, &state);
            entry.arrived = entry.arrived.max(user.arrived);
            let value = self.items.pack(&state).await?;
            let item = Item { key: user.key.clone(), version: position, value };
            writes.push(Write { item, replaces: user.version });
        }
        let key = self.items.key(Family::Delta, self.tenant, self.number, position);
        let item = Item { key, version: position, value: self.items.pack(&entry).await? };
        writes.push(Write { item, replaces: None });

        let Commit::Lost { current } = self.items.commit(writes).await? else {
            applied.users_changed += users.len() as u64;
            let checkpoint = Log::checkpoint_if_due(self.items, self.tenant, self.number, position);
            if let Err(error) = checkpoint.await {
                tracing::warn!(tenant = self.tenant, "a checkpoint is left out: {error}");
            }
            return Ok(true);
        };
        applied.commits_lost += 1;
        for item in current {
            if let Some(user) = users.iter_mut().find(|user| user.key == item.key) {
                applied.wrong_guesses += u64::from(std::mem::take(&mut user.is_guessed));
                user.state = self.items.unpack(&item.value).await?;
                user.version = Some(item.version);
            }
        }
        Ok(false)
    }
}
