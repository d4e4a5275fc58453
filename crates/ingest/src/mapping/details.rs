//! What only timelines need of an item.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sparse_index_core::{IdKind, Identity, limits::MAX_NAME_BYTES, raw::RawDetails};
use xxhash_rust::xxh3::xxh3_64;

use super::{InvalidItem, ItemPath, scalar::Flaw, settings};
use crate::{Role, Settings, cells};

#[derive(Clone, Debug)]
pub(super) struct DetailPaths {
    value: Option<ItemPath>,
    order: Option<ItemPath>,
    id: Option<ItemPath>,
    properties: BTreeMap<String, ItemPath>,
    /// The attributes of the table's key, which an export does not name.
    keys: Vec<String>,
}

impl DetailPaths {
    pub fn new(settings: &settings::Settings) -> DetailPaths {
        DetailPaths {
            value: settings.value.clone(),
            order: settings.order.clone(),
            id: settings.id.clone(),
            properties: settings.properties.clone(),
            keys: settings.keys.clone(),
        }
    }

    pub fn with(self, settings: &Settings) -> Result<DetailPaths, String> {
        let path = |role| match settings.columns(role)[..] {
            [] => Ok(None),
            [only] => ItemPath::try_from(only.to_owned()).map(Some),
            _ => Err("a DynamoDB export takes one path for each column option".to_owned()),
        };
        let mut properties = BTreeMap::new();
        for (at, name) in (0..).zip(settings.properties()) {
            properties.extend(path(Role::Property(at))?.map(|path| (name.to_owned(), path)));
        }
        let (value, order, id) = (path(Role::Value)?, path(Role::Order)?, path(Role::Id)?);
        Ok(DetailPaths { value, order, id, properties, keys: self.keys })
    }

    pub fn as_settings(&self) -> Settings {
        let column = |path: &Option<ItemPath>| path.iter().map(ItemPath::to_string).collect();
        Settings {
            value_column: column(&self.value),
            order_column: column(&self.order),
            id_column: column(&self.id),
            property: self.properties.iter().map(|(name, path)| format!("{name}={path}")).collect(),
            ..Settings::default()
        }
    }

    pub fn read(&self, item: &Value, key: Option<&Value>) -> Result<RawDetails, InvalidItem> {
        let text = |role, path: &ItemPath| {
            let text = path.text(item);
            let checked = match (role, text.trim()) {
                _ if text.len() > MAX_NAME_BYTES => Err(Flaw::TooLong),
                (Role::Value | Role::Order, "") => Ok(String::new()),
                (Role::Value, it) => cells::value(it).map(|_| it.to_owned()).map_err(Flaw::from),
                (Role::Order, it) => cells::order(it).map(|it| it.to_string()).map_err(Flaw::from),
                _ => Ok(text),
            };
            checked.map_err(|flaw| InvalidItem { role, place: path.to_string(), flaw })
        };
        let optional = |role, path: &Option<ItemPath>| path.as_ref().map(|it| text(role, it));
        let own = optional(Role::Id, &self.id).transpose()?.filter(|id| !id.is_empty());
        let properties = (0..).zip(&self.properties);
        Ok(RawDetails {
            id: own.map_or_else(|| self.by_key(item, key), |id| cells::own_identity(&id, None)),
            value: optional(Role::Value, &self.value).transpose()?,
            order: optional(Role::Order, &self.order).transpose()?,
            properties: properties
                .map(|(at, (name, path))| Ok((name.clone(), text(Role::Property(at), path)?)))
                .collect::<Result<_, _>>()?,
            ..RawDetails::default()
        })
    }

    fn by_key(&self, item: &Value, key: Option<&Value>) -> Identity {
        let parts: Option<BTreeMap<_, _>> = match key.and_then(Value::as_object) {
            Some(key) => Some(key.iter().collect()),
            None => self.keys.iter().map(|name| Some((name, item.get(name)?))).collect(),
        };
        let hash =
            parts.filter(|it| !it.is_empty()).map(|it| xxh3_64(json!(it).to_string().as_bytes()));
        hash.map(|hash| Identity::new(IdKind::Key, hash)).unwrap_or_default()
    }
}
