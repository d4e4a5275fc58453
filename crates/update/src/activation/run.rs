//! One invocation of the loader or of swap: take the lease, work, and record how far it came.

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use sparse_index_core::{GenerationId, StoreError};
use sparse_index_store::{
    Clock, Result, Store,
    control::{ControlState, Job, Lease, Refusal, Stage},
};

use super::{after_swap, state};

/// A run checkpoints once it has less than this left.
const RESERVE: SignedDuration = SignedDuration::from_secs(30);
/// How long after a run's end its last write may still land, clock skew included.
const IN_FLIGHT: SignedDuration = SignedDuration::from_secs(30);

/// One invocation, with what it may assume about time.
pub struct Run {
    /// The index.
    pub store: Store,
    /// The time.
    pub clock: Arc<dyn Clock>,
    /// Unique to this invocation, even among retries of one event.
    pub owner: String,
    /// When the run is killed. `None` means that the caller holds a lock that keeps all other
    /// runs out, so any lease is a dead run's.
    pub deadline: Option<Timestamp>,
    /// A generation whose users or tenants fell by more than this is refused unless forced.
    pub max_shrink_percent: u8,
}

/// What a run did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The generation that it made active.
    pub activated: Option<GenerationId>,
    /// The generations that it turned down.
    pub refused: Vec<Refusal>,
    /// The pages that it wrote.
    pub pages_written: u64,
    /// What should run now.
    pub next: Next,
}

/// What the index is waiting for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Next {
    /// Nothing.
    #[default]
    Idle,
    /// A call of [`Run::load`].
    Load,
    /// A call of [`Run::swap`].
    Swap,
    /// The run that holds the lease, which hands on when it ends. If it died, the next scheduled
    /// swap takes over.
    Busy,
}

/// Why work on a job ended early.
pub(crate) enum Stop {
    OutOfTime,
    /// A request replaced the job.
    Superseded,
    Refused(String),
    Failed(StoreError),
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Stop {
        Stop::Failed(error)
    }
}

impl Run {
    /// The loader: picks the newest acceptable generation and fills the inactive table with it.
    pub async fn load(&self) -> Result<Report> {
        self.plan_and_work(Next::Load).await
    }

    /// Swap, which also reconciles: validates and activates a filled table, republishes the
    /// pointer, finds generations whose trigger was lost, and opens and closes epochs.
    pub async fn swap(&self) -> Result<Report> {
        after_swap::publish(&*self.store.control).await?;
        let mut report = self.plan_and_work(Next::Swap).await?;
        if report.next != Next::Idle {
            self.tend_epochs().await?;
        } else if !self.catch_up().await? {
            report.next = Next::Swap;
        } else {
            self.sweep().await?;
        }
        Ok(report)
    }

    /// Removes the generations that may have an erased user, and says whether none is left.
    pub async fn sweep(&self) -> Result<bool> {
        // A build that began before it may store its files at any later time.
        if self.store.control.read().await?.erasure.is_none() {
            return Ok(true);
        }
        after_swap::prune(&self.store).await?;
        Ok(!self.store.control.read().await?.must_sweep)
    }

    /// Does the work of both on the current job, and starts no other.
    pub async fn finish_job(&self) -> Result<Report> {
        let mut report = Report { next: self.next().await?, ..Report::default() };
        while let role @ (Next::Load | Next::Swap) = report.next {
            self.work(role, &mut report).await?;
            report.next = self.next().await?;
        }
        Ok(report)
    }

    /// What the index is waiting for now.
    pub async fn next(&self) -> Result<Next> {
        Ok(self.waiting_for(&self.store.control.read().await?))
    }

    async fn plan_and_work(&self, role: Next) -> Result<Report> {
        let mut report = Report::default();
        self.plan(&mut report).await?;
        if self.work(role, &mut report).await? {
            // A generation that arrived meanwhile found the lease taken, and relies on this.
            self.plan(&mut report).await?;
        }
        report.next = self.next().await?;
        Ok(report)
    }

    /// Works on the job if it is waiting for `role`, and says whether it was.
    async fn work(&self, role: Next, report: &mut Report) -> Result<bool> {
        let Some(mut job) = self.claim(role).await? else { return Ok(false) };
        let outcome = match role {
            Next::Swap => self.prepare(&mut job).await,
            _ => self.fill(&mut job, report).await,
        };
        job.claimed = false;
        match outcome {
            Ok(()) if role == Next::Swap => self.activate(&job, report).await?,
            Ok(()) | Err(Stop::OutOfTime | Stop::Superseded) => {
                self.release(&job, |state| state.job = Some(job.clone())).await?;
            }
            Err(Stop::Refused(reason)) => self.turn_down(&job, &reason, report).await?,
            Err(Stop::Failed(error)) => {
                // If this fails too, the lease runs out by itself.
                let _ = self.cut_lease_short().await;
                return Err(error);
            }
        }
        Ok(true)
    }

