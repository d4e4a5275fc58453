//! The HTTP API, through its router.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod answers;
mod batch;
mod errors;
mod openapi;
mod scope;
mod server;
