//! Runs Rust without the GIL, and keeps its panics out of Python.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    process,
    sync::Mutex,
    time::Duration,
};

use pyo3::prelude::*;
use sparse_index_core::lock;
use tokio::{runtime::Runtime, time::timeout};

use crate::failure;

/// How long Ctrl-C may go unnoticed.
pub const TICK: Duration = Duration::from_millis(50);

/// A forked process has none of its parent's threads, and so needs a runtime of its own.
pub fn runtime() -> PyResult<&'static Runtime> {
    static OF_PROCESS: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);
    let (mut known, own) = (lock(&OF_PROCESS), process::id());
    match *known {
        Some((process, runtime)) if process == own => Ok(runtime),
        _ => Ok(known.insert((own, Box::leak(Box::new(Runtime::new()?)))).1),
    }
}

pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> anyhow::Result<T> + Send,
) -> PyResult<T> {
    let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(work)));
    outcome.map_err(failure::of_panic)?.map_err(failure::exception)
}

/// Does all of the work on this thread.
pub fn block_on<T: Send>(
    py: Python<'_>,
    work: impl AsyncFnOnce() -> anyhow::Result<T> + Send,
) -> PyResult<T> {
    let runtime = runtime()?;
    detached(py, || runtime.block_on(work()))
}

/// Like [`block_on`], but drops the work at Ctrl-C.
pub fn wait<T: Send>(
    py: Python<'_>,
    work: impl AsyncFnOnce() -> anyhow::Result<T> + Send,
) -> PyResult<T> {
    block_on(py, async move || {
        let mut work = pin!(work());
        loop {
            match timeout(TICK, &mut work).await {
                Ok(outcome) => return outcome,
                Err(_) => Python::attach(|py| py.check_signals())?,
            }
        }
    })
}
