//! The operations, and what each takes besides a tenant, windows and filters.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Step, Within};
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
    Frequency,
    Retention,
    Attribution,
    Users,
    Properties,
}

impl Op {
    /// The fields that every op takes.
    pub const COMMON_FIELDS: [&str; 13] = [
        "tenant",
        "days",
        "since",
        "from",
        "through",
        "any",
        "all",
        "none",
        "where",
        "properties",
        "live",
        "generation",
        "id",
    ];

    /// Its name, and the fields that it takes besides those.
    pub fn fields(self) -> (&'static str, &'static [&'static str]) {
        macro_rules! in_series {
            ($($own:literal),*) => { &[$($own,)* "every", "rolling", "by", "limit"] };
        }
        match self {
            Op::Count => ("count", in_series!()),
            Op::Events => ("events", in_series!()),
            Op::Sets => ("sets", in_series!()),
            Op::Funnel => ("funnel", in_series!("steps", "within", "timing", "ties")),
            Op::Next => ("next", in_series!("prefix", "from_start")),
            Op::Match => ("match", in_series!("pattern")),
            Op::Values => ("values", in_series!("prefix", "of")),
            Op::Frequency => ("frequency", in_series!("of", "up_to")),
            Op::Retention => {
                ("retention", &["start", "return", "first_time", "every", "by", "limit"])
            }
            Op::Attribution => {
                ("attribution", in_series!("conversion", "touch", "within", "model"))
            }
            Op::Users => ("users", &["limit", "after"]),
            Op::Properties => ("properties", &["name", "limit"]),
        }
    }
}

/// Some event names, or `None` for every event.
pub(crate) type Events = Option<Vec<String>>;

/// What to compute, of the users who pass the filters.
#[derive(Clone, Debug)]
pub enum Question {
    /// How many they are.
    Count,
    /// How many did each event.
    Events,
    /// How many have each event set.
    Sets,
    /// How many did some events in order.
    Funnel(Funnel),
    /// What they did straight after some events.
    Next {
        /// Those events.
        prefix: Vec<String>,
        /// Whether they must begin the path.
        from_start: bool,
    },
    /// How many have a pattern on their path.
    Match(Arc<Pattern>),
    /// Their values.
    Values {
        /// Leaves out those whose path does not begin so.
        prefix: Option<Vec<String>>,
        /// The events whose values count.
        of: Events,
    },
    /// How often they did some events.
    Frequency {
        /// Those events.
        of: Events,
        /// The highest number of times to list.
        up_to: usize,
    },
    /// How many of those who started in each period came back in each later one.
    Retention(Retention),
    /// How many of their conversions followed a touch.
    Attribution(Attribution),
    /// Their ids.
    Users {
        /// Only those after this one.
        after: Option<String>,
    },
    /// The properties, or the values of the one that the request is `by`.
    Properties,
}

/// What a funnel asks.
#[derive(Clone, Debug)]
pub struct Funnel {
    pub(crate) steps: Vec<Step>,
    /// From the first step.
    pub(crate) within: Option<Within>,
    /// Whether it gives the time to each step.
    pub timing: bool,
    pub(crate) ties: Ties,
}

/// Whether events of one time may fill several steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ties {
    #[default]
    Any,
    None,
}

/// What retention asks.
#[derive(Clone, Debug)]
pub struct Retention {
    pub(crate) start: Events,
    pub(crate) r#return: Events,
    pub(crate) first_time: bool,
}

/// What attribution asks.
#[derive(Clone, Debug)]
pub struct Attribution {
    pub(crate) conversion: String,
    pub(crate) touch: Vec<String>,
    pub(crate) within: Option<Within>,
    pub(crate) model: Model,
}

/// Which touch gets the credit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Model {
    #[default]
    Last,
    First,
}

impl Question {
    /// The events that it names, apart from any filters.
    pub(super) fn names(&self) -> Vec<&str> {
        let names: Vec<&String> = match self {
            Question::Funnel(funnel) => funnel.steps.iter().map(|step| &step.event).collect(),
            Question::Next { prefix, .. } => prefix.iter().collect(),
            Question::Match(pattern) => return pattern.names().collect(),
            Question::Values { prefix, of } => prefix.iter().chain(of).flatten().collect(),
            Question::Frequency { of, .. } => of.iter().flatten().collect(),
            Question::Retention(it) => it.start.iter().chain(&it.r#return).flatten().collect(),
            Question::Attribution(it) => [&it.conversion].into_iter().chain(&it.touch).collect(),
            _ => return Vec::new(),
        };
        names.into_iter().map(String::as_str).collect()
    }

    /// Its limits on time.
    pub(crate) fn limits(&self) -> Vec<Within> {
        match self {
            Question::Funnel(it) => {
                it.steps.iter().flat_map(|it| it.within).chain(it.within).collect()
            }
            Question::Attribution(it) => it.within.into_iter().collect(),
            _ => Vec::new(),
        }
    }
}
