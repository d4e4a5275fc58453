//! Rows that another library hands over as Arrow batches.

use std::{collections::BTreeSet, iter, sync::Arc};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::{
    Chunk, Chunks, Reader,
    typed::{BATCH_ROWS, Typed},
};
use crate::{Error, InputFile, columns::finer::SAMPLE_ROWS};

/// A frame may be one huge batch, which threads should share.
const CHUNK_ROWS: usize = 16 * BATCH_ROWS;

/// Some batches. A failure is a cause and a remedy.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch, String>> + Send>;

/// A data frame, a query's result, or a part of a table.
pub trait Frame: Send + Sync {
    /// All of its columns.
    fn schema(&self) -> SchemaRef;

    /// Its rows from the first on, with at least these columns. Of all calls for one build, only
    /// one goes past the first batch.
    fn read(&self, columns: &[&str]) -> Result<Batches, String>;
}

pub(super) fn open<'a>(
    reader: &'a Reader,
    file: &InputFile,
    frame: &dyn Frame,
) -> Result<Chunks<'a>, Error> {
    let typed = Arc::new(Typed::locate(reader, file, frame.schema().fields())?);
    let read = |positions: BTreeSet<usize>| {
        let names = BTreeSet::from_iter(positions.iter().map(|&at| &*typed.columns[at].route[0]));
        frame.read(&Vec::from_iter(names)).map_err(|cause| file.error(cause))
    };
    typed.look_for_finer_times(reader, |columns| {
        let first = read(columns)?.next().transpose().map_err(|cause| file.error(cause))?;
        Ok(first.and_then(|it| slices(it, SAMPLE_ROWS).next()))
    })?;

    let (batches, file, mut next_row) = (read(typed.needed())?, file.clone(), 1);
    let pieces = batches.flat_map(move |batch| match batch {
        Ok(batch) => slices(batch, CHUNK_ROWS).map(Ok).collect(),
        Err(cause) => vec![Err(file.error(cause))],
    });
    Ok(Box::new(pieces.map(move |piece| {
        let (piece, typed, first_row) = (piece?, typed.clone(), next_row);
        let rows = piece.num_rows() as u64;
        next_row += rows;
        let batches = iter::zip(slices(piece, BATCH_ROWS), (first_row..).step_by(BATCH_ROWS));
        let batches = batches.map(move |(batch, first_row)| typed.arrange(batch, first_row));
        Ok(Chunk { bytes: rows, batches: Box::new(batches) })
    })))
}

fn slices(batch: RecordBatch, rows: usize) -> impl Iterator<Item = RecordBatch> {
    let all = batch.num_rows();
    (0..all).step_by(rows).map(move |start| batch.slice(start, rows.min(all - start)))
}

impl Reader {
    /// The column that has a frame's times, if it is just one.
    pub fn time_column(&self, name: &str, schema: &SchemaRef) -> Result<Option<String>, Error> {
        let file = InputFile::remote(name.to_owned(), 0, Arc::new(bytes::Bytes::new()));
        Ok(Typed::locate(self, &file, schema.fields())?.time_column().map(str::to_owned))
    }
}
