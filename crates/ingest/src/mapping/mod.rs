//! Reads events from the items of a DynamoDB table, in the JSON of its streams and exports.

mod details;
mod path;
mod scalar;
mod settings;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use serde_json::Value;
use sparse_index_core::{
    DEFAULT_TENANT,
    limits::MAX_NAME_BYTES,
    raw::{RawDetails, RawEvent},
};

use self::{
    details::DetailPaths,
    path::ItemPath,
    scalar::{Flaw, Scalar},
    settings::{Attribute, Condition, Settings},
};
use crate::{
    Role,
    time::{InvalidTime, Moment},
};

/// Which items are events, and where they have their tenant, user, name and time.
///
/// ```
/// # use sparse_index_ingest::Mapping;
/// let mapping: Mapping = r#"{"tenant": {"path": "PK", "prefix": "ADV#"}}"#.parse()?;
/// let item = serde_json::json!({
///     "PK": {"S": "ADV#123"}, "user_id": {"N": "7"},
///     "event_name": {"S": "Lead"}, "event_time": {"S": "2026-06-30"},
/// });
/// assert_eq!(mapping.read(&item, None)?.map(|event| event.tenant).as_deref(), Some("123"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mapping {
    /// `None` puts every event in the default tenant.
    tenant: Option<Field>,
    user: Field,
    event: Field,
    time: Field,
    time_format: Option<String>,
    conditions: Vec<Condition>,
    details: DetailPaths,
}

/// Why some JSON is not a [`Mapping`].
#[derive(Debug, thiserror::Error)]
#[error("the attribute mapping is invalid: {0}")]
pub struct InvalidMapping(String);

/// Why an item that should be an event is not.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its {role} ({place}) {flaw}")]
pub struct InvalidItem {
    role: Role,
    place: String,
    flaw: Flaw,
}

impl InvalidItem {
    /// The part that is missing, null or empty, for which SQL would skip the item.
    pub fn absent(&self) -> Option<Role> {
        use Flaw::{Empty, Missing, NotATime, Null};
        matches!(self.flaw, Missing | Null | Empty | NotATime(InvalidTime::Empty))
            .then_some(self.role)
    }

    /// Whether its time shows that other items' are misread.
    pub(crate) fn needs_another_format(&self) -> bool {
        matches!(self.flaw, Flaw::NotATime(InvalidTime::AmbiguousDate | InvalidTime::ShortYear))
    }
}

impl Mapping {
    /// The item's event, with no time of arrival, or `None` if the item is of another kind. `key` is
    /// what a stream's record says its key is.
    pub fn read(&self, item: &Value, key: Option<&Value>) -> Result<Option<RawEvent>, InvalidItem> {
        if !self.conditions.iter().all(|condition| condition.holds(item)) {
            return Ok(None);
        }
        let tenant = self.tenant.as_ref().map(|tenant| tenant.name(item));
        let tenant = tenant.unwrap_or_else(|| Ok(DEFAULT_TENANT.to_owned()));
        let (user, name) = (self.user.name(item), self.event.name(item));
        let time = self.time.time(item, self.time_format.as_deref());
        let flaws = [&tenant, &user, &name].map(|name| name.as_ref().err());
        // As in a file, an absent part comes before any other flaw.
        let is_absent = |flaw: &&InvalidItem| flaw.absent().is_some();
        if let Some(absent) = flaws.into_iter().flatten().chain(time.as_ref().err()).find(is_absent)
        {
            return Err(absent.clone());
        }
        let (tenant, user, name, time) = (tenant?, user?, name?, time?);
        let details =
            Some(RawDetails { micros: time.remainder(), ..self.details.read(item, key)? });
        Ok(Some(RawEvent { tenant, user, name, time: time.into(), arrived: None, details }))
    }

    /// Like [`Mapping::read`]. An exported item may have changed since an index last saw it.
    pub(crate) fn read_exported(&self, item: &Value) -> Result<Option<RawEvent>, InvalidItem> {
        let mut event = self.read(item, None)?;
        let details = event.iter_mut().filter_map(|event| event.details.as_mut());
        details.for_each(|details| details.id = details.id.moving(details.id.is_some()));
        Ok(event)
    }

