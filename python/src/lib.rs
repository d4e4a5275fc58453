//! `sparse_index._native`, which only the Python package calls. Requests and answers cross as JSON,
//! options as the command line's words, and rows as Arrow.

mod build;
mod connectors;
mod failure;
mod frame;
mod index;
mod running;
mod spark;
mod table;

use pyo3::pymodule;

/// Queries and builds make many small allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::{ffi::OsString, sync::Arc};

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        build::build,
        index::Reader,
        spark::{Pieces, gather, read_keys, run_task, scatter, spark_build, spark_partitions},
        table::to_arrow,
    };
    use crate::{connectors::Libraries, running::block_on};

    /// Runs the `sparse-index` command, and gives its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>) -> PyResult<u8> {
        block_on(py, async move || Ok(sparse_index::run(words, Some(Arc::new(Libraries))).await))
    }
}
