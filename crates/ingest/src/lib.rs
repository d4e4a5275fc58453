//! What a row means. The builder and the stream both read events through this crate.
//!
//! ```text
//! files     --> read                    --> cells              --> skips
//! to read       the columns of each role    ids, times, values     rows that do not count, and why
//! ```
//!
//! [`Settings`] are the user's options, and [`Rules`] what they come to. A [`Reader`] hands out
//! files as batches of cells. Single events come through [`LineReader`], or for the items of a
//! DynamoDB table through a [`Mapping`].

pub mod cells;
mod columns;
mod error;
mod files;
mod line;
mod mapping;
mod preset;
mod preview;
mod read;
mod role;
mod rules;
mod settings;
mod skips;
mod time;

pub use columns::ChosenColumns;
pub use error::{BadRow, Error, quote};
pub use files::{
    Described, Excluded, Export, InputFile, RemoteObject, TableFormat, find_local, select_remote,
};
pub use line::LineReader;
pub use mapping::{InvalidItem, InvalidMapping, Mapping};
pub use preset::Preset;
pub use preview::{SampleRow, first_rows};
pub use read::{Batch, Batches, Chunk, Chunks, Findings, Frame, Reader, Survey};
pub use role::{ByRole, Role};
pub use rules::Rules;
pub use settings::Settings;
pub use skips::{Skipped, Skips};
