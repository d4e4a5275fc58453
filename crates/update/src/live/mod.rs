//! A folder's index with live counts: the stream's own code, on the folder's journal and deltas.

mod body;
mod rules;
mod writer;

use std::sync::Arc;

use async_trait::async_trait;
use body::Body;
use bytes::Bytes;
use jiff::{Timestamp, tz::TimeZone};
use rules::LineRules;
use sparse_index_core::{Day, StoreError, query::QueryError};
use sparse_index_ingest::Settings;
use sparse_index_local::Folder;
use sparse_index_service::{
    http::{Ingest, Ingested},
    query::Reader,
};
use sparse_index_store::{
    self as store, Clock, Control, Live, Store, SystemClock,
    control::{ControlState, Slot},
};
use writer::Writer;

use crate::{
    Result,
    index::{Index, memory_share},
};

/// What `serve --live` serves.
pub struct LiveIndex {
    /// Its answers include every event that [`Ingest::ingest`] has acknowledged.
    pub reader: Arc<Reader>,
    writer: Writer,
    rules: LineRules,
}

impl LiveIndex {
    /// Keeps the journal and the deltas of `index` in `folder`, and reads lines by `rows` and,
    /// for what those leave unsaid, as the index was built.
    pub async fn open(
        index: &Index,
        folder: &Folder,
        rows: Settings,
        today: Option<Day>,
    ) -> Result<LiveIndex> {
        let rules = LineRules::new(rows, index.store.clone())?;
        let cache_bytes = memory_share() / 4;
        let file = Arc::new(folder.open_live(cache_bytes)?);
        let store = file.attach(index.store.clone());
        let clock = Arc::new(ServerClock { today });
        let writer = Writer::start(file.clone(), store.clone(), clock.clone(), cache_bytes).await?;
        let control = Arc::new(CaughtUp { control: store.control, writer: writer.clone() });
        let live = Some(Live { deltas: file.synced(), ..file.live() });
        let reader = Arc::new(index.reader_of(Store { control, live, ..store }, clock));
        Ok(LiveIndex { reader, writer, rules })
    }
}

#[async_trait]
impl Ingest for LiveIndex {
    async fn ingest(&self, lines: Bytes) -> Result<Ingested, QueryError> {
        let rules = self.rules.current(&self.reader).await?;
        let read = tokio::task::spawn_blocking(move || Body::read(&lines, &rules)).await;
        let (body, report) = read.map_err(|error| StoreError::new("read the events", error))??;
        self.writer.store(body).await?;
        Ok(report)
    }
}

/// The real time, which orders the journal and closes epochs, on a day that may be chosen.
struct ServerClock {
    today: Option<Day>,
}

impl Clock for ServerClock {
    fn now(&self) -> Timestamp {
        SystemClock.now()
    }

    fn today(&self, zone: &TimeZone) -> Day {
        self.today.unwrap_or_else(|| SystemClock.today(zone))
    }
}

/// `build`, `activate` and `rollback` cannot open the journal, so they leave their generation
/// without its streamed events. This keeps a reader from seeing it until it has them.
struct CaughtUp {
    control: Arc<dyn Control>,
    writer: Writer,
}

#[async_trait]
impl Control for CaughtUp {
    async fn read(&self) -> store::Result<ControlState> {
        self.writer.caught_up(self.control.read().await?).await
    }

    async fn replace(&self, state: &ControlState) -> store::Result<bool> {
        self.control.replace(state).await
    }

    async fn publish(&self, active: &Slot) -> store::Result<()> {
        self.control.publish(active).await
    }

    async fn published(&self) -> store::Result<Option<Slot>> {
        self.control.published().await
    }
}
