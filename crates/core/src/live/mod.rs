//! Streamed events on top of a generation that has timelines.
//!
//! ```text
//! a log's entries --> a tenant's visitors --+--> sets: the users' moves, which a count adds
//!                                           '--> timelines: changed segments, in memory
//! ```
//!
//! A writer only appends. It notes what the generation has of each user, so a reader can work out
//! their moves from the log alone.

mod entry;
mod sets;
mod timelines;

pub use entry::{Entry, Logged, Rest, Visitor, WholeRow};
pub use sets::LiveSets;
pub use timelines::{LiveTimelines, Missing, Unmerged};
