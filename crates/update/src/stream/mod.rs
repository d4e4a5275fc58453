//! Keeps answers exact between builds. `docs/internals/streaming.md` has the protocol and its reasons.
//!
//! ```text
//! batch --> gate --> journal --> read the open epochs --> for each: append its rows to shared logs,
//!                       '--> Replay, at an activation ------^       or for sets alone commit deltas
//! ```
//!
//! Applying an event twice changes nothing, so every step may be repeated, overlap with another,
//! or die at any storage call.

mod applier;
mod base;
mod batches;
mod deltas;
mod gate;
pub mod journal;
mod lane;
mod recent;
mod replay;
mod rows;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

pub use applier::{Applied, Interrupted};
pub(crate) use batches::rejected_lines;
pub use batches::{Rejected, Stream, StreamOptions};
pub use gate::{Gate, Verdict};
pub(crate) use replay::Replay;
use sparse_index_core::{StoreError, lock};
use sparse_index_store::{Clock, Deltas, Generations, Live, Store};

const MAX_LOSSES_IN_A_ROW: u32 = 200;
/// About as long as a commit takes. One that is lost costs as much as one that is stored.
const PAUSE_PER_LOSS_MS: u64 = 25;
/// Pauses stay short, or a writer that has lost a few races would lose to newcomers for ever.
const LONGEST_PAUSE_MS: u64 = 250;

/// What the appliers of one process share.
struct Shared {
    generations: Arc<dyn Generations>,
    deltas: Arc<dyn Deltas>,
    clock: Arc<dyn Clock>,
    random: Mutex<fastrand::Rng>,
    users: base::UsersCache,
}

impl Shared {
    fn new(
        store: &Store,
        live: &Live,
        clock: Arc<dyn Clock>,
        cache_bytes: u64,
        seed: u64,
    ) -> Arc<Shared> {
        Arc::new(Shared {
            generations: store.generations.clone(),
            deltas: live.deltas.clone(),
            clock,
            random: Mutex::new(fastrand::Rng::with_seed(seed)),
            users: base::UsersCache::new(cache_bytes),
        })
    }

    /// Waits after losing so many races for a log in a row.
    async fn pause(&self, losses: u32) -> Result<(), StoreError> {
        if losses >= MAX_LOSSES_IN_A_ROW {
            let cause = "other writers or throttling kept winning; lengthen the batching window";
            return Err(StoreError::new("append to a log of the delta table", cause));
        }
        let longest = LONGEST_PAUSE_MS.min(PAUSE_PER_LOSS_MS * u64::from(losses));
        let pause = lock(&self.random).u64(..=longest);
        tokio::time::sleep(Duration::from_millis(pause)).await;
        Ok(())
    }
}
