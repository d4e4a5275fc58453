//! What a generation knows of its input's columns, so that SQL can name them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Day;

/// What SQL can ask of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "these are the roles of columns")]
pub enum Attribute {
    Tenant,
    User,
    Event,
    Time,
    /// By its position among the index's.
    Property(u8),
}

/// The columns that a build read, by the names that they had.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct InputColumns {
    /// Absent without tenants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// The user's.
    pub user: String,
    /// The event's.
    pub event: String,
    /// The time's.
    pub time: String,
    /// In the order of the timelines' properties.
    pub properties: Vec<String>,
    /// Those of them that held integers.
    pub integers: Vec<String>,
    /// The columns and Hive folders that held nothing but each row's day.
    pub days: Vec<String>,
    /// No row of the input was earlier, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earliest: Option<Day>,
}

impl InputColumns {
    /// Each that the index has.
    pub fn all(&self) -> impl Iterator<Item = (Attribute, &str)> {
        let own = [
            (Attribute::User, &self.user),
            (Attribute::Event, &self.event),
            (Attribute::Time, &self.time),
        ];
        let properties = (0..u8::MAX).map(Attribute::Property).zip(&self.properties);
        let tenant = self.tenant.iter().map(|name| (Attribute::Tenant, name));
        tenant.chain(own).chain(properties).map(|(attribute, name)| (attribute, &**name))
    }
}
