//! The stream's costs, limits and stored formats. Its races and faults are in `crates/sim`.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod costs;
mod damage;
mod formats;
mod replay;
mod support;
