use std::{
    fmt,
    ops::{Index, IndexMut},
};

use serde::{Deserialize, Serialize};

/// What a column or an attribute is needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// Which event it is, if a column says.
    Id,
    /// The one at this position of [`Settings::properties`](crate::Settings::properties).
    Property(u8),
}

impl Role {
    /// Those that every event has.
    pub const NEEDED: [Role; 4] = [Role::Tenant, Role::User, Role::Event, Role::Time];
    /// Those that have options of their own.
    pub(crate) const FIXED: [Role; 7] =
        [Role::Tenant, Role::User, Role::Event, Role::Time, Role::Value, Role::Order, Role::Id];

    /// The names to look for, in this order, unless one is given.
    pub(crate) fn usual_names(self) -> &'static [&'static str] {
        match self {
            Role::Tenant => &["advertiser_id", "tenant_id", "tenant"],
            Role::User => &["user_id"],
            Role::Event => &["event_name", "event_type", "event"],
            Role::Time => &["event_time", "event_timestamp", "timestamp", "event_date", "dt"],
            Role::Value | Role::Order | Role::Id | Role::Property(_) => &[],
        }
    }

    /// The option that names its column.
    pub(crate) fn flag(self) -> String {
        if let Role::Property(_) = self {
            "--property".to_owned()
        } else {
            format!("--{self}-column")
        }
    }

    /// Its place in a [`ByRole`].
    #[inline(always)]
    pub(crate) fn position(self) -> usize {
        match self {
            Role::Tenant => 0,
            Role::User => 1,
            Role::Event => 2,
            Role::Time => 3,
            Role::Value => 4,
            Role::Order => 5,
            Role::Id => 6,
            Role::Property(at) => Role::FIXED.len() + usize::from(at),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = ["tenant", "user", "event", "time", "value", "order", "id"];
        f.write_str(names.get(self.position()).unwrap_or(&"property"))
    }
}

/// One value for each role of a row. Without properties it allocates nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ByRole<T> {
    fixed: [T; Role::FIXED.len()],
    properties: Vec<T>,
}

impl<T> ByRole<T> {
    #[inline(always)]
    pub(crate) fn new(properties: usize, mut value: impl FnMut(Role) -> T) -> ByRole<T> {
        let fixed = Role::FIXED.map(&mut value);
        ByRole { fixed, properties: (0..properties as u8).map(Role::Property).map(value).collect() }
    }

    /// A default for each of the same roles.
    #[inline(always)]
    pub(crate) fn blank<U: Default>(&self) -> ByRole<U> {
        let mut blank = ByRole::default();
        blank.properties.resize_with(self.properties.len(), U::default);
        blank
    }

    pub(crate) fn map<U>(self, mut change: impl FnMut(T) -> U) -> ByRole<U> {
        let fixed = self.fixed.map(&mut change);
        ByRole { fixed, properties: self.properties.into_iter().map(change).collect() }
    }

    pub(crate) fn roles(&self) -> impl Iterator<Item = Role> + use<T> {
        Role::FIXED.into_iter().chain((0..self.properties.len() as u8).map(Role::Property))
    }

    #[inline(always)]
    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.fixed.iter().chain(&self.properties)
    }

    /// Pairs the values with those of `other`.
    #[inline(always)]
    pub(crate) fn zip_mut<'o, U>(
        &mut self,
        other: &'o ByRole<U>,
        mut each: impl FnMut(&mut T, &'o U),
    ) {
        self.fixed.iter_mut().zip(&other.fixed).for_each(|(own, other)| each(own, other));
        self.properties.iter_mut().zip(&other.properties).for_each(|(own, other)| each(own, other));
    }
}

impl<T> Index<Role> for ByRole<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, role: Role) -> &T {
        match role {
            Role::Property(at) => &self.properties[usize::from(at)],
            fixed => &self.fixed[fixed.position()],
        }
    }
}

impl<T> IndexMut<Role> for ByRole<T> {
    #[inline(always)]
    fn index_mut(&mut self, role: Role) -> &mut T {
        match role {
            Role::Property(at) => &mut self.properties[usize::from(at)],
            fixed => &mut self.fixed[fixed.position()],
        }
    }
}
