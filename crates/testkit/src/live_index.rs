//! A live index in memory, whose calls are counted.

use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::Value;
use sparse_index_core::query::Request;
use sparse_index_service::query::{Reader, ReaderOptions};
use sparse_index_store::{Source, Store};
use sparse_index_update::{
    activation::{DEFAULT_MAX_SHRINK_PERCENT, Run},
    stream::{Stream, StreamOptions},
};

use crate::{Faults, Latency, ManualClock, Memory, MemoryLive, Meter};

/// As much as the stream function has.
const CACHE_BYTES: u64 = 512 << 20;

/// Its journal has all that any build lacks, and its clock stands at [`START`](crate::START).
pub struct LiveIndex {
    /// The journal and the delta table.
    pub content: MemoryLive,
    /// Counts the calls to those two.
    pub meter: Meter,
    /// Counts all other calls.
    pub calls: Faults,
    /// The time.
    pub clock: Arc<ManualClock>,
    store: Store,
}

impl LiveIndex {
    /// Makes the newest generation in `memory` active and live.
    pub async fn new(memory: &Memory, lanes: u8, latency: Latency) -> LiveIndex {
        let content = MemoryLive::default();
        let source = Source { id: "memory".to_owned(), stream: None, lanes };
        let meter = Meter::new(content.live(source), latency);
        let store = Store { live: Some(meter.live()), ..memory.store() };
        let index = LiveIndex {
            content,
            meter,
            calls: Faults::default(),
            clock: ManualClock::new(),
            store,
        };
        index.activate().await;
        index.meter.take();
        index
    }

    /// An invocation of the loader or of swap, with no deadline.
    pub fn run(&self) -> Run {
        Run {
            store: self.store.clone(),
            clock: self.clock.clone(),
            owner: "test".to_owned(),
            deadline: None,
            max_shrink_percent: DEFAULT_MAX_SHRINK_PERCENT,
        }
    }

    /// Activates the newest generation, with a new epoch.
    pub async fn activate(&self) {
        let run = self.run();
        let generation = run.request(None, false).await.unwrap();
        assert_eq!(run.finish_job().await.unwrap().activated, Some(generation));
    }

    /// A cold writer. Each needs a `seed` of its own.
    pub fn writer(&self, seed: u64) -> Stream {
        let (store, options) =
            (self.calls.over(&self.store), StreamOptions::new(CACHE_BYTES, seed));
        Stream::new(&store, &self.meter.live(), self.clock.clone(), options)
    }

    /// A cold reader.
    pub fn reader(&self) -> Reader {
        let Store { generations, tables, control, .. } = self.store.clone();
        let options = ReaderOptions { cache_bytes: CACHE_BYTES, pointer_ttl: SignedDuration::ZERO };
        Reader::new(generations, tables, control, self.clock.clone(), options)
            .with_deltas(Some(self.meter.live().deltas))
    }
}

/// A reader's response to a valid JSON request.
pub async fn ask(reader: &Reader, request: &Value) -> Value {
    let request = Request::parse(request.to_string().as_bytes(), None).unwrap();
    let snapshot = reader.fetch(&[&request]).await.unwrap();
    serde_json::to_value(snapshot.answer(&request).unwrap()).unwrap()
}
