//! Adds an epoch's deltas to the tenants of a generation that has no timelines.

use std::{borrow::Cow, sync::Arc};

use futures::future::try_join_all;
use jiff::Timestamp;
use sparse_index_core::{InvalidRows, Tally, TenantIndex};
use sparse_index_store::live::{DeltaError, EpochItems, Log, Names};

use crate::cache::{ByteCache, MemoryBytes, byte_cache};

/// One tenant, as of the ends of its logs.
#[derive(Debug, Default)]
pub(super) struct LiveTenant {
    logs: Vec<Arc<Log>>,
    names: Names,
    /// The generation's rows plus the logs, or `None` while those are empty.
    pub index: Option<Arc<TenantIndex>>,
}

impl LiveTenant {
    /// When the newest event that changed the tenant reached the source.
    pub fn arrived(&self) -> Option<Timestamp> {
        self.logs.iter().filter_map(|log| log.sum().arrived).max()
    }
}

impl MemoryBytes for Arc<LiveTenant> {
    fn memory_bytes(&self) -> usize {
        let logs = self.logs.iter().map(|log| size_of::<Log>() + log.sum().delta.memory_bytes());
        size_of::<LiveTenant>()
            + logs.sum::<usize>()
            + self.names.memory_bytes()
            + self.index.as_deref().map_or(0, TenantIndex::memory_bytes)
    }
}

/// Reads one epoch, and keeps what it read so that the next read fetches only what is new.
pub(super) struct DeltasView {
    items: EpochItems,
    tenants: ByteCache<String, Arc<LiveTenant>>,
}

impl DeltasView {
    pub fn new(items: EpochItems, cache_bytes: u64) -> DeltasView {
        DeltasView { items, tenants: byte_cache(cache_bytes) }
    }

    /// The tenant with every commit that had returned when this was called. `base` is what the
    /// epoch's generation has of it.
    pub async fn tenant(
        &self,
        tenant: &str,
        base: Option<&TenantIndex>,
    ) -> Result<Arc<LiveTenant>, DeltaError> {
        let known = self.tenants.get(tenant).unwrap_or_else(|| {
            let logs = vec![Arc::default(); self.items.epoch.lanes.into()];
            Arc::new(LiveTenant { logs, ..LiveTenant::default() })
        });
        let reads = known
            .logs
            .iter()
            .zip(0..=u8::MAX)
            .map(|(log, lane)| log.catch_up(&self.items, tenant, lane));
        let logs = try_join_all(Vec::from_iter(reads)).await?;
        if logs.iter().all(|log| matches!(log, Cow::Borrowed(_))) {
            return Ok(known.clone());
        }
        let logs: Vec<Arc<Log>> = (logs.into_iter().zip(&known.logs))
            .map(|(log, earlier)| match log {
                Cow::Borrowed(_) => earlier.clone(),
                Cow::Owned(log) => Arc::new(log),
            })
            .collect();

        // Names are written before the entries that use them, so they are read after.
        let mut names = known.names.clone();
        if logs.iter().any(|log| log.sum().delta.names_needed() > names.list().len()) {
            names.catch_up(&self.items, tenant).await?;
        }
        let index = merge(base, &logs, &names)
            .map_err(|error| DeltaError::Damaged(format!("with them added, {error}")))?;
        let current = Arc::new(LiveTenant { logs, names, index: Some(Arc::new(index)) });
        self.tenants.insert(tenant.to_owned(), current.clone());
        Ok(current)
    }
}

/// This also checks that no window has fewer than no users of any set.
fn merge(
    base: Option<&TenantIndex>,
    logs: &[Arc<Log>],
    names: &Names,
) -> Result<TenantIndex, InvalidRows> {
    let mut tally = Tally::default();
    base.into_iter().for_each(|base| tally.add_tenant(base.rows()));
    for log in logs {
        tally.add_delta(&log.sum().delta, names.list())?;
    }
    Ok(TenantIndex::new(tally.finish()?))
}
