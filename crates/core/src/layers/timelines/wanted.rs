//! The blocks that a request needs, and those that were read for it.

use std::{any::Any, sync::Arc};

use foldhash::HashMap;

use super::{
    Job,
    format::{Block, Column, FileName, Place, Segment, Shard},
    picks::Columns,
};
use crate::query::{QueryError, Question};

/// What a row takes while an op puts a user's rows in order.
const BYTES_PER_GATHERED_ROW: u64 = 48;

/// Names a block in any generation, so that a cache outlives a swap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockKey {
    /// When the build that wrote it began.
    home: i64,
    file: (u32, u32),
    offset: u64,
    checksum: u32,
}

impl BlockKey {
    /// That of one of a shard's blocks.
    pub fn new(shard: &Shard, place: Place) -> BlockKey {
        BlockKey::within(&shard.files[place.file as usize], place)
    }

    pub(crate) fn within(FileName { home, number }: &FileName, place: Place) -> BlockKey {
        let Place { offset, checksum, .. } = place;
        let home = home.as_ref().map_or(0, |home| home.started().as_millisecond());
        BlockKey { home, file: *number, offset, checksum }
    }
}

/// One block to read.
#[derive(Clone, Copy, Debug)]
pub struct WantedBlock<'a> {
    /// What to keep it under.
    pub key: BlockKey,
    /// What it holds.
    pub column: Column,
    /// Where it is.
    pub file: &'a FileName,
    /// Where in there.
    pub place: Place,
    /// About how much memory it takes once it is decoded.
    pub memory_bytes: u64,
}

impl<'a> WantedBlock<'a> {
    /// One of a shard's, whose size in memory is guessed from that in its file.
    pub fn new(shard: &'a Shard, column: Column, place: Place) -> WantedBlock<'a> {
        let (key, file) = (BlockKey::new(shard, place), &shard.files[place.file as usize]);
        let growth = if column == Column::IDS { 1 } else { 4 };
        WantedBlock { key, column, file, place, memory_bytes: growth * u64::from(place.bytes) }
    }
}

/// All that a request reads from files.
#[derive(Debug, Default)]
pub struct Wanted<'a> {
    /// Each once.
    pub blocks: Vec<WantedBlock<'a>>,
    /// About how much memory the scan takes besides.
    pub working_bytes: u64,
}

impl<'a> Wanted<'a> {
    pub(super) fn of(job: &Job<'a>, shards: &'a [Shard]) -> Wanted<'a> {
        let mut wanted = Wanted::default();
        for shard in shards {
            let (needs, mut gathered) = (Needs::of(job, shard), 0);
            for &(segment, columns) in &needs.segments {
                for &(column, place) in segment.blocks.iter().filter(|it| columns.has(it.0)) {
                    let (block, memory_bytes) =
                        (WantedBlock::new(shard, column, place), decoded_bytes(segment, column));
                    wanted.blocks.push(WantedBlock { memory_bytes, ..block });
                }
                gathered += u64::from(columns.has(Column::TIMES)) * u64::from(segment.rows);
            }
            for &place in needs.texts.iter().flat_map(|&list| &shard.texts[list]) {
                wanted.blocks.push(WantedBlock::new(shard, Column::TEXTS, place));
            }
            wanted.working_bytes = wanted.working_bytes.max(gathered * BYTES_PER_GATHERED_ROW);
        }
        wanted
    }
}

fn decoded_bytes(segment: &Segment, column: Column) -> u64 {
    match column {
        Column::VISITS => 9 * u64::from(segment.visits),
        Column::TIMES | Column::ORDERS => 8 * u64::from(segment.rows),
        Column::VALUES => 12 * u64::from(segment.rows),
        _ => 4 * u64::from(segment.visits),
    }
}

/// What a request needs of one shard.
pub(super) struct Needs<'a> {
    pub segments: Vec<(&'a Segment, Columns)>,
    /// Positions in [`Shard::texts`].
    pub texts: Vec<usize>,
}

impl<'a> Needs<'a> {
    pub fn of(job: &Job<'_>, shard: &'a Shard) -> Needs<'a> {
        let (mut needed, mut all) =
            (vec![Columns::default(); shard.segments.len()], Columns::default());
        for pick in &job.all_picks {
            let events = job.event_ids(shard, pick);
            let columns = pick.columns.and(job.filtered_columns(pick));
            all = all.and(columns);
            for (segment, needed) in shard.segments.iter().zip(&mut needed) {
                let (first, last) = segment.events;
                let has_any = |ids: &Vec<u32>| {
                    ids.get(ids.partition_point(|&id| id < first)).is_some_and(|&id| id <= last)
                };
                if segment.window().meets(pick.days) && events.as_ref().is_none_or(has_any) {
                    *needed = needed.and(columns).with([Column::VISITS, Column::COPIES]);
                }
            }
        }
        let lists_ids = matches!(job.request.question, Question::Users { .. });
        let is_needed = |list: &usize| match list.checked_sub(1) {
            None => lists_ids,
            Some(property) => all.has(Column::property(property)),
        };
        let segments = shard.segments.iter().zip(needed);
        Needs {
            segments: segments.filter(|(_, columns)| columns.has(Column::VISITS)).collect(),
            texts: (0..shard.texts.len()).filter(is_needed).collect(),
        }
    }
}

/// The blocks that were read for some requests.
#[derive(Debug, Default)]
pub struct Blocks {
    /// Each block, or what is wrong with it.
    pub read: HashMap<BlockKey, Result<Arc<Block>, String>>,
    /// The memory that they were kept within. A request that did not fit finds blocks missing.
    pub max_bytes: u64,
    /// Whatever the reader wants to keep for as long as they are in use.
    pub held: Option<Box<dyn Any + Send + Sync>>,
}

impl Blocks {
    pub(super) fn get(&self, shard: &Shard, place: Place) -> Result<&Block, QueryError> {
        match self.read.get(&BlockKey::new(shard, place)) {
            Some(Ok(block)) => Ok(block),
            Some(Err(damage)) => Err(QueryError::DamagedFile(damage.clone())),
            None => Err(QueryError::TooMuchMemory(self.max_bytes)),
        }
    }
}
