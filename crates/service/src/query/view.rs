use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use futures::future::try_join;
use sparse_index_core::{
    DEFAULT_TENANT,
    layers::{Layer, Loaded, Part},
    limits::MAX_NAME_BYTES,
    manifest::{Summary, Totals},
    page::{Page, PageKey, TenantSummary},
    patch::Piece,
    query::{Damage, QueryError, Snapshot},
    threads::{CORES, in_order},
};
use sparse_index_store::{self as store, Generations, Tables, control::Slot};

use super::{list::TenantList, patch::PatchFile};
use crate::cache::{ByteCache, byte_cache};

/// Fewer parts than this are decoded sooner than a thread starts.
const PARTS_PER_TASK: usize = 50;

/// Reads one load of one generation, and caches what it read.
///
/// It can never see another load: pages carry their stamp, and a tenant counts as unknown only
/// when the load's own tenant list lacks it. After a refill, reads fail with [`Damage`].
pub struct View {
    slot: Arc<Slot>,
    summary: Arc<Summary>,
    tables: Arc<dyn Tables>,
    layers: Vec<LoadedLayer>,
    patch: Option<PatchFile>,
    pub(super) fetched: Arc<AtomicU64>,
}

/// One of the layers that the table holds.
struct LoadedLayer {
    layer: Layer,
    tenants: TenantList,
    cache: ByteCache<String, Option<Loaded>>,
}

/// One part of a tenant, whose id is spelled as it is stored.
type Wanted<'a> = (&'a LoadedLayer, Cow<'a, str>, Part);

impl View {
    /// Reads the table of `slot`, keeping up to `cache_bytes` in memory.
    pub fn new(slot: Slot, tables: Arc<dyn Tables>, cache_bytes: u64) -> View {
        let (summary, slot) = (Arc::new(slot.summary.clone()), Arc::new(slot));
        let layers = Layer::ALL.into_iter().map(|layer| LoadedLayer {
            layer,
            tenants: TenantList::new(slot.clone(), layer, layer.list_family(), tables.clone()),
            cache: byte_cache(layer.cache_share(&summary, cache_bytes)),
        });
        View {
            layers: layers.collect(),
            summary,
            slot,
            tables,
            patch: None,
            fetched: Arc::default(),
        }
    }

    /// Lays the generation's patch, if it has one, over the table.
    pub(super) fn with_patch(self, generations: Arc<dyn Generations>) -> View {
        View { patch: PatchFile::of(&self.summary, generations), ..self }
    }

    pub(super) fn summary(&self) -> &Arc<Summary> {
        &self.summary
    }

    /// What is being read.
    pub fn slot(&self) -> &Slot {
        &self.slot
    }

