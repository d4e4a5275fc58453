//! What the functions write to standard output for CloudWatch: logs and metrics, a JSON line each.

use std::{
    error::Error,
    io::{self, Write},
    process::ExitCode,
};

use serde_json::json;
use sparse_index_core::error_chain;
use sparse_index_store::{Clock, SystemClock};
use tracing::Level;

const NAMESPACE: &str = "SparseIndex";
const DIMENSION: &str = "Index";

/// Sends `tracing` events to the log, each with the request id from the runtime's span.
pub fn init_logs() {
    let logs = tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false);
    logs.with_max_level(Level::INFO).init();
}

/// What the stack's alarms and dashboard watch. Each has this name in CloudWatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// The time since the active generation's build began.
    IndexAgeSeconds,
    /// The time since the build behind the active generation's folds began.
    BuildAgeSeconds,
    /// Generations made active.
    Activations,
    /// Generations turned down.
    GenerationRefused,
    /// Pages written to a table.
    ItemsWritten,
    /// Tenants that missed the query function's cache.
    TenantsFetched,
    /// 1 if the index has a stream and its active generation is not live, or else 0.
    NotLive,
    /// Batches that Lambda gave up on, and that have not been redriven.
    DiscardedBatches,
    /// Events that the stream function acknowledged.
    StreamEvents,
    /// Events dated after today, which do not count yet.
    StreamEventsWaiting,
    /// Records that were set aside.
    StreamRecordsRejected,
    /// Removals, and items of other kinds.
    StreamRecordsIgnored,
    /// Reads of a user's state that the bloom filter spared.
    StreamReadsSaved,
    /// The age of a batch's first record at the end of its invocation.
    StreamLagSeconds,
    /// Events that a fold merged.
    FoldedEvents,
    /// 1 if a fold was at or past the limits of its function, or else 0.
    FoldOutgrown,
}

impl Metric {
    /// Records a value for the index of this name, in CloudWatch's embedded metric format.
    pub fn record(self, index: &str, value: u64) {
        let name = format!("{self:?}");
        let unit = if name.ends_with("Seconds") { "Seconds" } else { "Count" };
        let line = json!({
            "_aws": {
                "Timestamp": SystemClock.now().as_millisecond(),
                "CloudWatchMetrics": [{
                    "Namespace": NAMESPACE,
                    "Dimensions": [[DIMENSION]],
                    "Metrics": [{"Name": name, "Unit": unit}],
                }],
            },
            DIMENSION: index,
            &name: value,
        });
        // Not through `tracing`, which would wrap it. A lost metric must not fail the work.
        let _ = writeln!(io::stdout().lock(), "{line}");
    }
}

/// Logs why a function could not start or go on. `main` returns the result.
pub fn exit_code(served: Result<(), Box<dyn Error + Send + Sync>>) -> ExitCode {
    let Err(error) = served else { return ExitCode::SUCCESS };
    tracing::error!("{}", error_chain(&*error));
    ExitCode::FAILURE
}
