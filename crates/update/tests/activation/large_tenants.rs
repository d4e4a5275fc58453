//! One tenant that takes longer to write or to read than a run keeps in reserve.

use std::time::Duration;

use jiff::SignedDuration;
use sparse_index_store::control::Stage;
use sparse_index_testkit::{Build, Event, Faults, Method, generation_id};
use sparse_index_update::activation::Next;

use crate::world::{AMPLE, SCANT, World, build};

#[tokio::test]
async fn a_load_checkpoints_within_a_tenant_and_writes_each_page_once() {
    // Its names take 10 MB, in 39 pages.
    let large = (0..10_000).map(|n| Event::new("b", n % 7, format!("{n:0>1000}"), 0));
    let events = large.chain(["a", "c"].map(|tenant| Event::new(tenant, 1, "View", 0)));
    let world = World::after([]).await;
    world.upload(&Build::new(generation_id(1), events.collect())).await;
    let at_once = world.fork().await.run().load().await.unwrap().pages_written;

    let mut written = Vec::new();
    while world.run().next().await.unwrap() != Next::Swap {
        written.push(world.run_with(&Faults::default(), SCANT).load().await.unwrap().pages_written);
    }
    // A full page is 256 write units.
    assert!(written.iter().all(|&pages| pages <= 21), "{written:?}");
    assert_eq!(written.iter().sum::<u64>(), at_once);
    world.assert_settles_on(1).await;
}

#[tokio::test(start_paused = true)]
async fn validation_leaves_a_slow_tenant_to_the_next_run() {
    let (world, calm) = (World::after([]).await, Faults::default());
    world.upload(&build(1)).await;
    world.run().load().await.unwrap();
    world.fork().await.run_with(&calm, AMPLE).swap().await.unwrap();
    let last_read = calm.calls().iter().rposition(|call| call.method == Method::GetPages).unwrap();

    let slow = Faults::default().yielding_at(last_read, tokio::time::sleep(Duration::from_mins(2)));
    let run = world.run_with(&slow, SignedDuration::from_mins(1));
    assert_eq!(run.swap().await.unwrap().next, Next::Swap);
    let stage = world.state().await.job.unwrap().stage;
    assert!(matches!(stage, Stage::Validating { list_page: 1, .. }), "{stage:?}");
    world.assert_settles_on(1).await;
}
