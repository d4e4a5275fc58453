//! How an index was built, as its manifest records it.

use sparse_index_core::{
    GenerationId,
    manifest::{self, InvalidManifest, Manifest},
};
use sparse_index_store::{Store, control::ControlState};

use crate::Result;

/// That of the generation that is `loading`, or else of the active one. A build is how damage is
/// repaired, so a damaged manifest gives what the control state has of it.
pub(crate) async fn manifest(
    store: &Store,
    state: &ControlState,
    loading: Option<GenerationId>,
    warn: impl Fn(String),
) -> Result<Option<Manifest>> {
    let active = state.active.as_ref().map(|slot| &slot.summary);
    for generation in loading.iter().chain(active.map(|summary| &summary.generation)) {
        let json = store.generations.read(generation, manifest::FILE_NAME).await?;
        match json.map(|json| Manifest::parse(&json)) {
            Some(Err(InvalidManifest::Damaged(_))) | None => {
                warn(format!(
                    "the manifest of {generation} is damaged, so its columns are not known"
                ));
            }
            Some(parsed) => return Ok(Some(parsed?)),
        }
    }
    Ok(active.cloned().map(Manifest::without_files))
}
