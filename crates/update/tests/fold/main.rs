//! The real stream, fold, loader and swap on a store in memory, against brute force.
#![allow(clippy::unwrap_used, clippy::panic)]

mod world;

use jiff::SignedDuration;
use sparse_index_store::{Clock, live::NotLive};
use sparse_index_testkit::{Fault, Faults, Method};
use sparse_index_update::fold::{Fold, FoldError, Skip};
use world::{HOUR, World};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

#[track_caller]
fn skipped<T: std::fmt::Debug>(outcome: Result<T, FoldError>) -> Skip {
    match outcome {
        Err(FoldError::Skip(skip)) => skip,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn folds_keep_an_index_exact_for_longer_than_its_journal_lasts() {
    for seed in 0..3 {
        let (mut world, mut random) = (World::new().await, fastrand::Rng::with_seed(seed));
        let mut lagging = Vec::new();
        for _ in 0..12 {
            world.stream(&std::mem::take(&mut lagging)).await;
            for _ in 0..3 {
                let (user, name) = (random.u8(..12), random.choice(["View", "Cart", "Buy"]));
                let event = world.arrive(user, name.unwrap(), random.i32(-35..3));
                if random.bool() {
                    world.stream(&[event]).await
                } else {
                    lagging.push(event)
                }
                world.pass(HOUR * random.i32(0..9) + MINUTE);
            }
            world.fold().await.unwrap();
            world.settle().await;
            world.assert_exact(true).await;
            world.assert_exact(false).await;
        }
        assert!(world.clock.now().duration_since(world.built_at) > world::RETENTION);
    }
}

#[tokio::test]
async fn an_event_that_a_lagging_shard_delivers_after_the_fold_counts() {
    let mut world = World::new().await;
    let late = world.arrive(1, "Buy", 0);
    world.pass(HOUR);
    world.fold().await.unwrap();
    world.settle().await;
    world.stream(&[late]).await;
    world.assert_exact(true).await;
}

#[tokio::test]
async fn a_batch_that_was_named_before_the_fold_and_stored_after_it_counts() {
    let mut world = World::new().await;
    world.pass(HOUR);
    let event = world.arrive(1, "Buy", 0);
    world.stream(&[event]).await;
    let in_flight = std::mem::take(&mut world.live.content().journal);
    world.pass(MINUTE);
    assert_eq!(world.fold().await.unwrap().events, 0);
    world.live.content().journal = in_flight;
    world.settle().await;
    world.assert_exact(true).await;
}

#[tokio::test]
async fn a_fold_brings_no_erased_user_back() {
    let world = World::new().await;
    let erased = world.arrive(99, "Buy", 0);
    world.pass(HOUR);
    world.build().upload(&world.store).await;
    world.settle().await;
    for _ in 0..2 {
        world.redeliver(std::slice::from_ref(&erased)).await;
        world.pass(HOUR);
        world.fold().await.unwrap();
        world.settle().await;
        world.assert_exact(true).await;
    }
}

#[tokio::test]
async fn a_rollback_holds_the_schedule_until_it_is_resumed() {
    let mut world = World::new().await;
    let good = world.fold_for(2).await;
    world.build_from(&[]).upload(&world.store).await;
    world.settle().await;
    let bad_folds = [world.fold_for(2).await, world.fold_for(1).await];

    for expected in [&bad_folds[0], &good] {
        assert_eq!(world.run().request_rollback().await.unwrap(), *expected);
        world.settle().await;
    }
    assert_eq!(skipped(world.fold().await), Skip::Held);
    let mut scheduled = world.build();
    scheduled.manifest.summary.origin.scheduled = true;
    scheduled.upload(&world.store).await;
    world.settle().await;
    assert_eq!(world.active().await, good);
    assert!(world.state().await.refusals[0].reason.contains("held since a rollback"));

    assert!(world.run().resume().await.unwrap());
    world.fold_for(1).await;
    world.assert_exact(true).await;
}

#[tokio::test]
async fn a_build_by_hand_ends_the_hold() {
    let mut world = World::new().await;
    world.fold_for(1).await;
    world.run().request_rollback().await.unwrap();
    world.settle().await;
    world.build().upload(&world.store).await;
    world.settle().await;
    world.fold_for(1).await;
}

#[tokio::test]
async fn a_long_full_build_outranks_the_folds_that_came_meanwhile() {
    let mut world = World::new().await;
    world.pass(HOUR);
    let slow = world.build();
    world.fold_for(3).await;
    slow.upload(&world.store).await;
    assert_eq!(skipped(world.fold().await), Skip::Replaced(slow.id().clone()));
    world.settle().await;
    assert_eq!(world.active().await, *slow.id());
    world.assert_exact(true).await;
}

#[tokio::test]
async fn a_fold_whose_base_was_replaced_meanwhile_leaves_nothing_after_the_next() {
    let mut world = World::new().await;
    world.pass(HOUR);
    let (racer, build) = (world.clone(), world.build());
    let replaced = Skip::Replaced(build.id().clone());
    let overtaken = Faults::default().yielding_at(3, async move {
        build.upload(&racer.store).await;
        racer.settle().await;
    });
    let outcome = world.fold_with(|fold| Fold { store: overtaken.over(&fold.store), ..fold });
    assert_eq!(skipped(outcome.await), replaced);
    let (active, history) = (world.fold_for(1).await, world.state().await.history);
    assert_eq!(world.store.generations.list().await.unwrap(), [history, vec![active]].concat());
}

#[tokio::test]
async fn an_addition_to_a_build_that_is_no_longer_active_is_refused() {
    let mut world = World::new().await;
    let base = world.active().await;
    for (is_accepted, folds) in [(true, 1), (false, 0)] {
        if folds > 0 {
            world.fold_for(folds).await;
        }
        world.pass(MINUTE);
        let mut addition = world.build();
        addition.manifest.summary.origin.base = Some(base.clone());
        addition.upload(&world.store).await;
        world.settle().await;
        assert_eq!(world.active().await == *addition.id(), is_accepted);
    }
}

#[tokio::test]
async fn a_fold_that_fails_at_any_call_leaves_an_exact_index_and_the_next_one_works() {
    for call in 0.. {
        let mut world = World::new().await;
        let event = world.arrive(1, "Buy", 0);
        world.stream(&[event]).await;
        world.pass(HOUR);
        let (faults, before) = (Faults::at(call, Fault::Die), world.active().await);
        let outcome =
            world.fold_with(|fold| Fold { store: faults.over(&fold.store), ..fold }).await;
        world.settle().await;
        world.assert_exact(true).await;
        if outcome.is_ok() {
            assert!(faults.count(Method::PutFile) > 2 && world.active().await > before);
            return;
        }
        world.fold_for(1).await;
        world.assert_exact(false).await;
    }
}

#[tokio::test]
async fn a_journal_that_does_not_fit_is_folded_over_several_runs() {
    let mut world = World::new().await;
    for user in 0..40 {
        let mut random = fastrand::Rng::with_seed(user.into());
        let event =
            world.arrive(user, &String::from_iter((0..900).map(|_| random.alphanumeric())), 0);
        world.stream(&[event]).await;
        world.pass(10 * MINUTE);
    }
    let mut limits = Vec::new();
    while limits.last() != Some(&false) {
        let folding = world.fold_with(|fold| Fold { disk_bytes: 50_000, ..fold }).await;
        limits.push(folding.unwrap().is_at_limit);
        world.settle().await;
        world.assert_exact(true).await;
        assert!(limits.len() < 10);
    }
    assert!(limits.len() > 2, "{limits:?}");
    world.assert_exact(false).await;
}

#[tokio::test]
async fn an_index_past_the_disk_or_the_time_has_outgrown_the_fold() {
    let world = World::new().await;
    let no_disk = world.fold_with(|fold| Fold { disk_bytes: 1_000, ..fold }).await;
    assert!(matches!(no_disk, Err(FoldError::Outgrown("disk"))), "{no_disk:?}");
    let no_time = world.fold_with(|fold| Fold { deadline: fold.clock.now(), ..fold }).await;
    assert!(matches!(no_time, Err(FoldError::Outgrown("time"))), "{no_time:?}");
    assert_eq!(world.store.generations.list().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_fold_vouches_for_no_other_stream() {
    let mut world = World::new().await;
    world.fold_for(2).await;
    let source = &mut world.store.live.as_mut().unwrap().source;
    source.id = "another".to_owned();
    source.stream.as_mut().unwrap().enabled = world.clock.now() - HOUR;
    assert_eq!(skipped(world.fold().await), Skip::NoStream);
    world.settle().await;
    let skip = skipped(world.fold().await);
    assert!(matches!(skip, Skip::NotLive(NotLive::JournalTooShort { .. })), "{skip:?}");
}

#[tokio::test]
async fn a_damaged_batch_stops_the_fold() {
    let mut world = World::new().await;
    let event = world.arrive(1, "Buy", 0);
    world.stream(&[event]).await;
    world.live.content().journal.values_mut().for_each(|batch| batch.truncate(30));
    world.pass(HOUR);
    let error = world.fold().await.unwrap_err().to_string();
    assert!(error.contains("the journal") && error.contains("build in full"), "{error}");
}

#[tokio::test]
async fn timelines_outlast_the_pruning_of_their_build_and_say_that_they_are_not_live() {
    let mut world = World::new().await;
    let build = world.build_with_timelines();
    build.upload(&world.store).await;
    world.settle().await;
    let request = serde_json::json!({"op": "frequency", "tenant": "shoes", "days": 7});
    let before = world.ask(&request).await;
    assert_ne!(before["results"][0]["total"], 0);

    world.fold_for(6).await;
    world.assert_exact(true).await;
    let after = world.ask(&request).await;
    assert_eq!(after["results"], before["results"]);
    assert_eq!(after["carried_from"], build.id().as_str());
    assert!(after["live"] == false && after["not_live_reason"].is_string(), "{after}");
}
