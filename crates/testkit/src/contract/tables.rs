use std::path::Path;

use sparse_index_core::{
    Tally,
    layers::sets,
    page::{self, Body, PAGE_BYTES, Page, PageKey, TenantSummary},
};
use sparse_index_store::{
    Store,
    control::{
        Slot,
        Table::{Blue, Green},
    },
};

use super::slot;
use crate::{AS_OF, HORIZON_DAYS, awkward_tenants};

/// Every kind of page reads back, and no two tenants' keys collide.
pub async fn pages_read_back_for_awkward_tenants(store: &Store, _: &Path) {
    let slot = slot(Blue, 1, 1);
    let mut pages = pages_of(&awkward_tenants(), "View");
    let listed =
        TenantSummary { tenant: "a".into(), users: 1, events: 2, sets: 3, rows: 4, bytes: 5 };
    pages.extend(page::pack_tenant_list(sets::LIST_FAMILY, HORIZON_DAYS, 0, &[listed]).unwrap());
    load(store, &slot, &pages).await;
    assert_holds(store, &slot, &pages).await;
}

/// One call may carry more than a batch of DynamoDB does, and absent keys are left out.
pub async fn many_pages_read_back(store: &Store, _: &Path) {
    let slot = slot(Blue, 1, 1);
    let pages = pages_of(&numbered(0..110), "View");
    let (first, second) = pages[..270].split_at(131);
    store.tables.put(&slot, first.to_vec()).await.unwrap();
    load(store, &slot, second).await;
    assert_eq!(get(store, &slot, &pages).await, sorted(&pages[..270]));
    assert_eq!(get(store, &slot, &[]).await, []);
}

/// Pages of the full size read back, with more in one partition than one batched read returns.
pub async fn full_pages_read_back(store: &Store, _: &Path) {
    let slot = slot(Green, 1, 1);
    let mut random = fastrand::Rng::with_seed(1);
    let [.., first] = sets::first_keys(&awkward_tenants().pop().unwrap(), HORIZON_DAYS);
    let full = |number: u32| {
        let mut event_list = vec![0; PAGE_BYTES];
        random.fill(&mut event_list);
        // Either half may be empty.
        let frequency = event_list.split_off(PAGE_BYTES / 2 * (number as usize % 3));
        let body = Body::EventListWithFrequency { event_list, frequency };
        let key = PageKey { page: number, ..first.clone() };
        Page { key, format: page::FORMAT, checksum: u32::MAX - number, body }
    };
    let pages: Vec<Page> = (0..12).map(full).collect();
    load(store, &slot, &pages).await;
    assert_holds(store, &slot, &pages).await;
}

/// A read never returns a page of another table, load or generation.
pub async fn pages_belong_to_their_slot(store: &Store, _: &Path) {
    let (blue, green) = (pages_of(&["a"], "Blue"), pages_of(&["a"], "Green"));
    assert_eq!(get(store, &slot(Blue, 5, 1), &blue).await, []);
    load(store, &slot(Blue, 5, 1), &blue).await;
    for other in [slot(Green, 5, 1), slot(Blue, 4, 1), slot(Blue, 6, 1), slot(Blue, 5, 2)] {
        assert_eq!(get(store, &other, &blue).await, [], "{other:?}");
    }
    load(store, &slot(Green, 6, 2), &green).await;
    assert_holds(store, &slot(Blue, 5, 1), &blue).await;
    assert_holds(store, &slot(Green, 6, 2), &green).await;
}

/// During a refill, the earlier load reads as itself or not at all. After the seal, it is gone.
pub async fn sealing_drops_earlier_loads(store: &Store, _: &Path) {
    let (earlier, abandoned, later) = (slot(Blue, 9, 1), slot(Blue, 10, 3), slot(Blue, 11, 2));
    let (old, new) = (pages_of(&numbered(0..40), "Old"), pages_of(&numbered(30..50), "New"));
    let stray = pages_of(&numbered(45..55), "Stray");
    load(store, &earlier, &old).await;
    store.tables.put(&abandoned, stray.clone()).await.unwrap();
    store.tables.put(&later, new.clone()).await.unwrap();
    assert!(get(store, &earlier, &old).await.iter().all(|page| old.contains(page)));

    seal(store, &later).await;
    assert_eq!(get(store, &earlier, &old).await, []);
    assert_eq!(get(store, &abandoned, &stray).await, []);
    assert_eq!(get(store, &later, &pages_of(&numbered(0..55), "Any")).await, sorted(&new));

    // A generation may have no tenants.
    seal(store, &slot(Blue, 12, 4)).await;
    assert_eq!(get(store, &later, &new).await, []);
}

/// A loader that starts over, or that seals twice, does no harm.
pub async fn writing_and_sealing_can_repeat(store: &Store, _: &Path) {
    let slot = slot(Blue, 1, 1);
    let pages = pages_of(&numbered(0..10), "View");
    store.tables.put(&slot, pages[..7].to_vec()).await.unwrap();
    for _ in 0..2 {
        load(store, &slot, &pages).await;
        assert_holds(store, &slot, &pages).await;
        seal(store, &slot).await;
        assert_holds(store, &slot, &pages).await;
    }
}

fn numbered(numbers: std::ops::Range<u32>) -> Vec<String> {
    numbers.map(|number| number.to_string()).collect()
}

/// Three pages for each tenant, which has one user who did `event`.
fn pages_of(tenants: &[impl AsRef<str>], event: &str) -> Vec<Page> {
    let mut tally = Tally::default();
    let event = tally.event_id(event);
    tally.add_user(&mut [(event, AS_OF)]);
    let rows = tally.finish().unwrap();
    tenants
        .iter()
        .flat_map(|tenant| sets::pack(tenant.as_ref(), HORIZON_DAYS, &rows).unwrap())
        .collect()
}

async fn load(store: &Store, slot: &Slot, pages: &[Page]) {
    store.tables.put(slot, pages.to_vec()).await.unwrap();
    seal(store, slot).await;
}

async fn seal(store: &Store, slot: &Slot) {
    let mut cursor = store.tables.seal(slot, None).await.unwrap();
    while cursor.is_some() {
        cursor = store.tables.seal(slot, cursor).await.unwrap();
    }
}

/// What the slot has under the keys of `pages`, in order of key.
async fn get(store: &Store, slot: &Slot, pages: &[Page]) -> Vec<Page> {
    let keys: Vec<PageKey> = pages.iter().map(|page| page.key.clone()).collect();
    sorted(&store.tables.get(slot, &keys).await.unwrap())
}

async fn assert_holds(store: &Store, slot: &Slot, pages: &[Page]) {
    let found = get(store, slot, pages).await;
    assert_eq!(found.len(), pages.len());
    for (found, written) in found.iter().zip(sorted(pages)) {
        assert!(*found == written, "{:?} differs from what was written", written.key);
    }
}

fn sorted(pages: &[Page]) -> Vec<Page> {
    let mut pages = pages.to_vec();
    pages.sort_by(|a, b| a.key.cmp(&b.key));
    pages
}
