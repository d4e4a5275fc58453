//! The arguments that the commands which ask a question share.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sparse_index_core::{
    Day,
    query::{Op, QueryError, Request, Start},
};
use sparse_index_update::index::Location;

use super::print::Format;

/// Whom a question is about, and how its answer is printed.
#[derive(clap::Args)]
pub struct Asking {
    /// A folder, or stack://NAME
    pub(super) index: Location,
    /// Not needed if the index was built with --no-tenant
    #[arg(long, allow_negative_numbers = true)]
    tenant: Option<String>,
    /// Answer for every tenant, from one generation
    #[arg(long, conflicts_with = "tenant")]
    pub(super) all_tenants: bool,
    /// [default: table, or csv with --all-tenants]
    #[arg(long)]
    format: Option<Format>,
    /// Short for --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Days")]
struct Window {
    /// Window lengths, such as 1,7,30; 1 is the last day alone
    #[arg(long, value_delimiter = ',', conflicts_with_all = ["from", "since"])]
    days: Option<Vec<i64>>,
    /// The window's first day, in place of --days
    #[arg(long, value_name = "DATE", conflicts_with = "since")]
    from: Option<Day>,
    /// The same as --from
    #[arg(long, value_name = "DATE")]
    since: Option<Day>,
    /// The window's last day [default: the index's]
    #[arg(long, value_name = "DATE")]
    through: Option<Day>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Users did at least one of these events; repeat it for each
    #[arg(long, value_name = "EVENT")]
    any: Option<Vec<String>>,
    /// Users did all of these events
    #[arg(long, value_name = "EVENT")]
    all: Vec<String>,
    /// Users did none of these events
    #[arg(long, value_name = "EVENT")]
    none: Vec<String>,
    /// Any other filter, such as '{"or": ["Lead", {"event": "Search", "at_least": 4}]}'
    #[arg(long, value_name = "JSON", value_parser = json)]
    r#where: Option<Value>,
    /// See only events with this value, or with none if it is empty; repeat it for each
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    property: Vec<(String, String)>,
}

/// How one question becomes many results.
#[derive(clap::Args)]
#[command(next_help_heading = "Periods and groups")]
pub struct Series {
    /// A result for each period; weeks begin on Monday
    #[arg(long, value_name = "PERIOD", value_parser = ["day", "week", "month"])]
    every: Option<String>,
    /// Each result covers so many days, up to its period's last
    #[arg(long, value_name = "DAYS", requires = "every")]
    rolling: Option<u16>,
    /// A group for each value of this property
    #[arg(long, value_name = "PROPERTY")]
    by: Option<String>,
    /// The most groups, sets or next events to list [default: 100]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Series {
    pub fn fields(&self) -> Value {
        json!({"every": self.every, "rolling": self.rolling, "by": self.by, "limit": self.limit})
    }
}

impl Asking {
    /// The request with these arguments and the fields of some `more` objects.
    pub(super) fn request(&self, op: Op, more: &[Value]) -> Result<Request, QueryError> {
        let Window { days, from, since, through } = &self.window;
        let Filters { any, all, none, r#where, property } = &self.filters;
        let mut properties = BTreeMap::<_, Vec<_>>::new();
        property.iter().for_each(|(name, value)| properties.entry(name).or_default().push(value));
        let mut fields = json!({
            "tenant": self.tenant,
            "days": days, "from": from.or(*since), "through": through,
            "any": any, "all": all, "none": none, "where": r#where, "properties": properties,
        });
        for (name, value) in more.iter().filter_map(Value::as_object).flatten() {
            fields[name] = value.clone();
        }
        let is_of_paths = matches!(op, Op::Funnel | Op::Next | Op::Match | Op::Values);
        let unsaid =
            if is_of_paths && fields["every"].is_null() { Start::Built } else { Start::Horizon };
        let request = Request::parse_or(fields.to_string().as_bytes(), Some(op), Some(unsaid));
        // The user never sees this JSON, so a position in it is no help.
        request.map_err(|error| match error {
            QueryError::Invalid(cause) => {
                QueryError::invalid(cause.split(" at line 1 column ").next().unwrap_or(&cause))
            }
            other => other,
        })
    }

    pub(super) fn format(&self, usual: Format) -> Format {
        match self.format {
            Some(format) => format,
            None if self.json => Format::Jsonl,
            None if self.all_tenants => Format::Csv,
            None => usual,
        }
    }
}

fn json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text)
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').ok_or("give a name and a value, such as country=DE")?;
    Ok((name.to_owned(), value.to_owned()))
}
