//! What a reader knows of the active generation, and the streamed events on top of it.

use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use sparse_index_core::{
    TenantIndex,
    limits::MAX_NAME_BYTES,
    query::{Fresh, Snapshot},
};
use sparse_index_store::{
    Clock, Result,
    live::{DeltaError, MAX_READER_AGE, NotLive},
};

use super::{View, live::LiveView};

const TENANTS_AT_ONCE: usize = 64;

#[derive(Clone)]
pub(super) struct Active {
    pub view: Arc<View>,
    /// `None` if the index is not meant to be live.
    pub live: Option<std::result::Result<Arc<LiveView>, NotLive>>,
    /// Both were the active ones at some time after this.
    pub checked: Timestamp,
}

impl Active {
    /// Adds the streamed events of distinct `tenants` to a snapshot of this view, and says whether
    /// the epoch was certainly still taking events when that ended.
    pub async fn add_live<'t>(
        &self,
        snapshot: &mut Snapshot<'t>,
        tenants: &[&'t str],
        clock: &dyn Clock,
    ) -> Result<bool> {
        let live = match &self.live {
            None => return Ok(true),
            Some(Ok(live)) => live,
            Some(Err(reason)) => {
                snapshot
                    .live
                    .extend(tenants.iter().map(|&tenant| (tenant.into(), Err(reason.to_string()))));
                return Ok(true);
            }
        };
        let bases = tenants
            .iter()
            .filter_map(|&tenant| Some((tenant, snapshot.tenant(tenant).ok()?.cloned())));
        let reads: Vec<_> =
            bases
                .map(|(tenant, base)| async move {
                    (tenant, self.read(live, tenant, base, clock).await)
                })
                .collect();
        let mut reads = stream::iter(reads).buffer_unordered(TENANTS_AT_ONCE);
        while let Some((tenant, fresh)) = reads.next().await {
            let fresh = match fresh {
                Ok(fresh) => Ok(fresh),
                Err(DeltaError::Store(error)) => return Err(error),
                Err(DeltaError::Damaged(cause)) => {
                    tracing::error!(tenant, "{cause}");
                    Err(NotLive::Untrusted(cause).to_string())
                }
            };
            snapshot.live.insert(tenant.into(), fresh);
        }
        let now = clock.now();
        Ok(now.duration_since(self.checked) < MAX_READER_AGE && !live.items.epoch.is_expiring(now))
    }

    async fn read(
        &self,
        live: &LiveView,
        tenant: &str,
        base: Option<Arc<TenantIndex>>,
        clock: &dyn Clock,
    ) -> std::result::Result<Fresh, DeltaError> {
        let summary = &self.view.slot().summary;
        // No writer accepts a longer id, and no table a much longer key.
        let streamed = match tenant.len() {
            ..=MAX_NAME_BYTES => live.tenant(&summary.spell(tenant), base.as_deref()).await?,
            _ => Arc::default(),
        };
        let index = streamed.index.clone().or(base);
        // A writer's clock may reach midnight first, and no row may lie after the last day.
        let newest = index.as_ref().and_then(|index| index.rows().rows().first());
        let today = clock.today(&live.zone).max(newest.map_or(summary.as_of, |row| row.day));
        let built_through = summary.complete_until.unwrap_or(summary.generation.started());
        Ok(Fresh {
            today: today.max(summary.as_of),
            through: streamed.arrived().map_or(built_through, |arrived| arrived.max(built_through)),
            index,
        })
    }
}
