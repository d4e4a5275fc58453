//! Raw events to build from.

use sparse_index_core::{Day, EventTime, limits::MAX_NAME_BYTES, raw::RawEvent};

/// The last day of every [`Build`](crate::Build): 2026-06-30.
pub const AS_OF: Day = Day(20_634);

/// The horizon of every [`Build`](crate::Build).
pub const HORIZON_DAYS: u16 = 30;

/// The names that [`random_events`] draws from, the most common first.
pub const EVENT_NAMES: [&str; 6] = ["View", "Search", "AddToCart", "Purchase", "7", "Rate, 评价"];

/// One row of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Whose it is.
    pub tenant: String,
    /// Who did it.
    pub user: String,
    /// What they did.
    pub name: String,
    /// When.
    pub day: Day,
}

impl Event {
    /// An event `days_ago` days before [`AS_OF`].
    pub fn new(tenant: &str, user: impl ToString, name: impl ToString, days_ago: u16) -> Event {
        let day = Day(AS_OF.0 - i32::from(days_ago));
        Event { tenant: tenant.to_owned(), user: user.to_string(), name: name.to_string(), day }
    }

    /// The event as the stream takes it.
    pub fn to_raw(&self) -> RawEvent {
        let Event { tenant, user, name, day } = self.clone();
        RawEvent { tenant, user, name, time: EventTime::Date(day), arrived: None, details: None }
    }
}

/// Exactly `users` users within the horizon for each tenant, with some events beyond it too.
pub fn random_events(seed: u64, tenants: &[impl AsRef<str>], users: usize) -> Vec<Event> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut events = Vec::new();
    for tenant in tenants {
        for user in 0..users {
            for nth in 0..random.u16(1..6) {
                let rarest = random.usize(..EVENT_NAMES.len());
                let name = EVENT_NAMES[random.usize(..=rarest)];
                events.push(Event::new(
                    tenant.as_ref(),
                    user,
                    name,
                    random.u16(..HORIZON_DAYS + nth),
                ));
            }
        }
    }
    events
}

/// A tenant whose event names and whose rows each need more than one page.
pub fn many_page_events(tenant: &str) -> Vec<Event> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut events = Vec::new();
    for n in 0..300 {
        events.push(Event::new(tenant, "verbose", format!("long {n:0>990}"), 0));
        for user in 0..50 {
            events.push(Event::new(tenant, user, format!("e{n}"), random.u16(..HORIZON_DAYS)));
        }
    }
    events
}

/// Tenant ids that a careless key, path or URL would break or confuse with one another.
pub fn awkward_tenants() -> Vec<String> {
    let short = [
        "a",
        "A",
        "a:30",
        "a:30:30",
        ":",
        "30",
        "a/b",
        "../a",
        "a+b",
        "a b",
        " a",
        "a%20b",
        "a,b",
        "a&b=c#d",
        "\"a\\",
        "7",
        "007",
        "広告主",
        "é",
        "e\u{301}",
        "🦀",
    ];
    let longest = ["x".repeat(MAX_NAME_BYTES), "ж".repeat(MAX_NAME_BYTES / 2)];
    short.into_iter().map(String::from).chain(longest).collect()
}
