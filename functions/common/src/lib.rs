//! What the functions that write share: deadlines and errors, making a [`Run`], and acting on its
//! [`Report`].

use std::{error::Error, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use lambda_runtime::{Context, Diagnostic};
use serde::Serialize;
use sparse_index_aws::{OpenError, Stack, telemetry::Metric};
use sparse_index_core::{GenerationId, error_chain};
use sparse_index_store::{self as store, Clock, Store, SystemClock, control::Refusal};
use sparse_index_update::activation::{Next, Report, Run};

/// What a function keeps between invocations.
pub struct Worker {
    /// The index that it works on.
    pub stack: Stack,
    store: Store,
}

/// What a run did, as an invocation returns it.
#[derive(Debug, Serialize)]
pub struct Outcome {
    activated: Option<GenerationId>,
    refused: Vec<Refusal>,
    items_written: u64,
    next: &'static str,
}

impl Worker {
    /// The worker of the stack that this function belongs to.
    pub async fn from_env() -> Result<Worker, OpenError> {
        let stack = Stack::from_env().await?;
        Ok(Worker { store: stack.store(), stack })
    }

    /// The run of one invocation.
    pub fn run(&self, context: &Context) -> Result<Run, Diagnostic> {
        Ok(Run {
            store: self.store.clone(),
            clock: Arc::new(SystemClock),
            // Lambda's retries of an event share its request id.
            owner: format!("{}/{:016x}", context.request_id, fastrand::u64(..)),
            deadline: Some(deadline(context).map_err(failure)?),
            max_shrink_percent: self.stack.config().max_shrink_percent,
        })
    }

    /// Records a metric of this index.
    pub fn record(&self, metric: Metric, value: u64) {
        metric.record(&self.stack.config().name, value);
    }

    /// Logs and counts generations that were turned down.
    pub fn record_refusals(&self, refusals: &[Refusal]) {
        for refusal in refusals {
            tracing::warn!(generation = %refusal.generation, "{refusal}");
        }
        self.record(Metric::GenerationRefused, refusals.len() as u64);
    }

    /// Logs what a run did.
    pub fn conclude(&self, report: &Report) -> Outcome {
        self.record_refusals(&report.refused);
        let next = match report.next {
            Next::Idle => "idle",
            Next::Load => "load",
            Next::Swap => "swap",
            Next::Busy => "busy",
        };
        let Report { activated, refused, pages_written: items_written, .. } = report.clone();
        let generation = activated.as_ref().map(GenerationId::as_str);
        tracing::info!(activated = generation, items_written, next, "the run ended");
        Outcome { activated, refused, items_written, next }
    }

    /// Starts the function that the index is waiting for, if any.
    pub async fn wake(&self, next: Next) -> store::Result<()> {
        match next {
            Next::Load => self.stack.wake_loader().await,
            Next::Swap => self.stack.wake_swap().await,
            Next::Idle | Next::Busy => Ok(()),
        }
    }
}

/// Lambda sends the deadline as a time, but `cargo lambda watch` sends the time left.
pub fn deadline(context: &Context) -> Result<Timestamp, jiff::Error> {
    let sent = SignedDuration::from_millis(context.deadline.cast_signed());
    let is_time_left = sent < SignedDuration::from_hours(24);
    if is_time_left { SystemClock.now() } else { Timestamp::UNIX_EPOCH }.checked_add(sent)
}

/// Fails an invocation with all of an error's causes, which the runtime logs.
pub fn failure<E: Error>(error: E) -> Diagnostic {
    Diagnostic {
        error_type: std::any::type_name::<E>().to_owned(),
        error_message: error_chain(&error),
    }
}
