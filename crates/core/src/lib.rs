//! The index itself, with no I/O: [requests](query), the [layers] that answer them, and their formats.
//!
//! A tenant's users collapse into *rows*: on this day, looking back, so many users gained or left
//! this event set. The users who pass a filter in a window are the sum of the rows in the window
//! whose set passes it.
//!
//! ```
//! use sparse_index_core::{Day, Predicate, Tally, TenantIndex};
//!
//! let (june_20, june_30): (Day, Day) = ("2026-06-20".parse()?, "2026-06-30".parse()?);
//! let mut tally = Tally::default();
//! let (view, cart) = (tally.event_id("View"), tally.event_id("Cart"));
//! tally.add_user(&mut [(view, june_30), (cart, june_20)]);
//! tally.add_user(&mut [(view, june_30)]);
//!
//! let index = TenantIndex::new(tally.finish()?);
//! let carted = Predicate::Any(index.event_id("Cart").into_iter().collect());
//! let audience = index.select(&carted, june_20);
//! assert_eq!(audience.count(june_20), 1);
//! assert_eq!(audience.count(june_30), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod amount;
mod day;
mod delta;
pub mod erased;
mod event_set;
mod generation_id;
pub mod hive;
mod identity;
mod index;
pub mod input_columns;
pub mod layers;
pub mod ledger;
pub mod limits;
pub mod live;
pub mod manifest;
mod moves;
mod packing;
pub mod page;
mod panics;
pub mod patch;
mod predicate;
pub mod query;
pub mod raw;
mod row_sum;
mod rows;
mod set_list;
pub mod similar;
mod store_error;
mod tally;
pub mod threads;
mod time;
mod unknown_fields;
mod user_state;

pub use amount::{Amount, InvalidAmount, Values};
pub use day::{Day, any_day};
pub use delta::Delta;
pub use event_set::{EventId, EventSet};
pub use generation_id::{GenerationId, InvalidGenerationId};
pub use identity::{IdKind, Identity};
pub use index::{Audience, TenantIndex};
pub use moves::{Changes, Moves};
pub use panics::{guarded, lock};
pub use predicate::Predicate;
pub use rows::{InvalidRows, Row, TenantRows};
pub use set_list::{SetList, SetRef};
pub use store_error::{StoreError, error_chain};
pub use tally::Tally;
pub use time::{Calendar, EventTime, TimestampSchema, on_clock};
pub use unknown_fields::unknown_field;
pub use user_state::UserState;

/// The tenant of every event in an index that has no tenants.
pub const DEFAULT_TENANT: &str = "default";
