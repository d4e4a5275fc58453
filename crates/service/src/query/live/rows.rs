//! Adds an epoch's rows to the tenants of a generation that has timelines.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use jiff::Timestamp;
use sparse_index_core::{
    Changes, Day, StoreError,
    layers::{
        Loaded,
        timelines::{self, WantedBlock},
    },
    live::{Entry, LiveSets, LiveTimelines, Unmerged},
    lock,
    manifest::{Summary, TimelineSummary},
};
use sparse_index_store::live::{EpochItems, NotLive};
use tokio::sync::OwnedMutexGuard;

use super::{Sources, Unlive, tail::Tails};
use crate::cache::{ByteCache, MemoryBytes, byte_cache};

/// Fewer bytes are worked through in less time than it takes to hand them to another thread.
const QUICK_BYTES: usize = 8 << 10;

/// One tenant as of some entry of its log. It never changes, so answers need no lock.
pub(super) struct Streamed {
    today: Day,
    /// How many entries the sets have.
    length: usize,
    pub changes: Option<Arc<Changes>>,
    pub arrived: Option<Timestamp>,
    /// The generation's, as of `today`.
    pub summary: Arc<Summary>,
    /// If they are as current as the sets: the timelines, unless they are the generation's.
    pub timelines: Option<Result<Option<Arc<LiveTimelines>>, NotLive>>,
}

/// What it takes to go on from there.
struct Progress {
    today: Day,
    sets: LiveSets,
    changes: Option<Arc<Changes>>,
    /// How many entries the sets have, and how many the timelines.
    in_sets: usize,
    in_timelines: usize,
    timelines: Option<Arc<LiveTimelines>>,
}

#[derive(Clone)]
struct Tenant {
    newest: Arc<Mutex<Option<Arc<Streamed>>>>,
    progress: Arc<tokio::sync::Mutex<Progress>>,
    bytes: usize,
}

impl MemoryBytes for Tenant {
    fn memory_bytes(&self) -> usize {
        self.bytes
    }
}

impl Progress {
    fn new(today: Day) -> Progress {
        let sets = LiveSets::new(today);
        Progress { today, sets, changes: None, in_sets: 0, in_timelines: 0, timelines: None }
    }
}

/// Reads one epoch, and keeps what it worked out so that the next read adds only what is new.
pub(super) struct RowsView {
    pub tails: Tails,
    tenants: ByteCache<String, Tenant>,
}

impl RowsView {
    pub fn new(items: EpochItems, cache_bytes: u64) -> RowsView {
        // However small the cache is, some events must fit.
        let tails = Tails::new(items, (cache_bytes / 2).max(16 << 20));
        RowsView { tails, tenants: byte_cache(cache_bytes / 2) }
    }

    pub fn is_cached(&self, tenant: &str) -> bool {
        self.tenants.contains_key(tenant)
    }

    /// The tenant with at least so many of its log's entries, which have been read.
    pub async fn tenant(
        &self,
        (name, wants_timelines): (&str, bool),
        length: usize,
        sources: Sources<'_>,
    ) -> Result<Arc<Streamed>, Unlive> {
        let today = sources.today;
        let new = || {
            let progress = Arc::new(Progress::new(today).into());
            Ok::<_, Unlive>(Tenant { newest: Arc::default(), progress, bytes: 0 })
        };
        let tenant = self.tenants.get_or_insert_with(name, new)?;
        let if_current = || {
            lock(&tenant.newest).clone().filter(|it| {
                it.today == today
                    && it.length >= length
                    && (it.timelines.is_some() || !wants_timelines)
            })
        };
        if let Some(streamed) = if_current() {
            return Ok(streamed);
        }
        let mut progress = tenant.progress.clone().lock_owned().await;
        if let Some(streamed) = if_current() {
            return Ok(streamed);
        }
        if progress.today != today {
            *progress = Progress::new(today);
        }
        let mut progress = self.add_to_sets(name, progress).await?;
        let timelines = self.timelines(name, &mut progress, wants_timelines, sources).await?;

        let streamed = Arc::new(Streamed {
            today,
            length: progress.in_sets,
            changes: progress.changes.clone(),
            arrived: progress.sets.arrived(),
            summary: summary(sources, &progress),
            timelines,
        });
        *lock(&tenant.newest) = Some(streamed.clone());
        let bytes = size_of::<Summary>()
            + progress.sets.memory_bytes()
            + progress.timelines.as_ref().map_or(0, |it| it.memory_bytes());
        self.tenants.insert(name.to_owned(), Tenant { bytes, ..tenant });
        Ok(streamed)
    }

    async fn add_to_sets(
        &self,
        name: &str,
        mut progress: OwnedMutexGuard<Progress>,
    ) -> Result<OwnedMutexGuard<Progress>, Unlive> {
        let (length, tenant) = (self.tails.length(self.tails.log_of(name)), name.to_owned());
        let entries = self.tails.of_tenant(name, progress.in_sets..length);
        let add = move |entries: &[Arc<Entry>]| {
            if let Err(damage) = entries.iter().try_for_each(|it| progress.sets.add(&tenant, it)) {
                *progress = Progress::new(progress.today);
                return Err(damage);
            }
            if !entries.is_empty() {
                progress.changes = progress.sets.changes().map(Arc::new);
            }
            progress.in_sets = length;
            Ok(progress)
        };
        Ok(work(entries, 0, add).await??)
    }

