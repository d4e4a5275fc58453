//! Parquet, a row group at a time, reading only the needed columns.

mod footer;
mod remote;

use std::{collections::BTreeSet, fmt, fs::File, iter, sync::Arc};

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
    typed::{BATCH_ROWS, Typed},
};
use crate::{Error, InputFile, columns::finer::SAMPLE_ROWS, files::Source};

pub(crate) const MAGIC: &[u8; 4] = b"PAR1";

struct Table<'a> {
    file: InputFile,
    metadata: ArrowReaderMetadata,
    typed: Typed<'a>,
}

pub(super) fn open<'a>(reader: &'a Reader, file: &InputFile) -> Result<Chunks<'a>, Error> {
    let metadata = decode(file, || match &file.source {
        Source::Local(path) => footer::load(&File::open(&**path)?),
        Source::Remote(object) => {
            footer::load(&RemoteParquet::new(object.clone(), file.bytes, [])?)
        }
    })?;
    let mut typed = Typed::locate(reader, file, metadata.schema().fields())?;
    let needed = typed.needed();
    // INT96 has no zone of its own, and Spark and Hive, which write it, mean UTC.
    let is_int96 =
        |&at: &usize| footer::has_int96(&typed.columns[at].route, metadata.parquet_schema());
    typed.in_utc = needed.iter().copied().filter(is_int96).collect();
    let table = Arc::new(Table { file: file.clone(), metadata, typed });
    if let Some(group) =
        table.metadata.metadata().row_groups().iter().position(|it| it.num_rows() > 0)
    {
        table.typed.look_for_finer_times(reader, |columns| {
            decode(file, || {
                Ok(table.read(group, &table.leaves(columns), SAMPLE_ROWS)?.next().transpose()?)
            })
        })?;
    }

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
        let leaves = columns
            .into_iter()
            .flat_map(|at| footer::leaves(&self.typed.columns[at].route, schema));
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
                self.typed.arrange(read, first_row)
            }))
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
