//! The workflow that reads an index, and the HTTP API.
//!
//! The local server and the query function run this same code. It links no Arrow.

pub mod cache;
pub mod http;
pub mod query;
mod status;

pub use status::Status;
