//! Everything that acts: first through the story under faults, then in calm until all has settled.

mod activation;
mod builders;
mod expiry;
mod readers;
mod shard;

use std::sync::Arc;

use self::{activation::Command, readers::Readers, shard::Shard};
use sparse_index_store::Control;

use crate::{
    Promise, Seen,
    dice::hours,
    oracle,
    story::{Episode, Opening, RETENTION},
    world::{Weather, World},
};

const SHARDS: usize = 3;

pub async fn play(world: &Arc<World>) {
    let readers = Readers::new(world);
    let (story, dice) = (&world.story, &world.dice);
    for (number, edition) in story.editions.iter().enumerate() {
        world.spawn_at(edition.build.id().started(), builders::build(world.clone(), number));
    }
    if story.plot.erases {
        let episode = dice.pick(&story.episodes);
        let time = dice.pick(&[episode.during_burst(dice), episode.during_aftermath(dice)]);
        world.spawn_at(time, builders::erase(world.clone()));
    }
    let mut has_operator = story.plot.erases;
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
    if world.story.plot.folds {
        world.spawn_at(dice.pick(&[early(), late(), late()]), builders::fold(world.clone()));
    }
    world.spawn_at(dice.pick(&[episode.start, early()]), expiry::sweep(world.clone()));

    let (is_rollback, is_meddling) = (episode.opening == Opening::Rollback, dice.chance(0.15));
    if is_rollback {
        invoke_at(episode.start + dice.up_to(episode.burst / 2), Command::Rollback);
    }
    if is_meddling {
        invoke_at(
            dice.pick(&[early(), late()]),
            dice.pick(&[Command::Rollback, Command::Resume, Command::Activate(None)]),
        );
    }
    is_rollback || is_meddling
}

/// With nothing under way, brute force allows one answer only, but for events that wait. One more
/// activation ends that too.
async fn settle(world: Arc<World>, readers: Arc<Readers>, has_operator: bool) {
    activation::reconcile(&world).await;
    let active = world.memory.read().await.unwrap().active;
    let edition = active.as_ref().map(|slot| world.state().generations[slot.generation()].1);
    if !has_operator && edition != Some(world.story.editions.len() - 1) {
        world.violate(Promise::Progress, format!("the last build is not active: {active:?}"));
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
        let again = active.map(|slot| slot.generation().clone());
        activation::invoke(world.clone(), Command::Activate(again)).await;
        activation::reconcile(&world).await;
        world.state().ledger.reactivated = requested;
        readers.audit().await;
    }

    if world.state().ledger.erased.is_some() {
        activation::reconcile(&world).await;
        world.time.sleep(RETENTION + hours(1)).await;
        expiry::remove(&world, 1.0);
        oracle::search_for_erased(&world);
    }
}
