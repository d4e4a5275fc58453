//! Decides which events may enter the journal: none of an erased user, and no flood of new names.
//!
//! Each of a tenant's names and values takes an id by a conditional write, so all writers agree on
//! which ones are within the limit. Half of the ids last for a period, which costs few writes. The
//! other half, which only a flood reaches, come anew with each full build.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use sparse_index_core::{
    erased::{Erased, Erasure},
    limits::{MAX_STREAMED_NAMES, MAX_STREAMED_VALUES, STREAM_PERIOD_DAYS},
    lock,
    raw::RawEvent,
};
use sparse_index_service::cache::{ByteCache, byte_cache};
use sparse_index_store::{
    Clock, Deltas, Result, Store,
    live::{DeltaError, Family, Items, Names},
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::erase::read_list;

const CACHE_BYTES: u64 = 192 << 20;
const TENANTS_AT_ONCE: usize = 32;
const SECONDS_PER_DAY: i64 = 86_400;

/// What becomes of an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It may be journalled.
    Taken,
    /// It must not be kept anywhere.
    Erased,
    /// It must be set aside, for this reason.
    Refused(String),
}

/// One writer's gate.
pub struct Gate {
    store: Store,
    deltas: Arc<dyn Deltas>,
    clock: Arc<dyn Clock>,
    max_age: SignedDuration,
    known: Mutex<Option<Arc<Known>>>,
    ids: ByteCache<String, Arc<Names>>,
}

/// What it needs of the control state.
struct Known {
    read_at: Timestamp,
    /// The active generation's.
    family: String,
    merges_similar_names: bool,
    erased: Option<(Erasure, Arc<Erased>)>,
}

impl Gate {
    /// It keeps its ids in `deltas`, and reads the control state when its copy is `max_age` old.
    pub fn new(
        store: &Store,
        deltas: Arc<dyn Deltas>,
        clock: Arc<dyn Clock>,
        max_age: SignedDuration,
    ) -> Gate {
        let (store, ids) = (store.clone(), byte_cache(CACHE_BYTES));
        Gate { store, deltas, clock, max_age, known: Mutex::default(), ids }
    }

    /// One verdict for each event.
    pub async fn judge(&self, events: &[RawEvent]) -> Result<Vec<Verdict>> {
        let known = self.known().await?;
        let mut verdicts = vec![Verdict::Taken; events.len()];
        let mut by_tenant = BTreeMap::<&str, Vec<usize>>::new();
        for (at, event) in events.iter().enumerate() {
            match &known.erased {
                Some((_, it)) if it.covers(event, known.merges_similar_names) => {
                    verdicts[at] = Verdict::Erased
                }
                _ => by_tenant.entry(&event.tenant).or_default().push(at),
            }
        }
        let tenants =
            by_tenant.iter().map(|(tenant, own)| self.refusals(tenant, own, events, &known.family));
        let mut tenants = stream::iter(Vec::from_iter(tenants)).buffer_unordered(TENANTS_AT_ONCE);
        while let Some(refusals) = tenants.try_next().await? {
            refusals.into_iter().for_each(|(at, reason)| verdicts[at] = Verdict::Refused(reason));
        }
        Ok(verdicts)
    }

    /// Of one tenant's events, which are at the `own` positions.
    async fn refusals(
        &self,
        tenant: &str,
        own: &[usize],
        events: &[RawEvent],
        family: &str,
    ) -> Result<Vec<(usize, String)>> {
        let own = || own.iter().map(|&at| (at, &events[at]));
        let names = BTreeSet::from_iter(own().map(|(_, event)| event.name.as_str()));
        let names = self.left_out(tenant, Family::EventMapping, names, family).await?;
        let named = own().filter(|(_, event)| !names.contains(event.name.as_str()));
        let hashes = HashSet::from_iter(named.flat_map(|(_, event)| values(event)).map(|it| it.1));
        let spelled = Vec::from_iter(hashes.into_iter().map(spell));
        let wanted = spelled.iter().map(String::as_str).collect();
        let hashes = self.left_out(tenant, Family::Values, wanted, family).await?;

        let refusal = |(at, event): (usize, &RawEvent)| {
            let is_left_out =
                |&(_, hash): &(&str, u64)| !hashes.is_empty() && hashes.contains(&*spell(hash));
            let (what, limit) = match values(event).find(is_left_out) {
                _ if names.contains(event.name.as_str()) => {
                    ("its event name".to_owned(), MAX_STREAMED_NAMES)
                }
                found => (format!("its value of {:?}", found?.0), MAX_STREAMED_VALUES),
            };
            Some((
                at,
                format!(
                    "{what} is new, and its tenant has streamed {limit} such in {STREAM_PERIOD_DAYS} days; \
                 keep ids out of names and properties, and build in full to make room for more"
                ),
            ))
        };
        Ok(own().filter_map(refusal).collect())
    }

