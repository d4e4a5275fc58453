//! One module for each command: its arguments, and what it prints.

pub mod activate;
mod asking;
pub mod build;
pub mod demo;
pub mod erase;
pub mod inspect;
#[cfg(feature = "partitions")]
pub mod partitions;
#[cfg(feature = "partitions")]
pub mod proxy;
pub mod query;
pub mod questions;
#[cfg(feature = "aws")]
pub mod redrive;
pub mod serve;
pub mod sql;
pub mod status;
