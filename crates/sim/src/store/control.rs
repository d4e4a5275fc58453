//! The control item and the pointer.

use std::mem;

use async_trait::async_trait;
use sparse_index_store::{
    Control, Result,
    control::{Cause, ControlState, Slot},
};

use crate::{
    Promise, Seen,
    process::{LONGEST_STALL, Process},
    world::World,
};

#[async_trait]
impl Control for Process {
    async fn read(&self) -> Result<ControlState> {
        Process::read(self, "the control state", self.world.memory.read()).await
    }

    async fn replace(&self, state: &ControlState) -> Result<bool> {
        let (world, after) = (self.world.clone(), state.clone());
        let effect = async move {
            let before = world.memory.read().await?;
            if !world.memory.replace(&after).await? {
                return Ok(false);
            }
            observe(&world, &before, &after);
            let is_resent = world.strikes(|weather| weather.ambiguity);
            world.saw_times(Seen::FalseConflict, is_resent.into());
            Ok(!is_resent)
        };
        self.write("the control state", LONGEST_STALL, effect).await
    }

    async fn publish(&self, active: &Slot) -> Result<()> {
        let (memory, active) = (self.world.memory.clone(), active.clone());
        self.write("the pointer", LONGEST_STALL, async move { memory.publish(&active).await }).await
    }

    async fn published(&self) -> Result<Option<Slot>> {
        let effect = async {
            let pointer = self.world.memory.published().await?;
            let is_stale = pointer != self.world.memory.read().await?.active;
            self.world.saw_times(Seen::StalePointer, is_stale.into());
            Ok(pointer)
        };
        Process::read(self, "the pointer", effect).await
    }
}

fn observe(world: &World, before: &ControlState, after: &ControlState) {
    world.note(format_args!("the control state is {after:?}"));
    let is_serving =
        |state: &ControlState| state.live.as_ref().is_some_and(|it| it.serving.is_some());
    if let Some((active, job)) = after.active.as_ref().zip(before.job.as_ref())
        && after.active != before.active
    {
        let (is_rollback, is_erasure) =
            (job.cause == Cause::Rollback, after.erasure != before.erasure);
        world.saw(if is_rollback { Seen::Rollback } else { Seen::Activation });
        world.saw_times(Seen::Patch, active.summary.patch.is_some().into());
        if is_erasure {
            world.saw(Seen::Erasure);
            world.state().ledger.erased.get_or_insert(world.time.now());
            return;
        }
        let was_held = mem::replace(&mut world.state().ledger.is_held, is_rollback);
        let is_unasked = job.cause == Cause::Arrival && active.summary.origin.scheduled;
        if was_held && is_unasked && !world.state().ledger.has_resumed {
            world.violate(Promise::Hold, format!("{} undoes a rollback", active.generation()));
        }
    } else if is_serving(after) && !is_serving(before) {
        world.saw(Seen::CatchUp);
    }
}
