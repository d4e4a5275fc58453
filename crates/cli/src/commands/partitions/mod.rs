//! `partitions`: the index from a key to the partitions that hold it.

pub mod lake;
pub(crate) mod refresh;

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use axum::Router;
use serde_json::json;
use sparse_index_partitions::{
    Definition, Error, Lake, PartitionIndex, Report, Sealing, Session, TableName, Update,
};
use sparse_index_proxy::{Indexes, LateFiles, UpstreamError};
use sparse_index_store::{Clock, SystemClock};
use tokio::task::block_in_place;

use crate::{
    durations,
    output::{note, number, print, print_fields, print_json, printable, size, warn},
};

/// Two checks of this length fit in the 30 s that Trino's Python client waits for an answer.
pub(crate) const CHECK_TIMEOUT: Duration = Duration::from_secs(10);
const NO_CATALOG: &str = "the index's table has no catalog, so no query through the proxy is \
                          rewritten, nor any other that has a catalog; build with --table \
                          CATALOG.SCHEMA.TABLE";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Index one column of a Hive-partitioned Parquet lake
    Build(BuildArgs),
    /// Read new and changed partitions, and forget dropped ones
    Update(FileArgs),
    /// Print the partitions that hold any of some keys
    Lookup {
        #[command(flatten)]
        index: FileArgs,
        /// The keys
        #[arg(required = true, allow_negative_numbers = true)]
        value: Vec<String>,
    },
    /// Print the SQL to run in place of a query
    Rewrite(RewriteArgs),
}

/// What `partitions build` takes.
#[derive(clap::Args)]
pub struct BuildArgs {
    /// The folder just above the partitions, local or s3://
    pub lake: String,
    /// What queries call it: catalog.schema.table
    #[arg(long, value_name = "NAME")]
    table: TableName,
    /// A column of text or integers
    #[arg(long, value_name = "COLUMN")]
    key: String,
    /// The index to write
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// A partition is never pruned until it has gone this long without a change
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = durations::any)]
    seal_after: Duration,
    /// The lake is complete for now: seal even the partitions that were just written
    #[arg(long)]
    sealed: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct FileArgs {
    /// A partition index
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct RewriteArgs {
    #[command(flatten)]
    index: FileArgs,
    /// The query, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    sql: String,
    /// The catalog that the query will run in
    #[arg(long)]
    catalog: Option<String>,
    /// The schema that the query will run in
    #[arg(long)]
    schema: Option<String>,
    #[command(flatten)]
    trust: Trust,
}

// Shared by all that rewrite queries.
#[derive(clap::Args)]
pub(crate) struct Trust {
    /// A sealed partition never changes, so prune without listing the lake for each query
    #[arg(long)]
    trust_sealed: bool,
}

impl Trust {
    /// A query waits up to `patience` for its lake to be listed.
    pub fn indexes(
        &self,
        files: Vec<PathBuf>,
        patience: Duration,
        max_age: Option<Duration>,
    ) -> Arc<Indexes> {
        let open = |lake: &str| lake::open(lake).map_err(|error| format!("{error:#}"));
        let late_files = if self.trust_sealed {
            LateFiles::RuledOut
        } else {
            LateFiles::LookFor { open, patience }
        };
        Arc::new(Indexes::new(files, late_files, max_age, Arc::new(SystemClock)))
    }
}

// What `serve` takes besides an index.
#[derive(clap::Args)]
pub(crate) struct Served {
    /// A partition index, for GET /v1/partitions and POST /v1/rewrite; may be repeated
    #[arg(long, value_name = "FILE")]
    partitions: Vec<PathBuf>,
    #[command(flatten)]
    trust: Trust,
}

impl Served {
    pub fn routes(self) -> Router {
        let indexes = self.trust.indexes(self.partitions, CHECK_TIMEOUT, None);
        indexes.files().iter().for_each(|file| _ = file.current());
        sparse_index_proxy::routes(indexes)
    }
}

pub(crate) fn is_wrong_call(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::Invalid(_)))
        || matches!(error.downcast_ref(), Some(UpstreamError::Url))
}

pub(crate) async fn run(command: Command) -> Result<()> {
    let started = Instant::now();
    let (report, as_json) = match command {
        Command::Build(args) => (block_in_place(|| build(&args, lake::open))?, args.json),
        Command::Update(args) => (update(&args.file, Duration::ZERO)?, args.json),
        Command::Lookup { index, value } => return lookup(&index, &value),
        Command::Rewrite(args) => return rewrite(args).await,
    };
    Ok(print_report(&report, started.elapsed(), as_json)?)
}

