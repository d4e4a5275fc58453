//! The active generation, as a build reads it.

use std::io;

use sparse_index_build::Base;
use sparse_index_core::{
    GenerationId, StoreError,
    manifest::{self, InvalidManifest, Manifest},
};
use sparse_index_store::{self as store, Store, control::ControlState};
use tokio::runtime::Handle;

/// Why there is nothing to add to.
#[derive(Debug, thiserror::Error)]
pub enum BaseError {
    /// Nothing has been activated.
    #[error("no generation is active, so there is nothing to add to; build in full first")]
    NoneActive,
    /// Its manifest is gone or damaged.
    #[error("cannot add to generation {0}")]
    Manifest(GenerationId, #[source] InvalidManifest),
    /// Storage failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The generation that is active in `state`. Its files must be read off the runtime's threads, and
/// `before_read` can stop that.
pub(crate) async fn active_base(
    store: &Store,
    state: &ControlState,
    before_read: impl Fn() -> io::Result<()> + Send + Sync + 'static,
) -> Result<Base, BaseError> {
    base_of(store, state.active.as_ref().ok_or(BaseError::NoneActive)?.generation(), before_read)
        .await
}

/// The same for any generation.
pub(crate) async fn base_of(
    store: &Store,
    generation: &GenerationId,
    before_read: impl Fn() -> io::Result<()> + Send + Sync + 'static,
) -> Result<Base, BaseError> {
    let json = store.generations.read(generation, manifest::FILE_NAME).await?;
    let json = json.ok_or_else(|| InvalidManifest::Damaged("it is missing".to_owned()));
    let manifest = json.and_then(|json| Manifest::parse(&json));
    let manifest = manifest.map_err(|invalid| BaseError::Manifest(generation.clone(), invalid))?;

    let (generations, runtime) = (store.generations.clone(), Handle::current());
    Ok(Base::new(manifest, move |generation, path, range| {
        before_read()?;
        let content = runtime.block_on(match range {
            None => generations.read(generation, path),
            Some(range) => generations.read_range(generation, path, range),
        });
        content.map_err(io::Error::other)?.ok_or_else(|| {
            io::Error::new(io::ErrorKind::NotFound, format!("{generation}/{path} is missing"))
        })
    }))
}

/// The generation that is about to replace the active one, if any.
pub(crate) async fn pending(
    store: &Store,
    state: &ControlState,
) -> store::Result<Option<GenerationId>> {
    if let Some(job) = &state.job {
        return Ok(Some(job.slot.generation().clone()));
    }
    let generations = store.generations.list().await?.into_iter().rev();
    for generation in generations.take_while(|it| Some(it) > state.high_water.as_ref()) {
        if store.generations.read(&generation, manifest::FILE_NAME).await?.is_some() {
            let is_refused = state.refusals.iter().any(|it| it.generation == generation);
            return Ok((!is_refused).then_some(generation));
        }
    }
    Ok(None)
}