    async fn prepare(&self, job: &mut Job) -> std::result::Result<(), Stop> {
        self.validate(job).await?;
        self.replay(&job.slot, Some(job)).await
    }

    async fn activate(&self, job: &Job, report: &mut Report) -> Result<()> {
        let now = self.clock.now();
        let state = self.release(job, |state| state::activate(state, job, now)).await?;
        if state.active.as_ref() == Some(&job.slot) {
            report.activated = Some(job.slot.generation().clone());
            after_swap::publish(&*self.store.control).await?;
            if let Err(error) = after_swap::prune(&self.store).await {
                tracing::warn!("old generations stay until the next swap: {error}");
            }
        }
        Ok(())
    }

    async fn turn_down(&self, job: &Job, reason: &str, report: &mut Report) -> Result<()> {
        let refusal = state::refusal(job.slot.generation(), reason, self.clock.now());
        let state = self.release(job, |state| {
            if state.standby.take_if(|standby| *standby == job.slot).is_some() {
                // The table was left from before and has gone bad; the files may be fine.
                state::start_load(state, job.slot.summary.clone(), job.cause);
            } else {
                state.job = None;
                state::refuse(state, &refusal);
            }
        });
        report.refused.extend(state.await?.refusals.contains(&refusal).then(|| refusal.clone()));
        self.sweep().await?;
        Ok(())
    }

    fn waiting_for(&self, state: &ControlState) -> Next {
        match &state.job {
            None => Next::Idle,
            Some(_) if self.is_leased_to_another(state) => Next::Busy,
            Some(Job { stage: Stage::Validating { .. }, .. }) => Next::Swap,
            Some(_) => Next::Load,
        }
    }

    pub(crate) fn is_leased_to_another(&self, state: &ControlState) -> bool {
        let is_live = |lease: &Lease| lease.owner != self.owner && lease.until > self.clock.now();
        self.deadline.is_some() && state.lease.as_ref().is_some_and(is_live)
    }

    fn holds_lease(&self, state: &ControlState) -> bool {
        state.lease.as_ref().is_some_and(|lease| lease.owner == self.owner)
    }

    /// The lease outlasts the deadline: table writes are unconditional, so a run that could
    /// outlive its lease could write into a table that has since become active.
    async fn claim(&self, role: Next) -> Result<Option<Job>> {
        let until = self.deadline.unwrap_or_else(|| self.clock.now()) + IN_FLIGHT;
        state::update(&*self.store.control, |state| {
            if self.waiting_for(state) != role {
                // Only after a claim that reported a conflict but was stored.
                state.lease.take_if(|lease| lease.owner == self.owner);
                return None;
            }
            state.lease = Some(Lease { owner: self.owner.clone(), until });
            let job = state.job.as_mut()?;
            job.claimed = true;
            Some(job.clone())
        })
        .await
    }

    /// Gives up the lease and, if `job` is still the job, records its outcome in the same write.
    async fn release(&self, job: &Job, record: impl Fn(&mut ControlState)) -> Result<ControlState> {
        state::update(&*self.store.control, |state| {
            if self.holds_lease(state) {
                state.lease = None;
                if state::has_job(state, job) {
                    record(state);
                }
            }
            state.clone()
        })
        .await
    }

    /// Lets a retry start soon, but not before a write that timed out has landed.
    async fn cut_lease_short(&self) -> Result<()> {
        let until = self.clock.now() + IN_FLIGHT;
        state::update(&*self.store.control, |state| {
            if self.holds_lease(state) {
                state.lease = Some(Lease { owner: self.owner.clone(), until });
            }
        })
        .await
    }

    /// Called after each step, so that every run makes progress.
    pub(crate) fn check_time(&self) -> std::result::Result<(), Stop> {
        self.time_left().map(drop)
    }

    /// How long it is until the run must checkpoint.
    pub(crate) fn time_left(&self) -> std::result::Result<Duration, Stop> {
        let Some(deadline) = self.deadline else { return Ok(Duration::MAX) };
        let left = deadline.duration_since(self.clock.now()) - RESERVE;
        left.is_positive().then(|| left.unsigned_abs()).ok_or(Stop::OutOfTime)
    }
}
