//! Compares an index with its lake for each query, so that no late file is pruned away.

use std::{sync::Arc, time::Duration};

use sparse_index_partitions::{Lake, PartitionIndex};
use tokio::{sync::Mutex, task::spawn_blocking, time::Instant};

/// Opens the lake that an index names. It may block, and its error is a cause and a remedy.
pub type OpenLake = fn(&str) -> Result<Box<dyn Lake>, String>;

/// What is done about files that reach a sealed partition between two updates.
#[derive(Clone, Copy, Debug)]
pub enum LateFiles {
    /// Each query that would be pruned waits for a listing of the lake.
    LookFor {
        /// Opens the lake.
        open: OpenLake,
        /// A query that has waited so long is not rewritten.
        patience: Duration,
    },
    /// The operator has stated that there are none.
    RuledOut,
}

type Checked = Result<Arc<PartitionIndex>, String>;

/// Lists one lake for many queries, one listing at a time.
#[derive(Default)]
pub(crate) struct Checker {
    /// When the last listing began, and what came of it.
    last: Arc<Mutex<Option<(Instant, Checked)>>>,
}

impl Checker {
    /// `index`, after a listing that began later than `asked_at`. One that began earlier may have
    /// missed a file that the query must see.
    pub async fn check(
        &self,
        index: Arc<PartitionIndex>,
        open: OpenLake,
        asked_at: Instant,
    ) -> Checked {
        let mut last = self.last.clone().lock_owned().await;
        if let Some((_, checked)) = last.as_ref().filter(|(began, _)| *began > asked_at) {
            return checked.clone();
        }
        // The listing holds the lock, so that a lake that hangs takes one thread and no more.
        let listing = spawn_blocking(move || {
            let began = Instant::now();
            let checked = open(&index.definition().lake).and_then(|lake| {
                index.checked_against(&*lake).map(Arc::new).map_err(|error| error.to_string())
            });
            *last = Some((began, checked.clone()));
            checked
        });
        listing.await.map_err(|error| error.to_string())?
    }
}
