use std::{borrow::Cow, fmt, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer,
    de::{self, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    Condition, Op, QueryError, Question,
    limits::{MAX_LISTED_EVENTS, MAX_REQUEST_BYTES, MAX_WINDOWS},
};
use crate::{DEFAULT_TENANT, Day, layers::paths::MAX_STEPS};

/// How many sets or next events are listed, unless a request says otherwise.
pub const DEFAULT_LIMIT: usize = 100;

/// The windows of a request. Each ends today.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Windows {
    /// Lengths in days; 1 is today alone.
    Days(Vec<i64>),
    /// The first day.
    Since(Day),
    /// Each that the layer was built for, as with `--paths`.
    Built,
}

/// One question about one tenant.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(with = "Fields")]
pub struct Request {
    /// What to compute.
    pub question: Question,
    /// `None` stands for [`DEFAULT_TENANT`], where the index has it.
    pub tenant: Option<String>,
    /// Each gets a result.
    pub windows: Windows,
    /// Which users count.
    pub condition: Condition,
    /// Whether streamed events count, where the index has them.
    pub live: bool,
    /// Fails the request if another generation is active.
    pub generation: Option<String>,
    /// Echoed in the response.
    pub id: Option<Box<RawValue>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Fields {
    /// In a batch; `count` by default.
    op: Option<Op>,
    /// May be left out if the index was built with --no-tenant.
    tenant: Option<Name>,
    /// Window lengths. 1 is the last day alone.
    days: Option<Days>,
    /// The first day of the window, in place of `days`.
    since: Option<Day>,
    /// Users did at least one of these. An empty list matches no one.
    #[schemars(length(max = MAX_LISTED_EVENTS))]
    any: Option<Vec<Name>>,
    /// Users did all of these.
    #[schemars(length(max = MAX_LISTED_EVENTS))]
    all: Option<Vec<Name>>,
    /// Users did none of these.
    #[schemars(length(max = MAX_LISTED_EVENTS))]
    none: Option<Vec<Name>>,
    /// Any other filter.
    #[schemars(with = "Option<Condition>")]
    r#where: Option<Box<RawValue>>,
    /// For `sets` and `next`: the most to list.
    #[schemars(extend("default" = DEFAULT_LIMIT))]
    limit: Option<usize>,
    /// For `funnel`. Other events may come between them.
    #[schemars(length(max = MAX_STEPS))]
    steps: Option<Vec<Name>>,
    /// For `next`, and for `values` in place of filters: events in a row.
    #[schemars(length(max = MAX_STEPS))]
    prefix: Option<Vec<Name>>,
    /// For `next`: the prefix must begin the path.
    #[schemars(extend("default" = false))]
    from_start: Option<bool>,
    /// For `match`: a regular pattern of event names, such as `^plan search{2,} .* success`.
    pattern: Option<String>,
    /// `false` leaves streamed events out.
    live: Option<bool>,
    /// Fails the request if another generation is active.
    generation: Option<String>,
    /// Echoed in the response.
    id: Option<Box<RawValue>>,
}

impl Fields {
    fn question(&mut self, op: Op) -> Result<Question, QueryError> {
        let given = [
            ("any", self.any.is_some()),
            ("all", self.all.is_some()),
            ("none", self.none.is_some()),
            ("where", self.r#where.is_some()),
            ("limit", self.limit.is_some()),
            ("steps", self.steps.is_some()),
            ("prefix", self.prefix.is_some()),
            ("from_start", self.from_start.is_some()),
            ("pattern", self.pattern.is_some()),
        ];
        let (name, taken) = op.fields();
        let given = || given.iter().filter(|(_, is_given)| *is_given).map(|(field, _)| field);
        if let Some(field) = given().find(|field| !taken.contains(field)) {
            let taken = taken.join("`, `");
            return Err(QueryError::Invalid(format!(
                "`{name}` takes `{taken}`, but not `{field}`"
            )));
        }
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        let events = self.steps.take().or(self.prefix.take()).map(sequence).transpose()?;
        Ok(match op {
            Op::Count => Question::Count,
            Op::Events => Question::Events,
            Op::Sets => Question::Sets { limit },
            Op::Funnel => {
                Question::Funnel(events.filter(|it| !it.is_empty()).ok_or_else(|| {
                    QueryError::invalid("give `steps`, such as [\"View\", \"Purchase\"]")
                })?)
            }
            Op::Next => {
                let from_start = self.from_start.unwrap_or(false);
                Question::Next { prefix: events.unwrap_or_default(), from_start, limit }
            }
            Op::Match => {
                let pattern = self.pattern.as_deref().unwrap_or("").parse();
                Question::Match(Arc::new(pattern.map_err(QueryError::invalid)?))
            }
            Op::Values if events.is_some() && given().count() > 1 => {
                return Err(QueryError::invalid("give `values` filters or a `prefix`, not both"));
            }
            Op::Values => Question::Values(events),
        })
    }
}

impl Request {
    /// Reads a JSON request. `route` is the operation that its URL names, if any.
    pub fn parse(json: &[u8], route: Option<Op>) -> Result<Request, QueryError> {
        QueryError::at_most(json.len(), MAX_REQUEST_BYTES, "the request's size in bytes")?;
        let mut fields: Fields = parse_object(json)?;
        let op = match (route, fields.op) {
            (Some(route), Some(op)) if route != op => {
                return Err(QueryError::invalid("`op` differs from the route; leave it out"));
            }
            (route, op) => route.or(op).unwrap_or_default(),
        };
        let question = fields.question(op)?;
        let windows = match (fields.days, fields.since) {
            (Some(Days(days)), None) if !days.is_empty() => {
                QueryError::at_most(days.len(), MAX_WINDOWS, "the number of windows")?;
                Windows::Days(days)
            }
            (None, Some(since)) => Windows::Since(since),
            _ => {
                return Err(QueryError::invalid(
                    "give either `days`, such as 30 or [7, 30], or `since`, such as \"2026-06-01\"",
                ));
            }
        };
        let condition = Condition::from_filters(
            fields.any.map(names).transpose()?,
            names(fields.all.unwrap_or_default())?,
            names(fields.none.unwrap_or_default())?,
            fields.r#where.map(|json| Condition::parse_where(json.get())).transpose()?,
        );
        Ok(Request {
            question,
            tenant: fields.tenant.map(|Name(tenant)| tenant),
            windows,
            condition,
            live: fields.live.unwrap_or(true),
            generation: fields.generation,
            id: fields.id.map(on_one_line),
        })
    }

