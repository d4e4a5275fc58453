//! The binary, run as users run it.
#![allow(clippy::unwrap_used, clippy::panic)]

mod access;
mod answers;
mod crashes;
mod erasing;
mod events;
mod ingest;
mod inputs;
mod lifecycle;
mod live;
mod paths;
mod rebuilding;
mod remembering;
mod server;
mod serving;
mod support;
mod timelines;
