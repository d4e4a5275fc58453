//! The user's options for reading rows. An index records them under the names of their flags.

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use crate::{Preset, Role};

/// How to read rows. Where a role has several columns, a row takes the first that has a value;
/// where it has none, the preset's or the usual names apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Settings {
    /// A known export, whose ways the other fields override.
    pub preset: Option<Preset>,
    /// Puts every row in the tenant `default`.
    pub no_tenant: bool,
    /// The tenant's columns.
    pub tenant_column: Vec<String>,
    /// The user's.
    pub user_column: Vec<String>,
    /// The event's.
    pub event_column: Vec<String>,
    /// The time's.
    pub time_column: Vec<String>,
    /// The values'.
    pub value_column: Vec<String>,
    /// Those of whole numbers which order events with equal times.
    pub order_column: Vec<String>,
    /// Those of each event's own id.
    pub id_column: Vec<String>,
    /// Each is `COLUMN` or `NAME=COLUMN`. A row may have no value there.
    pub property: Vec<String>,
    /// Reads only the roles that every event has, whatever other columns are named.
    #[serde(skip)]
    pub skips_details: bool,
    /// A `strftime` pattern, `epoch-days` or `excel`, in place of the usual spellings.
    pub time_format: Option<String>,
    /// The IANA zone of times that have no offset, if it is not the index's.
    pub input_timezone: Option<String>,
    /// Texts that stand for a missing value.
    pub null_value: Vec<String>,
    /// The path to the list of rows in each JSON document.
    pub records: Option<String>,
    /// Text files have no header, so their columns are named by position.
    pub no_header: bool,
    /// What encloses a cell of a text file: one character, or `none`.
    pub quote: Option<String>,
    /// What makes the character after it plain text.
    pub escape: Option<char>,
    /// Values in text files are written as `1.234,5`.
    pub decimal_comma: bool,
    /// Globs for the files to leave out.
    pub exclude: Vec<String>,
    /// Names that differ only by case, spaces or Unicode form are one name.
    pub merge_similar_names: bool,
    /// Such names are meant to differ.
    pub keep_similar_names: bool,
    /// That of text files with no byte-order mark, if it is not UTF-8. It is not recorded, since
    /// UTF-8 can be read in any other without an error.
    #[serde(skip)]
    pub encoding: Option<&'static Encoding>,
}

impl Settings {
    /// These, with `earlier` ones for what they leave unsaid.
    pub fn over(self, earlier: Settings) -> Settings {
        let is_another_export = self.preset.is_some() && self.preset != earlier.preset;
        let earlier = if is_another_export { earlier.of_the_index() } else { earlier };
        let list = |own: Vec<String>, earlier| if own.is_empty() { earlier } else { own };
        let (no_tenant, tenant_column) = match self.no_tenant || !self.tenant_column.is_empty() {
            true => (self.no_tenant, self.tenant_column),
            false => (earlier.no_tenant, earlier.tenant_column),
        };
        Settings {
            preset: self.preset.or(earlier.preset),
            no_tenant,
            tenant_column,
            user_column: list(self.user_column, earlier.user_column),
            event_column: list(self.event_column, earlier.event_column),
            time_column: list(self.time_column, earlier.time_column),
            value_column: list(self.value_column, earlier.value_column),
            order_column: list(self.order_column, earlier.order_column),
            id_column: list(self.id_column, earlier.id_column),
            property: list(self.property, earlier.property),
            skips_details: self.skips_details,
            time_format: self.time_format.or(earlier.time_format),
            input_timezone: self.input_timezone.or(earlier.input_timezone),
            null_value: list(self.null_value, earlier.null_value),
            records: self.records.or(earlier.records),
            no_header: self.no_header || earlier.no_header,
            quote: self.quote.or(earlier.quote),
            escape: self.escape.or(earlier.escape),
            decimal_comma: self.decimal_comma || earlier.decimal_comma,
            exclude: list(self.exclude, earlier.exclude),
            merge_similar_names: self.merge_similar_names
                || (earlier.merge_similar_names && !self.keep_similar_names),
            keep_similar_names: self.keep_similar_names
                || (earlier.keep_similar_names && !self.merge_similar_names),
            encoding: self.encoding,
        }
    }

    /// Only those that say what an index holds, and not how one kind of file is written.
    pub fn of_the_index(self) -> Settings {
        Settings {
            no_tenant: self.no_tenant,
            value_column: self.value_column,
            order_column: self.order_column,
            property: self.property,
            merge_similar_names: self.merge_similar_names,
            keep_similar_names: self.keep_similar_names,
            ..Settings::default()
        }
    }

    /// Whether rows have no tenant of their own. An export is that of one product.
    pub(crate) fn has_no_tenant(&self) -> bool {
        self.no_tenant || (self.preset.is_some() && self.tenant_column.is_empty())
    }

    /// These, without the columns that only timelines keep.
    pub fn without_details(self) -> Settings {
        let (value_column, order_column, id_column, property) = Default::default();
        Settings { value_column, order_column, id_column, property, ..self }
    }

    /// The names of the properties, in the order that they were first given.
    pub fn properties(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for (name, _) in self.property_columns() {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names
    }

    fn property_columns(&self) -> impl Iterator<Item = (&str, &str)> {
        let given = self.property.iter().filter(|_| !self.skips_details);
        given.map(|it| it.split_once('=').unwrap_or((it, it)))
    }

    /// The columns that were given for a role.
    pub fn columns(&self, role: Role) -> Vec<&str> {
        let given = match role {
            Role::Tenant => &self.tenant_column,
            Role::User => &self.user_column,
            Role::Event => &self.event_column,
            Role::Time => &self.time_column,
            _ if self.skips_details => return Vec::new(),
            Role::Value => &self.value_column,
            Role::Order => &self.order_column,
            Role::Id => &self.id_column,
            Role::Property(at) => {
                let own = self.properties().get(usize::from(at)).copied();
                let columns = self.property_columns().filter(|&(name, _)| Some(name) == own);
                return columns.map(|(_, column)| column).collect();
            }
        };
        given.iter().map(String::as_str).collect()
    }
}
