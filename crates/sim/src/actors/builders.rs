//! What stores generations: full builds, folds and an erasure.

use std::sync::Arc;

use jiff::SignedDuration;
use sparse_index_core::erased::{self, Erased};
use sparse_index_store::{Control, Generations};
use sparse_index_update::{
    erase::{Erase, Users},
    fold::{Fold, FoldError, Skip},
};

use super::activation::{self, Command};
use crate::{
    Promise, Seen,
    dice::minutes,
    plant,
    process::{Process, Role},
    store,
    story::{ERASED, TENANTS, user_id},
    world::World,
};

const TIME_LIMIT: SignedDuration = minutes(15);
const ERASE_ATTEMPTS: usize = 3;

/// Stores one of the story's editions.
pub async fn build(world: Arc<World>, number: usize) {
    let edition = &world.story.editions[number];
    let build = match Control::read(&world.memory).await.unwrap().erasure {
        // This one may have read the list just too early.
        Some(erasure) if world.dice.chance(0.8) => {
            let list = Generations::read(&world.memory, &erasure.home, erased::PATH).await;
            edition.without((erasure, Erased::parse(&list.unwrap().unwrap()).unwrap().into()))
        }
        _ => edition.build.clone(),
    };
    world.state().generations.insert(build.id().clone(), (build.manifest.summary.clone(), number));
    world.memory.add(&plant::in_build(&world, build));
    // A notification comes at least once.
    for _ in 0..world.dice.pick(&[1, 1, 2]) {
        world.spawn(activation::invoke(world.clone(), Command::Load));
    }
}

pub async fn fold(world: Arc<World>) {
    let (process, folder) = (Process::start(&world, Role::Builder), tempfile::tempdir().unwrap());
    let (store, _, clock) = store::of(&process);
    let (deadline, scratch) = (clock.now() + TIME_LIMIT, folder.path().to_owned());
    let (disk_bytes, memory_bytes) = (1 << 30, 1 << 30);
    let fold = Fold { store, clock, deadline, scratch, disk_bytes, memory_bytes, threads: 1 };
    let outcome = process.invoke(TIME_LIMIT, fold.run()).await;
    world.note(format_args!("{process} ends its fold: {outcome:?}"));
    match outcome {
        Ok(Ok(_)) => {
            world.saw(Seen::Fold);
            activation::invoke(world, Command::Load).await;
        }
        Ok(Err(FoldError::Skip(skip))) => world.saw_times(Seen::Held, (skip == Skip::Held).into()),
        Ok(Err(error @ FoldError::TooManyWaiting)) => {
            world.violate(Promise::Progress, error.to_string())
        }
        _ => {}
    }
}

/// As `erase` does on a stack, until it has taken effect.
pub async fn erase(world: Arc<World>) {
    let users = Users { tenant: Some(TENANTS[ERASED.0].to_owned()), ids: [user_id(ERASED)].into() };
    for _ in 0..ERASE_ATTEMPTS {
        let (process, folder) =
            (Process::start(&world, Role::Builder), tempfile::tempdir().unwrap());
        let (store, _, clock) = store::of(&process);
        let erase = Erase { store, clock, scratch: folder.path().to_owned(), key: [7; _] };
        let work = async {
            let scrubbed = erase.prepare(&users).await?;
            erase.store(&scrubbed).await.map(|()| scrubbed.erasure.home)
        };
        let outcome = process.invoke(TIME_LIMIT, work).await;
        world.note(format_args!("{process} ends its erasure: {outcome:?}"));
        if let Ok(Ok(generation)) = outcome {
            world.spawn(activation::invoke(world.clone(), Command::Load));
            activation::invoke(world.clone(), Command::Activate(Some(generation))).await;
        }
        world.time.sleep(minutes(2)).await;
        if world.state().ledger.erased.is_some() {
            return;
        }
    }
}
