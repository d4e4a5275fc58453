//! What a query costs once the largest tenant has had a million events since its build.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use sparse_index_testkit::{Latency, LiveIndex, ask};

use crate::{
    day::stream,
    lake::{LARGEST_TENANT, Lake},
};

const EVENTS: usize = 1_000_000;
const BATCH_SIZE: usize = 1_000;
/// The amount depends on how long ago the last checkpoint was. These span more than one.
const BATCHES_ASKED_AFTER: usize = 30;

pub async fn measure(lake: &Lake) -> Result<()> {
    let is_wanted = |tenant: &str| tenant == LARGEST_TENANT;
    let (mut days, mut count) = (0, 0);
    // A small lake has fewer.
    while count < EVENTS && days + 1 < lake.days() {
        count += lake.day(days, is_wanted)?.len();
        days += 1;
    }
    let index = LiveIndex::new(&lake.build_without_last(days).await?, 1, Latency::default()).await;
    let (writer, events) = (index.writer(0), lake.last_days(days, is_wanted)?);
    let (early, late) = events.split_at(count.saturating_sub(BATCHES_ASKED_AFTER * BATCH_SIZE));
    stream(&writer, early, BATCH_SIZE).await?;

    let (request, warm) = (json!({"tenant": LARGEST_TENANT, "days": 30}), index.reader());
    ask(&warm, &request).await;
    let (mut least, mut most, mut times) = (u64::MAX, 0, Vec::new());
    for batch in late.chunks(BATCH_SIZE) {
        writer.ingest(batch).await?;
        index.meter.take();
        ask(&index.reader(), &request).await;
        let bytes = index.meter.take().bytes_read;
        (least, most) = (least.min(bytes), most.max(bytes));

        let started = Instant::now();
        ask(&warm, &request).await;
        times.push(started.elapsed());
    }
    times.sort();
    println!(
        "\nAfter {count} events of one tenant over {days} days, a cold query reads {} to {} KB of \
         the delta table. A warm one that finds a new batch takes a median of {:.1?}.",
        least / 1_000,
        most.div_ceil(1_000),
        times.get(times.len() / 2).copied().unwrap_or_default(),
    );
    lake.check(&index, is_wanted).await
}
