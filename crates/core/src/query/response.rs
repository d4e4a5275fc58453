use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{
    Day, GenerationId, TimestampSchema,
    layers::{Layer, paths::Bounds},
};

/// The answer to a request.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Response<'a> {
    /// The request's `id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<&'a RawValue>,
    /// The tenant that was asked about.
    pub tenant: &'a str,
    /// Where the answer comes from.
    pub generation: &'a GenerationId,
    /// The layer that answered.
    #[serde(skip)]
    pub layer: Layer,
    /// The full build that the repeats or paths are from, if that is an earlier generation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried_from: Option<&'a GenerationId>,
    /// Whether events since the build are included.
    pub live: bool,
    /// In a live answer, when the newest event that changed the tenant reached the source, or else
    /// until when the build is complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<TimestampSchema>")]
    pub fresh_through: Option<Timestamp>,
    /// Why an answer that should be live is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_live_reason: Option<&'a str>,
    /// One for each window, in the request's order.
    pub results: Vec<WindowResult<'a>>,
    /// Names in the request that no user of the tenant has.
    pub unknown_events: Vec<&'a str>,
    /// For unknown events that look mistyped, the tenant's nearest name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub suggestions: BTreeMap<&'a str, &'a str>,
    /// The index has no such tenant.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(extend("const" = true))]
    pub unknown_tenant: bool,
}

/// The answer for one window.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WindowResult<'a> {
    /// Its length.
    pub days: u16,
    /// Its first day.
    pub from: Day,
    /// Its last day.
    pub through: Day,
    /// What the operation computed.
    #[serde(flatten)]
    pub figures: Figures<'a>,
}

/// What an operation computes.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Figures<'a> {
    /// For `count`.
    Count {
        /// The users who pass the filters.
        users: u64,
    },
    /// For `events`.
    Events {
        /// Largest first.
        events: Vec<EventUsers<'a>>,
    },
    /// For `sets`.
    Sets {
        /// Largest first, up to the limit.
        sets: Vec<SetUsers<'a>>,
        /// How many there are without the limit.
        total_sets: usize,
    },
    /// For `funnel`.
    Funnel {
        /// In the request's order.
        steps: Vec<StepUsers<'a>>,
        /// Whether all of them are.
        #[serde(skip_serializing_if = "is_true")]
        #[schemars(extend("const" = false), description = "Absent unless cut paths leave a figure uncertain.")]
        exact: bool,
    },
    /// For `next`.
    Next {
        /// Those who certainly did the prefix, whether or not anything came after it.
        users: u64,
        /// If others may have, all of them together.
        #[serde(skip_serializing_if = "Option::is_none")]
        users_at_most: Option<u64>,
        /// Largest first, up to the limit.
        next: Vec<StepUsers<'a>>,
        /// Whether all of them are, and cut paths hide no other event.
        #[serde(skip_serializing_if = "is_true")]
        #[schemars(extend("const" = false), description = "Absent unless cut paths leave a figure uncertain.")]
        exact: bool,
    },
    /// For `match`.
    Match(Users),
    /// For `values`. The figures are of the users who certainly count.
    Values {
        /// Whose values they are.
        #[serde(flatten)]
        users: Users,
        /// How many values there are.
        count: u64,
        /// Their total.
        sum: f64,
        /// Their mean, if there are any.
        avg: Option<f64>,
        /// The smallest.
        min: Option<f64>,
        /// The largest.
        max: Option<f64>,
    },
}

impl Figures<'_> {
    /// Whether no cut path leaves any of them uncertain.
    pub fn is_exact(&self) -> bool {
        match self {
            Figures::Count { .. } | Figures::Events { .. } | Figures::Sets { .. } => true,
            Figures::Funnel { exact, .. } | Figures::Next { exact, .. } => *exact,
            Figures::Match(users) | Figures::Values { users, .. } => users.exact,
        }
    }
}

/// A number of users that cut paths may leave uncertain.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Users {
    /// Those who certainly count.
    pub users: u64,
    /// Whether no other may.
    #[serde(skip_serializing_if = "is_true")]
    #[schemars(extend("const" = false), description = "Absent unless cut paths leave a figure uncertain.")]
    pub exact: bool,
    /// If others may, all of them together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users_at_most: Option<u64>,
}

impl From<Bounds> for Users {
    fn from(Bounds { users, unsure }: Bounds) -> Users {
        Users { users, exact: unsure == 0, users_at_most: (unsure > 0).then_some(users + unsure) }
    }
}

fn is_true(flag: &bool) -> bool {
    *flag
}

/// The users who took one step of a path.
#[derive(Debug, Serialize, JsonSchema)]
pub struct StepUsers<'a> {
    /// Its event.
    pub event: &'a str,
    /// How many they are.
    #[serde(flatten)]
    pub users: Users,
}

/// The users who did one event.
#[derive(Debug, Serialize, JsonSchema)]
pub struct EventUsers<'a> {
    /// Its name.
    pub event: &'a str,
    /// How many they are.
    pub users: u64,
}

/// The users who did exactly these events.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SetUsers<'a> {
    /// The names, sorted.
    pub events: Vec<&'a str>,
    /// How many they are.
    pub users: u64,
}
