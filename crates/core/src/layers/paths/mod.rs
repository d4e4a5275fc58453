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

pub use index::{Following, PathIndex};
pub use pages::{pack, unpack};
pub use pattern::{InvalidPattern, Pattern};
use serde::{Deserialize, Serialize};
pub use tally::PathTally;
pub use trie::{Trie, TrieBuilder};

use super::{Layer, Loaded, Module, Part, Plan, Planned, Span, repeats, timelines::Timelines};
use crate::{
    Values,
    manifest::{DataFile, Manifest, Summary},
    query::{Asked, QueryError, Question, Request, Ties, Users, WindowResult},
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

    fn plan<'s>(&self, request: &Request, summary: &'s Summary) -> Option<Planned<'s>> {
        let last_day = self.span(summary).map_or(summary.as_of, |it| it.as_of);
        (is_about_paths(request) && request.sees_all_until(last_day))
            .then(|| plan(request, summary))
    }

    /// Paths order tied events by name, and know nothing past a cut.
    fn is_certain(&self, request: &Request, span: Span<'_>, parts: &[(Part, &Loaded)]) -> bool {
        let windows = request.dates.windows(&span).unwrap_or_default();
        let is_certain = |&(_, part): &(Part, &Loaded)| match part {
            Loaded::Directory(it) => windows.iter().all(|window| it.last_tie() < Some(window.from)),
            _ => part.paths().is_none_or(|paths| !paths.has_cuts()),
        };
        matches!(request.question, Question::Values { prefix: None, .. })
            || parts.iter().all(is_certain)
    }

    fn answer<'a>(&self, asked: &Asked<'a, '_>) -> Result<Vec<WindowResult<'a>>, QueryError> {
        asked.doubt.set(Some("some paths were cut; a higher --max-path-length narrows the bounds"));
        asked.each_window(0, |window| answer::figures(asked, asked.part(part(window.days()))))
    }

    fn has_event(&self, part: &Loaded, event: &str) -> bool {
        part.paths().is_some_and(|index| index.event_id(event).is_some())
    }
}

fn is_about_paths(request: &Request) -> bool {
    match &request.question {
        Question::Values { prefix: None, of } => of.is_none(),
        _ if !request.condition.is_empty() => false,
        Question::Funnel(funnel) => {
            request.question.limits().is_empty()
                && !funnel.timing
                && funnel.ties == Ties::Any
                && funnel.steps.iter().all(|step| step.properties.is_none())
        }
        Question::Next { .. } | Question::Match(_) | Question::Values { of: None, .. } => true,
        _ => false,
    }
}

fn plan<'s>(request: &Request, summary: &'s Summary) -> Planned<'s> {
    let not_built = |problem: String| Err(QueryError::NotBuilt(problem));
    repeats::require_counted(request, summary)?;
    let Some(span) = Paths.span(summary) else { return Err(Timelines::not_built()) };
    if matches!(request.question, Question::Values { .. }) && !has_values(summary) {
        return not_built("this index has no values; build it with --value-column".to_owned());
    }
    let windows = Vec::from_iter(request.dates.windows(&span)?.into_iter().map(|it| it.days()));
    if let Some(days) = windows.iter().find(|days| !span.windows.contains(days)) {
        return not_built(format!(
            "this index has paths for windows of {:?} days, not {days}; ask for one of those, or \
             build again with `sparse-index build`, whose timelines serve any window",
            span.windows
        ));
    }
    let parts = BTreeSet::from_iter(windows).into_iter().map(part).collect();
    let fallback = Timelines.plan(request, summary).and_then(Result::ok).map(Box::new);
    let mut plan = Plan::new(Layer::Paths, span, parts);
    plan.fallback = fallback;
    Ok(plan)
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

impl From<Bounds> for Users {
    fn from(Bounds { users, unsure }: Bounds) -> Users {
        Users::between(users, users + unsure)
    }
}
