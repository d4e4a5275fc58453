//! The operations, and what each takes besides a tenant and windows.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::layers::paths::Pattern;

/// The name of a [`Question`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is named for its question")]
pub enum Op {
    #[default]
    Count,
    Events,
    Sets,
    Funnel,
    Next,
    Match,
    Values,
}

/// What to compute.
#[derive(Clone, Debug)]
pub enum Question {
    /// How many users pass the filters.
    Count,
    /// How many of them did each event.
    Events,
    /// How many of them have each event set.
    Sets {
        /// The most sets to list.
        limit: usize,
    },
    /// How many users did these events in order.
    Funnel(Vec<String>),
    /// What users did straight after some events.
    Next {
        /// Those events.
        prefix: Vec<String>,
        /// Whether they must begin the path.
        from_start: bool,
        /// The most events to list.
        limit: usize,
    },
    /// How many users have a pattern on their path.
    Match(Arc<Pattern>),
    /// The values of the users whose path begins so, or else of those who pass the filters.
    Values(Option<Vec<String>>),
}

impl Op {
    /// Its name, and the fields that it takes besides those of every request.
    pub fn fields(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Op::Count => ("count", &["any", "all", "none", "where"]),
            Op::Events => ("events", &["any", "all", "none", "where"]),
            Op::Sets => ("sets", &["any", "all", "none", "where", "limit"]),
            Op::Funnel => ("funnel", &["steps"]),
            Op::Next => ("next", &["prefix", "from_start", "limit"]),
            Op::Match => ("match", &["pattern"]),
            Op::Values => ("values", &["any", "all", "none", "where", "prefix"]),
        }
    }
}

impl Question {
    /// The events that it names, apart from any filters.
    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Question::Funnel(names)
            | Question::Next { prefix: names, .. }
            | Question::Values(Some(names)) => names.iter().map(String::as_str).collect(),
            Question::Match(pattern) => pattern.names().collect(),
            _ => Vec::new(),
        }
    }
}
