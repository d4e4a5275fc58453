use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use sparse_index_proxy::{IndexFile, Masks, Upstream};
use tokio::task::block_in_place;

use super::{CHECK_TIMEOUT, NO_CATALOG, Trust, update};
use crate::{
    durations,
    output::{note, warn},
    server,
};

const DEFAULT_MAX_AGE: Duration = Duration::from_mins(10);

#[derive(clap::Args)]
pub struct Args {
    /// Trino's coordinator, such as http://trino:8080
    #[arg(long, value_name = "TRINO_URL")]
    upstream: String,
    /// The partition indexes
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    partitions: Vec<PathBuf>,
    /// The proxy speaks plain HTTP, so keep it on loopback or behind something that ends TLS
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8081")]
    listen: String,
    /// The pause between updates of each index; 0s if another job updates them
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = durations::any)]
    refresh: Duration,
    /// An index that was last updated longer ago is not used [default: 10m, or 10 refreshes if longer]
    #[arg(long, value_name = "DURATION", value_parser = durations::any)]
    max_age: Option<Duration>,
    #[command(flatten)]
    trust: Trust,
    /// No user has a key or a partition column masked or denied, so prune without asking Trino
    #[arg(long)]
    trust_unmasked: bool,
    /// A query passes through once it has waited so long for the lake's listing, or for Trino's word on masks [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = durations::any)]
    check_timeout: Option<Duration>,
    #[command(flatten)]
    limits: server::ClientLimits,
}

pub async fn run(args: Args) -> Result<()> {
    let upstream = Upstream::new(&args.upstream)?;
    let listener = server::bind(&args.listen).await?;
    let max_age = args.max_age.unwrap_or(DEFAULT_MAX_AGE.max(args.refresh * 10));
    let patience = args.check_timeout.unwrap_or(CHECK_TIMEOUT);
    let indexes = args.trust.indexes(args.partitions, patience, Some(max_age));
    for (position, file) in indexes.files().iter().enumerate() {
        if !args.refresh.is_zero() {
            let mut refresher = Refresher { slack: max_age / 2, warnings: Vec::new() };
            // The lake may have changed since the file was written.
            refresher.refresh(file);
            let indexes = indexes.clone();
            tokio::spawn(async move {
                loop {
                    tokio::time::sleep(args.refresh).await;
                    refresher.refresh(&indexes.files()[position]);
                }
            });
        }
        if let Some(index) = file.current()
            && !index.definition().table.has_catalog()
        {
            warn(format_args!("{}: {NO_CATALOG}", file.path().display()));
        }
    }
    let masks = if args.trust_unmasked { Masks::RuledOut } else { Masks::LookFor { patience } };
    server::run(listener, sparse_index_proxy::proxy(upstream, indexes, masks), &args.limits).await
}

struct Refresher {
    slack: Duration,
    /// Those of the last time, which are not shown again.
    warnings: Vec<String>,
}

impl Refresher {
    fn refresh(&mut self, file: &IndexFile) {
        let (outcome, path) = (update(file.path(), self.slack), file.path().display());
        // Loading it now spares the next query the wait.
        _ = block_in_place(|| file.current());
        file.set_behind(outcome.is_err());
        let warnings = match outcome {
            Ok(report) => {
                let (read, dropped) = (report.read, report.dropped);
                if read + dropped > 0 {
                    note(format_args!("updated {path}: {read} partitions read, {dropped} dropped"));
                }
                report.warnings()
            }
            Err(error) => vec![format!("{error:#}. Queries pass through until {path} is updated")],
        };
        warnings.iter().filter(|it| !self.warnings.contains(it)).for_each(warn);
        self.warnings = warnings;
    }
}
