//! What a reader sees, and what that costs.

use jiff::SignedDuration;
use serde_json::json;
use sparse_index_core::query::QueryError;
use sparse_index_service::query::Reader;
use sparse_index_store::control::Table;
use sparse_index_testkit::{Build, Fault, Faults, Method, generation_id, many_page_events};

use crate::world::{World, ask, build, question, reader, responses};

const TTL: SignedDuration = SignedDuration::from_secs(5);

fn caching_reader(world: &World, faults: &Faults) -> Reader {
    reader(&faults.over(&world.memory.store()), &world.clock, 64 << 20, TTL)
}

async fn assert_reads(reader: &Reader, build: &Build, tenant: &str) {
    build.assert_answers(&question(tenant), &responses(&ask(reader, &[tenant]).await.unwrap())[0]);
}

#[tokio::test]
async fn a_usual_tenant_costs_one_read_and_then_none() {
    let (world, calls) = (World::after([1]).await, Faults::default());
    let reader = caching_reader(&world, &calls);
    for _ in 0..2 {
        assert_reads(&reader, &build(1), "a").await;
    }
    ask(&reader, &["a", "c", "d", "c"]).await.unwrap();
    world.clock.advance(TTL);
    assert_reads(&reader, &build(1), "d").await;
    let methods: Vec<_> = calls.calls().iter().map(|call| call.method).collect();
    assert_eq!(
        methods,
        [Method::ReadControl, Method::GetPages, Method::GetPages, Method::ReadPointer]
    );
    assert_eq!(reader.take_fetched(), 3);
}

#[tokio::test]
async fn a_tenant_that_spans_pages_costs_two_reads() {
    let (world, calls) = (World::after([]).await, Faults::default());
    let build = Build::new(generation_id(1), many_page_events("large"));
    world.upload(&build).await;
    world.assert_settles_on(1).await;
    let keys = world.memory.keys(Table::Blue);
    assert_eq!(keys.iter().filter(|key| key.page == 1).count(), 2, "{keys:?}");
    assert_reads(&caching_reader(&world, &calls), &build, "large").await;
    assert_eq!(calls.count(Method::GetPages), 2);
}

#[tokio::test]
async fn a_tenant_that_disappears_is_unknown_and_leaves_no_pages() {
    let world = World::after([1, 2, 4]).await;
    assert_reads(&caching_reader(&world, &Faults::default()), &build(4), "a").await;
    assert!(build(1).tenants().contains(&"a") && !build(4).tenants().contains(&"a"));
    assert!(world.memory.keys(Table::Blue).iter().all(|key| !key.partition.contains(":a:")));
}

#[tokio::test]
async fn a_stale_reader_whose_table_is_refilled_moves_on() {
    let world = World::after([1]).await;
    let reader = caching_reader(&world, &Faults::default());
    // Caches the tenant list, which then outlives its table.
    assert_reads(&reader, &build(1), "b").await;
    for n in [2, 3] {
        world.upload(&build(n)).await;
        world.assert_settles_on(n).await;
    }
    assert_reads(&reader, &build(1), "b").await;
    assert_reads(&reader, &build(3), "a").await;
}

#[tokio::test]
async fn a_failed_read_is_an_error_and_is_not_cached() {
    let world = World::after([1]).await;
    // The control state, the tenant's pages, and the tenant list that proves it unknown.
    for (call, tenant) in [(0, "a"), (1, "a"), (1, "b"), (2, "b")] {
        let reader = caching_reader(&world, &Faults::at(call, Fault::Fail));
        assert!(matches!(ask(&reader, &[tenant]).await, Err(QueryError::Store(_))));
        assert_reads(&reader, &build(1), tenant).await;
    }
}

#[tokio::test]
async fn lost_pages_are_damage_and_never_a_zero() {
    for lost in ["EventListCount:a:", "EventMapping:a:", "EventListWithFrequency:a:", ":a:", ":"] {
        let world = World::after([1]).await;
        world.memory.damage_pages(Table::Blue, |page| !page.key.partition.contains(lost));
        let json = ask(&caching_reader(&world, &Faults::default()), &["a"]).await.unwrap();
        assert_eq!(responses(&json)[0]["error"]["code"], json!("index_damaged"), "{lost}");
    }
}
