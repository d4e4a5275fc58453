//! Load, swap, rollback and reading, under every fault that storage and scheduling can cause.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod extras;
mod faults;
mod folder;
mod large_tenants;
mod races;
mod reading;
mod refusals;
mod rollback;
mod world;
