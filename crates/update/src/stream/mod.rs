//! Keeps counts exact between builds. `docs/internals/streaming.md` has the protocol and its reasons.
//!
//! ```text
//! batch --> journal --> read the open epochs --> for each: users' states --> commit what changed
//!              '--> Replay, when a generation is activated ------^
//! ```
//!
//! Applying an event twice changes nothing, so every step may be repeated, overlap with another,
//! or die at any storage call.

mod applier;
mod base;
mod batches;
pub mod journal;
mod lane;
mod recent;
mod replay;

use std::sync::{Arc, Mutex};

pub use applier::{Applied, Interrupted};
pub use batches::{Rejected, Stream, StreamOptions};
pub(crate) use replay::Replay;
use sparse_index_store::{Clock, Deltas, Generations, Live, Store};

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
}
