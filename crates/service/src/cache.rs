//! Caches that are bounded by bytes.

use std::sync::Arc;

use quick_cache::{
    OptionsBuilder, Weighter,
    sync::{Cache, DefaultLifecycle},
};
use sparse_index_core::layers::Loaded;
use sparse_index_store::live::Names;

const TYPICAL_ENTRY_BYTES: u64 = 8 << 10;
/// The estimate only sizes the cache's memory of what it has evicted.
const MAX_ESTIMATED_ENTRIES: u64 = 100_000;
const ENTRY_OVERHEAD_BYTES: usize = 128;

/// A value that can be cached.
pub trait MemoryBytes {
    /// About how much memory it keeps alive.
    fn memory_bytes(&self) -> usize;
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

impl<V: MemoryBytes> Weighter<String, V> for ByMemory {
    fn weight(&self, key: &String, value: &V) -> u64 {
        (ENTRY_OVERHEAD_BYTES + key.len() + value.memory_bytes()) as u64
    }
}

/// Values by name.
pub type ByteCache<V> = Cache<String, V, ByMemory>;

/// An empty cache that keeps up to `bytes`.
pub fn byte_cache<V: MemoryBytes + Clone>(bytes: u64) -> ByteCache<V> {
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
