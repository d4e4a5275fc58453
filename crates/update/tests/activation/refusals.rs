//! Generations that must not go live.

use sparse_index_core::{
    limits::MAX_NAME_BYTES,
    manifest::{FILE_NAME as MANIFEST, Manifest},
};
use sparse_index_testkit::{Build, generation_id, random_events};
use sparse_index_update::activation::RequestError;

use crate::world::{TENANTS, World, build};

const SETS: &str = "sets/part-00001.parquet";
/// A build number that is dated some weeks ahead.
const FUTURE: u32 = 100_000;

/// Build 3 is refused, even when forced; build 2 serves on; and a later one goes live.
async fn assert_never_live(world: &World, because: &str) {
    world.assert_settles_on(2).await;
    world.assert_refused(3, because).await;
    let _ = world.run().request(Some(generation_id(3)), true).await;
    world.assert_settles_on(2).await;
    world.assert_refused(3, because).await;
    world.upload(&build(4)).await;
    world.assert_settles_on(4).await;
    assert_eq!(world.state().await.refusals, []);
}

fn replace(file: Vec<u8>, from: &str, to: &str) -> Option<Vec<u8>> {
    Some(String::from_utf8(file).unwrap().replace(from, to).into())
}

#[tokio::test]
async fn damaged_files_are_refused() {
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let users = build(3).manifest.users.remove(0).path;
    let cases: [(&str, Damage, &str); 7] = [
        (SETS, |_| None, "is missing"),
        (&users, |_| None, "is missing"),
        (SETS, |file| Some(file[1..].to_vec()), "bytes instead of"),
        (SETS, |file| Some(file.into_iter().rev().collect()), "fails its checksum"),
        (MANIFEST, |file| Some(file[..50].to_vec()), "manifest is damaged"),
        (MANIFEST, |file| replace(file, "2026-06-30", "2026-07-30"), "checksum does not match"),
        (MANIFEST, |file| replace(file, "\"format\": 1", "\"format\": 2"), "has format 2"),
    ];
    for (path, damage, because) in cases {
        let world = World::after(1..=2).await;
        world.upload_invalid(&build(3)).await;
        world.memory.damage_file(&generation_id(3), path, damage);
        assert_never_live(&world, because).await;
    }
}

#[tokio::test]
async fn a_manifest_that_misdescribes_its_files_is_refused() {
    type Falsify = fn(&mut Manifest);
    let cases: [(Falsify, &str); 6] = [
        (|manifest| manifest.summary.totals.users += 1, "its manifest says"),
        (|manifest| manifest.summary.totals.tenants = u64::MAX, "its manifest says"),
        (|manifest| _ = manifest.sets.pop(), "its manifest says"),
        (|manifest| manifest.sets.reverse(), "out of order"),
        (|manifest| manifest.summary.horizon_days = 2, "outside the horizon"),
        (|manifest| manifest.sets = std::mem::take(&mut manifest.users), "`users` is missing"),
    ];
    for (falsify, because) in cases {
        let (world, mut build) = (World::after(1..=2).await, build(3));
        falsify(&mut build.manifest);
        world.upload_invalid(&build).await;
        assert_never_live(&world, because).await;
    }
}

#[tokio::test]
async fn a_tenant_id_that_queries_cannot_reach_is_refused() {
    let world = World::after(1..=2).await;
    let events = random_events(1, &["a", "b", &"x".repeat(MAX_NAME_BYTES + 1)], 4);
    world.upload_invalid(&Build::new(generation_id(3), events)).await;
    assert_never_live(&world, "tenant id").await;
}

#[tokio::test]
async fn a_table_that_does_not_read_back_is_refused() {
    let world = World::after(1..=2).await;
    world.upload_invalid(&build(3)).await;
    world.run().load().await.unwrap();
    let table = world.state().await.job.unwrap().slot.table;
    world.memory.damage_pages(table, |page| page.key.partition != "EventMapping:b:30");
    world.assert_settles_on(2).await;
    world.assert_refused(3, "does not read back").await;
}

#[tokio::test]
async fn a_repaired_generation_is_tried_again_when_it_arrives_again() {
    let world = World::after([1]).await;
    world.upload(&build(2)).await;
    world.upload_invalid(&build(3)).await;
    world.memory.damage_file(&generation_id(3), SETS, |_| None);
    world.assert_settles_on(2).await;
    world.upload(&build(3)).await;
    world.run().offer(&generation_id(3)).await.unwrap();
    world.assert_settles_on(3).await;
}

#[tokio::test]
async fn older_and_shrunken_generations_need_force() {
    let shrunken = |tenants: usize, users| {
        Build::new(generation_id(3), random_events(1, &TENANTS[..tenants], users))
    };
    let cases = [
        (1, build(1), "older"),
        (3, shrunken(3, 1), "users fell from 12 to 3"),
        (3, shrunken(1, 12), "tenants fell from 3 to 1"),
    ];
    for (n, build, because) in cases {
        let world = World::after([2]).await;
        world.upload(&build).await;
        world.run().offer(build.id()).await.unwrap();
        world.assert_settles_on(2).await;
        world.assert_refused(n, because).await;
        let unforced = world.run().request(Some(generation_id(n)), false).await;
        assert!(matches!(unforced, Err(RequestError::Refused(_))), "{unforced:?}");
        world.run().request(Some(generation_id(n)), true).await.unwrap();
        world.assert_settles_on(n).await;
    }
}

#[tokio::test]
async fn a_future_dated_generation_cannot_be_forced() {
    let world = World::after([1]).await;
    world.upload_invalid(&build(FUTURE)).await;
    assert!(world.run().request(Some(generation_id(FUTURE)), true).await.is_err());
    world.assert_refused(FUTURE, "in the future").await;
    world.upload(&build(2)).await;
    world.assert_settles_on(2).await;
}

#[tokio::test]
async fn many_future_dated_generations_hide_neither_builds_nor_refusals() {
    let world = World::after([1]).await;
    for n in FUTURE..FUTURE + 12 {
        world.upload_invalid(&build(n)).await;
    }
    world.upload(&build(2)).await;
    world.upload_invalid(&build(3)).await;
    world.memory.damage_file(&generation_id(3), SETS, |_| None);
    world.assert_settles_on(2).await;
    world.assert_refused(3, "is missing").await;
    world.assert_refused(FUTURE + 11, "in the future").await;
    assert_eq!(world.run().swap().await.unwrap().refused, []);
}

#[tokio::test]
async fn many_unfinished_uploads_do_not_hide_a_finished_one() {
    let world = World::after([1]).await;
    world.upload(&build(2)).await;
    for n in 3..15 {
        world.upload_invalid(&build(n)).await;
        world.memory.damage_file(&generation_id(n), MANIFEST, |_| None);
    }
    world.assert_settles_on(2).await;
    assert_eq!(world.state().await.refusals, []);
    assert_eq!(world.stored().await.len(), 14, "an upload under way was pruned");
}
