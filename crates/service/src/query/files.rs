//! Reads blocks from a generation's files, and keeps them in a cache that outlives a swap.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use foldhash::HashSet;
use futures::{StreamExt, stream};
use sparse_index_core::{
    StoreError, guarded,
    layers::{
        Layer,
        timelines::{
            BlockKey, WantedBlock,
            format::{Block, Column, Place},
        },
    },
    query::{Request, Snapshot},
};
use sparse_index_store::{Generations, Result};
use tokio::sync::Semaphore;

use crate::cache::{ByteCache, byte_cache};

/// Reading this much more takes S3 less time than another request does.
const MAX_GAP_BYTES: u64 = 128 << 10;
const MAX_RANGE_BYTES: u64 = 8 << 20;
const RANGES_AT_ONCE: usize = 32;
/// A smaller range is decoded in less time than it takes to hand it to another thread.
const QUICK_BYTES: usize = 16 << 10;
/// A request may hold this much, however small the cache is.
const MIN_REQUEST_BYTES: u64 = 64 << 20;
/// Reads that decode more than this take turns, so that together they cannot exhaust memory.
const LARGE_BYTES: u64 = 16 << 20;
const LARGE_AT_ONCE: usize = 2;

type Decoded = Vec<(BlockKey, std::result::Result<Arc<Block>, String>)>;

pub(super) struct Files {
    generations: Arc<dyn Generations>,
    cache: Arc<ByteCache<BlockKey, Arc<Block>>>,
    pub max_request_bytes: u64,
    large: Arc<Semaphore>,
}

impl Files {
    /// Takes its share of `cache_bytes`. One snapshot may hold as much.
    pub fn new(generations: Arc<dyn Generations>, cache_bytes: u64) -> Files {
        let bytes = Layer::blocks_share(cache_bytes);
        Files {
            generations,
            cache: byte_cache(bytes).into(),
            max_request_bytes: bytes.max(MIN_REQUEST_BYTES),
            large: Semaphore::new(LARGE_AT_ONCE).into(),
        }
    }

    /// Makes the cache one of a reader that has only so many bytes.
    pub fn shrink_cache(&mut self, cache_bytes: u64) {
        self.cache = byte_cache(Layer::blocks_share(cache_bytes)).into();
    }

    pub fn cache(&self) -> Arc<ByteCache<BlockKey, Arc<Block>>> {
        self.cache.clone()
    }

    /// Adds the blocks of as many of the first `requests` as fit in memory, in one round of reads.
    pub async fn add_to(&self, snapshot: &mut Snapshot<'_>, requests: &[&Request]) -> Result<()> {
        let mut blocks = std::mem::take(&mut snapshot.blocks);
        let (mut missing, mut seen, mut bytes) = (Vec::new(), HashSet::default(), 0);
        // One that fails here fails alike when it is answered.
        for request in requests {
            let Ok(mut wanted) = snapshot.blocks_for(request) else { continue };
            wanted.blocks.retain(|block| !seen.contains(&block.key));
            let more = memory_bytes(&wanted.blocks);
            match bytes + more + wanted.working_bytes <= self.max_request_bytes {
                true => bytes += more,
                false if bytes == 0 => continue,
                false => break,
            }
            for block in wanted.blocks {
                seen.insert(block.key);
                let streamed = || snapshot.streamed_block(request.tenant(), &block.key);
                match self.cache.get(&block.key).or_else(streamed) {
                    Some(cached) => _ = blocks.read.insert(block.key, Ok(cached)),
                    None => missing.push(block),
                }
            }
        }
        if memory_bytes(&missing) > LARGE_BYTES {
            blocks.held = Some(Box::new(self.large.clone().acquire_owned().await));
        }
        blocks.read.extend(self.fetch(missing).await?);
        blocks.max_bytes = self.max_request_bytes;
        snapshot.blocks = blocks;
        Ok(())
    }

    /// Reads distinct blocks, in one round, and caches them.
    pub async fn fetch(&self, mut blocks: Vec<WantedBlock<'_>>) -> Result<Decoded> {
        blocks.sort_unstable_by_key(|block| (block.file, block.place.offset));
        let near = ranges(&blocks, |block| (block.file, block.place.range()));
        let reads = Vec::from_iter(near.map(|blocks| self.read(blocks)));
        let (mut reads, mut all) =
            (stream::iter(reads).buffer_unordered(RANGES_AT_ONCE), Vec::new());
        while let Some(decoded) = reads.next().await {
            for (key, block) in decoded? {
                block.iter().for_each(|block| self.cache.insert(key, block.clone()));
                all.push((key, block));
            }
        }
        Ok(all)
    }

    /// Reads some neighbouring blocks as one range.
    async fn read(&self, blocks: &[WantedBlock<'_>]) -> Result<Decoded> {
        let (file, range) = (blocks[0].file, span(blocks));
        let (start, path) = (range.start, file.path());
        let (content, name) = match &file.home {
            Some(home) => {
                (self.generations.read_range(home, &path, range).await?, format!("{home}/{path}"))
            }
            None => (None, path),
        };
        let is_quick = content.as_ref().is_none_or(|content| content.len() < QUICK_BYTES);
        let blocks = Vec::from_iter(blocks.iter().map(|it| (it.key, it.column, it.place)));
        let decode = move || {
            let decode = |(key, column, place)| {
                let block = decode(content.as_ref(), start, column, place);
                (key, block.map_err(|cause| format!("{name} cannot be read ({cause})")))
            };
            blocks.into_iter().map(decode).collect()
        };
        if is_quick {
            return Ok(decode());
        }
        let decoded = tokio::task::spawn_blocking(decode).await;
        decoded.map_err(|error| StoreError::new("decode timelines", error))
    }
}

/// `content` begins at `start` of its file.
fn decode(
    content: Option<&Bytes>,
    start: u64,
    column: Column,
    place: Place,
) -> std::result::Result<Arc<Block>, String> {
    let content = content.ok_or("it is missing or cut short")?;
    let bytes = &content[(place.offset - start) as usize..][..place.bytes as usize];
    guarded(|| Block::decode(column, place, bytes)).map(Arc::new)
}

fn memory_bytes(blocks: &[WantedBlock<'_>]) -> u64 {
    blocks.iter().map(|block| block.memory_bytes).sum()
}

fn span(blocks: &[WantedBlock<'_>]) -> Range<u64> {
    blocks[0].place.offset..blocks[blocks.len() - 1].place.range().end
}

/// Groups sorted pieces of files into those that are read together.
pub(super) fn ranges<'p, P, F: PartialEq>(
    mut rest: &'p [P],
    place: impl Fn(&'p P) -> (F, Range<u64>),
) -> impl Iterator<Item = &'p [P]> {
    std::iter::from_fn(move || {
        let (file, first) = place(rest.first()?);
        let near = rest.array_windows().take_while(|[before, next]| {
            let (next_file, next) = place(next);
            next_file == file
                && next.start <= place(before).1.end + MAX_GAP_BYTES
                && next.end - first.start <= MAX_RANGE_BYTES
        });
        rest.split_off(..1 + near.count())
    })
}
