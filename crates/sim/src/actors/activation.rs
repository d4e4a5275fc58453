//! Invocations of the loader and of swap.

use std::sync::Arc;

use futures::TryFutureExt;
use jiff::SignedDuration;
use sparse_index_core::GenerationId;
use sparse_index_store::Result;
use sparse_index_update::activation::{Next, Report, RequestError, Run};

use crate::{
    Promise,
    dice::{minutes, seconds},
    process::{Process, Role},
    store,
    world::World,
};

/// A run with this much time checkpoints after every step.
const SCANT: SignedDuration = seconds(30);
const LONGEST_RUN: SignedDuration = minutes(15);
const MAX_HAND_ONS: usize = 60;
/// As for any asynchronous invocation.
const RETRIES: usize = 2;

#[derive(Clone, Debug)]
pub enum Command {
    Load,
    Swap,
    Rollback,
    Resume,
    /// By default, of the newest generation.
    Activate(Option<GenerationId>),
}

/// Runs `command`, then each run that is handed on to.
pub async fn invoke(world: Arc<World>, command: Command) {
    follow(&world, command).await;
}

/// Runs the schedule until nothing is left to do.
pub async fn reconcile(world: &Arc<World>) {
    for _ in 0..4 {
        if follow(world, Command::Swap).await == Some(Next::Idle) {
            return;
        }
        world.time.sleep(LONGEST_RUN + minutes(1)).await;
    }
    world.violate(Promise::Progress, "swap never comes to rest".to_owned());
}

async fn follow(world: &Arc<World>, mut command: Command) -> Option<Next> {
    let mut retries = 0..RETRIES;
    for _ in 0..MAX_HAND_ONS {
        command = match run_once(world, command).await {
            Some(Next::Load) => Command::Load,
            Some(Next::Swap) => Command::Swap,
            rest @ Some(Next::Idle | Next::Busy) => return rest,
            None => {
                retries.next()?;
                world.time.sleep(minutes(1)).await;
                Command::Swap
            }
        };
    }
    None
}

async fn run_once(world: &Arc<World>, command: Command) -> Option<Next> {
    let process = Process::start(world, Role::Activation);
    let (mut store, _, clock) = store::of(&process);
    let first = world.story.episodes[0];
    let is_deployed =
        !world.story.plot.deploys_stream_late || world.time.now() > first.start + first.burst;
    store.live.take_if(|_| !is_deployed);

    let enough = SCANT + world.story.pace * 60;
    let limit = world.dice.pick(&[SCANT, enough, enough, enough, LONGEST_RUN]);
    let deadline = Some(clock.now() + limit);
    let run = Run { store, clock, owner: process.to_string(), deadline, max_shrink_percent: 100 };
    world.state().ledger.has_resumed |= matches!(command, Command::Resume);
    world.note(format_args!("{process} starts: {command:?}"));
    let report = process.invoke(limit, obey(&run, command)).await.ok()?;
    world.note(format_args!("{process} ends: {report:?}"));
    Some(report.ok()?.next)
}

async fn obey(run: &Run, command: Command) -> Result<Report> {
    let request = match command {
        Command::Load => return run.load().await,
        Command::Swap => return run.swap().await,
        Command::Rollback => run.request_rollback().await,
        Command::Resume => return run.resume().and_then(|_| run.swap()).await,
        Command::Activate(generation) => run.request(generation, false).await,
    };
    match request {
        Err(RequestError::Store(error)) => Err(error),
        _ => run.swap().await,
    }
}
