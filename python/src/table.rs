//! An answer's rows as Arrow, with no help from pyarrow.

use std::sync::Arc;

use arrow_array::{ArrayRef, Date32Array, Float64Array, Int64Array, RecordBatch, StringArray};
use pyo3::{exceptions::PyValueError, prelude::*};
use pyo3_arrow::PyTable;
use sparse_index_core::Day;

/// Takes each column's name, type and values, as the response has them.
#[pyfunction]
pub fn to_arrow(columns: Vec<(String, String, Bound<'_, PyAny>)>) -> PyResult<PyTable> {
    let column = |(name, kind, values): (String, String, Bound<'_, PyAny>)| {
        let array: ArrayRef = match &*kind {
            "integer" => Arc::new(Int64Array::from(values.extract::<Vec<Option<i64>>>()?)),
            "number" => Arc::new(Float64Array::from(values.extract::<Vec<Option<f64>>>()?)),
            "date" => {
                let day = |text: &Option<String>| Some(text.as_ref()?.parse::<Day>().ok()?.0);
                Arc::new(Date32Array::from_iter(values.extract::<Vec<_>>()?.iter().map(day)))
            }
            _ => Arc::new(StringArray::from(values.extract::<Vec<Option<String>>>()?)),
        };
        Ok((name, array, true))
    };
    let columns = columns.into_iter().map(column).collect::<PyResult<Vec<_>>>()?;
    let batch = RecordBatch::try_from_iter_with_nullable(columns)
        .map_err(|it| PyValueError::new_err(it.to_string()))?;
    PyTable::try_new(vec![batch.clone()], batch.schema())
}
