//! Finds what a later release added to stored JSON, which this one would lose by rewriting it.

use serde::Serialize;
use serde_json::Value;

/// The path of the first field of `stored` that did not survive being read into `read`.
pub fn unknown_field(stored: &[u8], read: &impl Serialize) -> serde_json::Result<Option<String>> {
    Ok(first_lost(&serde_json::from_slice(stored)?, &serde_json::to_value(read)?))
}

fn first_lost(stored: &Value, kept: &Value) -> Option<String> {
    match stored {
        Value::Object(fields) => fields.iter().find_map(|(name, value)| match kept.get(name) {
            Some(kept) => first_lost(value, kept).map(|inner| format!("{name}.{inner}")),
            None => (!is_blank(value)).then(|| name.clone()),
        }),
        Value::Array(items) => (0..).zip(items).find_map(|(at, item)| first_lost(item, &kept[at])),
        _ => None,
    }
}

/// Known fields are left out when they are blank, so a blank field says no more than none.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_u64() == Some(0),
        Value::String(_) => false,
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(fields) => fields.values().all(is_blank),
    }
}
