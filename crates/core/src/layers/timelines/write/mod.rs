//! Puts new rows into a shard. Builds, folds and live readers all do it with this code, so an event
//! counts alike in each.

mod draft;
mod merge;
mod segments;
mod twins;
mod without;

use std::{collections::BTreeMap, io, sync::Arc};

pub use draft::Draft;

use super::format::{Block, Column, Encoder, FileName, Place, Shard};
use crate::{Day, query::Window};

/// The last day of each event, by user.
pub type States = Vec<(String, BTreeMap<String, Day>)>;

/// The way to the blocks that a shard has already.
pub trait Earlier {
    /// Why they cannot be had, or the new ones not written.
    type Error: From<io::Error>;

    /// These blocks, in order.
    fn read(
        &mut self,
        shard: &Shard,
        wanted: &[(Column, Place)],
    ) -> Result<Vec<Arc<Block>>, Self::Error>;
}

/// Where new blocks go.
pub trait Output {
    /// For making them.
    fn encoder(&mut self) -> &mut Encoder;

    /// Keeps a block of the shard that has these `files`.
    fn put(&mut self, column: Column, block: &[u8], files: &mut Vec<FileName>)
    -> io::Result<Place>;
}

/// What a write must know of its index.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The days that the sets cover. Earlier rows are dropped.
    pub horizon: Window,
    /// This day and each later one get segments of their own, since more rows are expected there.
    pub open_from: Day,
    /// Whether the earlier rows have times of day.
    pub has_times: bool,
}

/// What a write found.
#[derive(Debug, Default)]
pub struct Written {
    /// Those of the users who had a row replaced by one of another event or day. The sets still
    /// have the row that was replaced, and must take these instead.
    pub corrected: States,
    /// New rows that may be copies of earlier ones.
    pub possible_copies: u64,
}

impl Draft {
    /// Adds its rows to `shard`, which may be new. All reads come before any write.
    pub fn write<E: Earlier>(
        mut self,
        shard: &mut Shard,
        earlier: &mut E,
        output: &mut impl Output,
        setting: Setting,
    ) -> Result<Written, E::Error> {
        if self.rows.is_empty() {
            return Ok(Written::default());
        }
        let written = match shard.users {
            0 => Written { corrected: self.corrected_states(&[], setting), possible_copies: 0 },
            _ => merge::take_in(&mut self, shard, earlier, setting)?,
        };
        segments::write(self, shard, output, setting.open_from)?;
        Ok(written)
    }
}

/// The blocks of one of a shard's lists of texts.
fn texts<E: Earlier>(
    shard: &Shard,
    list: usize,
    earlier: &mut E,
) -> Result<Vec<Arc<Block>>, E::Error> {
    earlier.read(shard, &Vec::from_iter(shard.texts[list].iter().map(|&it| (Column::TEXTS, it))))
}
