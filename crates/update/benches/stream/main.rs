//! The stream's benchmark, which `bench/run stream` starts. It prints tables with tabs between
//! their cells, and fails if an answer is wrong.

mod cold_query;
mod contention;
mod day;
mod lake;

use std::{env, path::PathBuf};

use anyhow::{Context, Result};

use crate::lake::Lake;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<()> {
    let path =
        env::args_os().nth(1).map(PathBuf::from).context("give a lake of bench/workload.py")?;
    let lake = Lake::open(&path)?;
    let yesterday = lake.build_without_last(1).await?;
    let today = lake.last_days(1, |_| true)?;
    day::measure(&lake, &yesterday, &today).await?;
    contention::measure(&lake, &yesterday, &today).await?;
    drop((yesterday, today));
    cold_query::measure(&lake).await?;
    Ok(())
}
