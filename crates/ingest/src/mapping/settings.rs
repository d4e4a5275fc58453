//! A mapping as the CDK stack writes it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{path::ItemPath, scalar::Scalar};

/// A field that is ignored would change what counts, so one that is not known is an error.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Settings {
    pub tenant: Option<Attribute>,
    pub no_tenant: bool,
    pub user: Option<Attribute>,
    pub event: Option<Attribute>,
    pub time: Option<Attribute>,
    pub time_format: Option<String>,
    #[serde(rename = "where")]
    pub conditions: Vec<Condition>,
    pub value: Option<ItemPath>,
    pub order: Option<ItemPath>,
    pub id: Option<ItemPath>,
    pub properties: BTreeMap<String, ItemPath>,
    pub keys: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Attribute {
    pub path: ItemPath,
    #[serde(default)]
    pub prefix: String,
}

/// Holds if the item has a string, whole number or boolean there, whose text passes each test.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Condition {
    path: ItemPath,
    equals: Option<Vec<String>>,
    #[serde(default)]
    begins_with: String,
}

impl Condition {
    pub fn holds(&self, item: &Value) -> bool {
        let Some(value) = self.path.find(item) else { return false };
        match value["BOOL"].as_bool() {
            Some(flag) => self.accepts(&flag.to_string()),
            None => {
                Scalar::read(value).is_ok_and(|it| it.fraction.is_empty() && self.accepts(&it.text))
            }
        }
    }

    fn accepts(&self, text: &str) -> bool {
        text.starts_with(&self.begins_with)
            && self.equals.as_ref().is_none_or(|wanted| wanted.iter().any(|one| one == text))
    }
}
