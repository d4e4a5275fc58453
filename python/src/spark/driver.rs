//! `spark/build.py` on the driver.

use std::{
    iter,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use bytesize::ByteSize;
use clap::Parser;
use pyo3::{prelude::*, pybacked::PyBackedBytes, types::PyIterator};
use sparse_index::{
    build::{InputArgs, print_build, print_dry_run},
    warn,
};
use sparse_index_core::query::QueryError;
use sparse_index_store::{Clock, SystemClock};
use sparse_index_update::index::{
    Build, Step,
    cluster::{Cluster, ClusterBuild, Output, Outputs},
};

use crate::{connectors::Libraries, failure::call, frame::input_of, running::block_on};

/// Spark refuses to start with less.
const MIN_HEAP: ByteSize = ByteSize::mib(512);

/// Write a generation of a sparse index with Spark, as `sparse-index build` would.
#[derive(Parser)]
#[command(name = "build.py", no_binary_name = true, max_term_width = 100)]
#[command(
    after_help = "--arguments takes the whole command line as a JSON list of strings, for Glue."
)]
struct Args {
    /// Files, folders or globs, a DynamoDB export, or an Iceberg or Delta table; local or at a URL
    #[arg(value_name = "PATH", required_unless_present = "table")]
    paths: Vec<String>,
    /// A table of Spark's catalog, instead of paths
    #[arg(long, value_name = "NAME", conflicts_with = "paths")]
    table: Option<String>,
    /// A folder, s3://BUCKET or stack://NAME
    #[arg(long, value_name = "INDEX", required_unless_present = "dry_run")]
    out: Option<Output>,
    /// Show how the input is read; write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// A schedule started it, so it undoes no rollback
    #[arg(long)]
    scheduled: bool,
    /// Spark's heap, without spark-submit
    #[arg(long, value_name = "SIZE", value_parser = heap)]
    memory: Option<u64>,
    /// --complete-until, as a time before the job's start, such as 2h or 1d12h
    #[arg(long, value_name = "DURATION", value_parser = sparse_index::duration, conflicts_with = "complete_until")]
    complete_until_lag: Option<Duration>,
    #[arg(long, hide = true)]
    incremental: bool,
    #[arg(long, hide = true, alias = "max-shrink", num_args = 0..=1)]
    force: Option<Option<String>>,
    #[command(flatten)]
    input: InputArgs,
}

fn heap(text: &str) -> Result<u64, String> {
    let size = text.parse::<ByteSize>().ok().filter(|&size| size >= MIN_HEAP);
    size.map(|it| it.0).ok_or(format!("give a size of at least {MIN_HEAP}, such as 4GB"))
}

/// Runs the job's command line. `spark` is the `Cluster` of `spark/sparse_index_spark`.
#[pyfunction]
pub fn spark_build(py: Python<'_>, words: Vec<String>, spark: Py<PyAny>) -> PyResult<()> {
    let args: Args = super::parse(words)?;
    block_on(py, async || run(args, Spark(spark)).await)
}

async fn run(args: Args, spark: Spark) -> Result<()> {
    let refusal = if args.incremental {
        Some("Spark builds in full; use `sparse-index build --incremental`")
    } else {
        args.force.map(|_| "the job only writes a generation; pass --force or --max-shrink to `sparse-index activate`")
    };
    refusal.map_or(Ok(()), |it| Err(QueryError::invalid(it)))?;
    let (started, clock, mut build) = (SystemClock.now(), Instant::now(), args.input.build());
    build.complete_until =
        args.complete_until_lag.map(|lag| started - lag).or(build.complete_until);
    let (frame, parallelism) = Python::attach(|py| {
        let spark = spark.0.bind(py);
        let parallelism =
            spark.call_method1("start", (args.memory, args.table.is_some()))?.extract()?;
        let frame = args.table.map(|name| input_of(&spark.call_method1("open_table", (name,))?));
        PyResult::Ok((frame.transpose()?, parallelism))
    })?;
    let build = Build {
        paths: args.paths.iter().map(|it| for_any_machine(it)).collect::<Result<_>>()?,
        frame,
        connectors: Some(Arc::new(Libraries)),
        ..build
    };
    let job =
        ClusterBuild { build, cluster: &spark, parallelism, started, is_scheduled: args.scheduled };
    let Some(out) = args.out.filter(|_| !args.dry_run) else {
        return Ok(print_dry_run(&job.dry_run().await?, &job.build, args.json)?);
    };
    let built = job
        .run(out, &|step| {
            if let Step::Warning(warning) = step {
                warn(warning)
            }
        })
        .await?;
    Ok(print_build(&built, clock.elapsed(), args.json)?)
}

/// Executors have working folders of their own.
fn for_any_machine(path: &str) -> Result<PathBuf> {
    let path = path.strip_prefix("file://").unwrap_or(path);
    Ok(if path.contains("://") { path.into() } else { std::path::absolute(path)? })
}

struct Spark(Py<PyAny>);

impl Cluster for Spark {
    fn map(
        &self,
        step: &str,
        job: &[u8],
        tasks: Option<&[Vec<u8>]>,
    ) -> Result<Outputs<'_>, String> {
        call(|py| outputs(self.0.bind(py).call_method1("map", (step, job, tasks))?))
    }

    fn shuffle(
        &self,
        job: &[u8],
        tasks: Option<&[Vec<u8>]>,
        parts: usize,
    ) -> Result<Outputs<'_>, String> {
        call(|py| outputs(self.0.bind(py).call_method1("shuffle", (job, tasks, parts))?))
    }
}

fn outputs(iterable: Bound<'_, PyAny>) -> PyResult<Outputs<'static>> {
    let all: Py<PyIterator> = iterable.try_iter()?.unbind();
    let next = move |py: Python<'_>| {
        all.bind(py)
            .clone()
            .next()
            .map(|it| Ok(it?.extract::<PyBackedBytes>()?.to_vec()))
            .transpose()
    };
    Ok(Box::new(iter::from_fn(move || call(&next).transpose())))
}
