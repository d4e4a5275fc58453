//! Parquet, a row group at a time, reading only the needed columns.

mod footer;
mod nested;
mod remote;

use std::{collections::BTreeSet, fmt, fs::File, iter, sync::Arc};

use arrow_array::{ArrayRef, NullArray, RecordBatch, StringViewArray, StructArray, cast::AsArray};
use arrow_cast::{cast, display::array_value_to_string};
use arrow_schema::{ArrowError, DataType};
use footer::Column;
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
        },
    },
    errors::ParquetError,
    file::reader::ChunkReader,
};
use remote::RemoteParquet;
use sparse_index_core::guarded;

use super::{
    Batch, Chunk, Chunks, Reader,
    batch::{RowNumbers, with_printable_zone},
};
use crate::{
    ByRole, Error, InputFile, Role, Rules,
    columns::{Header, Layout, Place, finer::SAMPLE_ROWS},
    files::Source,
};

/// Small enough for a batch's columns to stay in the processor's cache.
const BATCH_ROWS: usize = 8_192;

struct Table<'a> {
    rules: &'a Rules,
    file: InputFile,
    metadata: ArrowReaderMetadata,
    columns: Vec<Column>,
    layout: Layout,
    /// The positions of the columns that are read and have INT96 times.
    with_int96: BTreeSet<usize>,
}

pub(super) fn open<'a>(reader: &'a Reader, file: &InputFile) -> Result<Chunks<'a>, Error> {
    let metadata = decode(file, || match &file.source {
        Source::Local(path) => footer::load(&File::open(&**path)?),
        Source::Remote(object) => {
            footer::load(&RemoteParquet::new(object.clone(), file.bytes, [])?)
        }
    })?;
    let (rules, columns) = (&reader.rules, footer::columns(metadata.schema().fields()));
    let names = Vec::from_iter(columns.iter().map(|column| column.route.join(".")));
    let holds_more = |at: usize| {
        use DataType::{Binary, List, Map, Utf8, Utf8View};
        matches!(columns[at].data_type, Utf8 | Utf8View | Binary | List(_) | Map(..))
    };
    let folders = file.hive_columns();
    let header = Header { holds_more: &holds_more, ..Header::of_text(&names, &folders) };
    let layout = header
        .locate(&rules.wanted)
        .map_err(|it| it.of(&file.name, header, &rules.wanted, None))?;
    reader.note_table(&file.name, &layout)?;

    let needed = BTreeSet::from_iter(layout.places.values().flatten().filter_map(Place::column));
    let with_int96 = needed
        .iter()
        .copied()
        .filter(|&at| columns[at].has_int96(metadata.parquet_schema()))
        .collect();
    let table =
        Arc::new(Table { rules, file: file.clone(), metadata, columns, layout, with_int96 });
    table.look_for_finer_times(reader)?;

    let (groups, leaves) = (table.metadata.metadata().num_row_groups(), table.leaves(needed));
    let mut first_row = 1u64;
    Ok(Box::new((0..groups).map(move |group| {
        let rows = table.metadata.metadata().row_group(group).num_rows();
        let rows = u64::try_from(rows).map_err(|error| corrupt(&table.file, &error))?;
        let own = first_row..first_row + rows;
        first_row = own.end.min(i64::MAX as u64);
        let batches = Box::new(table.clone().batches(group, leaves.clone(), own));
        Ok(Chunk { bytes: table.file.bytes / groups as u64, batches })
    })))
}

impl<'a> Table<'a> {
    fn leaves(&self, columns: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let schema = self.metadata.parquet_schema();
        let leaves = columns.into_iter().flat_map(|at| self.columns[at].leaves(schema));
        BTreeSet::from_iter(leaves).into_iter().collect()
    }

    /// Fewer `rows` than a batch has are a sample, for which only the first pages are fetched.
    fn read(
        &self,
        group: usize,
        leaves: &[usize],
        rows: usize,
    ) -> Result<ParquetRecordBatchReader, ParquetError> {
        match &self.file.source {
            Source::Local(path) => self.reader(File::open(&**path)?, group, leaves, rows),
            Source::Remote(object) => {
                let chunks = self.metadata.metadata().row_group(group);
                let ranges = (leaves.iter().filter(|_| rows == BATCH_ROWS))
                    .map(|&leaf| chunks.column(leaf).byte_range())
                    .map(|(start, length)| start..start.saturating_add(length));
                let input = RemoteParquet::new(object.clone(), self.file.bytes, ranges)?;
                self.reader(input, group, leaves, rows)
            }
        }
    }

    fn reader(
        &self,
        input: impl ChunkReader + 'static,
        group: usize,
        leaves: &[usize],
        rows: usize,
    ) -> Result<ParquetRecordBatchReader, ParquetError> {
        let mask = ProjectionMask::leaves(self.metadata.parquet_schema(), leaves.iter().copied());
        ParquetRecordBatchReaderBuilder::new_with_metadata(input, self.metadata.clone())
            .with_projection(mask)
            .with_row_groups(vec![group])
            .with_batch_size(rows)
            .build()
    }

