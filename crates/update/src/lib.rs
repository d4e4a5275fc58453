//! The workflows that write to an index. The command line and the functions run this same code.
//!
//! - [`activation`] takes a stored generation to being the active one: load, validate, swap.
//! - [`stream`] adds events to the active generation as they arrive.
//! - [`fold`] makes the next generation from the active one and those events.
//! - [`erase`] makes the next one without some users, and keeps them out of all later ones.
//! - [`index`] opens a folder or a stack and runs those on it, and [`live`] streams into a folder.
//!   A program that builds or asks starts here.

pub mod activation;
pub mod erase;
mod error;
pub mod fold;
pub mod index;
pub mod live;
pub mod stream;

pub use error::{Error, Result};
