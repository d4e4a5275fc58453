//! Turns a query string into the JSON that a `POST` would carry, so that both have one parser.

use std::borrow::Cow;

use serde_json::{Map, Value, json};
use sparse_index_core::query::{QueryError, Step};

/// How a field is written in a URL.
enum Kind {
    /// With commas between them.
    Numbers,
    /// Each in a parameter of its own, since an event's name may have a comma.
    Names,
    Number,
    Flag,
    /// As [`Kind::Names`], but each may be the JSON of a step instead.
    Steps,
    /// JSON, or in `where` an event name.
    Filter,
    Date,
    Text,
}

impl Kind {
    fn of(field: &str) -> Kind {
        match field {
            "days" => Kind::Numbers,
            "any" | "all" | "none" | "prefix" | "of" | "start" | "return" | "touch" => Kind::Names,
            "steps" => Kind::Steps,
            "limit" | "rolling" | "up_to" => Kind::Number,
            "live" | "table" | "from_start" | "timing" | "first_time" => Kind::Flag,
            "where" | "properties" => Kind::Filter,
            "since" | "from" | "through" => Kind::Date,
            _ => Kind::Text,
        }
    }
}

/// A request's field as a parameter of the OpenAPI document.
pub(super) fn parameter(field: &str) -> Value {
    let kind = Kind::of(field);
    let schema = match kind {
        Kind::Numbers => json!({"type": "array", "items": {"type": "integer", "minimum": 1}}),
        Kind::Names | Kind::Steps => json!({"type": "array", "items": {"type": "string"}}),
        Kind::Number => json!({"type": "integer", "minimum": 0}),
        Kind::Flag => json!({"type": "boolean"}),
        Kind::Date => json!({"type": "string", "format": "date"}),
        Kind::Filter | Kind::Text => json!({"type": "string"}),
    };
    json!({"name": field, "in": "query", "schema": schema, "explode": !matches!(kind, Kind::Numbers)})
}

pub(super) fn to_json(query: Option<&str>) -> Result<Vec<u8>, QueryError> {
    let mut fields = Map::new();
    for (key, text) in form_urlencoded::parse(query.unwrap_or("").as_bytes()) {
        let value = match Kind::of(&key) {
            Kind::Numbers => text.split(',').map(|days| literal(days.trim().into())).collect(),
            Kind::Names => Value::Array(vec![text.into()]),
            Kind::Steps => Value::Array(vec![Step::json_of(&text)]),
            Kind::Number | Kind::Flag => literal(text),
            Kind::Filter if text.starts_with(['{', '"']) => serde_json::from_str(&text)
                .map_err(|error| QueryError::Invalid(format!("`{key}` is not JSON: {error}")))?,
            Kind::Filter | Kind::Date | Kind::Text => text.into(),
        };
        match (fields.get_mut(&*key), value) {
            (None, value) => _ = fields.insert(key.into_owned(), value),
            (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
            _ => return Err(QueryError::Invalid(format!("the parameter {key:?} is given twice"))),
        }
    }
    serde_json::to_vec(&fields).map_err(QueryError::invalid)
}

/// A number or a boolean. Other text is kept, for the request's parser to name in its error.
fn literal(text: Cow<'_, str>) -> Value {
    serde_json::from_str(&text).unwrap_or_else(|_| text.into())
}