    /// The `id` of a request that [`Request::parse`] refused, if it has a readable one.
    pub fn id_of(json: &[u8]) -> Option<Box<RawValue>> {
        #[derive(Deserialize)]
        struct Identified {
            id: Option<Box<RawValue>>,
        }
        parse_object::<Identified>(json).ok()?.id.map(on_one_line)
    }

    /// The tenant that is asked about.
    pub fn tenant(&self) -> &str {
        self.tenant.as_deref().unwrap_or(DEFAULT_TENANT)
    }
}

/// Like `serde_json::from_slice`, which would also take an array of the fields' values.
pub fn parse_object<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, QueryError> {
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(QueryError::invalid("a request is a JSON object, such as {\"days\": 30}"));
    }
    serde_json::from_slice(json).map_err(QueryError::invalid)
}

/// Line breaks can only be white space in JSON, and would split a line of output.
fn on_one_line(id: Box<RawValue>) -> Box<RawValue> {
    if !id.get().contains(['\n', '\r']) {
        return id;
    }
    RawValue::from_string(id.get().replace(['\n', '\r'], " ")).unwrap_or(id)
}

fn names(list: Vec<Name>) -> Result<Vec<String>, QueryError> {
    QueryError::at_most(list.len(), MAX_LISTED_EVENTS, "the length of an event list")?;
    Ok(list.into_iter().map(|Name(name)| name).collect())
}

fn sequence(list: Vec<Name>) -> Result<Vec<String>, QueryError> {
    match list.len() {
        ..=MAX_STEPS => names(list),
        _ => Err(QueryError::Invalid(format!("give at most {MAX_STEPS} events in a row"))),
    }
}

/// An id or an event name. The integer 7 and the text `7` are the same.
#[derive(JsonSchema)]
#[schemars(extend("type" = ["string", "integer"]))]
pub(super) struct Name(String);

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
        struct TextOrInteger;
        impl Visitor<'_> for TextOrInteger {
            type Value = Name;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name, as text or an integer")
            }
            fn visit_str<E>(self, text: &str) -> Result<Name, E> {
                Ok(Name(text.to_owned()))
            }
            fn visit_i64<E>(self, number: i64) -> Result<Name, E> {
                Ok(Name(number.to_string()))
            }
            fn visit_u64<E>(self, number: u64) -> Result<Name, E> {
                Ok(Name(number.to_string()))
            }
        }
        deserializer.deserialize_any(TextOrInteger)
    }
}

struct Days(Vec<i64>);

impl JsonSchema for Days {
    fn schema_name() -> Cow<'static, str> {
        "Days".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let one = json_schema!({"type": "integer", "minimum": 1});
        let many =
            json_schema!({"type": "array", "items": one, "minItems": 1, "maxItems": MAX_WINDOWS});
        json_schema!({"oneOf": [one, many]})
    }
}

impl<'de> Deserialize<'de> for Days {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Days, D::Error> {
        struct OneOrMany;
        impl<'de> Visitor<'de> for OneOrMany {
            type Value = Days;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("`days` to be a whole number from 1, or a list of them")
            }
            fn visit_u64<E>(self, days: u64) -> Result<Days, E> {
                Ok(Days(vec![i64::try_from(days).unwrap_or(i64::MAX)]))
            }
            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Days, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Days)
            }
        }
        deserializer.deserialize_any(OneOrMany)
    }
}
