use std::{cmp::Reverse, convert::Infallible};

use crate::{Day, EventId, Predicate, Row, SetRef, TenantRows};

/// A checkpoint is kept whenever the rows since the last one outnumber this share of the sets.
/// Queries then cost about one step per set, and checkpoints take at most 16 bytes per row.
const SETS_PER_TRAILING_ROW: usize = 4;
const MIN_TRAILING_ROWS: usize = 32;

/// One tenant's rows, arranged for queries.
#[derive(Debug)]
pub struct TenantIndex {
    tenant: TenantRows,
    /// One for each day that has rows, newest first.
    windows: Vec<Window>,
    /// Users by set, for a few windows, end to end.
    checkpoints: Vec<i32>,
}

/// The window that starts on `start` is a checkpoint plus the rows that trail it.
#[derive(Clone, Copy, Debug)]
struct Window {
    start: Day,
    sets: u32,
    checkpoint: (u32, u32),
    trailing_rows: (u32, u32),
}

impl TenantIndex {
    /// Prepares a tenant for queries, in time linear in its rows.
    pub fn new(tenant: TenantRows) -> TenantIndex {
        let mut users_by_set: Vec<i32> = Vec::with_capacity(tenant.sets().len());
        let (mut windows, mut checkpoints) = (Vec::new(), Vec::new());
        let (mut checkpoint, mut rows_in_checkpoint, mut rows) = ((0, 0), 0, 0);
        for day in tenant.rows().chunk_by(|a, b| a.day == b.day) {
            for row in day {
                match users_by_set.get_mut(row.set as usize) {
                    Some(users) => *users += row.users,
                    None => users_by_set.push(row.users),
                }
            }
            rows += day.len() as u32;
            let trailing = (rows - rows_in_checkpoint) as usize;
            if trailing > MIN_TRAILING_ROWS.max(users_by_set.len() / SETS_PER_TRAILING_ROW) {
                checkpoints.extend_from_slice(&users_by_set);
                checkpoint = (checkpoint.1, checkpoints.len() as u32);
                rows_in_checkpoint = rows;
            }
            windows.push(Window {
                start: day[0].day,
                sets: users_by_set.len() as u32,
                checkpoint,
                trailing_rows: (rows_in_checkpoint, rows),
            });
        }
        windows.shrink_to_fit();
        checkpoints.shrink_to_fit();
        TenantIndex { tenant, windows, checkpoints }
    }

    /// The rows that this index was made from.
    pub fn rows(&self) -> &TenantRows {
        &self.tenant
    }

    /// The id of an event name, if any user of the tenant has it.
    pub fn event_id(&self, name: &str) -> Option<EventId> {
        let position = self.tenant.events().binary_search_by(|event| event.as_str().cmp(name));
        position.ok().map(|position| position as EventId)
    }

    /// Tests each set once. The result answers for any window that starts on `earliest` or later.
    pub fn select(&self, predicate: &Predicate, earliest: Day) -> Audience<'_> {
        let Ok(audience) = self.try_select(predicate, earliest, &|_| Ok::<_, Infallible>(()));
        audience
    }

    /// Like [`TenantIndex::select`]. `spend` is told of the steps ahead, and may refuse them.
    pub fn try_select<E>(
        &self,
        predicate: &Predicate,
        earliest: Day,
        spend: &impl Fn(usize) -> Result<(), E>,
    ) -> Result<Audience<'_>, E> {
        let sets = self.window(earliest).map_or(0, |window| window.sets as usize);
        let passes = predicate.test_each(self.tenant.sets(), sets, spend)?;
        Ok(Audience { index: self, earliest, passes })
    }

    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        let names = self.tenant.events().iter().map(|name| size_of::<String>() + name.len());
        size_of::<TenantIndex>()
            + names.sum::<usize>()
            + self.tenant.sets().memory_bytes()
            + size_of_val(self.tenant.rows())
            + size_of_val(&*self.windows)
            + size_of_val(&*self.checkpoints)
    }

    fn window(&self, start: Day) -> Option<&Window> {
        self.windows[..self.windows.partition_point(|window| window.start >= start)].last()
    }

    fn parts(&self, start: Day) -> (&[i32], &[Row]) {
        let Some(&Window { checkpoint, trailing_rows: rows, .. }) = self.window(start) else {
            return (&[], &[]);
        };
        (
            &self.checkpoints[checkpoint.0 as usize..checkpoint.1 as usize],
            &self.tenant.rows()[rows.0 as usize..rows.1 as usize],
        )
    }
}

/// The users of one tenant who pass a [`Predicate`].
///
/// # Panics
///
/// Each method panics if `start` is before the day that was given to [`TenantIndex::select`].
#[derive(Debug)]
pub struct Audience<'a> {
    index: &'a TenantIndex,
    earliest: Day,
    passes: Vec<bool>,
}

impl<'a> Audience<'a> {
    /// How many there are in the window from `start` on.
    pub fn count(&self, start: Day) -> u64 {
        let (checkpoint, rows) = self.parts(start);
        let settled = checkpoint.iter().zip(&self.passes).map(|(&users, &pass)| only(pass, users));
        let trailing = rows.iter().map(|row| only(self.passes[row.set as usize], row.users));
        // A partial sum may leave the range; the total cannot.
        let total = trailing.fold(settled.fold(0, i32::wrapping_add), i32::wrapping_add);
        total as u64
    }

    /// Each event that they did, with its users: largest first, then by name.
    pub fn events(&self, start: Day) -> Vec<(&'a str, u64)> {
        let names = self.index.tenant.events();
        let mut events: Vec<(&str, u64)> = names.iter().map(|name| (name.as_str(), 0)).collect();
        for (set, users) in self.users_by_set(start) {
            set.iter().for_each(|event| events[event as usize].1 += users);
        }
        events.retain(|&(_, users)| users > 0);
        events.sort_by_key(|&(_, users)| Reverse(users));
        events
    }

    /// Their `limit` most common event sets, largest first and then by names, and how many
    /// distinct sets they have in all.
    pub fn sets(&self, start: Day, limit: usize) -> (Vec<(SetRef<'a>, u64)>, usize) {
        let mut sets: Vec<_> = self.users_by_set(start).collect();
        let distinct = sets.len();
        let order = |a: &(SetRef<'_>, u64), b: &(SetRef<'_>, u64)| {
            b.1.cmp(&a.1).then_with(|| a.0.iter().cmp(b.0.iter()))
        };
        if limit < distinct {
            sets.select_nth_unstable_by(limit, order);
            sets.truncate(limit);
        }
        sets.sort_unstable_by(order);
        (sets, distinct)
    }

    fn users_by_set(&self, start: Day) -> impl Iterator<Item = (SetRef<'a>, u64)> {
        let (checkpoint, rows) = self.parts(start);
        let mut users = checkpoint.to_vec();
        users.resize(self.passes.len(), 0);
        rows.iter().for_each(|row| users[row.set as usize] += row.users);
        let sets = self.index.tenant.sets().iter().zip(users).zip(&self.passes);
        sets.filter(|&((_, users), &pass)| pass && users > 0)
            .map(|((set, users), _)| (set, users as u64))
    }

    fn parts(&self, start: Day) -> (&'a [i32], &'a [Row]) {
        assert!(start >= self.earliest, "the audience was selected for shorter windows");
        self.index.parts(start)
    }
}

/// `users` if `pass`, else zero, without a branch.
fn only(pass: bool, users: i32) -> i32 {
    users & -i32::from(pass)
}
