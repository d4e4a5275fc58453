//! One invocation: apply the events, set the bad records aside, and say how far that came.

use std::time::Duration;

use functions_common::{deadline, failure};
use jiff::SignedDuration;
use lambda_runtime::{Context, Diagnostic, LambdaEvent};
use serde_json::{Value, json};
use sparse_index_aws::telemetry::Metric;
use sparse_index_core::StoreError;
use sparse_index_store::{Clock, SystemClock};
use sparse_index_update::stream::Stream;
use tokio::time::timeout;

use crate::{
    batch::{Batch, Payload},
    sources::Readers,
};

/// The time left at which each stage is given up. Lambda would end the process instead, and with it
/// the caches that let the retry get further.
const AFTER_EVENTS: SignedDuration = SignedDuration::from_secs(5);
const AFTER_REJECTED: SignedDuration = SignedDuration::from_secs(1);

pub struct Handler {
    pub index: String,
    pub readers: Readers,
    pub stream: Stream,
}

/// The first record that is not acknowledged. Lambda sends it again, with all after it.
struct Setback {
    position: usize,
    cause: Diagnostic,
}

impl Handler {
    pub async fn handle(&self, event: LambdaEvent<Payload>) -> Result<Value, Diagnostic> {
        let mut batch = Batch::sort(event.payload, &self.readers).map_err(failure)?;
        let judged = timeout(
            time_until(AFTER_EVENTS, &event.context)?,
            self.stream.gate.judge(&batch.events),
        );
        let verdicts = judged.await.unwrap_or_else(|_| Err(out_of_time("check the batch's names")));
        batch.obey(verdicts.map_err(failure)?);
        let events_limit = time_until(AFTER_EVENTS, &event.context)?;
        let mut setback = self.ingest(&batch, events_limit).await.err();

        // Later records come again, and would then be set aside twice.
        let rejected_limit = time_until(AFTER_REJECTED, &event.context)?;
        let kept = self.set_aside(&batch, acknowledged(&batch, &setback), rejected_limit).await;
        setback = kept.err().or(setback);
        self.measure(&batch, acknowledged(&batch, &setback));

        let Some(Setback { position, cause }) = setback else {
            return Ok(json!({"batchItemFailures": []}));
        };
        match batch.sequence_numbers.get(position) {
            Some(Some(number)) if position > 0 => {
                tracing::error!(acknowledged = position, "{}", cause.error_message);
                Ok(json!({"batchItemFailures": [{"itemIdentifier": number}]}))
            }
            // This retries the whole batch too, and shows among the function's errors. Kafka's
            // trigger takes no other way.
            _ => Err(cause),
        }
    }

    async fn ingest(&self, batch: &Batch, limit: Duration) -> Result<(), Setback> {
        let (first, cause) = match timeout(limit, self.stream.ingest(&batch.events)).await {
            Ok(Ok(applied)) => {
                self.count(Metric::StreamEventsWaiting, applied.waiting);
                self.count(Metric::StreamReadsSaved, applied.reads_saved);
                return Ok(());
            }
            Ok(Err(interrupted)) => (interrupted.first, failure(interrupted.cause)),
            Err(_) => (0, failure(out_of_time("apply the batch"))),
        };
        Err(Setback { position: batch.event_positions.get(first).copied().unwrap_or(0), cause })
    }

    /// Keeps the rejected records that come before position `end`.
    async fn set_aside(&self, batch: &Batch, end: usize, limit: Duration) -> Result<(), Setback> {
        let (positions, rejected) = batch.rejected(end);
        let Some(first) = rejected.first() else { return Ok(()) };
        let kept = timeout(limit, self.stream.set_aside(&rejected)).await;
        kept.unwrap_or_else(|_| Err(out_of_time("set records aside")))
            .map_err(|error| Setback { position: positions[0], cause: failure(error) })?;
        tracing::warn!(records = rejected.len(), "set aside; the first because {}", first.reason);
        Ok(())
    }

    fn measure(&self, batch: &Batch, acknowledged: usize) {
        let [events, rejected, ignored] = batch.counts(acknowledged);
        self.count(Metric::StreamEvents, events as u64);
        self.count(Metric::StreamRecordsRejected, rejected as u64);
        self.count(Metric::StreamRecordsIgnored, ignored as u64);
        if let Some(arrival) = batch.first_arrival {
            let lag = SystemClock.now().duration_since(arrival).as_secs();
            Metric::StreamLagSeconds.record(&self.index, lag.max(0).unsigned_abs());
        }
    }

    /// Each line of the log is paid for, and most batches have nothing to add to most counts.
    fn count(&self, metric: Metric, count: u64) {
        if count > 0 {
            metric.record(&self.index, count);
        }
    }
}

fn acknowledged(batch: &Batch, setback: &Option<Setback>) -> usize {
    setback.as_ref().map_or(batch.sequence_numbers.len(), |setback| setback.position)
}

/// How long it is until only `reserve` is left.
fn time_until(reserve: SignedDuration, context: &Context) -> Result<Duration, Diagnostic> {
    let left = deadline(context).map_err(failure)?.duration_since(SystemClock.now());
    Ok(Duration::try_from(left - reserve).unwrap_or_default())
}

fn out_of_time(action: &str) -> StoreError {
    StoreError::new(action, "the invocation ran out of time; a retry goes on from what was stored")
}
