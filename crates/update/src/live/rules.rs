//! What an ingested line means: the server's options, over those of the active generation.

use std::sync::Arc;

use sparse_index_build::Options;
use sparse_index_core::{GenerationId, StoreError, query::QueryError};
use sparse_index_ingest::{Rules, Settings};
use sparse_index_service::query::Reader;
use sparse_index_store::Store;
use tokio::sync::Mutex;

use crate::{Error, Result, index::remembered};

pub(super) struct LineRules {
    given: Settings,
    store: Store,
    /// With the generation that they are for.
    current: Mutex<(Option<GenerationId>, Arc<Rules>)>,
}

impl LineRules {
    pub fn new(given: Settings, store: Store) -> Result<LineRules> {
        let rules = Options { rows: given.clone(), ..Options::default() }.rules()?;
        Ok(LineRules { given, store, current: Mutex::new((None, rules.into())) })
    }

    pub async fn current(&self, reader: &Reader) -> Result<Arc<Rules>, QueryError> {
        // Not the reader's, which may be a moment behind a build that has just returned.
        let state = self.store.control.read().await?;
        let active = state.active.as_ref().map(|slot| slot.generation().clone());
        let mut current = self.current.lock().await;
        if current.0 != active {
            let failed = |error: Error| StoreError::new("read the index's options", error);
            let warn = |warning| tracing::warn!("{warning}");
            let manifest =
                remembered::manifest(&self.store, &state, None, warn).await.map_err(failed)?;
            let Some(manifest) = manifest else { return Ok(current.1.clone()) };
            let built = Options::of_index(&manifest).map_err(|error| failed(error.into()))?;
            let mut rows = match built.rows.no_header {
                // Positions mean nothing in JSON.
                true => Settings {
                    preset: built.rows.preset,
                    property: built.rows.properties().into_iter().map(String::from).collect(),
                    ..built.rows.clone().of_the_index().without_details()
                },
                false => built.rows.clone(),
            };
            rows.no_tenant |=
                manifest.recipe.is_none() && reader.view().await?.has_no_tenants().await?;
            let rules = Options { rows: self.given.clone().over(rows), ..built }.rules();
            *current = (active, rules.map_err(|error| failed(error.into()))?.into());
        }
        Ok(current.1.clone())
    }
}
