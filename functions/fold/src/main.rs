//! The fold function: on a schedule, makes the next generation from the active one and the journal.

use std::{env, process::ExitCode, sync::Arc};

use functions_common::{deadline, failure};
use lambda_runtime::{Context, Diagnostic, LambdaEvent, service_fn};
use serde::{Serialize, de::IgnoredAny};
use sparse_index_aws::{
    Stack,
    telemetry::{self, Metric},
};
use sparse_index_core::GenerationId;
use sparse_index_local::Staging;
use sparse_index_store::SystemClock;
use sparse_index_update::fold::{Fold, FoldError, Folding};

/// A build makes many small allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const THREADS: usize = 6;
const DISK_VARIABLE: &str = "SPARSE_INDEX_DISK_MB";
/// What Lambda gives a function that asks for nothing.
const LEAST_DISK_MB: u64 = 512;

#[derive(Serialize)]
#[serde(untagged)]
enum Reply {
    Folded { generation: GenerationId, events: u64 },
    Skipped { skipped: String },
}

#[tokio::main]
async fn main() -> ExitCode {
    telemetry::init_logs();
    telemetry::exit_code(serve().await)
}

async fn serve() -> Result<(), lambda_runtime::Error> {
    let disk_mb = env::var(DISK_VARIABLE).map_or(Ok(LEAST_DISK_MB), |text| text.parse());
    let disk_mb = disk_mb.map_err(|_| format!("{DISK_VARIABLE} must be a whole number"))?;
    let stack = Stack::from_env().await?;
    let handler = |event: LambdaEvent<IgnoredAny>| handle(&stack, disk_mb, event.context);
    lambda_runtime::run(service_fn(handler)).await
}

async fn handle(stack: &Stack, disk_mb: u64, context: Context) -> Result<Reply, Diagnostic> {
    // It also removes what a killed run has left.
    let scratch = Staging::create(&env::temp_dir().join("sparse-index")).map_err(failure)?;
    let fold = Fold {
        store: stack.store(),
        clock: Arc::new(SystemClock),
        deadline: deadline(&context).map_err(failure)?,
        scratch: scratch.path().to_owned(),
        disk_bytes: disk_mb << 20,
        // The other half is for the base's files and one tenant's rows.
        memory_bytes: (u64::from(context.env_config.memory.unsigned_abs()) << 20) / 2,
        threads: THREADS,
    };
    let record = |metric: Metric, value| metric.record(&stack.config().name, value);
    match fold.run().await {
        Ok(Folding { generation, events, is_at_limit }) => {
            tracing::info!(%generation, events, is_at_limit, "the fold is stored");
            record(Metric::FoldedEvents, events);
            record(Metric::FoldOutgrown, is_at_limit.into());
            Ok(Reply::Folded { generation, events })
        }
        Err(reason @ FoldError::Outgrown(_)) => {
            tracing::error!("{reason}");
            record(Metric::FoldOutgrown, 1);
            Ok(Reply::Skipped { skipped: reason.to_string() })
        }
        Err(FoldError::Skip(reason)) => {
            tracing::warn!("nothing was folded: {reason}");
            Ok(Reply::Skipped { skipped: reason.to_string() })
        }
        Err(error) => Err(failure(error)),
    }
}
