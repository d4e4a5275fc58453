//! `spark/partitions.py`, on the driver and on executors.

use std::{io, time::Instant};

use clap::Parser;
use pyo3::{prelude::*, pybacked::PyBackedBytes};
use sparse_index::partitions::{self, BuildArgs, lake, print_report};
use sparse_index_partitions::{Lake, LakeFile, Workers};
use tokio::task::block_in_place;

use crate::{connectors::Url, failure::call, running::block_on};

/// Build a partition index with Spark.
#[derive(Parser)]
#[command(name = "partitions.py", no_binary_name = true, max_term_width = 100)]
#[command(mut_arg("lake", |it| it.help("The folder just above the partitions, local or at a URL")))]
#[command(mut_arg("json", |it| it.hide(true)))]
struct Args {
    #[command(flatten)]
    build: BuildArgs,
}

/// Runs the job's command line. `spark` is the `Cluster` of `spark/sparse_index_spark`.
#[pyfunction]
pub fn spark_partitions(py: Python<'_>, words: Vec<String>, spark: Py<PyAny>) -> PyResult<()> {
    let (Args { mut build }, started) = (super::parse(words)?, Instant::now());
    build.lake = build.lake.trim_start_matches("file://").to_owned();
    spark.call_method1(py, "start", (None::<u64>, false))?;
    let (out, local) = (build.out.to_string_lossy().into_owned(), tempfile::tempdir()?);
    if out.contains("://") {
        build.out = local.path().join("index");
    }
    let workers = move |tasks: Vec<Vec<u8>>| {
        let outputs: Vec<PyBackedBytes> =
            call(|py| spark.bind(py).call_method1("read_keys", (tasks,))?.extract())?;
        Ok(outputs.iter().map(|it| it.to_vec()).collect())
    };
    let on_spark = |lake: &str| Ok(Box::new(OnSpark(open(lake)?, workers)) as _);
    let report = block_on(py, async || block_in_place(|| partitions::build(&build, on_spark)))?;
    if out.contains("://") {
        py.import("sparse_index._stores")?.call_method1("upload", (&build.out, out))?;
    }
    Ok(print_report(&report, started.elapsed(), true)?)
}

/// Does one of its tasks.
#[pyfunction]
pub fn read_keys(py: Python<'_>, task: &[u8]) -> PyResult<Vec<u8>> {
    let open = |folder: &str| open(folder).map_err(|error| format!("{error:#}"));
    block_on(py, async || {
        block_in_place(|| sparse_index_partitions::read_keys(task, open))
            .map_err(anyhow::Error::msg)
    })
}

fn open(lake: &str) -> anyhow::Result<Box<dyn Lake>> {
    match lake.split_once("://") {
        None | Some(("s3" | "s3a", _)) => lake::open(lake),
        Some(_) => Ok(Box::new(Url(lake.to_owned()))),
    }
}

struct OnSpark<W>(Box<dyn Lake>, W);

impl<W: Fn(Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, String> + Sync> Lake for OnSpark<W> {
    fn list(&self) -> io::Result<Vec<LakeFile>> {
        self.0.list()
    }

    fn parallelism(&self) -> usize {
        self.0.parallelism()
    }

    fn workers(&self) -> Option<Workers<'_>> {
        Some(&self.1)
    }
}
