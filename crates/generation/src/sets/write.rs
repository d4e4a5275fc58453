use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use arrow_array::Int64Array;
use arrow_schema::{DataType, Field};
use parquet::{basic::Encoding, file::properties::WriterProperties};
use sparse_index_core::{
    Row, TenantRows,
    manifest::{DataFile, Totals},
};

use crate::{
    columns::{self, Lists, Tenants, Texts},
    file::ParquetFile,
};

/// The loader takes a file at a time, so files are small. A tenant never spans two.
const ROWS_PER_FILE: usize = 250_000;
/// Cuts a row group short when its sets have very many events.
const EVENTS_PER_ROW_GROUP: usize = 2_000_000;

/// Writes the files of `sets/`, or those of `repeats/`, which have the same columns.
pub struct SetsWriter {
    folder: PathBuf,
    subfolder: &'static str,
    finished: Vec<DataFile>,
    open: Option<OpenFile>,
    totals: Totals,
}

impl SetsWriter {
    /// Writes into the generation's `folder`.
    pub fn new(folder: &Path) -> SetsWriter {
        let (folder, totals) = (folder.to_owned(), Totals::default());
        SetsWriter { folder, subfolder: "sets", finished: Vec::new(), open: None, totals }
    }

    /// Writes `repeats/` instead.
    pub fn for_repeats(folder: &Path) -> SetsWriter {
        SetsWriter { subfolder: "repeats", ..SetsWriter::new(folder) }
    }

    /// Appends a tenant. Tenants must come in ascending order of their bytes.
    pub fn push(&mut self, tenant: &str, rows: &TenantRows) -> io::Result<()> {
        let mut file = match self.open.take() {
            Some(file) => file,
            None => {
                let path = format!("{}/part-{:05}.parquet", self.subfolder, self.finished.len());
                OpenFile::create(&self.folder, path, tenant)?
            }
        };
        file.push(tenant, rows)?;
        self.totals += Totals::of(rows);
        if file.rows < ROWS_PER_FILE {
            self.open = Some(file);
        } else {
            self.finished.push(file.finish()?);
        }
        Ok(())
    }

    /// Closes the last file, and gives what the manifest needs.
    pub fn finish(mut self) -> io::Result<(Vec<DataFile>, Totals)> {
        self.finished.extend(self.open.map(OpenFile::finish).transpose()?);
        Ok((self.finished, self.totals))
    }
}

struct OpenFile {
    file: ParquetFile,
    rows: usize,
    tenants: Tenants,
    /// The names of each tenant in turn, which `events` points into.
    names: Texts,
    event_lists: Lists,
    events: Vec<u32>,
    row_lists: Lists,
    days: Vec<i32>,
    users: Vec<i64>,
}

impl OpenFile {
    fn create(folder: &Path, path: String, tenant: &str) -> io::Result<OpenFile> {
        let fields = vec![
            Field::new("tenant", columns::coded_text(), false),
            columns::list("events", columns::coded_text()),
            columns::list("days", DataType::Date32),
            columns::list("users", DataType::Int64),
        ];
        let mut properties = WriterProperties::builder();
        for column in ["days", "users"] {
            let path = || [column, "list", "element"].map(String::from).to_vec().into();
            properties = properties
                .set_column_dictionary_enabled(path(), false)
                .set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED);
        }
        Ok(OpenFile {
            file: ParquetFile::create(folder, path, fields, properties, (tenant, None))?,
            rows: 0,
            tenants: Tenants::default(),
            names: Texts::default(),
            event_lists: Lists::default(),
            events: Vec::new(),
            row_lists: Lists::default(),
            days: Vec::new(),
            users: Vec::new(),
        })
    }

    fn push(&mut self, tenant: &str, rows: &TenantRows) -> io::Result<()> {
        let mut first_name = self.add_names(rows);
        for (set, set_rows) in rows.sets().iter().zip(by_set(rows).chunk_by(|a, b| a.set == b.set))
        {
            if self.events.len() >= EVENTS_PER_ROW_GROUP {
                self.write_row_group()?;
                first_name = self.add_names(rows);
            }
            self.tenants.push(tenant, 1);
            set.iter().for_each(|event| self.events.push(first_name + event));
            self.event_lists.end_at(self.events.len());
            for row in set_rows {
                self.days.push(row.day.0);
                self.users.push(row.users.into());
            }
            self.row_lists.end_at(self.days.len());
        }
        self.rows += rows.rows().len();
        Ok(())
    }

    /// Gives the position of the first.
    fn add_names(&mut self, rows: &TenantRows) -> u32 {
        let first = self.names.len() as u32;
        rows.events().iter().for_each(|name| self.names.push(name));
        first
    }

    fn write_row_group(&mut self) -> io::Result<()> {
        let events = self
            .names
            .take()
            .and_then(|names| columns::coded(columns::take(&mut self.events), names));
        let row_lists = self.row_lists.take();
        self.file.write_row_group([
            self.tenants.take(),
            self.event_lists.take().of(events),
            row_lists.of(Ok(columns::dates(&mut self.days))),
            row_lists.of(Ok(Arc::new(Int64Array::from(columns::take(&mut self.users))))),
        ])
    }

    fn finish(mut self) -> io::Result<DataFile> {
        self.write_row_group()?;
        self.file.finish()
    }
}

/// The rows in order of set and then newest first, by a counting sort.
fn by_set(tenant: &TenantRows) -> Vec<Row> {
    let mut next = vec![0; tenant.sets().len() + 1];
    tenant.rows().iter().for_each(|row| next[row.set as usize + 1] += 1);
    (1..next.len()).for_each(|set| next[set] += next[set - 1]);
    let mut sorted = tenant.rows().to_vec();
    for row in tenant.rows() {
        sorted[next[row.set as usize]] = *row;
        next[row.set as usize] += 1;
    }
    sorted
}
