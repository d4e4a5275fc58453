use serde::{Deserialize, Serialize};

use crate::{
    Day, SetList, SetRef,
    layers::repeats::LABEL_BYTES,
    limits::{MAX_NAME_BYTES, MAX_TENANT_EVENTS, MAX_TENANT_ROWS, MAX_TENANT_USERS},
};

/// When a window grows to include `day`, the users of `set` change by `users`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "PlainRow", into = "PlainRow")]
pub struct Row {
    /// The day on which the change happens, looking back.
    pub day: Day,
    /// A position in [`TenantRows::sets`].
    pub set: u32,
    /// Negative where users move on to a larger set.
    pub users: i32,
}

/// Millions of rows go from machine to machine, so they go without names.
type PlainRow = (i32, u32, i32);

impl From<PlainRow> for Row {
    fn from((day, set, users): PlainRow) -> Row {
        Row { day: Day(day), set, users }
    }
}

impl From<Row> for PlainRow {
    fn from(Row { day, set, users }: Row) -> PlainRow {
        (day.0, set, users)
    }
}

/// One tenant's whole index, in a canonical order: the same users always give an equal value.
///
/// Events are sorted by name. Rows are sorted by day, newest first, then by set. Sets are numbered
/// in order of their first row, so the sets of any window are a prefix of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TenantRows {
    events: Vec<String>,
    sets: SetList,
    rows: Vec<Row>,
    users: u64,
}

/// Why rows cannot be a tenant's index.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRows {
    /// The tenant is past one of the [`limits`](crate::limits).
    #[error("it has more than {limit} {what}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The most that is allowed.
        limit: u64,
    },
    /// No users could have produced these rows.
    #[error("{0}")]
    Inconsistent(&'static str),
}

impl InvalidRows {
    pub(crate) const TOO_MANY_USERS: InvalidRows =
        InvalidRows::TooLarge { what: "users", limit: MAX_TENANT_USERS as u64 };
}

impl TenantRows {
    /// Checks everything that queries rely on, so that they need no checks of their own.
    pub(crate) fn new(
        events: Vec<String>,
        sets: SetList,
        rows: Vec<Row>,
    ) -> Result<TenantRows, InvalidRows> {
        let longest_name = events.iter().map(String::len).max().unwrap_or(0);
        at_most(longest_name, MAX_NAME_BYTES + LABEL_BYTES, "bytes in an event name")?;
        at_most(events.len(), MAX_TENANT_EVENTS, "event names")?;
        at_most(rows.len(), MAX_TENANT_ROWS, "index rows")?;
        require(events.is_sorted_by(|a, b| a < b), "its event names are out of order")?;
        let named =
            |set: SetRef<'_>| set.iter().last().is_some_and(|it| (it as usize) < events.len());
        require(sets.iter().all(named), "a set has no names")?;
        let in_order = |a: &Row, b: &Row| a.day > b.day || (a.day == b.day && a.set < b.set);
        require(rows.is_sorted_by(in_order), "its rows are out of order")?;
        let users = count_users(&rows, sets.len())?;
        Ok(TenantRows { events, sets, rows, users })
    }

    /// The event names; an event's id is its position.
    pub fn events(&self) -> &[String] {
        &self.events
    }

    /// Every set that some window has.
    pub fn sets(&self) -> &SetList {
        &self.sets
    }

    /// The rows, newest first.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The users with an event within the horizon.
    pub fn users(&self) -> u64 {
        self.users
    }

    /// The names of the events in one of this tenant's sets, sorted.
    pub fn names<'a>(&'a self, set: SetRef<'a>) -> impl Iterator<Item = &'a str> {
        set.iter().filter_map(|event| self.events.get(event as usize)).map(String::as_str)
    }
}

fn count_users(rows: &[Row], sets: usize) -> Result<u64, InvalidRows> {
    let mut users_by_set: Vec<i64> = Vec::with_capacity(sets);
    let mut total = 0;
    for day in rows.chunk_by(|a, b| a.day == b.day) {
        let before = total;
        for row in day {
            if row.set as usize == users_by_set.len() {
                users_by_set.push(0);
            }
            let users = users_by_set.get_mut(row.set as usize);
            let users = users.ok_or(InvalidRows::Inconsistent("its sets are out of order"))?;
            *users += i64::from(row.users);
            total += i64::from(row.users);
            require(*users >= 0, "a set has fewer than no users")?;
        }
        require(total >= before, "a longer window has fewer users")?;
    }
    require(users_by_set.len() == sets, "its rows and sets do not match")?;
    if total > MAX_TENANT_USERS {
        return Err(InvalidRows::TOO_MANY_USERS);
    }
    Ok(total as u64)
}

pub(crate) fn require(holds: bool, otherwise: &'static str) -> Result<(), InvalidRows> {
    if holds { Ok(()) } else { Err(InvalidRows::Inconsistent(otherwise)) }
}

pub(crate) fn at_most(found: usize, limit: usize, what: &'static str) -> Result<(), InvalidRows> {
    if found <= limit { Ok(()) } else { Err(InvalidRows::TooLarge { what, limit: limit as u64 }) }
}
