//! What the tests of the workflows, the API and each store share. It is never shipped.
//!
//! - [`Memory`] is a store with the habits of AWS, [`Faults`] makes any store misbehave, and
//!   [`ManualClock`] moves only when told.
//! - [`Build`] turns raw [`Event`]s into a generation, and answers requests by brute force.
//! - [`LiveIndex`] takes streamed events, and its [`Meter`] counts what they would cost.
//! - [`contract`] holds what every store must do.
//! - With the feature `aws`, `aws` is a fake of the AWS calls that the project makes.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

#[cfg(feature = "aws")]
pub mod aws;
mod build;
mod clock;
pub mod contract;
mod events;
mod extras;
mod faults;
mod live_index;
mod memory;
mod memory_live;
mod meter;
mod oracle;
mod traces;

pub use build::{Build, generation_id, summary};
pub use clock::{ManualClock, START};
pub use events::{
    AS_OF, EVENT_NAMES, Event, HORIZON_DAYS, awkward_tenants, many_page_events, random_events,
};
pub use faults::{Call, Fault, Faults, Method};
pub use live_index::{LiveIndex, ask};
pub use memory::Memory;
pub use memory_live::{LiveContent, MemoryLive};
pub use meter::{Latency, Meter, Usage};
pub use traces::{files_with_trace, has_trace};
