//! What a reader knows of the active generation, and the streamed events on top of it.

use std::{collections::BTreeMap, sync::Arc};

use futures::{StreamExt, future::join, stream};
use jiff::Timestamp;
use sparse_index_core::{
    Day,
    layers::{Layer, Part, plan},
    limits::MAX_NAME_BYTES,
    query::{Request, Snapshot},
};
use sparse_index_store::{
    Clock, Result,
    live::{MAX_READER_AGE, NotLive},
};

use super::{
    View,
    files::Files,
    live::{Lengths, LiveView, Sources, Unlive},
};

const TENANTS_AT_ONCE: usize = 64;
/// No writer accepts a longer id, and no table a much longer key. No tenant has this one either.
const NO_TENANT: &str = "";

#[derive(Clone)]
pub(super) struct Active {
    pub view: Arc<View>,
    /// `None` if the index is not meant to be live.
    pub live: Option<std::result::Result<Arc<LiveView>, NotLive>>,
    /// Both were the active ones at some time after this.
    pub checked: Timestamp,
}

/// How far the shared logs are read for a snapshot.
#[derive(Clone, Copy)]
pub(super) enum Logs<'a> {
    /// To their ends.
    Read,
    /// As far as a writer in this process has said.
    Told,
    /// As they were earlier, on that day.
    Known(&'a Lengths, Day),
}

impl Active {
    pub fn live_view(&self) -> Option<&LiveView> {
        self.live.as_ref()?.as_deref().ok()
    }

    /// The last day of live windows.
    pub fn today(&self, clock: &dyn Clock) -> Day {
        let as_of = self.view.summary().as_of;
        self.live_view().map_or(as_of, |live| clock.today(&live.zone).max(as_of))
    }

    /// Whether its epoch was certainly still taking events until now.
    pub fn is_current(&self, clock: &dyn Clock) -> bool {
        self.live_view().is_none_or(|live| {
            let now = clock.now();
            now.duration_since(self.checked) < MAX_READER_AGE && !live.epoch.is_expiring(now)
        })
    }

    /// Brings into memory the sets of `tenants`, and all that `requests` need but for blocks.
    pub async fn snapshot<'t>(
        &self,
        (tenants, requests): (&[&'t str], &[&'t Request]),
        logs: Logs<'_>,
        (files, clock): (&Files, &dyn Clock),
    ) -> Result<Snapshot<'t>> {
        let summary = self.view.summary();
        let today = if let Logs::Known(_, today) = logs { today } else { self.today(clock) };
        let streamed = self.live_view().map(|_| summary.with_streamed(today));
        let mut wanted = Vec::with_capacity(tenants.len() + requests.len());
        wanted.extend(tenants.iter().map(|&tenant| (tenant, Part::BASE)));
        // With whether any request about it needs more than its sets.
        let mut live = BTreeMap::<&str, bool>::new();
        for &request in requests {
            let (tenant, is_live) = (request.tenant(), request.live && self.live.is_some());
            // One that has no plan fails alone, when it is answered.
            let if_live =
                streamed.as_ref().filter(|_| is_live).and_then(|it| plan(request, it).ok());
            if is_live {
                *live.entry(tenant).or_default() |=
                    if_live.as_ref().is_none_or(|it| it.layer != Layer::Sets);
            }
            wanted.push((tenant, Part::BASE));
            for plan in plan(request, summary).iter().chain(&if_live) {
                wanted.extend(plan.all_parts().map(|part| (tenant, part)));
            }
        }
        let live_view = match &self.live {
            Some(Ok(live_view)) if !live.is_empty() => live_view,
            unusable => {
                let mut snapshot = self.view.snapshot(&wanted).await?;
                if let Some(Err(reason)) = unusable {
                    snapshot
                        .live
                        .extend(live.keys().map(|&it| (it.into(), Err(reason.to_string()))));
                }
                return Ok(snapshot);
            }
        };

        let spell =
            |it: &'t str| summary.spell(if it.len() <= MAX_NAME_BYTES { it } else { NO_TENANT });
        let spelled = Vec::from_iter(live.keys().map(|&tenant| spell(tenant)));
        let lengths = async {
            let tenants = Vec::from_iter(spelled.iter().map(|tenant| &**tenant));
            match logs {
                Logs::Known(lengths, _) => Ok(lengths.clone()),
                _ => live_view.read_logs(Some(&tenants), matches!(logs, Logs::Told)).await,
            }
        };
        let (snapshot, lengths) = join(self.view.snapshot(&wanted), lengths).await;
        let (mut snapshot, lengths) = (snapshot?, &lengths?);
        let sources = Sources { view: &self.view, files, today };
        let reads =
            live.into_iter().zip(&spelled).filter_map(|((tenant, wants_timelines), stored)| {
                let base = snapshot.tenant(tenant).ok()?.cloned();
                Some(async move {
                    (
                        tenant,
                        live_view.tenant((stored, wants_timelines), base, lengths, sources).await,
                    )
                })
            });
        let mut reads = stream::iter(Vec::from_iter(reads)).buffer_unordered(TENANTS_AT_ONCE);
        while let Some((tenant, fresh)) = reads.next().await {
            snapshot.live.insert(tenant.into(), Unlive::split(fresh)?.map_err(|it| it.to_string()));
        }
        Ok(snapshot)
    }
}
