use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use arrow_array::{Decimal128Array, Int32Array, Int64Array, StringArray};
use arrow_schema::{DataType, Field};
use parquet::file::properties::WriterProperties;
use sparse_index_core::{
    EventId,
    layers::paths::{Group, Kind},
    manifest::{DataFile, Totals},
};

use super::{AMOUNT_TYPE, AMOUNTS, KINDS};
use crate::{
    columns::{self, Column, EventNames, Lists, Tenants},
    file::ParquetFile,
};

/// The loader takes a file at a time, so files are small. A tenant never spans two.
const EVENTS_PER_FILE: usize = 1_000_000;
const EVENTS_PER_ROW_GROUP: usize = 1_000_000;

/// Writes the files of `paths/`.
#[derive(Default)]
pub struct PathsWriter {
    folder: PathBuf,
    names: EventNames,
    finished: Vec<DataFile>,
    open: Option<ParquetFile>,
    events_in_file: usize,
    totals: Totals,
    tenants: Tenants,
    lists: Lists,
    events: Vec<u32>,
    rows: Vec<(u16, Kind, Group)>,
}

impl PathsWriter {
    /// Writes into the generation's `folder`.
    pub fn new(folder: &Path, names: EventNames) -> PathsWriter {
        PathsWriter { folder: folder.to_owned(), names, ..PathsWriter::default() }
    }

    /// Appends a tenant's rows, each after its window. Events are positions in the writer's names.
    /// Tenants must have a row, and come in ascending order of their bytes.
    pub fn push<'a>(
        &mut self,
        tenant: &str,
        rows: impl Iterator<Item = (u16, (Kind, &'a [EventId], Group))>,
    ) -> io::Result<()> {
        let mut file = self.open.take().map_or_else(|| self.create_file(tenant), Ok)?;
        self.totals.tenants += 1;
        for (days, (kind, events, group)) in rows {
            if self.events.len() >= EVENTS_PER_ROW_GROUP {
                self.write_row_group(&mut file)?;
            }
            self.tenants.push(tenant, 1);
            self.events.extend_from_slice(events);
            self.lists.end_at(self.events.len());
            self.rows.push((days, kind, group));
            self.events_in_file += events.len();
            self.totals += match kind {
                Kind::Set => Totals { sets: 1, ..Totals::default() },
                Kind::Whole | Kind::Cut => {
                    Totals { users: group.users, rows: 1, ..Totals::default() }
                }
            };
        }
        self.open = Some(file);
        if self.events_in_file < EVENTS_PER_FILE { Ok(()) } else { self.close_file() }
    }

    /// Closes the last file, and gives what the manifest needs.
    pub fn finish(mut self) -> io::Result<(Vec<DataFile>, Totals)> {
        self.close_file()?;
        Ok((self.finished, self.totals))
    }

    fn create_file(&self, tenant: &str) -> io::Result<ParquetFile> {
        let path = format!("paths/part-{:05}.parquet", self.finished.len());
        let mut fields = vec![
            Field::new("tenant", columns::coded_text(), false),
            Field::new("window_days", DataType::Int32, false),
            Field::new("kind", columns::coded_text(), false),
            columns::list("events", columns::coded_text()),
            Field::new("users", DataType::Int64, false),
            Field::new("value_count", DataType::Int64, false),
        ];
        fields.extend(AMOUNTS.map(|name| Field::new(name, AMOUNT_TYPE, false)));
        ParquetFile::create(&self.folder, path, fields, WriterProperties::builder(), (tenant, None))
    }

    fn close_file(&mut self) -> io::Result<()> {
        let Some(mut file) = self.open.take() else { return Ok(()) };
        self.write_row_group(&mut file)?;
        self.finished.push(file.finish()?);
        self.events_in_file = 0;
        Ok(())
    }

    fn write_row_group(&mut self, file: &mut ParquetFile) -> io::Result<()> {
        let rows = columns::take(&mut self.rows);
        let groups = || rows.iter().map(|(_, _, group)| group);
        let counts = |count: fn(&Group) -> u64| -> Column {
            Ok(Arc::new(Int64Array::from_iter_values(groups().map(|it| count(it) as i64))))
        };
        let amounts = |amount: fn(&Group) -> i128| -> Column {
            let amounts = Decimal128Array::from_iter_values(groups().map(amount));
            Ok(Arc::new(amounts.with_data_type(AMOUNT_TYPE)))
        };
        let kind_names = Arc::new(StringArray::from_iter_values(KINDS.map(|(_, name)| name)));
        file.write_row_group([
            self.tenants.take(),
            Ok(Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.0.into())))),
            columns::coded(rows.iter().map(|row| row.1 as u32).collect(), kind_names),
            self.lists.take().of(self.names.select(columns::take(&mut self.events))),
            counts(|group| group.users),
            counts(|group| group.values.count),
            amounts(|group| group.values.sum.0),
            amounts(|group| group.values.range.map_or(0, |(min, _)| min.0)),
            amounts(|group| group.values.range.map_or(0, |(_, max)| max.0)),
        ])
    }
}
