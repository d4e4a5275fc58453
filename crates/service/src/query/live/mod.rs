//! The streamed events of one epoch, on top of its generation.

mod deltas;
mod rows;
mod tail;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
};

use deltas::DeltasView;
use futures::future::join_all;
use jiff::{Timestamp, tz::TimeZone};
use rows::RowsView;
use sparse_index_core::{
    Day, StoreError, TenantIndex, layers::Loaded, live::LiveTimelines, manifest::Summary,
    query::Fresh,
};
use sparse_index_store::live::{DeltaError, Epoch, EpochItems, NotLive};

use super::{View, files::Files};

/// Why a tenant has no streamed events to add.
#[derive(Debug)]
pub(super) enum Unlive {
    /// Storage failed, so there is no answer.
    Store(StoreError),
    /// The answer is the generation's.
    Because(NotLive),
}

/// The generation, and the last day of its live windows.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub view: &'a View,
    pub files: &'a Files,
    pub today: Day,
}

/// How many entries of each log an answer must have, or why that is not known.
pub(super) type Lengths = BTreeMap<u8, Result<usize, NotLive>>;

pub(super) struct LiveView {
    pub epoch: Epoch,
    pub zone: TimeZone,
    kept: Kept,
}

/// What the epoch keeps.
enum Kept {
    Deltas(DeltasView),
    Rows(RowsView),
}

impl LiveView {
    pub fn new(items: EpochItems, zone: TimeZone, cache_bytes: u64) -> LiveView {
        let epoch = items.epoch.clone();
        let kept = match epoch.logs {
            0 => Kept::Deltas(DeltasView::new(items, cache_bytes)),
            _ => Kept::Rows(RowsView::new(items, cache_bytes)),
        };
        LiveView { epoch, zone, kept }
    }

    /// Reads what is new in the shared logs of some tenants, or of all. If the reader `is_told` of
    /// each batch, it does so only the first time.
    pub async fn read_logs(
        &self,
        tenants: Option<&[&str]>,
        is_told: bool,
    ) -> Result<Lengths, StoreError> {
        let Kept::Rows(RowsView { tails, .. }) = &self.kept else { return Ok(Lengths::new()) };
        let logs: BTreeSet<u8> = match tenants {
            Some(tenants) => tenants.iter().map(|tenant| tails.log_of(tenant)).collect(),
            None => tails.logs().collect(),
        };
        let read = |log| async move {
            let length = match tails.due(log).filter(|_| is_told) {
                Some(due) => Ok(due),
                None => tails.read_on(log).await.inspect(|&it| tails.set_due(log, Some(it))),
            };
            Ok((log, Unlive::split(length)?))
        };
        join_all(Vec::from_iter(logs.into_iter().map(read))).await.into_iter().collect()
    }

    /// Every tenant in the logs that have been read, unless the epoch cannot tell.
    pub fn tenants(&self) -> Option<BTreeSet<String>> {
        let Kept::Rows(RowsView { tails, .. }) = &self.kept else { return None };
        Some(tails.logs().filter_map(|log| tails.tenants(log, 0).ok()).flatten().collect())
    }

    /// Works what is new into the tenants that are cached, and only then lets answers depend on it.
    pub async fn warm(&self, sources: Sources<'_>) {
        let Kept::Rows(rows @ RowsView { tails, .. }) = &self.kept else { return };
        for log in tails.logs() {
            let Some(before) = tails.due(log) else {
                // A first read may be under way, and must not settle for less than this.
                tails.set_due(log, tails.read_on(log).await.ok());
                continue;
            };
            let length = tails.read_on(log).await.ok();
            for tenant in
                tails.tenants(log, before).iter().flatten().filter(|it| rows.is_cached(it))
            {
                // A failure is met again by whoever asks.
                _ = rows.tenant((tenant, false), length.unwrap_or(before), sources).await;
            }
            tails.set_due(log, length);
        }
    }

    /// A tenant, as it is spelled in the generation, whose sets there are `base`.
    pub async fn tenant(
        &self,
        (tenant, wants_timelines): (&str, bool),
        base: Option<Arc<TenantIndex>>,
        lengths: &Lengths,
        sources: Sources<'_>,
    ) -> Result<Fresh, Unlive> {
        let built = sources.view.summary();
        let rows = match &self.kept {
            Kept::Rows(rows) => rows,
            Kept::Deltas(deltas) => {
                let streamed = deltas.tenant(tenant, base.as_deref()).await?;
                let index = streamed.index.clone().or(base);
                // A writer's clock may reach midnight first, and no row may lie after the last day.
                let newest = index.as_ref().and_then(|index| index.rows().rows().first());
                let today = newest.map_or(sources.today, |row| row.day.max(sources.today));
                return Ok(Fresh {
                    summary: Arc::new(built.with_streamed(today)),
                    index,
                    changes: None,
                    timelines: Err(NotLive::NoTimelines.to_string()),
                    merged: None,
                    through: fresh_through(built, streamed.arrived()),
                });
            }
        };
        let length = lengths.get(&rows.tails.log_of(tenant)).cloned().unwrap_or(Ok(0))?;
        let streamed = rows.tenant((tenant, wants_timelines), length, sources).await?;
        let merged = streamed.timelines.clone().unwrap_or(Ok(None)).map_err(|it| it.to_string());
        let directory = |it: &Arc<LiveTimelines>| Loaded::Directory(it.directory.clone());
        Ok(Fresh {
            summary: streamed.summary.clone(),
            index: base,
            changes: streamed.changes.clone(),
            timelines: merged.as_ref().map(|it| it.as_ref().map(directory)).map_err(Clone::clone),
            merged: merged.ok().flatten(),
            through: fresh_through(built, streamed.arrived),
        })
    }
}

fn fresh_through(built: &Summary, arrived: Option<Timestamp>) -> Timestamp {
    let built_through = built.complete_until.unwrap_or(built.generation.started());
    arrived.map_or(built_through, |arrived| arrived.max(built_through))
}

impl Unlive {
    /// Tells a failure from a reason.
    pub fn split<T>(outcome: Result<T, Unlive>) -> Result<Result<T, NotLive>, StoreError> {
        match outcome {
            Ok(value) => Ok(Ok(value)),
            Err(Unlive::Because(reason)) => Ok(Err(reason)),
            Err(Unlive::Store(error)) => Err(error),
        }
    }
}

impl From<StoreError> for Unlive {
    fn from(error: StoreError) -> Unlive {
        Unlive::Store(error)
    }
}

impl From<NotLive> for Unlive {
    fn from(reason: NotLive) -> Unlive {
        Unlive::Because(reason)
    }
}

impl From<DeltaError> for Unlive {
    fn from(error: DeltaError) -> Unlive {
        match error {
            DeltaError::Store(error) => error.into(),
            DeltaError::Damaged(cause) => {
                tracing::error!("{cause}");
                NotLive::Untrusted(cause).into()
            }
        }
    }
}

impl From<io::Error> for Unlive {
    fn from(cause: io::Error) -> Unlive {
        DeltaError::Damaged(format!("an entry of the log is damaged ({cause})")).into()
    }
}
