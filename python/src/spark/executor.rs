//! `spark/build.py` on an executor. A *share* is the bytes of a task, or a table's partition as its
//! position and its rows.

use std::{io, iter};

use pyo3::{prelude::*, pybacked::PyBackedBytes, types::PyIterator};
use sparse_index_build::spread::{Piece, Scatter};
use sparse_index_update::index::cluster::{Executor, Share};

use crate::{
    connectors::Libraries,
    failure::call,
    frame::Stream,
    running::{block_on, detached},
};

fn share_of(share: &Bound<'_, PyAny>) -> PyResult<Share> {
    if let Ok(task) = share.extract::<PyBackedBytes>() {
        return Ok(Share::Task(task.to_vec()));
    }
    let (position, rows): (usize, Bound<'_, PyAny>) = share.extract()?;
    Ok(Share::Partition(
        position,
        Stream::open(&rows, format!("partition {position} of the table"), 0)?,
    ))
}

/// Does a task before the shuffle.
#[pyfunction]
pub fn run_task(job: &[u8], share: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    let (py, share) = (share.py(), share_of(share)?);
    block_on(py, async || Ok(Executor::new(job, &Libraries)?.run(share).await?))
}

/// Sorts a share's rows for the shuffle.
#[pyfunction]
pub fn scatter(job: &[u8], share: &Bound<'_, PyAny>) -> PyResult<Pieces> {
    let (py, share) = (share.py(), share_of(share)?);
    block_on(py, async || Ok(Pieces(Executor::new(job, &Libraries)?.scatter(share).await?)))
}

/// An iterator of lists of pieces.
#[pyclass]
pub struct Pieces(Scatter);

#[pymethods]
impl Pieces {
    fn __iter__(own: PyRef<'_, Self>) -> PyRef<'_, Self> {
        own
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Vec<Piece>>> {
        detached(py, || Ok(self.0.pieces()?))
    }
}

/// Writes the parts of some shuffled pieces, and gives each one's output.
#[pyfunction]
pub fn gather(py: Python<'_>, job: &[u8], pieces: Py<PyIterator>) -> PyResult<Vec<Piece>> {
    let next = |py: Python<'_>| {
        let piece = pieces.bind(py).clone().next().map(|it| it?.extract::<(u32, PyBackedBytes)>());
        Ok(piece.transpose()?.map(|(part, records)| (part, records.to_vec())))
    };
    let pieces = iter::from_fn(|| call(next).map_err(io::Error::other).transpose());
    block_on(py, async || Ok(Executor::new(job, &Libraries)?.gather(pieces).await?))
}
