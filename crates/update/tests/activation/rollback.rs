//! Rollbacks, and what pruning leaves for them.

use sparse_index_testkit::{Fault, Faults, Method, generation_id};
use sparse_index_update::activation::RequestError;

use crate::world::{AMPLE, World, build};

async fn roll_back_to(world: &World, n: u32) {
    assert_eq!(world.run().request_rollback().await.unwrap(), generation_id(n));
    world.assert_settles_on(n).await;
}

async fn assert_nothing_earlier(world: &World) {
    let outcome = world.run().request_rollback().await;
    assert!(matches!(outcome, Err(RequestError::NothingEarlier)), "{outcome:?}");
}

#[tokio::test]
async fn two_rollbacks_use_what_pruning_kept() {
    let world = World::after(1..=5).await;
    assert_eq!(world.stored().await, [3, 4, 5].map(generation_id));
    roll_back_to(&world, 4).await;
    roll_back_to(&world, 3).await;
    assert_nothing_earlier(&world).await;
    assert_eq!(world.stored().await, [3, 4, 5].map(generation_id));

    world.upload(&build(6)).await;
    world.assert_settles_on(6).await;
    assert_eq!(world.stored().await, [3, 6].map(generation_id));
}

#[tokio::test]
async fn only_a_request_undoes_a_rollback() {
    let world = World::after(1..=2).await;
    roll_back_to(&world, 1).await;
    world.run().offer(&generation_id(2)).await.unwrap();
    world.run().load().await.unwrap();
    world.assert_settles_on(1).await;
    world.run().request(None, false).await.unwrap();
    world.assert_settles_on(2).await;
}

#[tokio::test]
async fn a_rollback_loads_again_only_if_the_other_table_has_gone_bad() {
    for is_damaged in [false, true] {
        let (world, calls) = (World::after(1..=2).await, Faults::default());
        world.memory.damage_pages(world.state().await.standby.unwrap().table, |_| !is_damaged);
        world.run().request_rollback().await.unwrap();
        world.reconcile(&calls, AMPLE).await;
        world.assert_settles_on(1).await;
        assert_eq!(calls.count(Method::PutPages) > 0, is_damaged);
    }
}

#[tokio::test]
async fn a_rollback_whose_run_died_is_not_lost_to_a_bad_arrival() {
    let world = World::after(1..=2).await;
    world.run().request_rollback().await.unwrap();
    let killer = Faults::by(|call| (call.method == Method::GetPages).then_some(Fault::Die));
    assert_eq!(world.reconcile(&killer, AMPLE).await, None);
    world.upload_invalid(&build(3)).await;
    world.memory.damage_file(&generation_id(3), "sets/part-00000.parquet", |_| None);
    world.assert_settles_on(1).await;
}

#[tokio::test]
async fn a_rollback_that_races_an_activation_leaves_no_way_forward_in_the_history() {
    let world = World::after(1..=2).await;
    world.upload(&build(3)).await;
    let racer = world.clone();
    let overtaken =
        Faults::default().yielding_at(1, async move { racer.assert_settles_on(3).await });
    world.run_with(&overtaken, AMPLE).request_rollback().await.unwrap();
    world.assert_settles_on(1).await;
    assert_nothing_earlier(&world).await;
}
