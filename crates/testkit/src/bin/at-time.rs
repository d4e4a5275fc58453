//! `at-time TIME INDEX query|ingest|rollback|activate`, with JSON Lines on standard input.
//!
//! A stack's live answers move with the day and its deltas expire, so a release's can be had again
//! only on the clock of their recording.

use std::{env, io};

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp};
use serde_json::Deserializer;
use sparse_index_aws::Stack;
use sparse_index_core::raw::RawEvent;
use sparse_index_service::query::{Reader, ReaderOptions};
use sparse_index_testkit::{ManualClock, START, ask};
use sparse_index_update::{
    activation::{DEFAULT_MAX_SHRINK_PERCENT, Run},
    stream::{Stream, StreamOptions},
};

const CACHE_BYTES: u64 = 64 << 20;

#[tokio::main]
async fn main() -> Result<()> {
    let [_, time, index, action] = &Vec::from_iter(env::args())[..] else {
        bail!("usage: at-time TIME INDEX ACTION");
    };
    let (clock, stack) = (ManualClock::new(), Stack::open(index).await?);
    clock.advance(time.parse::<Timestamp>()?.duration_since(START));
    let run = Run {
        store: stack.store(),
        clock: clock.clone(),
        owner: "at-time".to_owned(),
        deadline: None,
        max_shrink_percent: DEFAULT_MAX_SHRINK_PERCENT,
    };
    let input = Deserializer::from_reader(io::stdin());
    match action.as_str() {
        "query" => {
            let options =
                ReaderOptions { cache_bytes: CACHE_BYTES, pointer_ttl: SignedDuration::ZERO };
            let reader =
                Reader::new(stack.generations(), stack.tables(), stack.control(), clock, options)
                    .with_deltas(stack.deltas());
            for request in input.into_iter() {
                println!("{}", ask(&reader, &request?).await);
            }
        }
        "ingest" => {
            let events: Vec<RawEvent> = input.into_iter().collect::<Result<_, _>>()?;
            let live = run.store.live.as_ref().context("it has no stream")?;
            let stream = Stream::new(&run.store, live, clock, StreamOptions::new(CACHE_BYTES, 0));
            stream.ingest(&events).await?;
        }
        "rollback" => _ = run.request_rollback().await?,
        "activate" => _ = run.request(None, false).await?,
        other => bail!("there is no action {other}"),
    }
    run.finish_job().await?;
    Ok(())
}
