//! Runs that repeat, overlap and come out of order.

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
    future,
};
use sparse_index_testkit::{Faults, generation_id};

use crate::world::{AMPLE, SCANT, World, build};

/// What the loader does when told of build `n`, with all that it hands on to.
async fn arrive(world: &World, faults: &Faults, n: u32) {
    let run = world.run_with(faults, AMPLE);
    run.offer(&generation_id(n)).await.unwrap();
    run.load().await.unwrap();
    world.reconcile(faults, AMPLE).await.unwrap();
}

#[tokio::test]
async fn repeated_and_reordered_arrivals_never_go_back() {
    for seed in 0..20 {
        let world = World::after([]).await;
        let mut arrivals = [1, 1, 2, 2, 3, 3, 4, 4];
        fastrand::Rng::with_seed(seed).shuffle(&mut arrivals);
        for (position, &n) in arrivals.iter().enumerate() {
            if !arrivals[..position].contains(&n) {
                world.upload(&build(n)).await;
            }
            arrive(&world, &Faults::default(), n).await;
            let newest = generation_id(*arrivals[..=position].iter().max().unwrap());
            assert_eq!(*world.state().await.active.unwrap().generation(), newest, "{arrivals:?}");
        }
    }
}

/// Runs `interlude` before each storage call of the arrival of build 3, in turn.
async fn interrupt_everywhere<F>(interlude: impl Fn(World) -> F, check: impl AsyncFn(&World))
where
    F: Future<Output = ()> + Send + 'static,
{
    let (start, calm) = (World::after(1..=2).await, Faults::default());
    start.upload(&build(3)).await;
    arrive(&start.fork().await, &calm, 3).await;
    for call in calm.calls() {
        println!("before {call:?}");
        let world = start.fork().await;
        arrive(&world, &Faults::default().yielding_at(call.number, interlude(world.clone())), 3)
            .await;
        check(&world).await;
    }
}

#[tokio::test]
async fn a_newer_generation_may_arrive_at_any_call() {
    let newer = async |world: World| {
        world.upload(&build(4)).await;
        arrive(&world, &Faults::default(), 4).await;
    };
    interrupt_everywhere(newer, async |world| world.assert_settles_on(4).await).await;
}

#[tokio::test]
async fn a_rollback_may_come_at_any_call_of_a_load() {
    let target = std::sync::Arc::new(std::sync::Mutex::new(0));
    let roll_back = |world: World| {
        let target = target.clone();
        async move {
            let is_live = *world.state().await.active.unwrap().generation() == generation_id(3);
            *target.lock().unwrap() = if is_live { 2 } else { 1 };
            world.run().request_rollback().await.unwrap();
            world.reconcile(&Faults::default(), AMPLE).await.unwrap();
        }
    };
    interrupt_everywhere(roll_back, async |world| {
        let target = *target.lock().unwrap();
        world.assert_settles_on(target).await;
    })
    .await;
}

#[tokio::test]
async fn two_loaders_and_a_swap_take_turns_at_every_call() {
    let start = World::after(1..=2).await;
    start.upload(&build(3)).await;
    for seed in 0..40 {
        println!("seed {seed}");
        let world = start.fork().await;
        let mut queues = Vec::new();
        let actors = [Some(3), Some(4), None].map(|arrival| {
            let (calls, queue) = mpsc::unbounded();
            queues.push(queue);
            let in_turn = Faults::default().yielding(move |_| {
                let (go, turn) = oneshot::channel::<()>();
                calls.unbounded_send(go).unwrap();
                async { turn.await.unwrap() }
            });
            let world = &world;
            async move {
                if arrival == Some(4) {
                    world.upload(&build(4)).await;
                }
                match arrival {
                    Some(n) => arrive(world, &in_turn, n).await,
                    None => _ = world.reconcile(&in_turn, SCANT).await.unwrap(),
                }
            }
        });
        let scheduler = async {
            let mut random = fastrand::Rng::with_seed(seed);
            while !queues.is_empty() {
                let actor = random.usize(..queues.len());
                for _ in 0..random.usize(1..8) {
                    let Some(go) = queues[actor].next().await else {
                        queues.remove(actor);
                        break;
                    };
                    // A run that checkpoints abandons its prefetches.
                    let _ = go.send(());
                    tokio::task::yield_now().await;
                }
            }
        };
        future::join(future::join_all(actors), scheduler).await;
        world.assert_settles_on(4).await;
    }
}