    /// Those of `wanted` for which no id is left.
    async fn left_out<'w>(
        &self,
        tenant: &str,
        kind: Family,
        mut wanted: BTreeSet<&'w str>,
        family: &str,
    ) -> Result<BTreeSet<&'w str>> {
        let limit =
            if kind == Family::Values { MAX_STREAMED_VALUES } else { MAX_STREAMED_NAMES } / 2;
        let period = self.clock.now().as_second() / (STREAM_PERIOD_DAYS * SECONDS_PER_DAY);
        let end = ((period + 1) * STREAM_PERIOD_DAYS + 1) * SECONDS_PER_DAY;
        for id in [format!("limits-{period}"), format!("limits-{period}-{family}")] {
            if wanted.is_empty() {
                break;
            }
            let key = format!("{id}:{}:{tenant}", kind.name());
            let known = self.ids.get(&key).unwrap_or_else(|| Names::of(kind).into());
            wanted.retain(|name| known.id(name).is_none());
            if wanted.is_empty() || known.list().len() >= limit {
                continue;
            }
            self.ids.remove(&key);
            let items = Items {
                deltas: self.deltas.clone(),
                id,
                expires_at: Timestamp::from_second(end).ok(),
            };
            let mut names = Arc::unwrap_or_clone(known);
            match names.assign(&items, tenant, wanted.iter().copied().collect(), limit).await {
                Ok(()) => wanted.retain(|name| names.id(name).is_none()),
                Err(DeltaError::Store(error)) => return Err(error),
                Err(DeltaError::Damaged(cause)) => {
                    tracing::error!(tenant, "its limits are not enforced: {cause}");
                    wanted.clear();
                }
            }
            self.ids.insert(key, names.into());
        }
        Ok(wanted)
    }

    async fn known(&self) -> Result<Arc<Known>> {
        let (before, read_at) = (lock(&self.known).clone(), self.clock.now());
        if let Some(known) =
            before.as_ref().filter(|it| read_at.duration_since(it.read_at).abs() < self.max_age)
        {
            return Ok(known.clone());
        }
        let state = self.store.control.read().await?;
        let erased = match (state.erasure, before.and_then(|known| known.erased.clone())) {
            (None, _) => None,
            (Some(erasure), Some(same)) if same.0 == erasure => Some(same),
            (Some(erasure), _) => {
                let list = read_list(&*self.store.generations, &erasure).await?;
                Some((erasure, list))
            }
        };
        let summary = state.active.map(|slot| slot.summary);
        let known = Known {
            read_at,
            family: summary.iter().map(|it| it.generation.family()).collect(),
            merges_similar_names: summary.is_some_and(|it| it.merges_similar_names),
            erased,
        };
        Ok(lock(&self.known).insert(Arc::new(known)).clone())
    }
}

/// The name of each of an event's properties, and a hash of that and its value.
fn values(event: &RawEvent) -> impl Iterator<Item = (&str, u64)> {
    let properties = event.details.iter().flat_map(|details| &details.properties);
    properties
        .map(|(name, it)| (&**name, xxh3_64_with_seed(it.as_bytes(), xxh3_64(name.as_bytes()))))
}

fn spell(hash: u64) -> String {
    format!("{hash:016x}")
}
