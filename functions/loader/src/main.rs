//! The loader function: fills the inactive table with the newest generation, then wakes swap.

mod trigger;

use std::process::ExitCode;

use functions_common::{Outcome, Worker, failure};
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde_json::Value;
use sparse_index_aws::telemetry::{self, Metric};
use sparse_index_core::GenerationId;
use sparse_index_store as store;
use sparse_index_update::activation::{Report, Run};

use crate::trigger::Trigger;

#[tokio::main]
async fn main() -> ExitCode {
    telemetry::init_logs();
    telemetry::exit_code(serve().await)
}

async fn serve() -> Result<(), lambda_runtime::Error> {
    let worker = Worker::from_env().await?;
    lambda_runtime::run(service_fn(|event| handle(&worker, event))).await
}

async fn handle(worker: &Worker, event: LambdaEvent<Value>) -> Result<Outcome, Diagnostic> {
    let run = worker.run(&event.context)?;
    let report = match Trigger::parse(&event.payload).map_err(failure)? {
        Trigger::Arrived(generations) => offer_and_load(&run, &generations).await,
        Trigger::Continue => run.load().await,
        Trigger::Unrelated => Ok(Report::default()),
    };
    let report = report.map_err(failure)?;
    worker.record(Metric::ItemsWritten, report.pages_written);
    let outcome = worker.conclude(&report);
    worker.wake(report.next).await.map_err(failure)?;
    Ok(outcome)
}

async fn offer_and_load(run: &Run, generations: &[GenerationId]) -> store::Result<Report> {
    let mut too_late = Vec::new();
    for generation in generations {
        too_late.extend(run.offer(generation).await?);
    }
    let mut report = run.load().await?;
    report.refused.extend(too_late);
    Ok(report)
}
