//! Live counts, as far as readers and writers share them. `docs/internals/streaming.md` has the protocol.
//!
//! An [`Epoch`] is the time for which one generation takes streamed events. It has items of its
//! own in the delta table. With timelines, those are rows in a few [`SharedLog`]s. With sets alone,
//! each tenant has [`Names`], a [`Log`] of deltas for each lane, and a state for each user.

mod epoch;
mod items;
mod log;
mod names;
mod rows;

pub use epoch::{
    CLOCK_MARGIN, Closing, Coverage, Epoch, Failure, GRACE, Liveness, MAX_READER_AGE, NotLive,
    Opening, Replayed, ReplayedPart,
};
pub use items::{DeltaError, EpochItems, Family, Items};
pub use log::{Entry, Log};
pub use names::Names;
pub use rows::{SHARED_LOGS, SharedLog};
