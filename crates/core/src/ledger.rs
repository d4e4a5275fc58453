//! What a generation's inputs were, so that it can be shown to hold the rows that a table does.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Day, any_day, input_columns::Attribute};

/// Its place in a generation, with the version of its format.
pub const PATH: &str = "ledger.v1.json";

/// One for each input that has rows within the horizon, or after it.
pub type Ledger = Vec<Entry>;

/// One input of the build, or of one that it was added to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Absent for a part of a Delta table, and for inputs that no engine reads alike.
    pub file: Option<Stamp>,
    /// The index may lack its later rows.
    #[serde(with = "any_day")]
    pub taken_through: Day,
    /// Its rows.
    pub rows: Rows,
}

/// What tells a file from others, and from what it was or will be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    /// Its Hive folders and its name. The rest of a path differs from machine to machine.
    pub name: String,
    /// Its size.
    pub bytes: u64,
    /// When it was written, in milliseconds since 1970.
    pub modified: i64,
}

impl Stamp {
    /// That of the file at a path or URL.
    pub fn new(path: &str, bytes: u64, modified: i64) -> Stamp {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let parts = folders.split('/').filter(|it| it.contains('=')).chain([name]);
        Stamp { name: Vec::from_iter(parts).join("/"), bytes, modified }
    }
}

/// What the rows of one input were like.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rows {
    /// How many have each day, by its number, whether or not they count.
    pub by_day: BTreeMap<i32, u64>,
    /// Where some have a null.
    pub nulls: BTreeSet<Attribute>,
    /// Where an engine may read something else than the build did, such as `''` for a null.
    pub altered: BTreeSet<Attribute>,
}

impl Rows {
    /// Adds more of the same input.
    pub fn add(&mut self, other: &Rows) {
        other.by_day.iter().for_each(|(&day, rows)| *self.by_day.entry(day).or_default() += rows);
        self.nulls.extend(&other.nulls);
        self.altered.extend(&other.altered);
    }

    /// The days that have any, in order.
    pub fn days(&self) -> impl DoubleEndedIterator<Item = Day> {
        self.by_day.keys().map(|&day| Day(day))
    }
}
