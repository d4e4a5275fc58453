//! Finds and decodes the row groups of one file, given only the ranges of it that are asked for.

use std::{ops::Range, sync::Arc};

use arrow_schema::{DataType, Field, Schema};
use bytes::{Buf, Bytes, buf::Reader};
use parquet::{
    arrow::arrow_reader::{
        ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
    },
    errors::ParquetError,
    file::{
        metadata::RowGroupMetaData,
        reader::{ChunkReader, Length},
    },
};
use sparse_index_core::guarded;

use super::{UserGroup, UserRows};
use crate::{columns::coded_text, typed::Result};

/// The footer's length and Parquet's mark.
const TRAILER_BYTES: usize = 8;

/// What the end of a file of `users/` says about its row groups.
pub struct UsersFooter {
    metadata: ArrowReaderMetadata,
    groups: Vec<Bounds>,
}

/// No row of a group is outside these. A writer may have left them out, or widened them.
struct Bounds {
    tenants: Option<[Box<[u8]>; 2]>,
    users: Option<[Box<[u8]>; 2]>,
}

impl UsersFooter {
    /// How many bytes at the end of a file [`UsersFooter::parse`] needs, given the last few.
    pub fn length(tail: &[u8]) -> Result<u64> {
        match tail.last_chunk::<TRAILER_BYTES>() {
            Some(&[a, b, c, d, b'P', b'A', b'R', b'1']) => {
                Ok(u64::from(u32::from_le_bytes([a, b, c, d])) + TRAILER_BYTES as u64)
            }
            _ => Err("it does not end as Parquet does".into()),
        }
    }

    /// Reads the end of a file, which begins at the offset `start`.
    pub fn parse(start: u64, tail: Bytes) -> Result<UsersFooter> {
        Ok(guarded(|| -> Result<_> {
            let options = || ArrowReaderOptions::new().with_skip_arrow_metadata(true);
            let plain = ArrowReaderMetadata::load(&Piece { start, bytes: tail }, options())?;
            let fields: Vec<_> = plain.schema().fields().iter().map(|field| coded(field)).collect();
            let options = options().with_schema(Arc::new(Schema::new(fields)));
            let groups = plain.metadata().row_groups().iter().map(|group| Bounds {
                tenants: bounds(group, "tenant"),
                users: bounds(group, "user"),
            });
            Ok(UsersFooter {
                groups: groups.collect(),
                metadata: ArrowReaderMetadata::try_new(plain.metadata().clone(), options)?,
            })
        })?)
    }

    /// The row groups that may have a user: nearly always one, and two where tenants meet.
    pub fn groups_for(&self, tenant: &str, user: &str) -> impl Iterator<Item = usize> {
        let admits = |bounds: &Option<[Box<[u8]>; 2]>, name: &str| {
            bounds.as_ref().is_none_or(|[min, max]| (&**min..=&**max).contains(&name.as_bytes()))
        };
        (self.groups.iter().enumerate())
            .filter(move |(_, group)| admits(&group.tenants, tenant) && admits(&group.users, user))
            .map(|(position, _)| position)
    }

    /// The bytes of the file that [`UsersFooter::decode`] needs for a row group.
    pub fn range(&self, group: usize) -> Result<Range<u64>> {
        Ok(guarded(|| -> Result<_> {
            let columns = self.metadata.metadata().row_group(group).columns().iter();
            let ranges =
                columns.map(|column| column.byte_range()).map(|(at, n)| at..at.saturating_add(n));
            let whole = ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            Ok(whole.filter(|whole| !whole.is_empty()).ok_or("a row group is empty")?)
        })?)
    }

    /// Decodes a row group from the bytes of its [`UsersFooter::range`].
    pub fn decode(&self, group: usize, bytes: Bytes) -> Result<UserGroup> {
        UserGroup::new(self.rows(group, self.range(group)?.start, bytes)?)
    }

    pub(super) fn groups(&self) -> usize {
        self.groups.len()
    }

    /// Decodes a row group from bytes that begin at the offset `start`.
    pub(super) fn rows(&self, group: usize, start: u64, bytes: Bytes) -> Result<UserRows> {
        let piece = Piece { start, bytes };
        Ok(guarded(|| -> Result<_> {
            let rows = usize::try_from(self.metadata.metadata().row_group(group).num_rows())?;
            let mut reader =
                ParquetRecordBatchReaderBuilder::new_with_metadata(piece, self.metadata.clone())
                    .with_row_groups(vec![group])
                    .with_batch_size(rows)
                    .build()?;
            let batch = reader.next().transpose()?.filter(|batch| batch.num_rows() == rows);
            UserRows::new(&batch.ok_or("rows are missing")?)
        })?)
    }

    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        2 * self.metadata.metadata().memory_size()
    }
}

/// Asks for tenants and events as codes, which take a fraction of the memory of their text.
fn coded(field: &Field) -> Field {
    let data_type = match (field.name().as_str(), field.data_type()) {
        ("tenant", DataType::Utf8) => coded_text(),
        ("events", DataType::List(element)) => {
            DataType::List(Arc::new(Field::clone(element).with_data_type(coded_text())))
        }
        (_, other) => other.clone(),
    };
    field.clone().with_data_type(data_type)
}

fn bounds(group: &RowGroupMetaData, name: &str) -> Option<[Box<[u8]>; 2]> {
    let column = group.columns().iter().find(|column| column.column_path().parts() == [name])?;
    let statistics = column.statistics()?;
    Some([statistics.min_bytes_opt()?.into(), statistics.max_bytes_opt()?.into()])
}

/// Some bytes of a file, at their offset.
struct Piece {
    start: u64,
    bytes: Bytes,
}

impl Piece {
    fn rest(&self, from: u64, at_least: usize) -> parquet::errors::Result<Bytes> {
        let is_inside = from >= self.start && from.saturating_add(at_least as u64) <= self.len();
        let rest = is_inside.then(|| self.bytes.slice((from - self.start) as usize..));
        rest.ok_or_else(|| {
            ParquetError::EOF("an offset points outside its part of the file".into())
        })
    }
}

impl Length for Piece {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Piece {
    type T = Reader<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Reader<Bytes>> {
        Ok(self.rest(start, 0)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.rest(start, length)?.slice(..length))
    }
}