    /// The options by which an index keeps all that this reads of an event.
    pub fn details(&self) -> crate::Settings {
        self.details.as_settings()
    }

    /// It reads just the details that these options name.
    pub(crate) fn with_details_of(self, settings: &crate::Settings) -> Result<Mapping, String> {
        Ok(Mapping { details: self.details.with(settings)?, ..self })
    }

    /// Where a part is looked for, for people to read. `None` if there are no tenants.
    pub fn place(&self, role: Role) -> Option<String> {
        let fields = [self.tenant.as_ref(), Some(&self.user), Some(&self.event), Some(&self.time)];
        fields.get(role.position())?.map(Field::place)
    }
}

impl FromStr for Mapping {
    type Err = InvalidMapping;

    fn from_str(json: &str) -> Result<Mapping, InvalidMapping> {
        let settings =
            serde_json::from_str(json).map_err(|error| InvalidMapping(error.to_string()))?;
        let details = DetailPaths::new(&settings);
        let Settings { tenant, no_tenant, user, event, time, time_format, conditions, .. } =
            settings;
        if no_tenant && tenant.is_some() {
            return Err(InvalidMapping("give tenant or noTenant, not both".to_owned()));
        }
        Ok(Mapping {
            tenant: (!no_tenant).then(|| Field::new(Role::Tenant, tenant)),
            user: Field::new(Role::User, user),
            event: Field::new(Role::Event, event),
            time: Field::new(Role::Time, time),
            time_format,
            conditions,
            details,
        })
    }
}

/// One part of an event.
#[derive(Clone, Debug)]
struct Field {
    role: Role,
    /// The first that an item has is used.
    paths: Vec<ItemPath>,
    prefix: String,
}

impl Field {
    fn new(role: Role, given: Option<Attribute>) -> Field {
        let (paths, prefix) = match given {
            Some(Attribute { path, prefix }) => (vec![path], prefix),
            None => (
                role.usual_names().iter().copied().map(ItemPath::top_level).collect(),
                String::new(),
            ),
        };
        Field { role, paths, prefix }
    }

    fn place(&self) -> String {
        self.paths.iter().map(ItemPath::to_string).collect::<Vec<_>>().join(" or ")
    }

    fn name(&self, item: &Value) -> Result<String, InvalidItem> {
        self.read(item, |text, fraction| match text.len() {
            _ if !fraction.is_empty() => Err(Flaw::NotWhole),
            0 => Err(Flaw::Empty),
            1..=MAX_NAME_BYTES => Ok(text.to_owned()),
            _ => Err(Flaw::TooLong),
        })
    }

    fn time(&self, item: &Value, format: Option<&str>) -> Result<Moment, InvalidItem> {
        self.read(item, |text, fraction| {
            let exact =
                (!fraction.is_empty() && format.is_none()).then(|| format!("{text}.{fraction}"));
            Ok(Moment::parse(exact.as_deref().unwrap_or(text), format)?)
        })
    }

    /// `convert` takes the text after the prefix, and the fraction that was cut from it.
    fn read<T>(
        &self,
        item: &Value,
        convert: impl FnOnce(&str, &str) -> Result<T, Flaw>,
    ) -> Result<T, InvalidItem> {
        let invalid = |place, flaw| InvalidItem { role: self.role, place, flaw };
        let Some((path, value)) = self.paths.iter().find_map(|path| Some((path, path.find(item)?)))
        else {
            return Err(invalid(self.place(), Flaw::Missing));
        };
        let converted = Scalar::read(value).and_then(|Scalar { text, fraction }| {
            let rest = text.strip_prefix(&self.prefix);
            convert(rest.ok_or_else(|| Flaw::NoPrefix(self.prefix.clone()))?, &fraction)
        });
        converted.map_err(|flaw| invalid(path.to_string(), flaw))
    }
}
