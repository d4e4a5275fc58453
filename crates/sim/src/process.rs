//! One execution environment. Each of its storage calls waits, so that others act in between, and
//! may go wrong.

use std::{fmt, future::pending, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use sparse_index_core::StoreError;
use sparse_index_store::{Clock, Result};
use tokio::sync::{Notify, oneshot};

use crate::{
    Seen,
    dice::{minutes, seconds},
    world::World,
};

/// How far a process's clock may be from the true time.
pub const SKEW: SignedDuration = seconds(5);
/// Longer than the grace period, and than the stream function may run.
pub const LONGEST_STALL: SignedDuration = minutes(4);
/// Far more than any run needs, so that an endless loop fails.
const MAX_CALLS: u64 = 200_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The loader, swap or an operator's command.
    Activation,
    Stream,
    /// A fold or an erasure.
    Builder,
    /// It is never killed, since only an answer that is given can be wrong.
    Query,
}

/// Why an invocation gave no result.
#[derive(Debug)]
pub enum Cut {
    Killed,
    TimedOut,
}

pub struct Process {
    pub world: Arc<World>,
    pub role: Role,
    number: u32,
    skew: SignedDuration,
    killed: Notify,
}

impl Process {
    pub fn start(world: &Arc<World>, role: Role) -> Arc<Process> {
        world.state().processes += 1;
        let (number, skew) = (world.state().processes, world.dice.either_way(SKEW));
        Arc::new(Process { world: world.clone(), role, number, skew, killed: Notify::new() })
    }

    /// Drops `work` where it stands if the process is killed or `limit` has passed.
    pub async fn invoke<T>(
        &self,
        limit: SignedDuration,
        work: impl Future<Output = T>,
    ) -> std::result::Result<T, Cut> {
        tokio::select! {
            biased;
            () = self.killed.notified() => Err(Cut::Killed),
            () = self.world.time.sleep(limit) => {
                self.world.saw(Seen::Timeout);
                Err(Cut::TimedOut)
            }
            result = work => Ok(result),
        }
    }

    pub async fn read<T>(
        &self,
        call: impl fmt::Display,
        effect: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.send().await?;
        self.world.time.sleep(self.latency(LONGEST_STALL)).await;
        self.world.note(format_args!("{self} reads {call}"));
        let result = effect.await;
        self.await_reply().await;
        result
    }

    /// A write that has been sent lands, within `longest`, whatever becomes of its sender.
    pub async fn write<T: Send + 'static>(
        &self,
        call: impl fmt::Display,
        longest: SignedDuration,
        effect: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.send().await?;
        let (world, (reply, replied)) = (self.world.clone(), oneshot::channel());
        let lands = world.time.now() + self.latency(longest);
        world.note(format_args!("{self} sends {call}, to land at {lands:.3}"));
        self.world.spawn_at(lands, async move {
            if reply.send(effect.await).is_err() {
                world.saw(Seen::LateWrite);
            }
        });
        self.risk_death().await;
        if self.world.strikes(|weather| weather.ambiguity) {
            if self.world.dice.chance(0.5) {
                let _ = replied.await;
                self.world.saw(Seen::LostReply);
            }
            return Err(injected("no reply came"));
        }
        let result = replied.await.unwrap_or_else(|_| Err(injected("the store panicked")));
        self.await_reply().await;
        result
    }

    /// Usually within the story's pace. A stall lets a whole activation pass, or a grace period.
    pub fn latency(&self, longest: SignedDuration) -> SignedDuration {
        let World { dice, story, .. } = &*self.world;
        if !self.world.strikes(|weather| weather.stall) {
            return dice.up_to(story.pace);
        }
        self.world.saw(Seen::Stall);
        dice.up_to(longest.min(if dice.chance(0.8) { story.pace * 40 } else { LONGEST_STALL }))
    }

    async fn send(&self) -> Result<()> {
        self.world.saw(Seen::Call);
        assert!(self.world.calls() < MAX_CALLS, "{self} is in an endless loop");
        self.risk_death().await;
        if self.world.strikes(|weather| weather.throttle) {
            self.world.saw(Seen::Throttle);
            return Err(injected("throttled"));
        }
        Ok(())
    }

    /// The next call waits anyway, so this matters only to what reads the clock in between.
    async fn await_reply(&self) {
        if self.world.dice.chance(0.25) {
            self.world.time.sleep(self.latency(LONGEST_STALL)).await;
        }
    }

    async fn risk_death(&self) {
        if self.role != Role::Query && self.world.strikes(|weather| weather.kill) {
            self.world.note(format_args!("{self} dies"));
            self.world.saw(Seen::Kill);
            self.killed.notify_one();
            pending().await
        }
    }
}

impl Clock for Process {
    fn now(&self) -> Timestamp {
        self.world.time.now() + self.skew
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}#{}", self.role, self.number)
    }
}

fn injected(cause: &str) -> StoreError {
    StoreError::new("reach storage", cause)
}
