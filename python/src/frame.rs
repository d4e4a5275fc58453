//! Python's `Frame`s, for the build to read.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use pyo3::{prelude::*, types::PyIterator};
use pyo3_arrow::{PyRecordBatchReader, PySchema};
use sparse_index_core::lock;
use sparse_index_ingest::{Batches, Frame, InputFile};

use crate::failure::call;

/// `Frame` of `_frames.py`.
#[derive(FromPyObject)]
pub struct PyFrame {
    name: String,
    rows: u64,
    #[pyo3(from_py_with = schema_of)]
    schema: SchemaRef,
    /// Takes the columns' names, and gives an iterable of Arrow streams.
    read: Py<PyAny>,
}

pub fn schema_of(schema: &Bound<'_, PyAny>) -> PyResult<SchemaRef> {
    Ok(schema.extract::<PySchema>()?.into_inner())
}

impl From<PyFrame> for InputFile {
    fn from(frame: PyFrame) -> InputFile {
        InputFile::of_frame(frame.name.clone(), frame.rows, Arc::new(frame))
    }
}

impl Frame for PyFrame {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn read(&self, columns: &[&str]) -> Result<Batches, String> {
        let streams: Py<PyIterator> =
            call(|py| Ok(self.read.bind(py).call1((columns,))?.try_iter()?.unbind()))?;
        let next = move |py: Python<'_>| {
            streams.bind(py).clone().next().map(|it| batches(&it?)).transpose()
        };
        let streams = std::iter::from_fn(move || call(&next).transpose());
        Ok(Box::new(
            streams.flat_map(|it| it.unwrap_or_else(|cause| Box::new([Err(cause)].into_iter()))),
        ))
    }
}

/// They are taken without the GIL.
fn batches(stream: &Bound<'_, PyAny>) -> PyResult<Batches> {
    let reader = stream.extract::<PyRecordBatchReader>()?.into_reader()?;
    Ok(Box::new(reader.map(|batch| batch.map_err(|cause| format!("it cannot be read ({cause})")))))
}

/// A stream that can be opened only once. It keeps its first batch, so that a build may look ahead.
pub struct Stream {
    schema: SchemaRef,
    first: Option<RecordBatch>,
    rest: Arc<std::sync::Mutex<Option<Batches>>>,
}

impl Stream {
    pub fn open(stream: &Bound<'_, PyAny>, name: String, rows: u64) -> PyResult<InputFile> {
        let reader = stream.extract::<PyRecordBatchReader>()?.into_reader()?;
        let schema = reader.schema();
        let mut rest =
            reader.map(|batch| batch.map_err(|cause| format!("it cannot be read ({cause})")));
        let first =
            stream.py().detach(|| rest.find(|it| it.as_ref().map_or(true, |it| it.num_rows() > 0)));
        let (first, failure) =
            first.transpose().map_or_else(|cause| (None, Some(Err(cause))), |it| (it, None));
        let rest: Batches = Box::new(failure.into_iter().chain(rest));
        Ok(InputFile::of_frame(
            name,
            rows,
            Arc::new(Stream { schema, first, rest: Arc::new(Some(rest).into()) }),
        ))
    }
}

impl Frame for Stream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn read(&self, _: &[&str]) -> Result<Batches, String> {
        let rest = self.rest.clone();
        let used_up =
            || Box::new([Err("a stream can be read only once".to_owned())].into_iter()) as Batches;
        let rest = std::iter::once_with(move || lock(&rest).take().unwrap_or_else(used_up));
        Ok(Box::new(self.first.clone().map(Ok).into_iter().chain(rest.flatten())))
    }
}

/// A `Frame`, or else any Arrow stream.
pub fn input_of(frame: &Bound<'_, PyAny>) -> PyResult<InputFile> {
    if !frame.hasattr("__arrow_c_stream__")? {
        return Ok(frame.extract::<PyFrame>()?.into());
    }
    // To count a query's rows would run it twice.
    let rows = ["num_rows", "height"].into_iter().find_map(|name| {
        frame.get_type().hasattr(name).ok()?.then(|| frame.getattr(name).ok()?.extract().ok())?
    });
    Stream::open(frame, "the frame".to_owned(), rows.unwrap_or(0))
}
