use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Error;

/// `catalog.schema.table`, `schema.table` or `table`. As in Trino, letter case means nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TableName(Vec<String>);

/// Where a query's unqualified tables are.
#[derive(Clone, Debug, Default)]
pub struct Session {
    /// The current catalog.
    pub catalog: Option<String>,
    /// The current schema.
    pub schema: Option<String>,
}

impl TableName {
    /// Whether it has all three parts. If not, it is never the table of a query with a catalog.
    pub fn has_catalog(&self) -> bool {
        self.0.len() > 2
    }

    /// Whether `other` is this name, or its last parts.
    pub fn ends_with(&self, other: &TableName) -> bool {
        self.0.ends_with(&other.0)
    }

    /// The table's own name.
    pub fn last_part(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// Whether the lower-case name `written` in a query of `session` means this table. A part
    /// that only one of the two has is no match, since it may be another catalog's or schema's.
    pub fn is_meant_by(&self, written: &[String], session: &Session) -> bool {
        let lower = |setting: &Option<String>| setting.as_deref().map(str::to_lowercase);
        let (own_catalog, own_schema) = (lower(&session.catalog), lower(&session.schema));
        let (catalog, schema, table) = match written {
            [table] => (own_catalog.as_ref(), own_schema.as_ref(), table),
            [schema, table] => (own_catalog.as_ref(), Some(schema), table),
            [catalog, schema, table] => (Some(catalog), Some(schema), table),
            _ => return false,
        };
        let mut parts = self.0.iter().rev();
        [Some(table), schema, catalog].into_iter().all(|part| part == parts.next())
    }
}

impl FromStr for TableName {
    type Err = Error;

    fn from_str(name: &str) -> Result<TableName, Error> {
        let parts: Vec<_> =
            name.split('.').map(|part| part.trim().trim_matches('"').to_lowercase()).collect();
        if parts.len() > 3 || parts.iter().any(String::is_empty) {
            return Err(Error::Invalid(format!(
                "{name:?} is not of the form catalog.schema.table"
            )));
        }
        Ok(TableName(parts))
    }
}

impl TryFrom<String> for TableName {
    type Error = Error;

    fn try_from(name: String) -> Result<TableName, Error> {
        name.parse()
    }
}

impl From<TableName> for String {
    fn from(name: TableName) -> String {
        name.to_string()
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}
