use std::fmt;

/// What a column or an attribute is needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Whose user it is.
    Tenant,
    /// Who did the event.
    User,
    /// What they did.
    Event,
    /// When.
    Time,
    /// What it was worth, if values are kept.
    Value,
    /// What comes first among events with equal times, if a column says.
    Order,
}

impl Role {
    /// Those that every event has.
    pub const NEEDED: [Role; 4] = [Role::Tenant, Role::User, Role::Event, Role::Time];
    /// In the order of every array that has one entry for each.
    pub const ALL: [Role; 6] =
        [Role::Tenant, Role::User, Role::Event, Role::Time, Role::Value, Role::Order];

    /// The names to look for, in this order, unless one is given.
    pub fn usual_names(self) -> &'static [&'static str] {
        match self {
            Role::Tenant => &["advertiser_id", "tenant_id", "tenant"],
            Role::User => &["user_id"],
            Role::Event => &["event_name", "event_type", "event"],
            Role::Time => &["event_time", "event_timestamp", "timestamp", "event_date", "dt"],
            Role::Value | Role::Order => &[],
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["tenant", "user", "event", "time", "value", "order"][*self as usize])
    }
}