    /// The batches of a row group, which must have exactly these `rows`.
    fn batches(
        self: Arc<Self>,
        group: usize,
        leaves: Vec<usize>,
        mut rows: std::ops::Range<u64>,
    ) -> impl Iterator<Item = Result<Batch<'a>, Error>> {
        let mut reader = None;
        iter::from_fn(move || {
            let next = decode(&self.file, || {
                let reader = match &mut reader {
                    Some(reader) => reader,
                    None => reader.insert(self.read(group, &leaves, BATCH_ROWS)?),
                };
                match reader.next().transpose()? {
                    None if rows.start != rows.end => {
                        Err(ParquetError::EOF("rows are missing".into()))
                    }
                    next => Ok(next),
                }
            });
            Some(next.transpose()?.and_then(|read| {
                let first_row = rows.start;
                rows.start += read.num_rows() as u64;
                self.arrange(read, first_row)
            }))
        })
    }

    fn arrange(&self, read: RecordBatch, first_row: u64) -> Result<Batch<'a>, Error> {
        let (rows, read): (_, ArrayRef) = (read.num_rows(), Arc::new(StructArray::from(read)));
        let mut batch = Batch {
            identities: Vec::new(),
            columns: ByRole::new(self.rules.settings.properties().len(), |_| {
                Arc::new(NullArray::new(0)) as ArrayRef
            }),
            rules: self.rules,
            file: self.file.name.clone(),
            names: self.layout.names.clone(),
            numbers: RowNumbers::From(first_row),
            unreadable: Vec::new(),
            skipped: Default::default(),
        };
        for (role, places) in self.layout.places.roles().zip(self.layout.places.values()) {
            let cells = places.iter().map(|place| self.cells(&read, place, role));
            let cells =
                cells.collect::<Result<Vec<_>, _>>().and_then(|mut cells| match cells.len() {
                    0 | 1 => Ok(cells.pop()),
                    _ => nested::first_with_a_value(cells, rows, role, self.rules).map(Some),
                });
            if let Some(cells) = cells.map_err(batch.unusable(role))? {
                batch.columns[role] = cells;
            }
        }
        Ok(batch)
    }

    /// `read` is a struct of the columns that were read.
    fn cells(&self, read: &ArrayRef, place: &Place, role: Role) -> Result<ArrayRef, ArrowError> {
        let (at, path) = match place {
            Place::Column(at) => (*at, None),
            Place::Within(at, path, _) => (*at, Some(&**path)),
            Place::Constant(value) => {
                return Ok(Arc::new(StringViewArray::from_iter_values(iter::repeat_n(
                    value,
                    read.len(),
                ))));
            }
        };
        let column = (self.columns[at].route.iter())
            .try_fold(read, |parent, name| parent.as_struct_opt()?.column_by_name(name))
            .ok_or_else(|| ArrowError::SchemaError("it has no cells".to_owned()))?;
        let cells = nested::cells(column, path, role, self.rules)?;
        match cells.data_type() {
            // It has no zone of its own, and Spark and Hive, which write it, mean UTC.
            &DataType::Timestamp(unit, None)
                if self.with_int96.contains(&at)
                    && self.rules.settings.input_timezone.is_none() =>
            {
                cast(&cells, &DataType::Timestamp(unit, Some("+00:00".into())))
            }
            _ => Ok(cells),
        }
    }

    /// To spare reads, only a column's type and name say whether to look at its first cells.
    fn look_for_finer_times(&self, reader: &Reader) -> Result<(), Error> {
        let name = &self.layout.names[Role::Time];
        let says =
            |name: &str, words: &[&str]| words.iter().any(|it| name.to_lowercase().contains(it));
        let (Some(place), Some(group)) = (
            self.layout.places[Role::Time].first(),
            self.metadata.metadata().row_groups().iter().position(|group| group.num_rows() > 0),
        ) else {
            return Ok(());
        };
        let is_date =
            |at: usize| matches!(self.columns[at].data_type, DataType::Date32 | DataType::UInt16);
        let may_have_times = |&at: &usize| {
            let Column { route, data_type } = &self.columns[at];
            let is_plain = !data_type.is_nested() && !is_date(at) && Some(at) != place.column();
            matches!(data_type, DataType::Timestamp(..))
                || (is_plain
                    && says(
                        &route.join("."),
                        &["time", "ts", "_at", "date", "created", "occurred"],
                    ))
        };
        let others = Vec::from_iter((0..self.columns.len()).filter(may_have_times));
        let may_be_dates = place.column().is_none_or(is_date) || says(name, &["date", "dt"]);
        if others.is_empty() || !may_be_dates || !self.rules.settings.time_column.is_empty() {
            return Ok(());
        }
        let leaves = self.leaves(others.iter().copied().chain(place.column()));
        let first = decode(&self.file, || {
            Ok(self.read(group, &leaves, SAMPLE_ROWS)?.next().transpose()?)
        })?;
        let Some(first) = first.map(|it| Arc::new(StructArray::from(it)) as ArrayRef) else {
            return Ok(());
        };
        let spelled = |place: &Place| {
            let cells =
                self.cells(&first, place, Role::Time).and_then(|cells| match cells.data_type() {
                    DataType::UInt16 => cast(&cast(&cells, &DataType::Int32)?, &DataType::Date32),
                    _ => with_printable_zone(&cells),
                });
            let cell = |row| cells.as_ref().ok().and_then(|it| array_value_to_string(it, row).ok());
            Vec::from_iter((0..first.len()).map(|row| cell(row).unwrap_or_default()))
        };
        let other = |&at: &usize| (self.columns[at].route.join("."), spelled(&Place::Column(at)));
        reader.look_for_finer_times((&self.file.name, name), &spelled(place), || {
            others.iter().map(other)
        })
    }
}

fn decode<T>(file: &InputFile, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Error> {
    guarded(read).map_err(|cause| corrupt(file, &cause))
}

fn corrupt(file: &InputFile, cause: &dyn fmt::Display) -> Error {
    file.error(format!(
        "it cannot be read as Parquet ({cause}); if it is truncated or corrupt, export it again"
    ))
}
