//! Everything that acts: first through the story under faults, then in calm until all has settled.

mod activation;
mod expiry;
mod readers;
mod shard;

use std::sync::Arc;

use self::{activation::Command, readers::Readers, shard::Shard};
use sparse_index_store::Control;

use crate::{
    Promise, Seen, plant,
    story::{Episode, Opening},
    world::{Weather, World},
};

const SHARDS: usize = 3;

pub async fn play(world: &Arc<World>) {
    let readers = Readers::new(world);
    let (story, dice) = (&world.story, &world.dice);
    for edition in &story.editions {
        let (world, build) = (world.clone(), plant::in_build(world, edition.build.clone()));
        world.clone().spawn_at(build.id().started(), async move {
            world.memory.add(&build);
            // A notification comes at least once.
            for _ in 0..world.dice.pick(&[1, 1, 2]) {
                world.spawn(activation::invoke(world.clone(), Command::Load));
            }
        });
    }
    let mut has_operator = false;
    for episode in &story.episodes {
        has_operator |= schedule(world, &readers, episode);
    }
    let mut queues = vec![Vec::new(); SHARDS];
    for (number, record) in story.records.iter().enumerate() {
        if record.arrival >= story.stream_enabled {
            queues[dice.number(..SHARDS)].push(number);
        }
    }
    for queue in queues {
        world.spawn(Shard::new(world, &readers).drain(queue));
    }
    world.quiesce().await;

    world.state().weather = Weather::default();
    world.spawn(settle(world.clone(), readers, has_operator));
    world.quiesce().await;
}

/// Says whether an operator steps in.
fn schedule(world: &Arc<World>, readers: &Arc<Readers>, episode: &Episode) -> bool {
    let dice = &world.dice;
    let (early, late) = (|| episode.during_burst(dice), || episode.during_aftermath(dice));
    let invoke_at =
        |time, command| world.spawn_at(time, activation::invoke(world.clone(), command));
    for time in [early(), early(), early(), early(), late(), late()] {
        world.spawn_at(time, readers.clone().ask());
    }
    for time in [early(), late(), late()] {
        invoke_at(time, Command::Swap);
    }
    world.spawn_at(dice.pick(&[episode.start, early()]), expiry::sweep(world.clone()));

    let (is_rollback, is_meddling) = (episode.opening == Opening::Rollback, dice.chance(0.15));
    if is_rollback {
        invoke_at(episode.start + dice.up_to(episode.burst / 2), Command::Rollback);
    }
    if is_meddling {
        invoke_at(
            dice.pick(&[early(), late()]),
            dice.pick(&[Command::Rollback, Command::Activate]),
        );
    }
    is_rollback || is_meddling
}

/// With nothing under way, brute force allows one answer only, but for events that wait. One more
/// activation ends that too.
async fn settle(world: Arc<World>, readers: Arc<Readers>, has_operator: bool) {
    activation::reconcile(&world).await;
    let active = world.memory.read().await.unwrap().active;
    let newest = world.story.editions.last().map(|edition| edition.build.id());
    if !has_operator && active.as_ref().map(|slot| slot.generation()) != newest {
        world.violate(Promise::Progress, format!("{newest:?} is not active: {active:?}"));
    }

    let given_up = world.state().ledger.unacknowledged();
    world.saw_times(Seen::Redrive, (!given_up.is_empty()).into());
    Shard::new(&world, &readers).deliver(given_up).await;
    let stuck = world.state().ledger.unacknowledged();
    if !stuck.is_empty() {
        world.violate(Promise::Progress, format!("records {stuck:?} are never acknowledged"));
    }
    readers.audit().await;

    if active.is_none() || world.dice.chance(0.3) {
        let requested = world.time.now();
        activation::invoke(world.clone(), Command::Activate).await;
        activation::reconcile(&world).await;
        world.state().ledger.reactivated = requested;
        readers.audit().await;
    }
}
