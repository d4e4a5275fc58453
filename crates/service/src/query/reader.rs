use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use jiff::SignedDuration;
use sparse_index_core::{
    GenerationId, StoreError,
    layers::Part,
    page::TenantSummary,
    query::{QueryError, Request, Snapshot, require_generation},
};
use sparse_index_store::{
    self as store, Clock, Control, Deltas, Generations, Tables,
    control::Slot,
    live::{EpochItems, Liveness, NotLive},
};
use tokio::sync::Mutex;

use super::{
    View,
    active::{Active, Logs},
    files::Files,
    live::{LiveView, Sources},
};
use crate::Status;

/// How often a read may take so long that its epoch could have closed meanwhile.
const SLOW_READS: usize = 3;

/// How a [`Reader`] caches.
#[derive(Clone, Copy, Debug)]
pub struct ReaderOptions {
    /// The most memory for tenants.
    pub cache_bytes: u64,
    /// How long to go without looking for a new generation.
    pub pointer_ttl: SignedDuration,
}

/// Follows the active generation and reads from it. Each call sees one whole generation.
pub struct Reader {
    pub(super) generations: Arc<dyn Generations>,
    tables: Arc<dyn Tables>,
    control: Arc<dyn Control>,
    pub(super) files: Files,
    pub(super) clock: Arc<dyn Clock>,
    options: ReaderOptions,
    logs: Logs<'static>,
    deltas: Option<Arc<dyn Deltas>>,
    current: Mutex<Option<Active>>,
    fetched: Arc<AtomicU64>,
}

impl Reader {
    /// Reads nothing until it is first asked.
    pub fn new(
        generations: Arc<dyn Generations>,
        tables: Arc<dyn Tables>,
        control: Arc<dyn Control>,
        clock: Arc<dyn Clock>,
        options: ReaderOptions,
    ) -> Reader {
        Reader {
            tables,
            control,
            files: Files::new(generations.clone(), options.cache_bytes),
            generations,
            logs: Logs::Read,
            clock,
            options,
            deltas: None,
            current: Mutex::default(),
            fetched: Arc::default(),
        }
    }

    /// Makes answers live where the index has a delta table. Half of the cache then goes to it.
    pub fn with_deltas(mut self, deltas: Option<Arc<dyn Deltas>>) -> Reader {
        self.options.cache_bytes /= 1 + u64::from(deltas.is_some());
        self.files.shrink_cache(self.options.cache_bytes);
        Reader { deltas, ..self }
    }

    /// For a process that is the only writer, and calls [`Reader::tell`] before it acknowledges a
    /// batch. No request then waits for new events to be worked in.
    pub fn told(self) -> Reader {
        Reader { logs: Logs::Told, ..self }
    }

    /// The active generation, as of at most the pointer's time to live ago.
    pub async fn view(&self) -> Result<Arc<View>, QueryError> {
        Ok(self.active().await?.view)
    }

