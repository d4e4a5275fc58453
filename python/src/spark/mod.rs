//! The Rust side of the Spark jobs.

mod driver;
mod executor;
mod partitions;

pub use driver::spark_build;
pub use executor::{Pieces, gather, run_task, scatter};
pub use partitions::{read_keys, spark_partitions};
use pyo3::{exceptions::PySystemExit, prelude::*};

use crate::failure;

/// A job's command line. `--help` is printed, and ends the program.
fn parse<T: clap::Parser>(words: Vec<String>) -> PyResult<T> {
    T::try_parse_from(words).or_else(|error| match error.use_stderr() {
        true => Err(failure::of_words(error)),
        false => Err(error.print().map(|()| PySystemExit::new_err(0))?),
    })
}
