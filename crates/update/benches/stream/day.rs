//! One writer streams the last day onto a build of the days before.

use std::time::Instant;

use anyhow::{Result, ensure};
use sparse_index_core::raw::RawEvent;
use sparse_index_testkit::{Latency, LiveIndex, Memory, Method};
use sparse_index_update::stream::{Applied, Stream};

use crate::lake::Lake;

/// The trigger's largest batch, and what a second brings at two lower rates.
const BATCH_SIZES: [usize; 3] = [1_000, 100, 10];

pub async fn measure(lake: &Lake, built: &Memory, events: &[RawEvent]) -> Result<()> {
    println!("A day of {} events. Units and requests are per event.\n", events.len());
    println!(
        "batch\tevents/s\tusers changed\twrite units\tread units\tS3 writes\tS3 reads\t\
         state reads saved\twrite units when sent again"
    );
    for size in BATCH_SIZES {
        let index = LiveIndex::new(&built.fork(), 1, Latency::default()).await;
        let (writer, started) = (index.writer(0), Instant::now());
        let applied = stream(&writer, events, size).await?;
        let rate = events.len() as f64 / started.elapsed().as_secs_f64();
        let usage = index.meter.take();
        let [control_reads, file_reads] =
            [Method::ReadControl, Method::ReadFile].map(|method| index.calls.count(method) as u64);

        stream(&writer, events, size).await?;
        let units_again = index.meter.take().write_units;
        let each = |count: u64| count as f64 / events.len() as f64;
        let saved = applied.reads_saved as f64 / (applied.reads_saved + applied.states_read) as f64;
        println!(
            "{size}\t{rate:.0}\t{:.3}\t{:.3}\t{:.3}\t{:.4}\t{:.4}\t{:.1}%\t{units_again}",
            each(applied.users_changed),
            each(usage.write_units),
            each(usage.read_units + control_reads),
            each(usage.journal_writes),
            each(file_reads),
            100.0 * saved,
        );
        ensure!(units_again == 0, "events that changed nothing were written");
        lake.check(&index, |_| true).await?;
    }
    Ok(())
}

pub async fn stream(writer: &Stream, events: &[RawEvent], batch_size: usize) -> Result<Applied> {
    let mut applied = Applied::default();
    for batch in events.chunks(batch_size) {
        applied += writer.ingest(batch).await?;
    }
    Ok(applied)
}
