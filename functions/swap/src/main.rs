//! The swap function: validates and activates a filled table, takes requests to activate and roll
//! back, and reconciles on a schedule.

mod action;
mod health;
mod rollback;

use std::{process::ExitCode, slice};

use functions_common::{Outcome, Worker, failure};
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde::Serialize;
use serde_json::Value;
use sparse_index_aws::telemetry::{self, Metric};
use sparse_index_core::{GenerationId, error_chain};
use sparse_index_store as store;
use sparse_index_update::activation::{RequestError, Run};

use crate::action::Action;

const REPEATED: &str = "this request came before, and the active generation has changed since";

#[derive(Serialize)]
#[serde(untagged)]
enum Reply {
    Reconciled(Outcome),
    /// The request was recorded, and taken as far as swap can take it.
    Accepted {
        requested: GenerationId,
        #[serde(flatten)]
        outcome: Outcome,
    },
    /// The request was recorded, and the next reconcile carries on with it.
    Interrupted {
        requested: GenerationId,
        interrupted: String,
    },
    /// The request was not taken, and would not be if it came again.
    Declined {
        declined: String,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    telemetry::init_logs();
    telemetry::exit_code(serve().await)
}

async fn serve() -> Result<(), lambda_runtime::Error> {
    let worker = Worker::from_env().await?;
    lambda_runtime::run(service_fn(|event| handle(&worker, event))).await
}

async fn handle(worker: &Worker, event: LambdaEvent<Value>) -> Result<Reply, Diagnostic> {
    let run = worker.run(&event.context)?;
    let reply = match Action::parse(&event.payload).map_err(failure)? {
        Action::Reconcile {} => swap(worker, &run).await.map(Reply::Reconciled),
        Action::Rollback {} => {
            let request = rollback::request_once(&worker.stack, &run, &event.context.request_id);
            match request.await.transpose() {
                Some(request) => follow_up(worker, &run, request).await,
                None => Ok(Reply::Declined { declined: REPEATED.to_owned() }),
            }
        }
        Action::Activate { generation, force } => {
            follow_up(worker, &run, run.request(generation, force).await).await
        }
    };
    // Also after a failure, which is when the index grows old.
    if let Err(error) = health::record(worker, &run).await {
        tracing::warn!("the index's health is unknown: {}", error_chain(&error));
    }
    reply.map_err(failure)
}

/// Fails only if the request may not have been recorded, since a failure invites a repeat.
async fn follow_up(
    worker: &Worker,
    run: &Run,
    request: Result<GenerationId, RequestError>,
) -> store::Result<Reply> {
    Ok(match request {
        Ok(requested) => match swap(worker, run).await {
            Ok(outcome) => Reply::Accepted { requested, outcome },
            Err(error) => {
                let interrupted = error_chain(&error);
                tracing::error!(%requested, "{interrupted}");
                Reply::Interrupted { requested, interrupted }
            }
        },
        Err(RequestError::Store(error)) => return Err(error),
        Err(reason) => {
            match &reason {
                RequestError::Refused(refusal) => worker.record_refusals(slice::from_ref(refusal)),
                reason => tracing::warn!("{reason}"),
            }
            Reply::Declined { declined: reason.to_string() }
        }
    })
}

async fn swap(worker: &Worker, run: &Run) -> store::Result<Outcome> {
    let report = run.swap().await?;
    worker.record(Metric::Activations, report.activated.is_some().into());
    let outcome = worker.conclude(&report);
    worker.wake(report.next).await?;
    Ok(outcome)
}
