//! The queries whose clients will come back for more. One of Trino's takes many requests.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use sparse_index_core::lock;

use crate::shadow::Shadow;

/// Trino too gives up on a client after so long, by default.
pub(crate) const ABANDONED_AFTER: Duration = Duration::from_mins(5);
const POLL: Duration = Duration::from_millis(20);

/// Who gives a query's rows.
#[derive(Clone, Copy, Default)]
pub(crate) enum Answerer {
    Index,
    /// Trino, with the index's rows in place of a subquery.
    Both,
    #[default]
    Trino,
}

impl Answerer {
    pub fn name(self) -> &'static str {
        match self {
            Answerer::Index => "index",
            Answerer::Both => "index+trino",
            Answerer::Trino => "trino",
        }
    }
}

/// What is handed on from each page of a query to the next.
#[derive(Default)]
pub(crate) struct Trail {
    pub answerer: Answerer,
    pub shadow: Option<Shadow>,
}

/// A proxy's running queries.
#[derive(Default)]
pub struct Running {
    /// By the path of the next page.
    awaited: Mutex<HashMap<String, (Instant, Trail)>>,
    /// Each request about a query holds a copy until its page is sent.
    serving: Arc<()>,
    is_draining: AtomicBool,
}

impl Running {
    /// Turns new queries away, and waits for the others to end.
    pub async fn drain(&self) {
        self.is_draining.store(true, Ordering::SeqCst);
        while !self.is_idle() {
            tokio::time::sleep(POLL).await;
        }
    }

    fn is_idle(&self) -> bool {
        let awaited = lock(&self.awaited);
        Arc::strong_count(&self.serving) == 1
            && awaited.values().all(|(since, _)| since.elapsed() > ABANDONED_AFTER)
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.is_draining.load(Ordering::SeqCst)
    }

    /// Notes a request for `path`, which counts as running until the second result is dropped.
    pub(crate) fn serve(&self, path: &str) -> (Trail, Arc<()>) {
        let mut awaited = lock(&self.awaited);
        if awaited.len() == awaited.capacity() {
            awaited.retain(|_, (since, _)| since.elapsed() <= ABANDONED_AFTER);
        }
        (awaited.remove(path).map(|it| it.1).unwrap_or_default(), self.serving.clone())
    }

    pub(crate) fn expect(&self, path: &str, trail: Trail) {
        let path = path.split('?').next().unwrap_or(path);
        lock(&self.awaited).insert(path.to_owned(), (Instant::now(), trail));
    }
}