    /// Brings tenants of the active generation into memory, as they were built.
    pub async fn snapshot<'t>(
        &self,
        tenants: &[&'t str],
        expected: Option<&str>,
    ) -> Result<Snapshot<'t>, QueryError> {
        self.read(tenants, &[], expected).await
    }

    /// Brings into memory all that it takes to answer `requests`, or as many of the first as fit.
    pub async fn fetch<'t>(&self, requests: &[&'t Request]) -> Result<Snapshot<'t>, QueryError> {
        self.read(&[], requests, requests.iter().find_map(|it| it.generation.as_deref())).await
    }

    /// Says that a batch has been applied. A reader that [is told](Reader::told) sees it only now.
    pub async fn tell(&self) -> store::Result<()> {
        let active = match self.consult_control(&mut *self.current.lock().await).await {
            Ok(active) => active,
            Err(QueryError::Store(error)) => return Err(error),
            Err(_) => return Ok(()),
        };
        if let Some(live) = active.live_view() {
            let today = active.today(&*self.clock);
            live.warm(Sources { view: &active.view, files: &self.files, today }).await;
        }
        Ok(())
    }

    /// Up to `limit` tenants after `after`, of `only` those given or else of all.
    pub async fn list(
        &self,
        only: Option<&[String]>,
        after: Option<&str>,
        limit: usize,
        expected: Option<&str>,
    ) -> Result<(GenerationId, Vec<TenantSummary>), QueryError> {
        let mut active = self.active_expecting(expected).await?;
        loop {
            let view = active.view.clone();
            require_generation(expected, &view.slot().summary)?;
            let listed = match only {
                None => view.tenants_after(after, limit).await,
                Some(only) => describe_each(&view, only, after, limit).await,
            };
            if !(listed.is_err() && self.move_on(&mut active).await?) {
                return Ok((view.slot().generation().clone(), listed?));
            }
        }
    }

    /// The state of the index, read afresh.
    pub async fn status(&self) -> store::Result<Status> {
        let mut state = self.control.read().await?;
        state.live.take_if(|_| self.deltas.is_none());
        Ok(Status::new(state, self.clock.now()))
    }

    /// How many tenants missed the cache since this was last called.
    pub fn take_fetched(&self) -> u64 {
        self.fetched.swap(0, Ordering::Relaxed)
    }

    async fn read<'t>(
        &self,
        tenants: &[&'t str],
        requests: &[&'t Request],
        expected: Option<&str>,
    ) -> Result<Snapshot<'t>, QueryError> {
        let mut active = self.active_expecting(expected).await?;
        let mut slow_reads = 0;
        while slow_reads < SLOW_READS {
            let read = async {
                let sources = (&self.files, &*self.clock);
                let mut snapshot = active.snapshot((tenants, requests), self.logs, sources).await?;
                let is_current = snapshot.live.is_empty() || active.is_current(&*self.clock);
                if snapshot.parts.keys().any(|(_, part)| *part != Part::BASE) {
                    self.files.add_to(&mut snapshot, requests).await?;
                }
                store::Result::Ok((snapshot, is_current))
            };
            let read = read.await;
            // A file that was pruned may show as any failure, since this may not list the bucket.
            let is_whole = read.as_ref().is_ok_and(|(snapshot, _)| {
                snapshot.parts.values().all(Result::is_ok)
                    && snapshot.blocks.read.values().all(Result::is_ok)
            });
            if !is_whole && self.move_on(&mut active).await? {
                continue;
            }
            if let (snapshot, true) = read? {
                return Ok(snapshot);
            }
            slow_reads += 1;
            self.move_on(&mut active).await?;
        }
        Err(StoreError::new("read the delta table", "each read took over a minute").into())
    }

    pub(super) async fn active(&self) -> Result<Active, QueryError> {
        let mut current = self.current.lock().await;
        let now = self.clock.now();
        if let Some(active) = &mut *current {
            let age = now.duration_since(active.checked);
            if !age.is_negative() && age < self.options.pointer_ttl {
                return Ok(active.clone());
            }
            // A late put can point at a closed epoch, so only the control state vouches for those.
            // A pointer that cannot be read is no failure, since the control state has the truth.
            let is_active = |slot: Option<Slot>| slot.as_ref() == Some(active.view.slot());
            if self.deltas.is_none() && self.control.published().await.is_ok_and(is_active) {
                active.checked = now;
                return Ok(active.clone());
            }
        }
        self.consult_control(&mut current).await
    }

    /// `expected` is a generation that a request names. A caller may know of it before the pointer
    /// has been polled again, so a mismatch is checked against the control state.
    async fn active_expecting(&self, expected: Option<&str>) -> Result<Active, QueryError> {
        let mut active = self.active().await?;
        if require_generation(expected, &active.view.slot().summary).is_err() {
            self.move_on(&mut active).await?;
        }
        Ok(active)
    }

    /// Replaces `active` with what really is, and says whether that has another view.
    async fn move_on(&self, active: &mut Active) -> Result<bool, QueryError> {
        let newest = self.consult_control(&mut *self.current.lock().await).await?;
        Ok(!Arc::ptr_eq(&std::mem::replace(active, newest).view, &active.view))
    }

    async fn consult_control(&self, current: &mut Option<Active>) -> Result<Active, QueryError> {
        let checked = self.clock.now();
        let state = self.control.read().await?;
        let kept = current.take().filter(|kept| Some(kept.view.slot()) == state.active.as_ref());
        let (view, kept_live) = match kept {
            Some(kept) => (kept.view, kept.live.and_then(Result::ok)),
            None => {
                let slot = state.active.ok_or(QueryError::NoIndex)?;
                let view = View::new(slot, self.tables.clone(), self.options.cache_bytes);
                let mut view = view.with_patch(self.generations.clone());
                view.fetched = self.fetched.clone();
                (Arc::new(view), None)
            }
        };
        let live = (self.deltas.as_ref())
            .map(|deltas| self.live_view(deltas, state.live.as_ref(), view.slot(), kept_live));
        Ok(current.insert(Active { view, live, checked }).clone())
    }

    fn live_view(
        &self,
        deltas: &Arc<dyn Deltas>,
        liveness: Option<&Liveness>,
        slot: &Slot,
        kept: Option<Arc<LiveView>>,
    ) -> Result<Arc<LiveView>, NotLive> {
        let epoch = liveness.ok_or(NotLive::Replaying)?.epoch_for(slot, self.clock.now())?;
        if let Some(kept) = kept.filter(|kept| kept.epoch == *epoch) {
            return Ok(kept);
        }
        let zone = slot.summary.zone().map_err(|error| NotLive::Untrusted(error.to_string()))?;
        let items = EpochItems::new(deltas.clone(), epoch.clone());
        Ok(Arc::new(LiveView::new(items, zone, self.options.cache_bytes)))
    }
}

async fn describe_each(
    view: &View,
    only: &[String],
    after: Option<&str>,
    limit: usize,
) -> Result<Vec<TenantSummary>, QueryError> {
    let mut later: Vec<&str> =
        only.iter().map(String::as_str).filter(|&t| Some(t) > after).collect();
    later.sort_unstable();
    later.dedup();
    let mut tenants = Vec::new();
    for tenant in later {
        if tenants.len() < limit {
            tenants.extend(view.describe(&view.slot().summary.spell(tenant)).await?);
        }
    }
    Ok(tenants)
}
