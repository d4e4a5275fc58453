//! The values that a request's fields take, each in all of its spellings.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer,
    de::{self, Error as _, SeqAccess, Visitor},
};
use serde_json::Value;

use super::limits::{MAX_LISTED_EVENTS, MAX_LISTED_VALUES, MAX_WINDOWS};
use crate::limits::MAX_HORIZON_DAYS;

pub(crate) const MICROS_PER_SECOND: i64 = 1_000_000;
/// In a day of 24 hours.
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

/// An id or an event name. The integer 7 and the text `7` are the same.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(extend("type" = ["string", "integer"]))]
pub struct Name(pub String);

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

/// An event name, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an event name, or a list of them")]
pub(super) enum Names {
    One(Name),
    Many(#[schemars(length(max = MAX_LISTED_EVENTS))] Vec<Name>),
}

impl From<Names> for Vec<Name> {
    fn from(names: Names) -> Vec<Name> {
        match names {
            Names::One(name) => vec![name],
            Names::Many(names) => names,
        }
    }
}

pub(super) struct Days(pub Vec<i64>);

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

/// Seconds, or text such as `30m`, `12h` or `7d`. A day is 24 hours, and a limit includes its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(with = "String", extend("type" = ["string", "integer"]))]
pub struct Within {
    pub(crate) micros: i64,
}

impl<'de> Deserialize<'de> for Within {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Within, D::Error> {
        const UNITS: [(&str, i64); 6] =
            [("", 1), ("s", 1), ("m", 60), ("h", 3_600), ("d", 86_400), ("w", 7 * 86_400)];
        let micros = |Name(text): Name| {
            let digits = text.trim_end_matches(char::is_alphabetic);
            let (_, seconds) =
                UNITS.into_iter().find(|(unit, _)| *unit == &text[digits.len()..])?;
            digits.trim().parse::<i64>().ok()?.checked_mul(seconds * MICROS_PER_SECOND)
        };
        let longest = i64::from(MAX_HORIZON_DAYS) * MICROS_PER_DAY;
        match Name::deserialize(deserializer).ok().and_then(micros) {
            Some(micros @ 1..) if micros <= longest => Ok(Within { micros }),
            _ => Err(D::Error::custom(format_args!(
                "`within` is whole seconds, or text such as \"30m\", \"12h\" or \"7d\", from 1 \
                 second to {MAX_HORIZON_DAYS} days"
            ))),
        }
    }
}

/// The values that an event must have one of, by property. `null` is no value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, JsonSchema)]
#[schemars(with = "BTreeMap<String, Vec<Option<Name>>>")]
pub struct Properties(
    /// Each list is sorted, and has the empty text for no value.
    pub(crate) BTreeMap<String, Vec<String>>,
);

impl Properties {
    /// Those that every event passes.
    pub(crate) const ANY: &Properties = &Properties(BTreeMap::new());

    pub(crate) fn is_any(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'de> Deserialize<'de> for Properties {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Properties, D::Error> {
        let text = |value: Value| match value {
            Value::Null => Some(String::new()),
            Value::Bool(flag) => Some(flag.to_string()),
            name => Name::deserialize(name).ok().map(|Name(name)| name),
        };
        let sorted = |(name, values): (String, Value)| {
            let values = if let Value::Array(values) = values { values } else { vec![values] };
            let mut texts: Vec<_> = values.into_iter().map(text).collect::<Option<_>>()?;
            texts.sort_unstable();
            (texts.len() <= MAX_LISTED_VALUES).then_some((name, texts))
        };
        let Value::Object(lists) = Value::deserialize(deserializer)? else {
            return Err(malformed());
        };
        lists.into_iter().map(sorted).collect::<Option<_>>().map(Properties).ok_or_else(malformed)
    }
}

fn malformed<E: de::Error>() -> E {
    E::custom(format_args!(
        "`properties` has up to {MAX_LISTED_VALUES} values for each property, such as \
         {{\"country\": [\"DE\", \"FR\"], \"campaign\": [null]}}"
    ))
}

/// One step of a funnel.
#[derive(Clone, Debug)]
pub struct Step {
    /// What the user does.
    pub event: String,
    /// In place of the request's, for the first step.
    pub(crate) properties: Option<Properties>,
    /// From the step before.
    pub(crate) within: Option<Within>,
}

impl Step {
    /// The JSON of one that is given as text: an object if it is one, or else an event name.
    pub fn json_of(text: &str) -> Value {
        serde_json::from_str(text).map_or_else(|_| text.into(), Value::Object)
    }
}

/// An event name, or an event with properties and a limit from the step before.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Step", extend("type" = ["string", "integer", "object"]))]
pub(super) struct StepFields {
    event: Name,
    properties: Option<Properties>,
    within: Option<Within>,
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Step, D::Error> {
        let fields = match Value::deserialize(deserializer)? {
            object @ Value::Object(_) => StepFields::deserialize(object),
            name => Name::deserialize(name).map(|event| StepFields {
                event,
                properties: None,
                within: None,
            }),
        };
        let StepFields { event: Name(event), properties, within } =
            fields.map_err(D::Error::custom)?;
        Ok(Step { event, properties, within })
    }
}
