use std::{borrow::Cow, fmt::Display};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Properties, QueryError, Window,
    fields::Name,
    limits::{MAX_WHERE_DEPTH, MAX_WHERE_TERMS},
};
use crate::{Day, EventId, EventSet, Predicate};

/// Which users count, by event name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// They did at least one of these.
    Any(Vec<String>),
    /// They did all of these.
    All(Vec<String>),
    /// They did one event so often, or on other days or with other properties.
    Term(Box<Term>),
    /// Every part holds.
    And(Vec<Condition>),
    /// Some part holds.
    Or(Vec<Condition>),
    /// The part does not hold.
    Not(Box<Condition>),
}

/// One event, and how a user must have done it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Term {
    #[serde(deserialize_with = "text_of_name")]
    #[schemars(with = "Name")]
    pub(crate) event: String,
    #[serde(default = "once")]
    #[schemars(range(min = 1))]
    pub(crate) at_least: u64,
    /// The length of its own window.
    #[schemars(range(min = 1))]
    days: Option<u32>,
    /// The first day of its own window, in place of `days`. By default, the result's.
    #[serde(alias = "since")]
    from: Option<Day>,
    /// The last day of its own window. By default, the result's.
    through: Option<Day>,
    /// In place of the request's and the group's.
    pub(crate) properties: Option<Properties>,
}

fn text_of_name<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Name::deserialize(deserializer).map(|Name(name)| name)
}

fn once() -> u64 {
    1
}

impl Term {
    /// Whether it may see other events than the request does.
    pub(crate) fn has_own_events(&self) -> bool {
        self.days.is_some() || self.from.or(self.through).is_some() || self.properties.is_some()
    }

    /// Its days, in the result for `window`.
    pub(crate) fn window(&self, window: Window, horizon: Window) -> Result<Window, QueryError> {
        let through = self.through.unwrap_or(window.through);
        let from = match self.days {
            Some(days) => i64::from(through.0) + 1 - i64::from(days),
            None => self.from.unwrap_or(window.from).0.into(),
        };
        horizon.reaching(from, through.min(horizon.through))
    }
}

impl Condition {
    /// Joins the four filters of a request, all of which must hold.
    pub(super) fn from_filters(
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
    pub(super) fn parse_where(json: &str) -> Result<Condition, QueryError> {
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
            Condition::Term(term) => term.at_least,
            Condition::And(parts) | Condition::Or(parts) => {
                parts.iter().map(Condition::most_times).max().unwrap_or(1)
            }
            Condition::Not(part) => part.most_times(),
        }
    }

    /// Whether it has a [`Term`] that passes `test`.
    pub(crate) fn any_term(&self, test: &impl Fn(&Term) -> bool) -> bool {
        match self {
            Condition::Any(_) | Condition::All(_) => false,
            Condition::Term(term) => test(term),
            Condition::And(parts) | Condition::Or(parts) => {
                parts.iter().any(|it| it.any_term(test))
            }
            Condition::Not(part) => part.any_term(test),
        }
    }

    /// Whether the request has no filters.
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Condition::And(parts) if parts.is_empty())
    }

    pub(super) fn for_each_name<'a>(&'a self, each: &mut impl FnMut(&'a str)) {
        match self {
            Condition::Any(names) | Condition::All(names) => names.iter().for_each(|it| each(it)),
            Condition::Term(term) => each(&term.event),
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
            Condition::Term(term) => {
                let id = u8::try_from(term.at_least).ok().and_then(|it| id_of(&term.event, it));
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
                schemas.subschema_for::<Term>(),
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
        return one_event(object);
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

fn one_event(object: Map<String, Value>) -> Result<Condition, QueryError> {
    let invalid =
        |cause: &dyn Display| QueryError::Invalid(format!("in a term of `where`, {cause}"));
    let term = Term::deserialize(Value::Object(object)).map_err(|error| invalid(&error))?;
    let problem = match term {
        Term { at_least: 0, .. } | Term { days: Some(0), .. } => "`at_least` and `days` start at 1",
        Term { days: Some(_), from: Some(_), .. } => "give `days` or `from`, not both",
        Term { from: Some(from), through: Some(through), .. } if from > through => {
            "`from` is after `through`; swap the two"
        }
        Term { at_least: 1, .. } if !term.has_own_events() => {
            return Ok(Condition::Any(vec![term.event]));
        }
        _ => return Ok(Condition::Term(Box::new(term))),
    };
    Err(invalid(&problem))
}

fn malformed() -> QueryError {
    QueryError::invalid(
        "a term of `where` is an event name, {\"and\": [...]}, {\"or\": [...]}, {\"not\": ...} or \
         {\"event\": ..., \"at_least\": 2}",
    )
}
