//! Users' events in order, and their values, for each window that the build was given.
//!
//! ```text
//! each user --> PathTally --> a row for each path --> TrieBuilder --> Trie --> PathIndex
//!               (the build)   (a generation)          (the loader)    (pages)  (queries)
//! ```
//!
//! A path past a length limit is *cut*. Nothing is known of the order of its further events, so a
//! figure that they could change has [`Bounds`]. Values also go with each user's whole set, so those
//! of an audience are always exact.

mod answer;
mod index;
mod pages;
mod pattern;
mod tally;
mod trie;
mod values;

use std::{collections::BTreeSet, ops::AddAssign};

pub use index::{Following, MAX_STEPS, PathIndex};
pub use pages::{pack, unpack};
pub use pattern::{InvalidPattern, Pattern};
use serde::{Deserialize, Serialize};
pub use tally::PathTally;
pub use trie::{Trie, TrieBuilder};

use super::{InTable, Layer, Loaded, Module, Part, Plan, Planned, Span, repeats, sets};
use crate::{
    Values,
    manifest::{DataFile, Manifest, Summary},
    query::{Asked, QueryError, Question, Request, WindowResult},
};

pub(super) struct Paths;

impl Module for Paths {
    fn files<'m>(&self, manifest: &'m Manifest) -> &'m [DataFile] {
        &manifest.paths
    }

    fn span<'s>(&self, summary: &'s Summary) -> Option<Span<'s>> {
        let it = summary.extras.as_ref().filter(|it| !it.path_windows.is_empty())?;
        let (as_of, horizon_days) = (it.as_of, it.horizon_days);
        Some(Span { built_by: &it.built_by, as_of, horizon_days, windows: &it.path_windows })
    }

    fn describe(&self, summary: &Summary) -> Option<(&'static str, String)> {
        let Span { as_of, windows, .. } = self.span(summary)?;
        let windows = Vec::from_iter(windows.iter().map(u16::to_string)).join(", ");
        let values = if has_values(summary) { ", with values" } else { "" };
        Some(("Paths", format!("of {windows} days{values}, as of {as_of}")))
    }

    fn in_table(&self) -> Option<&dyn InTable> {
        Some(self)
    }

    fn plan<'s>(&self, request: &Request, summary: &'s Summary) -> Option<Planned<'s>> {
        (!sets::is_about_sets(&request.question)).then(|| plan(request, summary))
    }

    fn answer<'a>(&self, asked: &Asked<'a, '_>) -> Result<Vec<WindowResult<'a>>, QueryError> {
        asked.each_window(0, |days, _| answer::figures(asked, asked.part(part(days))))
    }

    fn has_event(&self, part: &Loaded, event: &str) -> bool {
        part.paths().is_some_and(|index| index.event_id(event).is_some())
    }
}

fn plan<'s>(request: &Request, summary: &'s Summary) -> Planned<'s> {
    let not_built = |problem: String| Err(QueryError::NotBuilt(problem));
    repeats::require_counted(request, summary)?;
    let Some(span) = Paths.span(summary) else {
        return not_built("this index has no paths; build it with, say, --paths 7,30".to_owned());
    };
    if matches!(request.question, Question::Values(_)) && !has_values(summary) {
        return not_built("this index has no values; build it with --value-column".to_owned());
    }
    let windows = span.lengths(&request.windows)?;
    if let Some(days) = windows.iter().find(|days| !span.windows.contains(days)) {
        return not_built(format!(
            "this index has paths for windows of {:?} days, not {days}; ask for one of those, or \
             add {days} to --paths",
            span.windows
        ));
    }
    let parts = BTreeSet::from_iter(windows).into_iter().map(part).collect();
    Ok(Plan { layer: Layer::Paths, span, parts })
}

fn part(days: u16) -> Part {
    Part { layer: Layer::Paths, days }
}

/// Whether a generation's paths have values.
pub fn has_values(summary: &Summary) -> bool {
    summary.extras.as_ref().is_some_and(|extras| extras.has_values)
}

/// What a row's events are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// All that its users did, in order.
    Whole,
    /// The start of that. At least one more event followed.
    Cut,
    /// What its users did, sorted, with each event as often as is counted.
    Set,
}

/// Some users, and all of their values in the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    /// How many they are.
    pub users: u64,
    /// Their values.
    pub values: Values,
}

impl AddAssign for Group {
    fn add_assign(&mut self, other: Group) {
        self.users = self.users.saturating_add(other.users);
        self.values += other.values;
    }
}

/// A number of users, which cut paths may leave uncertain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// Those who certainly count.
    pub users: u64,
    /// Those who may count besides.
    pub unsure: u64,
}
