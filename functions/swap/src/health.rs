//! The metrics of states, which keep an alarm on for as long as its cause lasts.

use functions_common::Worker;
use sparse_index_aws::telemetry::Metric;
use sparse_index_core::{GenerationId, layers::oldest_build};
use sparse_index_service::Status;
use sparse_index_store as store;
use sparse_index_update::activation::Run;

/// One page of a listing.
const MOST_BATCHES_COUNTED: usize = 1_000;

pub async fn record(worker: &Worker, run: &Run) -> store::Result<()> {
    let (state, now) = (run.store.control.read().await?, run.clock.now());
    if let Some(active) = Status::new(state, now).active {
        let age = |of: &GenerationId| now.duration_since(of.started()).as_secs().max(0) as u64;
        worker.record(Metric::IndexAgeSeconds, age(&active.summary.generation));
        if run.store.live.is_some() {
            worker.record(Metric::BuildAgeSeconds, age(&oldest_build(&active.summary)));
            worker.record(Metric::NotLive, (active.live != Some(true)).into());
            if let Some(reason) = active.not_live_reason {
                tracing::warn!("the index is not live: {reason}");
            }
        }
    }
    if let Some(backlog) = worker.stack.backlog() {
        let batches = backlog.discarded.list("", MOST_BATCHES_COUNTED).await?;
        worker.record(Metric::DiscardedBatches, batches.len() as u64);
    }
    Ok(())
}
