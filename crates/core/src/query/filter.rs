use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::{
    QueryError,
    limits::{MAX_WHERE_DEPTH, MAX_WHERE_TERMS},
    request::Name,
};
use crate::{EventId, EventSet, Predicate};

/// Which users count, by event name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// They did at least one of these.
    Any(Vec<String>),
    /// They did all of these.
    All(Vec<String>),
    /// They did this at least so many times, which is more than once.
    Repeated(String, u64),
    /// Every part holds.
    And(Vec<Condition>),
    /// Some part holds.
    Or(Vec<Condition>),
    /// The part does not hold.
    Not(Box<Condition>),
}

impl Condition {
    /// Joins the four filters of a request, all of which must hold.
    pub fn from_filters(
        any: Option<Vec<String>>,
        all: Vec<String>,
        none: Vec<String>,
        r#where: Option<Condition>,
    ) -> Condition {
        let all = (!all.is_empty()).then_some(Condition::All(all));
        let none = (!none.is_empty()).then(|| Condition::Not(Box::new(Condition::Any(none))));
        Condition::And(
            [any.map(Condition::Any), all, none, r#where].into_iter().flatten().collect(),
        )
    }

    /// Reads the JSON of a `where`.
    pub fn parse_where(json: &str) -> Result<Condition, QueryError> {
        let value = serde_json::from_str(json).map_err(|error| {
            QueryError::Invalid(format!(
                "`where` must be JSON, nested at most {MAX_WHERE_DEPTH} levels deep: {error}"
            ))
        })?;
        term(value, 0, &mut 0)
    }

    /// Its highest threshold, or 1.
    pub(crate) fn most_times(&self) -> u64 {
        match self {
            Condition::Any(_) | Condition::All(_) => 1,
            Condition::Repeated(_, times) => *times,
            Condition::And(parts) | Condition::Or(parts) => {
                parts.iter().map(Condition::most_times).max().unwrap_or(1)
            }
            Condition::Not(part) => part.most_times(),
        }
    }

    pub(super) fn for_each_name<'a>(&'a self, each: &mut impl FnMut(&'a str)) {
        match self {
            Condition::Any(names) | Condition::All(names) => names.iter().for_each(|it| each(it)),
            Condition::Repeated(name, _) => each(name),
            Condition::And(parts) | Condition::Or(parts) => {
                parts.iter().for_each(|part| part.for_each_name(each));
            }
            Condition::Not(part) => part.for_each_name(each),
        }
    }

    /// Translates each name, with a number of times, to an id. One without an id matches no one.
    pub(super) fn compile(&self, id_of: &impl Fn(&str, u8) -> Option<EventId>) -> Predicate {
        match self {
            Condition::Any(names) => {
                Predicate::Any(names.iter().filter_map(|name| id_of(name, 1)).collect())
            }
            Condition::All(names) => {
                let known: Option<EventSet> = names.iter().map(|name| id_of(name, 1)).collect();
                known.map_or(Predicate::NO_ONE, Predicate::All)
            }
            Condition::Repeated(name, times) => {
                let id = u8::try_from(*times).ok().and_then(|times| id_of(name, times));
                Predicate::Any(id.into_iter().collect())
            }
            Condition::And(parts) => {
                Predicate::and(parts.iter().map(|part| part.compile(id_of)).collect())
            }
            Condition::Or(parts) => {
                Predicate::or(parts.iter().map(|part| part.compile(id_of)).collect())
            }
            Condition::Not(part) => Predicate::Not(Box::new(part.compile(id_of))),
        }
    }
}

/// What [`Condition::parse_where`] takes.
impl JsonSchema for Condition {
    fn schema_name() -> Cow<'static, str> {
        "Where".into()
    }

    fn json_schema(schemas: &mut SchemaGenerator) -> Schema {
        let (name, part) = (schemas.subschema_for::<Name>(), schemas.subschema_for::<Self>());
        let parts = json!({"type": "array", "items": part});
        let object = |required: &str, properties: Value| {
            json!({
                "type": "object", "additionalProperties": false, "required": [required], "properties": properties
            })
        };
        json_schema!({
            "description": format!("At most {MAX_WHERE_DEPTH} levels and {MAX_WHERE_TERMS} terms."),
            "oneOf": [
                name,
                object("and", json!({"and": parts})),
                object("or", json!({"or": parts})),
                object("not", json!({"not": part})),
                object("event", json!({"event": name, "at_least": {"type": "integer", "minimum": 1}})),
            ],
        })
    }
}

fn term(value: Value, depth: usize, terms: &mut usize) -> Result<Condition, QueryError> {
    *terms += 1;
    QueryError::at_most(*terms, MAX_WHERE_TERMS, "the number of terms in `where`")?;
    QueryError::at_most(depth, MAX_WHERE_DEPTH, "the nesting of `where`")?;
    let Value::Object(object) = value else { return Ok(Condition::Any(vec![name(value)?])) };
    if object.contains_key("event") {
        return repeated_event(object);
    }
    let mut inner = |part| term(part, depth + 1, terms);
    let mut entries = object.into_iter();
    let (Some((operator, operand)), None) = (entries.next(), entries.next()) else {
        return Err(malformed());
    };
    match (operator.as_str(), operand) {
        ("and", Value::Array(parts)) => {
            parts.into_iter().map(inner).collect::<Result<_, _>>().map(Condition::And)
        }
        ("or", Value::Array(parts)) => {
            parts.into_iter().map(inner).collect::<Result<_, _>>().map(Condition::Or)
        }
        ("not", part) => Ok(Condition::Not(Box::new(inner(part)?))),
        _ => Err(malformed()),
    }
}

fn name(name: Value) -> Result<String, QueryError> {
    match name {
        Value::String(name) => Ok(name),
        Value::Number(name) if !name.is_f64() => Ok(name.to_string()),
        _ => Err(malformed()),
    }
}

fn repeated_event(mut object: Map<String, Value>) -> Result<Condition, QueryError> {
    let at_least = object.remove("at_least").map_or(Some(1), |times| times.as_u64());
    match (object.remove("event").filter(|_| object.is_empty()), at_least) {
        (Some(event), Some(1)) => Ok(Condition::Any(vec![name(event)?])),
        (Some(event), Some(times @ 2..)) => Ok(Condition::Repeated(name(event)?, times)),
        _ => Err(malformed()),
    }
}

fn malformed() -> QueryError {
    QueryError::invalid(
        "a term of `where` is an event name, {\"and\": [...]}, {\"or\": [...]}, {\"not\": ...} or \
         {\"event\": ..., \"at_least\": 2}",
    )
}