    /// Brings the timelines level with the sets if they are wanted, or if the sets need them.
    async fn timelines(
        &self,
        name: &str,
        progress: &mut Progress,
        is_wanted: bool,
        sources: Sources<'_>,
    ) -> Result<Option<Result<Option<Arc<LiveTimelines>>, NotLive>>, Unlive> {
        let built = sources.view.slot().summary.timelines.as_ref();
        let Some(built) = built.filter(|it| !it.lack_folds && !progress.sets.lacks_details) else {
            return Ok(Some(Err(NotLive::LacksDetails)));
        };
        if !is_wanted && !progress.sets.may_need_correcting {
            return Ok(None);
        }
        let entries = self.tails.of_tenant(name, progress.in_timelines..progress.in_sets);
        if !entries.is_empty() {
            match merge(name, progress, entries, built, sources).await {
                Err(Unlive::Because(reason)) if !progress.sets.may_need_correcting => {
                    return Ok(Some(Err(reason)));
                }
                merged => merged?,
            }
        }
        progress.in_timelines = progress.in_sets;
        Ok(Some(Ok(progress.timelines.clone())))
    }
}

/// Merges `entries` into the timelines, reading the generation's blocks as they turn out to be needed.
async fn merge(
    name: &str,
    progress: &mut Progress,
    entries: Vec<Arc<Entry>>,
    built: &TimelineSummary,
    Sources { view, files, today }: Sources<'_>,
) -> Result<(), Unlive> {
    let before = match progress.timelines.clone() {
        Some(before) => before,
        None => {
            let mut parts = view.snapshot(&[(name, timelines::PART)]).await?.parts.into_values();
            let part =
                parts.next().transpose().map_err(|it| StoreError::new("read a directory", it))?;
            let directory = part.flatten().as_ref().and_then(Loaded::directory).cloned();
            Arc::new(LiveTimelines::new(directory.unwrap_or_default()))
        }
    };
    let rows = before.directory.totals().rows as usize;
    let (mut held, mut held_bytes) = (HashMap::default(), 0);
    loop {
        let (tenant, timelines, built) = (name.to_owned(), before.clone(), built.clone());
        let (cache, at_hand) = (files.cache(), held.clone());
        let attempt = move |entries: &[Arc<Entry>]| {
            let stored = |key| at_hand.get(&key).cloned().or_else(|| cache.get(&key));
            timelines.with((&tenant, entries), (&built, today), &stored)
        };
        match work(entries.clone(), rows, attempt).await? {
            Ok((merged, states)) => {
                let has_changed = !states.is_empty();
                progress.sets.correct(states);
                if has_changed {
                    progress.changes = progress.sets.changes().map(Arc::new);
                }
                progress.timelines = Some(Arc::new(merged));
                return Ok(());
            }
            Err(Unmerged::Damaged(cause)) => return Err(cause.into()),
            Err(Unmerged::Needs(missing)) => {
                let shards = &before.directory.shards;
                let wanted = missing
                    .iter()
                    .map(|&(at, column, place)| WantedBlock::new(&shards[at], column, place));
                let wanted = Vec::from_iter(wanted);
                held_bytes += wanted.iter().map(|block| block.memory_bytes).sum::<u64>();
                if held_bytes > files.max_request_bytes {
                    return Err(NotLive::TooLarge.into());
                }
                for (key, block) in files.fetch(wanted).await? {
                    held.insert(
                        key,
                        block.map_err(|it| StoreError::new("merge streamed events", it))?,
                    );
                }
            }
        }
    }
}

/// A tenant that nothing has changed keeps the generation's, and so its paths and repeats.
fn summary(Sources { view, today, .. }: Sources<'_>, progress: &Progress) -> Arc<Summary> {
    if progress.changes.is_none() && today == view.summary().as_of {
        return view.summary().clone();
    }
    let mut summary = view.summary().with_streamed(today);
    if let Some((timelines, merged)) = summary.timelines.as_mut().zip(progress.timelines.as_ref()) {
        timelines.has_times |= merged.has_times;
        timelines.has_copies |= merged.has_copies;
    }
    Arc::new(summary)
}

/// Runs a task on some entries and so many more bytes, off the threads that serve unless it is quick.
async fn work<T: Send + 'static>(
    entries: Vec<Arc<Entry>>,
    more_bytes: usize,
    task: impl FnOnce(&[Arc<Entry>]) -> T + Send + 'static,
) -> Result<T, StoreError> {
    if more_bytes + entries.iter().map(|entry| entry.memory_bytes()).sum::<usize>() < QUICK_BYTES {
        return Ok(task(&entries));
    }
    let done = tokio::task::spawn_blocking(move || task(&entries)).await;
    done.map_err(|error| StoreError::new("add the streamed events", error))
}
