//! The metrics of states, which keep an alarm on for as long as its cause lasts.

use functions_common::Worker;
use sparse_index_activation::Run;
use sparse_index_aws::telemetry::Metric;
use sparse_index_core::{GenerationId, manifest::Summary};
use sparse_index_service::{Status, store};

/// One page of a listing.
const MOST_BATCHES_COUNTED: usize = 1_000;

pub async fn record(worker: &Worker, run: &Run) -> store::Result<()> {
    let (state, now) = (run.store.control.read().await?, run.clock.now());
    if let Some(active) = Status::new(state, now).active {
        let age = |of: &GenerationId| now.duration_since(of.started()).as_secs().max(0) as u64;
        worker.record(Metric::IndexAgeSeconds, age(&active.summary.generation));
        if run.store.live.is_some() {
            worker.record(Metric::BuildAgeSeconds, age(&last_build(&active.summary)));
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

/// The full build that made the repeats and paths, or else the build that folds have added to.
fn last_build(Summary { generation, extras, .. }: &Summary) -> GenerationId {
    match extras {
        Some(extras) => extras.built_by.clone(),
        None => generation.family().parse().unwrap_or_else(|_| generation.clone()),
    }
}
