//! What each op computes. Where the data leaves a figure uncertain, it is the least that can be
//! true, and a field that ends in `_at_most` has the most.

use schemars::JsonSchema;
use serde::Serialize;

use crate::Values;

/// The figures of one window or group.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Figures<'a> {
    /// For `count` and `match`.
    Count(Users),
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
    },
    /// For `next`.
    Next {
        /// Those who did the prefix, whether or not anything came after it.
        #[serde(flatten)]
        users: Users,
        /// Largest first, up to the limit.
        next: Vec<EventUsers<'a>>,
        /// Whether cut paths may hide another event.
        #[serde(skip)]
        may_lack_events: bool,
    },
    /// For `values`.
    Values {
        /// Whose values they are.
        #[serde(flatten)]
        users: Users,
        /// The values that certainly count.
        #[serde(flatten)]
        values: Box<ValueFigures>,
    },
    /// For `frequency`.
    Frequency {
        /// Those who did any of the events.
        #[serde(flatten)]
        users: Users,
        /// How many events they did.
        total: u64,
        /// If that is uncertain.
        #[serde(skip_serializing_if = "Option::is_none")]
        total_at_most: Option<u64>,
        /// From once, up to `up_to` times.
        frequency: Vec<TimesUsers>,
    },
    /// For `retention`.
    Retention {
        /// Those who started in this period.
        #[serde(flatten)]
        users: Users,
        /// How many of them came back in this period, the next, and so on.
        returned: Vec<u64>,
        /// If any of those is uncertain.
        #[serde(skip_serializing_if = "Option::is_none")]
        returned_at_most: Option<Vec<u64>>,
    },
    /// For `attribution`.
    Attribution(Box<Credited>),
    /// For `users`.
    Users {
        /// In byte order.
        user_ids: Vec<&'a str>,
        /// While more remain, the `after` of the next page.
        #[serde(skip_serializing_if = "Option::is_none")]
        next_after: Option<&'a str>,
        /// Whether the filters may hold for others too.
        #[serde(skip)]
        may_lack_users: bool,
    },
    /// For `properties`.
    Properties {
        /// In the order that the build was given them.
        properties: &'a [String],
    },
    /// For `properties` with a `name`.
    PropertyValues {
        /// Largest first, up to the limit.
        values: Vec<ValueUsers<'a>>,
        /// How many there are without the limit.
        total_values: usize,
    },
}

impl Figures<'_> {
    /// Whether the data leaves none of them uncertain.
    pub fn is_exact(&self) -> bool {
        match self {
            Figures::Count(users) => users.is_exact(),
            Figures::Events { events } => events.iter().all(|it| it.users.exact),
            Figures::Sets { sets, .. } => sets.iter().all(|it| it.users.exact),
            Figures::Funnel { steps } => steps.iter().all(|it| it.users.exact),
            Figures::Next { users, next, may_lack_events } => {
                users.is_exact() && !may_lack_events && next.iter().all(|it| it.users.exact)
            }
            Figures::Values { users, values } => users.is_exact() && values.count_at_most.is_none(),
            Figures::Frequency { total_at_most, .. } => total_at_most.is_none(),
            Figures::Retention { users, .. } => users.is_exact(),
            Figures::Attribution(it) => {
                it.conversions_at_most.or(it.unattributed_at_most).is_none()
            }
            Figures::Users { may_lack_users, .. } => !may_lack_users,
            Figures::Properties { .. } => true,
            Figures::PropertyValues { values, .. } => values.iter().all(|it| it.users.exact),
        }
    }
}

/// A number of users.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Users {
    /// Those who certainly count.
    pub users: u64,
    /// If others may, all of them together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users_at_most: Option<u64>,
}

impl Users {
    pub(crate) fn exactly(users: u64) -> Users {
        Users { users, users_at_most: None }
    }

    pub(crate) fn between(users: u64, most: u64) -> Users {
        Users { users, users_at_most: above(users, most) }
    }

    fn is_exact(&self) -> bool {
        self.users_at_most.is_none()
    }
}

