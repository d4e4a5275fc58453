//! How an index was built, as its manifest records it.

use anyhow::Result;
use serde_json::{Map, Value};
use sparse_index_core::{
    GenerationId,
    manifest::{self, InvalidManifest, Manifest},
};
use sparse_index_service::{control::ControlState, store::Store};

use crate::output::warn;

/// That of the generation that is `loading`, or else of the active one. A build is how damage is
/// repaired, so a damaged manifest gives what the control state has of it.
pub async fn manifest(
    store: &Store,
    state: &ControlState,
    loading: Option<GenerationId>,
) -> Result<Option<Manifest>> {
    let active = state.active.as_ref().map(|slot| &slot.summary);
    for generation in loading.iter().chain(active.map(|summary| &summary.generation)) {
        let json = store.generations.read(generation, manifest::FILE_NAME).await?;
        match json.map(|json| Manifest::parse(&json)) {
            Some(Err(InvalidManifest::Damaged(_))) | None => {
                warn(format_args!(
                    "the manifest of {generation} is damaged, so its columns are not known"
                ));
            }
            Some(parsed) => return Ok(Some(parsed?)),
        }
    }
    Ok(active.cloned().map(Manifest::without_files))
}

/// Options as they would be typed.
pub fn as_flags(options: &Map<String, Value>) -> String {
    let word = |value: &Value| match value.as_str() {
        Some(text)
            if text.chars().all(|it| it.is_alphanumeric() || "_./-".contains(it))
                && !text.is_empty() =>
        {
            text.to_owned()
        }
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => value.to_string(),
    };
    let flags = options.iter().flat_map(|(name, value)| match value {
        Value::Bool(_) => vec![format!("--{name}")],
        Value::Array(days) if days.iter().all(Value::is_number) => {
            vec![format!("--{name} {}", Vec::from_iter(days.iter().map(word)).join(","))]
        }
        Value::Array(each) => each.iter().map(|it| format!("--{name} {}", word(it))).collect(),
        _ => vec![format!("--{name} {}", word(value))],
    });
    Vec::from_iter(flags).join(" ")
}
