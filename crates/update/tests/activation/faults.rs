//! Deaths, failures and deadlines.

use std::sync::Mutex;

use jiff::SignedDuration;
use sparse_index_testkit::{Fault, Faults, Method, generation_id};
use sparse_index_update::activation::Next;
use tokio::sync::oneshot;

use crate::world::{AMPLE, SCANT, SCHEDULE, World, build};

/// Tries `work` from `start` with each possible fault at each of its storage calls. It gives the
/// build that must then end up active.
async fn with_every_fault(start: &World, work: impl AsyncFn(&World, &Faults) -> u32) {
    let faultless = Faults::default();
    work(&start.fork().await, &faultless).await;
    assert!(faultless.count(Method::Publish) > 0, "the work activates nothing");
    for call in faultless.calls() {
        for &fault in Fault::possible_in(call.method) {
            println!("{fault:?} at {call:?}");
            let world = start.fork().await;
            let expected = work(&world, &Faults::at(call.number, fault)).await;
            world.assert_settles_on(expected).await;
            assert_eq!(world.state().await.refusals, []);
        }
    }
}

async fn arrival_survives_every_fault(earlier: &[u32], time: SignedDuration) {
    let start = World::after(earlier.iter().copied()).await;
    start.upload(&build(9)).await;
    with_every_fault(&start, async |world, faults| {
        world.reconcile(faults, time).await;
        9
    })
    .await;
}

#[tokio::test]
async fn the_first_load_survives_every_fault() {
    arrival_survives_every_fault(&[], AMPLE).await;
}

#[tokio::test]
async fn a_refill_survives_every_fault() {
    arrival_survives_every_fault(&[2, 3, 4], AMPLE).await;
}

#[tokio::test]
async fn a_load_that_checkpoints_at_every_step_survives_every_fault() {
    arrival_survives_every_fault(&[2, 3], SCANT).await;
}

#[tokio::test]
async fn a_rollback_survives_every_fault() {
    let start = World::after(1..=3).await;
    // The first finds its generation in the other table; the second must load it again.
    for target in [2, 1] {
        with_every_fault(&start, async |world, faults| {
            let requested = world.run_with(faults, AMPLE).request_rollback().await.is_ok();
            let is_recorded = world.state().await.job.is_some();
            assert!(is_recorded || !requested);
            world.reconcile(faults, AMPLE).await;
            if is_recorded { target } else { target + 1 }
        })
        .await;
        start.run().request_rollback().await.unwrap();
        start.assert_settles_on(target).await;
    }
}

#[tokio::test]
async fn checkpoints_repeat_no_write() {
    let mut calls = Vec::new();
    for time in [AMPLE, SCANT] {
        let (world, faults) = (World::after(1..=2).await, Faults::default());
        world.upload(&build(3)).await;
        assert_eq!(world.reconcile(&faults, time).await, Some(Next::Idle));
        assert_eq!(*world.state().await.active.unwrap().generation(), generation_id(3));
        calls.push(
            [Method::PutPages, Method::Seal, Method::ReplaceControl].map(|m| faults.count(m)),
        );
    }
    assert_eq!(calls[0][..2], calls[1][..2]);
    assert!(calls[1][2] > 2 * calls[0][2], "too few checkpoints: {calls:?}");
}

#[tokio::test]
async fn the_newest_generation_goes_live_after_a_storm_of_faults() {
    let start = World::after([1]).await;
    for seed in 0..20 {
        println!("seed {seed}");
        let world = start.fork().await;
        for n in 2..=6 {
            world.upload(&build(n)).await;
            for attempt in 0..3 {
                let random =
                    Mutex::new(fastrand::Rng::with_seed(seed * 100 + u64::from(n) * 10 + attempt));
                let faults = Faults::by(move |call| {
                    let mut random = random.lock().unwrap();
                    random
                        .choice(Fault::possible_in(call.method))
                        .copied()
                        .filter(|_| random.u8(..30) == 0)
                });
                world.reconcile(&faults, if seed % 2 == 0 { AMPLE } else { SCANT }).await;
                world.clock.advance(SCHEDULE);
            }
        }
        world.assert_settles_on(6).await;
    }
}

#[tokio::test]
async fn a_lease_outlasts_its_run_and_then_lapses() {
    let world = World::after([1]).await;
    world.upload(&build(2)).await;
    let killer = Faults::by(|call| (call.method == Method::PutPages).then_some(Fault::Die));
    assert!(world.run_with(&killer, AMPLE).load().await.is_err());
    world.clock.advance(AMPLE);
    assert_eq!(world.run().load().await.unwrap().next, Next::Busy);

    // The generation that killed the loader gives way to a newer one.
    world.upload(&build(3)).await;
    world.assert_settles_on(3).await;
    assert_eq!(world.state().await.history, [generation_id(1)]);
}

#[tokio::test]
async fn a_reset_pointer_is_published_again() {
    let world = World::after([1]).await;
    world.memory.reset_pointer();
    world.assert_settles_on(1).await;
}

#[tokio::test]
async fn a_download_goes_on_while_pages_are_written() {
    let (start, calm) = (World::after([1]).await, Faults::default());
    start.upload(&build(2)).await;
    start.fork().await.run_with(&calm, AMPLE).load().await.unwrap();
    let calls = calm.calls();
    let first_put = calls.iter().position(|call| call.method == Method::PutPages).unwrap();
    let last_read = calls[..first_put].iter().rposition(|call| call.method == Method::ReadFile);

    // The second file's download ends only once the first file's pages are being written.
    let (begin_put, put_begun) = oneshot::channel();
    let (end_read, mut read_ended) = oneshot::channel();
    let slow = Faults::default()
        .yielding_at(last_read.unwrap(), async {
            put_begun.await.unwrap();
            end_read.send(()).unwrap();
        })
        .yielding_at(first_put, async move {
            begin_put.send(()).unwrap();
            for _ in 0..10 {
                tokio::task::yield_now().await;
            }
            assert_eq!(read_ended.try_recv(), Ok(()), "the download stalled");
        });
    assert_eq!(start.run_with(&slow, AMPLE).load().await.unwrap().next, Next::Swap);
}