/// The most, if it is not the least.
pub(crate) fn above(least: u64, most: u64) -> Option<u64> {
    (most > least).then_some(most)
}

/// A number of users in a list.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Listed {
    /// Those who certainly count.
    pub users: u64,
    /// If others may, all of them together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub users_at_most: Option<u64>,
    /// Absent unless the number is uncertain.
    #[serde(skip_serializing_if = "is_true")]
    #[schemars(extend("const" = false))]
    exact: bool,
}

impl From<Users> for Listed {
    fn from(users: Users) -> Listed {
        Listed { users: users.users, users_at_most: users.users_at_most, exact: users.is_exact() }
    }
}

impl From<u64> for Listed {
    fn from(users: u64) -> Listed {
        Users::exactly(users).into()
    }
}

pub(super) fn is_true(flag: &bool) -> bool {
    *flag
}

/// The users who did one event.
#[derive(Debug, Serialize, JsonSchema)]
pub struct EventUsers<'a> {
    /// Its name.
    pub event: &'a str,
    /// How many they are.
    #[serde(flatten)]
    pub users: Listed,
}

/// The users who did exactly these events.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SetUsers<'a> {
    /// The names, sorted.
    pub events: Vec<&'a str>,
    /// How many they are.
    #[serde(flatten)]
    pub users: Listed,
}

/// The users who reached one step of a funnel.
#[derive(Debug, Serialize, JsonSchema)]
pub struct StepUsers<'a> {
    /// Its event.
    pub event: &'a str,
    /// How many they are.
    #[serde(flatten)]
    pub users: Listed,
    /// With `timing`, the lower median of their fastest times from the first step, or null.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<u64>", extend("type" = ["null", "integer"]))]
    pub median_seconds: Option<Option<u64>>,
}

/// The users who did some events so often.
#[derive(Debug, Serialize, JsonSchema)]
pub struct TimesUsers {
    /// How often.
    pub at_least: usize,
    /// How many they are.
    #[serde(flatten)]
    pub users: Listed,
}

/// The users who have one value of a property.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ValueUsers<'a> {
    /// Null for events with no value.
    pub value: Option<&'a str>,
    /// How many they are.
    #[serde(flatten)]
    pub users: Listed,
}

/// What some values come to.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct ValueFigures {
    /// How many values there are.
    pub count: u64,
    /// If that is uncertain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count_at_most: Option<u64>,
    /// Their total.
    pub sum: f64,
    /// If others may count.
    #[serde(flatten)]
    pub sum_bounds: SumBounds,
    /// Their mean, if there are any.
    pub avg: Option<f64>,
    /// The smallest.
    pub min: Option<f64>,
    /// The largest.
    pub max: Option<f64>,
}

impl From<Values> for ValueFigures {
    fn from(Values { count, sum, range }: Values) -> ValueFigures {
        let sum = sum.to_f64();
        ValueFigures {
            count,
            count_at_most: None,
            sum,
            sum_bounds: SumBounds::default(),
            avg: (count > 0).then(|| sum / count as f64),
            min: range.map(|(min, _)| min.to_f64()),
            max: range.map(|(_, max)| max.to_f64()),
        }
    }
}

/// The bounds of an uncertain sum. There are two, since a value that may count can be negative.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct SumBounds {
    /// The least that `sum` can be, if it is uncertain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum_at_least: Option<f64>,
    /// The most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum_at_most: Option<f64>,
}

/// The conversions that have a touch.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Credited {
    /// Who made them.
    #[serde(flatten)]
    pub users: Users,
    /// How many conversions have a touch.
    pub conversions: u64,
    /// If that is uncertain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversions_at_most: Option<u64>,
    /// Of their values, if the index has a value column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum: Option<f64>,
    /// If others may count.
    #[serde(flatten)]
    pub sum_bounds: SumBounds,
    /// The conversions with no touch at all, whatever the properties.
    pub unattributed: u64,
    /// If that is uncertain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unattributed_at_most: Option<u64>,
}
