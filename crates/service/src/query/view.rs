use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use foldhash::{HashMap, HashMapExt, HashSet};
use sparse_index_core::{
    TenantIndex, TenantRows,
    limits::MAX_NAME_BYTES,
    manifest::Summary,
    page::{self, Extra, Layer, Page, PageKey},
    paths::PathIndex,
};

use super::{
    Damage, Snapshot, TenantList,
    snapshot::{Fetched, Loaded},
};
use crate::{
    cache::{ByteCache, byte_cache},
    control::Slot,
    store::{self, Tables},
};

/// Reads one load of one generation, and caches what it read.
///
/// It can never see another load: pages carry their stamp, and a tenant counts as unknown only
/// when the load's own tenant list lacks it. After a refill, reads fail with [`Damage`].
pub struct View {
    slot: Arc<Slot>,
    summary: Arc<Summary>,
    tables: Arc<dyn Tables>,
    lists: [TenantList; 3],
    tenants: ByteCache<Option<Arc<TenantIndex>>>,
    /// By the partition of their pages.
    extras: ByteCache<Option<Loaded>>,
    pub(super) fetched: Arc<AtomicU64>,
}

impl View {
    /// Reads `slot`, keeping up to `cache_bytes` in memory.
    pub fn new(slot: Slot, tables: Arc<dyn Tables>, cache_bytes: u64) -> View {
        let extra_bytes = if slot.summary.extras.is_some() { cache_bytes / 3 * 2 } else { 0 };
        let slot = Arc::new(slot);
        View {
            summary: Arc::new(slot.summary.clone()),
            lists: Layer::ALL.map(|layer| TenantList::new(slot.clone(), layer, tables.clone())),
            slot,
            tables,
            tenants: byte_cache(cache_bytes - extra_bytes),
            extras: byte_cache(extra_bytes),
            fetched: Arc::default(),
        }
    }

    /// What is being read.
    pub fn slot(&self) -> &Slot {
        &self.slot
    }

    /// Its tenants.
    pub fn tenants(&self) -> &TenantList {
        self.list(Layer::Sets)
    }

    /// The tenants that one layer has.
    pub fn list(&self, layer: Layer) -> &TenantList {
        &self.lists[layer as usize]
    }

