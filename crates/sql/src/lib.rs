//! Turns Trino's SQL into requests, and their responses into its rows. It does no I/O.
//!
//! ```text
//! syntax --> compile --> Plan --> requests --> rows
//!            or a refusal         one for each count    grouped, filtered, ordered and cut
//! ```
//!
//! A [`Proof`] shows that those are the rows that Trino would give.

mod compile;
mod filter;
mod plan;
mod proof;
mod requests;
mod rows;
pub mod syntax;

pub use compile::{Refusal, compile};
pub use filter::Filter;
pub use plan::{Output, Plan};
pub use proof::{Periods, Proof, Unproven};
pub use requests::Domains;
pub use rows::Rows;
