//! Asks an index in a folder or on a stack.

use std::time::Instant;

use pyo3::prelude::*;
use sparse_index_core::query::{Budget, QueryError, Request, Response};
use sparse_index_service::{http::Scope, query};
use sparse_index_update::index::Location;

use crate::running::{TICK, wait};

/// An open index. Its answers are JSON, as the HTTP API gives them.
#[pyclass(frozen)]
pub struct Reader {
    reader: query::Reader,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(py: Python<'_>, location: &str) -> PyResult<Reader> {
        wait(py, async || {
            let index = location.parse::<Location>().map_err(QueryError::invalid)?.open().await?;
            Ok(Reader { reader: index.reader()? })
        })
    }

    fn answer(&self, py: Python<'_>, request: &str) -> PyResult<String> {
        wait(py, async || {
            let request = Request::parse(request.as_bytes(), None)?;
            Ok(String::from_utf8(self.reader.answer_json(request, usize::MAX).await?)?)
        })
    }

    /// Calls `answered` now and then with the number of tenants so far.
    fn answer_all(
        &self,
        py: Python<'_>,
        request: &str,
        answered: Py<PyAny>,
    ) -> PyResult<Vec<String>> {
        wait(py, async || {
            let (request, mut responses, mut told) =
                (Request::parse(request.as_bytes(), None)?, Vec::new(), Instant::now());
            let each = |response: &Response<'_>| {
                responses.push(serde_json::to_string(response)?);
                if told.elapsed() >= TICK {
                    Python::attach(|py| {
                        py.check_signals().and_then(|()| answered.call1(py, (responses.len(),)))
                    })?;
                    told = Instant::now();
                }
                anyhow::Ok(())
            };
            self.reader.answer_all(&request, each).await?;
            Ok(responses)
        })
    }

    fn sql(&self, py: Python<'_>, sql: &str) -> PyResult<String> {
        wait(py, async || {
            Ok(serde_json::to_string(
                &self.reader.sql(sql, &Scope::Everything, &Budget::unlimited()).await?,
            )?)
        })
    }

    fn tenants(&self, py: Python<'_>) -> PyResult<String> {
        wait(py, async || {
            Ok(serde_json::to_string(&self.reader.list(None, None, usize::MAX, None).await?.1)?)
        })
    }

    fn status(&self, py: Python<'_>) -> PyResult<String> {
        wait(py, async || Ok(serde_json::to_string(&self.reader.status().await?)?))
    }
}