    /// Up to `limit` of its tenants in order, starting after `after`. They are those of its first
    /// layer, which has every [`Part::BASE`].
    pub async fn tenants_after(
        &self,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<TenantSummary>, QueryError> {
        let list = &self.layers[0].tenants;
        let Some(patch) = &self.patch else { return list.after(after, limit).await };
        let patched = patch.tenants().await?.iter().map(|it| &it.summary);
        let patched = patched.filter(|it| Some(it.tenant.as_str()) > after);
        let emptied = patched.clone().filter(|it| it.users == 0).count();
        let (mut all, limit_before) = (BTreeMap::new(), limit.saturating_add(emptied));
        for tenant in list
            .after(after, limit_before)
            .await?
            .into_iter()
            .chain(patched.take(limit_before).cloned())
        {
            all.insert(tenant.tenant.clone(), tenant);
        }
        Ok(all.into_values().filter(|it| it.users > 0).take(limit).collect())
    }

    /// Whether its only tenant is the one of `--no-tenant`.
    pub async fn has_no_tenants(&self) -> Result<bool, QueryError> {
        Ok(self.summary.totals.tenants == 1 && self.describe(DEFAULT_TENANT).await?.is_some())
    }

    /// One of its tenants.
    pub async fn describe(&self, tenant: &str) -> Result<Option<TenantSummary>, QueryError> {
        if let Some(patch) = &self.patch
            && let Some(patched) = patch.find(tenant).await?
        {
            return Ok(Some(patched.summary.clone()).filter(|it| it.users > 0));
        }
        self.layers[0].tenants.describe(tenant).await
    }

    /// Brings parts of tenants into memory. Those that are not cached cost one batched read
    /// between them, and one more if any has further pages.
    pub async fn snapshot<'t>(&self, wanted: &[(&'t str, Part)]) -> store::Result<Snapshot<'t>> {
        let (mut snapshot, mut uncached) = (Snapshot::new(self.summary.clone()), Vec::new());
        snapshot.parts.reserve(wanted.len());
        for &(tenant, part) in wanted {
            let layer = &self.layers[part.layer as usize];
            snapshot.parts.entry((tenant.into(), part)).or_insert_with(|| {
                let cached = layer.cache.get(&*cache_key(tenant, part));
                // No build accepts a longer id, and no table a much longer key.
                if cached.is_none() && tenant.len() <= MAX_NAME_BYTES {
                    uncached.push((tenant, (layer, self.summary.spell(tenant), part)));
                }
                Ok(cached.flatten())
            });
        }
        if uncached.is_empty() {
            return Ok(snapshot);
        }
        self.fetched.fetch_add(uncached.len() as u64, Ordering::Relaxed);
        let (tenants, uncached): (Vec<_>, Vec<_>) = uncached.into_iter().unzip();
        let (read, mut pieces) = try_join(self.read(&uncached), self.read_patch(&uncached)).await?;
        let opened = open_each(&uncached, &read);
        let each = tenants.into_iter().zip(uncached).zip(opened).enumerate();
        for (at, ((tenant, (layer, stored, part)), opened)) in each {
            let mut fetched = match opened {
                Err(Damage::Missing(_)) if layer.tenants.lacks(&stored).await? => Ok(None),
                opened => opened.map(Some),
            };
            if let (Ok(loaded), Some((patch, (piece, bytes)))) =
                (&mut fetched, self.patch.as_ref().zip(pieces.remove(&at)))
            {
                let patched = layer.layer.patch(loaded.take(), piece, &bytes);
                *loaded = patched.map_err(|cause| patch.damaged(cause))?;
            }
            if let Ok(loaded) = &fetched {
                layer.cache.insert(cache_key(tenant, part).into_owned(), loaded.clone());
            }
            snapshot.parts.insert((tenant.into(), part), fetched);
        }
        Ok(snapshot)
    }

    /// How many pages the tenant lists of all layers have.
    pub fn list_pages(&self) -> u32 {
        self.layers.iter().map(|it| self.slot.list_pages(it.layer)).sum()
    }

    /// Reads and sums the tenants that one of those pages names, past the cache.
    pub async fn sum_list_page(&self, mut number: u32) -> Result<Totals, QueryError> {
        let mut totals = Totals::default();
        for layer in &self.layers {
            if let Some(later) = number.checked_sub(self.slot.list_pages(layer.layer)) {
                number = later;
                continue;
            }
            let listed = layer.tenants.page(number).await?;
            for part in layer.layer.parts(&self.summary) {
                let wanted =
                    Vec::from_iter(listed.iter().map(|it| (layer, (&it.tenant).into(), part)));
                for pages in self.read(&wanted).await? {
                    totals += layer.layer.totals(&pages?).map_err(Damage::from)?;
                }
            }
            totals.tenants = listed.len() as u64;
            break;
        }
        Ok(totals)
    }

    /// What the patch has of each part, by its position.
    async fn read_patch(
        &self,
        wanted: &[Wanted<'_>],
    ) -> store::Result<HashMap<usize, (Piece, Bytes)>> {
        let (Some(patch), mut pieces) = (&self.patch, Vec::new()) else {
            return Ok(HashMap::default());
        };
        for (at, (layer, tenant, _)) in wanted.iter().enumerate() {
            pieces.extend(
                patch.find(tenant).await?.and_then(|it| Some((at, it.piece(layer.layer)?))),
            );
        }
        Ok(patch
            .pieces(pieces)
            .await?
            .into_iter()
            .map(|(at, piece, it)| (at, (piece, it)))
            .collect())
    }

    /// The pages of each part. A first page that is unreadable is left for opening to report.
    async fn read(&self, wanted: &[Wanted<'_>]) -> store::Result<Vec<Result<Vec<Page>, Damage>>> {
        let first_keys = |(layer, tenant, part): &Wanted<'_>| {
            layer.layer.first_keys(tenant, *part, &self.summary)
        };
        let mut lists = Vec::from_iter(wanted.iter().map(first_keys));
        let mut pages = self.get(&lists.concat()).await?;
        let mut unread = Vec::new();
        for (keys, (layer, ..)) in lists.iter_mut().zip(wanted) {
            let more = pages.get(&keys[0]).and_then(|first| layer.layer.further_keys(first).ok());
            unread.extend(more.iter().flatten().cloned());
            keys.extend(more.into_iter().flatten());
        }
        if !unread.is_empty() {
            pages.extend(self.get(&unread).await?);
        }
        let mut take = |key: PageKey| {
            // Two spellings of a tenant may want the same pages.
            let page = match self.summary.merges_similar_names {
                true => pages.get(&key).cloned(),
                false => pages.remove(&key),
            };
            page.ok_or(Damage::Missing(key.partition))
        };
        Ok(lists.into_iter().map(|keys| keys.into_iter().map(&mut take).collect()).collect())
    }

    async fn get(&self, keys: &[PageKey]) -> store::Result<HashMap<PageKey, Page>> {
        let mut seen = HashSet::default();
        let keys = Vec::from_iter(keys.iter().filter(|&key| seen.insert(key)).cloned());
        let pages = self.tables.get(&self.slot, &keys).await?;
        Ok(pages.into_iter().map(|page| (page.key.clone(), page)).collect())
    }
}

/// Decodes the pages of each part, on every core if they are many.
fn open_each(
    wanted: &[Wanted<'_>],
    read: &[Result<Vec<Page>, Damage>],
) -> Vec<Result<Loaded, Damage>> {
    let open_some =
        |task: usize| {
            let own = wanted.iter().zip(read).skip(task * PARTS_PER_TASK).take(PARTS_PER_TASK);
            Vec::from_iter(own.map(|((it, ..), pages)| {
                Ok(it.layer.open(pages.as_ref().map_err(Damage::clone)?)?)
            }))
        };
    match wanted.len().div_ceil(PARTS_PER_TASK) {
        ..=1 => open_some(0),
        tasks => in_order(tasks, tasks.min(*CORES), open_some, |each| each.flatten().collect()),
    }
}

fn cache_key(tenant: &str, part: Part) -> Cow<'_, str> {
    if part.days == 0 { tenant.into() } else { format!("{}:{tenant}", part.days).into() }
}