/// Builds the index of the lake that `open` gives.
pub fn build(args: &BuildArgs, open: impl FnOnce(&str) -> Result<Box<dyn Lake>>) -> Result<Report> {
    let definition = Definition {
        lake: lake::absolute(&args.lake)?,
        table: args.table.clone(),
        key: args.key.clone(),
        seal_after_seconds: args.seal_after.as_secs().try_into()?,
    };
    if args.out.to_string_lossy().contains("://") {
        let message = "--out must be a local file; copy it elsewhere afterwards";
        return Err(Error::Invalid(message.into()).into());
    }
    let sealing = if args.sealed { Sealing::AtOnce } else { Sealing::WhenQuiet };
    if !definition.table.has_catalog() {
        warn(NO_CATALOG);
    }
    let (lake, now) = (open(&definition.lake)?, SystemClock.now());
    Ok(sparse_index_partitions::build(definition, &*lake, &args.out, sealing, now)?)
}

/// An index that has not changed is written again only if it is older than `slack`.
fn update(file: &Path, slack: Duration) -> Result<Report> {
    block_in_place(|| {
        let update = Update::begin(file)?;
        let lake = lake::open(&update.definition().lake)?;
        Ok(update.finish(&*lake, SystemClock.now(), slack)?)
    })
}

/// Prints what a build or an update found.
pub fn print_report(report: &Report, took: Duration, as_json: bool) -> io::Result<()> {
    let warnings = report.warnings();
    warnings.iter().for_each(warn);
    let &Report { partitions, read, dropped, bytes, .. } = report;
    let (keys, per_key) = (report.keys(), report.partitions_per_key());
    if as_json {
        return print_json(&json!({
            "partitions": partitions, "read": read, "dropped": dropped, "keys": keys,
            "partitions_per_key": per_key, "bytes": bytes, "seconds": took.as_secs_f64(),
            "warnings": warnings,
        }));
    }
    let [partitions, read, dropped] = [partitions, read, dropped].map(|it| number(it as u64));
    let keys = keys.zip(per_key).map(|(keys, per_key)| {
        ("Keys", format!("{}, in {per_key:.1} partitions on average", number(keys)))
    });
    let fields = [
        Some(("Partitions", format!("{partitions} ({read} read, {dropped} dropped)"))),
        keys,
        bytes.map(|bytes| ("Size", size(bytes))),
        Some(("Took", format!("{took:.2?}"))),
    ];
    print_fields(fields.into_iter().flatten())
}

fn lookup(args: &FileArgs, values: &[String]) -> Result<()> {
    let index = PartitionIndex::open(&args.file)?;
    let found = index.lookup(values.iter().map(String::as_str))?;
    if args.json {
        return Ok(print_json(&found)?);
    }
    found.partitions.iter().try_for_each(|path| print(printable(path)))?;
    if !found.unsealed.is_empty() {
        let count = found.unsealed.len();
        note(format_args!(
            "Unsealed partitions, which may hold more by now: {count}. --json lists them."
        ));
    }
    Ok(())
}

async fn rewrite(RewriteArgs { index, sql, catalog, schema, trust }: RewriteArgs) -> Result<()> {
    let sql = match &*sql {
        "-" => io::read_to_string(io::stdin()).context("could not read the query as UTF-8")?,
        _ => sql,
    };
    let indexes = trust.indexes(vec![index.file], Duration::MAX, None);
    let outcome = indexes.rewrite(sql, &Session { catalog, schema }).await;
    if index.json {
        return Ok(print_json(&outcome)?);
    }
    if let Some(reason) = &outcome.reason {
        note(format_args!("Not rewritten: {reason}."));
    }
    // SQL that is piped will be run, so it must stay as it is.
    if io::stdout().is_terminal() {
        let shown = |line: &str| Vec::from_iter(line.split('\t').map(printable)).join("\t");
        return Ok(outcome.sql.lines().map(shown).try_for_each(print)?);
    }
    let end = if outcome.sql.ends_with('\n') { "" } else { "\n" };
    Ok(write!(io::stdout(), "{}{end}", outcome.sql)?)
}
