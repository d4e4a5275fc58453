//! Live counts, as far as readers and writers share them. `docs/internals/streaming.md` has the protocol.
//!
//! An [`Epoch`] is the time for which one generation takes streamed events. It has items of its
//! own in the delta table: per tenant, [`Names`] and a [`Log`] for each lane, and a state per user.

mod epoch;
mod items;
mod log;
mod names;

pub use epoch::{
    CLOCK_MARGIN, Closing, Coverage, Epoch, Failure, GRACE, Liveness, MAX_READER_AGE, NotLive,
    Opening, Replayed, ReplayedPart,
};
pub use items::{DeltaError, EpochItems, Family};
pub use log::{Entry, Log};
pub use names::Names;
