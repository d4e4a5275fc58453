//! Writers share the largest tenant's day, as fast as a table with latency lets them. The time is
//! simulated, so the figures follow from that latency and not from the machine.

use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;
use sparse_index_core::raw::RawEvent;
use sparse_index_testkit::{Latency, LiveIndex, Memory};
use tokio::time::Instant;

use crate::lake::{LARGEST_TENANT, Lake};

const LATENCY: Latency =
    Latency { read: Duration::from_millis(6), write: Duration::from_millis(20) };
const BATCH_SIZE: usize = 100;

pub async fn measure(lake: &Lake, built: &Memory, day: &[RawEvent]) -> Result<()> {
    let events = Vec::from_iter(day.iter().filter(|it| it.tenant == LARGEST_TENANT).cloned());
    println!(
        "\n{} events of one tenant, in batches of {BATCH_SIZE}. A read takes {:?} and a commit {:?}.\n",
        events.len(),
        LATENCY.read,
        LATENCY.write
    );
    println!("writers\tlanes\tevents/s\tslowest batch\twrite units per event");
    for (writers, lanes) in [(1, 1), (4, 1), (16, 1), (16, 4), (16, 16)] {
        let index = LiveIndex::new(&built.fork(), lanes, LATENCY).await;
        let started = Instant::now();
        let shards = events.chunks(events.len().div_ceil(writers)).zip(0..);
        let slowest = try_join_all(shards.map(|(shard, seed)| write(&index, shard, seed))).await?;
        println!(
            "{writers}\t{lanes}\t{:.0}\t{:.2} s\t{:.2}",
            events.len() as f64 / started.elapsed().as_secs_f64(),
            slowest.into_iter().max().unwrap_or_default().as_secs_f64(),
            index.meter.take().write_units as f64 / events.len() as f64,
        );
        lake.check(&index, |tenant| tenant == LARGEST_TENANT).await?;
    }
    Ok(())
}

/// Fails unless every batch is acknowledged at the first try. Gives the longest that one took.
async fn write(index: &LiveIndex, shard: &[RawEvent], seed: u64) -> Result<Duration> {
    let (writer, mut slowest) = (index.writer(seed), Duration::ZERO);
    for batch in shard.chunks(BATCH_SIZE) {
        let started = Instant::now();
        writer.ingest(batch).await?;
        slowest = slowest.max(started.elapsed());
    }
    Ok(slowest)
}
