//! A folder's index with its streamed events: the stream's own code, on the folder's journal.

mod body;
mod follower;
mod keeper;
mod rules;
mod writer;

use std::{sync::Arc, thread};

use async_trait::async_trait;
use body::Body;
use bytes::Bytes;
pub(crate) use follower::{Followed, Follower};
use keeper::Keeper;
use rules::LineRules;
use sparse_index_core::{Day, StoreError, query::QueryError};
use sparse_index_ingest::Settings;
use sparse_index_local::Folder;
use sparse_index_service::{
    http::{Ingest, Ingested, Scope},
    query::Reader,
};
use sparse_index_store::{self as store, Store};
use tokio::runtime::{self, Handle};
use writer::Writer;

use crate::{
    Result,
    index::{FOLDER_POINTER_TTL, Index, reader_of},
};

/// The usual value of [`LiveOptions::fold_after`].
pub const DEFAULT_FOLD_AFTER: u64 = 1_000_000;

/// How `serve --live` takes events.
#[derive(Clone, Debug)]
pub struct LiveOptions {
    /// What a line means, where that is not as the index was built.
    pub rows: Settings,
    /// The last day of every window, in place of the clock's.
    pub today: Option<Day>,
    /// So many streamed events are folded into a new generation.
    pub fold_after: u64,
}

/// What `serve --live` serves.
pub struct LiveIndex {
    /// Its answers include every event that [`Ingest::ingest`] has acknowledged.
    pub reader: Arc<Reader>,
    writer: Writer,
    rules: LineRules,
}

impl LiveIndex {
    /// Keeps the journal of `index` in `folder`.
    pub async fn open(index: &Index, folder: &Folder, options: LiveOptions) -> Result<LiveIndex> {
        let rules = LineRules::new(options.rows, index.store.clone())?;
        let (journal, sole) = folder.journal_to_append(options.today)?;
        let journal = Arc::new(journal);
        let follower = Follower::new(&index.store, journal.clone());
        let keeper = Keeper::start(follower, (folder.clone(), journal), options.fold_after).await?;
        let control = Arc::new(Followed(keeper.clone()));
        let (store, clock) =
            (Store { control, ..keeper.follower.store.clone() }, keeper.follower.clock.clone());
        let reader = Arc::new(reader_of(store, clock, FOLDER_POINTER_TTL).told());
        Ok(LiveIndex { writer: Writer::start(keeper, reader.clone(), sole)?, reader, rules })
    }
}

#[async_trait]
impl Ingest for LiveIndex {
    async fn ingest(&self, lines: Bytes, scope: &Scope) -> Result<Ingested, QueryError> {
        let rules = self.rules.current(&self.reader).await?;
        let read = self.writer.runtime.spawn_blocking(move || Body::read(&lines, &rules)).await;
        let body = read.map_err(|error| StoreError::new("read the events", error))??;
        body.events.iter().try_for_each(|event| scope.admit(&event.tenant))?;
        Ok(self.writer.store(body).await?)
    }
}

/// Runs `work` where it may block, and where no request waits for it. Gives that place's runtime.
fn on_own_thread(
    name: &str,
    work: impl Future<Output = ()> + Send + 'static,
) -> store::Result<Handle> {
    let failed = |error| StoreError::new(format!("start the thread for the {name}"), error);
    let mut runtime = runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().on_thread_start(give_way).build().map_err(failed)?;
    let (handle, thread) = (runtime.handle().clone(), thread::Builder::new().name(name.to_owned()));
    let run = move || {
        give_way();
        runtime.block_on(work);
    };
    thread.spawn(run).map(|_| handle).map_err(failed)
}

/// Lets a request take this thread's core at once. Only Linux has a priority for each thread.
fn give_way() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(None, 10);
}
