//! Caches that are bounded by bytes.

use std::{hash::Hash, sync::Arc};

use quick_cache::{
    OptionsBuilder, Weighter,
    sync::{Cache, DefaultLifecycle},
};
use sparse_index_core::layers::{
    Loaded,
    timelines::{BlockKey, format::Block},
};
use sparse_index_store::live::Names;

const TYPICAL_ENTRY_BYTES: u64 = 8 << 10;
/// The estimate only sizes the cache's memory of what it has evicted.
const MAX_ESTIMATED_ENTRIES: u64 = 100_000;
const ENTRY_OVERHEAD_BYTES: usize = 128;

/// A key or a value that can be cached.
pub trait MemoryBytes {
    /// About how much memory it keeps alive.
    fn memory_bytes(&self) -> usize;
}

impl MemoryBytes for String {
    fn memory_bytes(&self) -> usize {
        self.len()
    }
}

impl MemoryBytes for BlockKey {
    fn memory_bytes(&self) -> usize {
        size_of::<BlockKey>()
    }
}

impl MemoryBytes for Arc<Block> {
    fn memory_bytes(&self) -> usize {
        Block::memory_bytes(self)
    }
}

impl MemoryBytes for Option<Loaded> {
    fn memory_bytes(&self) -> usize {
        self.as_ref().map_or(0, Loaded::memory_bytes)
    }
}

impl MemoryBytes for Arc<Names> {
    fn memory_bytes(&self) -> usize {
        Names::memory_bytes(self)
    }
}

/// Weighs an entry by its memory.
#[derive(Clone)]
pub struct ByMemory;

impl<K: MemoryBytes, V: MemoryBytes> Weighter<K, V> for ByMemory {
    fn weight(&self, key: &K, value: &V) -> u64 {
        (ENTRY_OVERHEAD_BYTES + key.memory_bytes() + value.memory_bytes()) as u64
    }
}

/// Values by key.
pub type ByteCache<K, V> = Cache<K, V, ByMemory>;

/// An empty cache that keeps up to `bytes`.
pub fn byte_cache<K: MemoryBytes + Eq + Hash, V: MemoryBytes + Clone>(
    bytes: u64,
) -> ByteCache<K, V> {
    // One shard, so that a large entry may use all of the capacity.
    let options = OptionsBuilder::new()
        .shards(1)
        .estimated_items_capacity(
            (bytes / TYPICAL_ENTRY_BYTES).clamp(1, MAX_ESTIMATED_ENTRIES) as usize
        )
        .weight_capacity(bytes)
        .build();
    #[expect(clippy::expect_used, reason = "both required options are set just above")]
    let options = options.expect("cache options");
    Cache::with_options(options, ByMemory, Default::default(), DefaultLifecycle::default())
}
