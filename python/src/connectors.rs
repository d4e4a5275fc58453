//! What Rust reads through Python's libraries: tables, and stores other than S3.

use std::{io, ops::Range, sync::Arc};

use arrow_schema::SchemaRef;
use bytes::Bytes;
use jiff::Timestamp;
use pyo3::{prelude::*, pybacked::PyBackedBytes};
use sparse_index_core::{Day, manifest::TableSnapshot};
use sparse_index_ingest::{InputFile, RemoteObject, TableFormat};
use sparse_index_partitions::{Lake, LakeFile};
use sparse_index_update::index::{Connectors, Table};

use crate::{
    failure::call,
    frame::{PyFrame, schema_of},
};

const STORES: &str = "sparse_index._stores";

pub struct Libraries;

impl Connectors for Libraries {
    fn list(&self, prefix: &str) -> Result<Vec<InputFile>, String> {
        let file = |(url, bytes, modified): Listed| {
            InputFile::remote(url.clone(), bytes, Arc::new(Url(url))).written_at(modified)
        };
        Ok(list(prefix)?.into_iter().map(file).collect())
    }

    fn open_table(&self, path: &str, format: TableFormat) -> Result<Box<dyn Table>, String> {
        let open = |py: Python<'_>| {
            let table = py
                .import("sparse_index._tables")?
                .call_method1("open_table", (path, format!("{format:?}")))?;
            Ok(table.unbind())
        };
        Ok(Box::new(PyTable(call(open)?, format)))
    }
}

/// `Table` of `_tables`. Days cross as days since 1970.
struct PyTable(Py<PyAny>, TableFormat);

impl Table for PyTable {
    fn snapshot(&self) -> Result<TableSnapshot, String> {
        let (table, location, snapshot) =
            call(|py| self.0.bind(py).call_method0("snapshot")?.extract())?;
        let is_delta = matches!(self.1, TableFormat::Delta);
        Ok(TableSnapshot { table, location, is_delta, snapshot, is_cut_short: false })
    }

    fn schema(&self) -> Result<SchemaRef, String> {
        call(|py| schema_of(&self.0.bind(py).getattr("schema")?))
    }

    fn keep_appended(&self, since: Option<i64>) -> Result<(), String> {
        call(|py| self.0.call_method1(py, "keep_appended", (since,)).map(drop))
    }

    fn newest(&self, column: &str) -> Result<Option<Day>, String> {
        Ok(call(|py| self.0.bind(py).call_method1("newest", (column,))?.extract::<Option<i32>>())?
            .map(Day))
    }

    fn frames(&self, since: Option<(&str, Day)>) -> Result<Vec<InputFile>, String> {
        let since = since.map(|(column, Day(day))| (column, day));
        let frames: Vec<PyFrame> =
            call(|py| self.0.bind(py).call_method1("frames", (since,))?.extract())?;
        Ok(frames.into_iter().map(InputFile::from).collect())
    }
}

/// A URL, its size, and when it was written in milliseconds since 1970.
type Listed = (String, u64, Option<i64>);

fn list(prefix: &str) -> Result<Vec<Listed>, String> {
    call(|py| py.import(STORES)?.call_method1("listing", (prefix,))?.extract())
}

/// A file or a folder in any store that pyarrow knows.
pub struct Url(pub String);

impl RemoteObject for Url {
    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let read = |py: Python<'_>| {
            let bytes =
                py.import(STORES)?.call_method1("read", (&self.0, range.start, range.end))?;
            Ok(Bytes::from_owner(bytes.extract::<PyBackedBytes>()?))
        };
        call(read).map_err(io::Error::other)
    }
}

impl Lake for Url {
    fn list(&self) -> io::Result<Vec<LakeFile>> {
        let folder = format!("{}/", self.0.trim_end_matches('/'));
        let file = |(url, bytes, modified): Listed| {
            let (path, url) = (url.strip_prefix(&folder)?.to_owned(), Url(url));
            // With no time, its partition is never sealed.
            let modified = modified
                .and_then(|it| Timestamp::from_millisecond(it).ok())
                .unwrap_or(Timestamp::MAX);
            Some(LakeFile { path, bytes, modified, read: Box::new(move |range| url.read(range)) })
        };
        Ok(list(&folder).map_err(io::Error::other)?.into_iter().filter_map(file).collect())
    }

    fn parallelism(&self) -> usize {
        1
    }
}
