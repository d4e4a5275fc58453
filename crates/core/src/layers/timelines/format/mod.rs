//! How timelines are stored. `docs/internals/formats.md` has the layout.

mod block;
mod directory;
mod numbers;
mod rows;

pub use block::{Block, Column, Texts};
pub(super) use block::{Lane, Run, Visits, amount};
pub use directory::{
    Directory, FileName, Place, Segment, Shard, read_directories, write_directories,
};
pub use numbers::Encoder;
pub(super) use numbers::Numbers;
pub use rows::{Details, Row, Rows};
