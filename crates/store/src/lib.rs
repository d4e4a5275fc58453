//! What the workflows need from storage, and the control state that they keep there.
//!
//! A folder and AWS both provide these traits. This crate links no Arrow.

mod clock;
pub mod control;
pub mod live;
mod streamed;

use std::{ops::Range, path::Path, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
pub use clock::{Clock, SystemClock};
use sparse_index_core::{
    GenerationId, StoreError,
    page::{Page, PageKey},
};
pub use streamed::{
    Commit, Deltas, Item, ItemKey, Journal, Live, MAX_WRITES_PER_COMMIT, Source, StreamSource,
    Write,
};

use crate::control::{ControlState, Slot};

/// The outcome of a storage call.
pub type Result<T> = std::result::Result<T, StoreError>;

/// All the storage of one index.
#[derive(Clone)]
pub struct Store {
    /// The builds.
    pub generations: Arc<dyn Generations>,
    /// The blue and green tables.
    pub tables: Arc<dyn Tables>,
    /// Which table is active.
    pub control: Arc<dyn Control>,
    /// `None` unless events are fed to it between builds.
    pub live: Option<Live>,
}

/// The files of each generation.
#[async_trait]
pub trait Generations: Send + Sync {
    /// Every generation that has a file, finished or not, oldest first.
    async fn list(&self) -> Result<Vec<GenerationId>>;

    /// A whole file, or `None` if there is no such file.
    async fn read(&self, generation: &GenerationId, path: &str) -> Result<Option<Bytes>>;

    /// Exactly these bytes of a file, or `None` if there is no such file or it ends before they
    /// do. The range is not empty.
    async fn read_range(
        &self,
        generation: &GenerationId,
        path: &str,
        range: Range<u64>,
    ) -> Result<Option<Bytes>>;

    /// Stores the local file `source` as `path`, durably and all at once. It may move `source`.
    async fn put(&self, generation: &GenerationId, path: &str, source: &Path) -> Result<()>;

    /// Removes a generation, manifest first, but for the files at the `spared` paths. One that is
    /// already gone is no error.
    async fn delete(&self, generation: &GenerationId, spared: &[String]) -> Result<()>;
}

/// The two index tables. A page is stamped with the [`Slot`] that it was written for.
#[async_trait]
pub trait Tables: Send + Sync {
    /// Writes pages with distinct keys. Writing a page again is harmless.
    async fn put(&self, slot: &Slot, pages: Vec<Page>) -> Result<()>;

    /// One step of ending a load, which makes its pages readable and drops those of earlier loads.
    /// Start with `None`, and call again with the result until that is `None`.
    async fn seal(&self, slot: &Slot, cursor: Option<String>) -> Result<Option<String>>;

    /// Reads distinct keys, consistently, in any order. A page that is absent, or that has another
    /// slot's stamp, is left out. One that could not be read is an error.
    async fn get(&self, slot: &Slot, keys: &[PageKey]) -> Result<Vec<Page>>;
}

/// The control state, which is the truth, and the pointer that readers poll.
#[async_trait]
pub trait Control: Send + Sync {
    /// Reads consistently. An index that was never written has the default state.
    async fn read(&self) -> Result<ControlState>;

    /// Stores `state` if the stored revision is the one before it, and says whether it was.
    async fn replace(&self, state: &ControlState) -> Result<bool>;

    /// Tells readers of a slot that the control state has made active.
    async fn publish(&self, active: &Slot) -> Result<()>;

    /// The slot that was last published. It may lag, so it only tells a reader to look again.
    async fn published(&self) -> Result<Option<Slot>>;
}