    /// Brings tenants into memory. Those that are not cached cost one batched read between them,
    /// and one more if any has further pages.
    pub async fn snapshot<'t>(&self, tenants: &[&'t str]) -> store::Result<Snapshot<'t>> {
        let mut found: HashMap<_, Fetched> = HashMap::with_capacity(tenants.len());
        let mut uncached = Vec::new();
        for &tenant in tenants {
            found.entry(tenant.into()).or_insert_with(|| {
                let cached = self.tenants.get(tenant);
                uncached.extend((cached.is_none() && may_exist(tenant)).then_some(tenant));
                Ok(cached.flatten())
            });
        }
        if !uncached.is_empty() {
            self.fetched.fetch_add(uncached.len() as u64, Ordering::Relaxed);
            let spelled = Vec::from_iter(uncached.iter().map(|it| self.summary.spell(it)));
            let stored = Vec::from_iter(spelled.iter().map(|it| &**it));
            let read = stored.iter().zip(self.read(&stored).await?);
            for (&tenant, (stored, rows)) in uncached.iter().zip(read) {
                let fetched = match rows {
                    Err(Damage::Missing(_)) if self.tenants().lacks(stored).await? => Ok(None),
                    rows => rows.map(|rows| Some(Arc::new(TenantIndex::new(rows)))),
                };
                if let Ok(index) = &fetched {
                    self.tenants.insert(tenant.to_owned(), index.clone());
                }
                found.insert(tenant.into(), fetched);
            }
        }
        let (extras, live) = (HashMap::new(), HashMap::new());
        Ok(Snapshot { summary: self.summary.clone(), tenants: found, extras, live })
    }

    /// Adds tenants' repeats and paths to a snapshot of this view, at the same cost in reads.
    pub async fn add_extras<'t>(
        &self,
        snapshot: &mut Snapshot<'t>,
        wanted: impl IntoIterator<Item = (&'t str, Extra)>,
    ) -> store::Result<()> {
        let mut uncached = Vec::new();
        for (tenant, extra) in wanted {
            snapshot.extras.entry((tenant.into(), extra)).or_insert_with(|| {
                let cached = self.extras.get(&extra.key(tenant, 0).partition);
                uncached.extend((cached.is_none() && may_exist(tenant)).then_some((tenant, extra)));
                Ok(cached.flatten())
            });
        }
        if uncached.is_empty() {
            return Ok(());
        }
        self.fetched.fetch_add(uncached.len() as u64, Ordering::Relaxed);
        let spelled =
            Vec::from_iter(uncached.iter().map(|&(it, extra)| (self.summary.spell(it), extra)));
        let stored = Vec::from_iter(spelled.iter().map(|(it, extra)| (&**it, *extra)));
        let read = stored.iter().zip(self.read_extras(&stored).await?);
        for (&(tenant, extra), ((stored, _), pages)) in uncached.iter().zip(read) {
            let fetched = match pages {
                Err(Damage::Missing(_)) if self.list(extra.layer()).lacks(stored).await? => {
                    Ok(None)
                }
                pages => pages.and_then(|pages| load(extra, &pages)).map(Some),
            };
            if let Ok(loaded) = &fetched {
                self.extras.insert(extra.key(tenant, 0).partition, loaded.clone());
            }
            snapshot.extras.insert((tenant.into(), extra), fetched);
        }
        Ok(())
    }

    /// Reads distinct tenants from the table, past the cache.
    pub async fn read(
        &self,
        tenants: &[&str],
    ) -> store::Result<impl Iterator<Item = Result<TenantRows, Damage>> + Send + use<>> {
        let horizon = self.summary.horizon_days;
        let first = tenants.iter().map(|tenant| page::first_keys(tenant, horizon).into());
        let further =
            |at: usize, count: &Page| page::further_keys(tenants[at], horizon, count).ok();
        let read = self.read_whole(first.collect(), further).await?;
        Ok(read.into_iter().map(|pages| Ok(page::unpack(&pages?)?)))
    }

    /// Reads the pages of distinct repeats and paths, past the cache.
    pub async fn read_extras(
        &self,
        wanted: &[(&str, Extra)],
    ) -> store::Result<Vec<Result<Vec<Page>, Damage>>> {
        let first = wanted.iter().map(|(tenant, extra)| vec![extra.key(tenant, 0)]);
        let further = |at: usize, first: &Page| wanted[at].1.further_keys(wanted[at].0, first).ok();
        self.read_whole(first.collect(), further).await
    }

    /// Reads lists of keys, and for each the `further` ones that its first page leads to. A first
    /// page that is unreadable is left for unpacking to report.
    async fn read_whole(
        &self,
        mut lists: Vec<Vec<PageKey>>,
        further: impl Fn(usize, &Page) -> Option<Vec<PageKey>>,
    ) -> store::Result<Vec<Result<Vec<Page>, Damage>>> {
        let mut pages = self.get(&lists.concat()).await?;
        let mut unread = Vec::new();
        for (at, keys) in lists.iter_mut().enumerate() {
            let more = pages.get(&keys[0]).and_then(|first| further(at, first));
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

/// No build accepts a longer id, and no table a much longer key.
fn may_exist(tenant: &str) -> bool {
    tenant.len() <= MAX_NAME_BYTES
}

fn load(extra: Extra, pages: &[Page]) -> Result<Loaded, Damage> {
    Ok(match extra {
        Extra::Repeats => Loaded::Repeats(Arc::new(TenantIndex::new(page::unpack_repeats(pages)?))),
        Extra::Paths(_) => Loaded::Paths(Arc::new(PathIndex::new(page::unpack_paths(pages)?))),
    })
}
