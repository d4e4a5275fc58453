//! Reads one column of a Parquet file, and fetches nothing but that and the footer.

use std::sync::Arc;

use bytes::Bytes;
use parquet::{
    basic::{ConvertedType, LogicalType, Type},
    column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader},
    data_type::DataType,
    errors::ParquetError,
    file::{
        metadata::{
            ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
            ParquetStatisticsPolicy, RowGroupMetaData,
        },
        serialized_reader::SerializedPageReader,
    },
    schema::types::ColumnDescriptor,
};
use sparse_index_core::guarded;

use super::LakeFile;
use crate::key::{KeyType, integer_key};

/// Enough for most footers, and for all of a small file.
const TAIL_BYTES: u64 = 64 << 10;
const BATCH_ROWS: usize = 8192;

/// Errors are a cause and a remedy, for the caller to put the file's name before.
pub(crate) struct KeyColumn<'a> {
    file: &'a LakeFile,
    tail: Bytes,
    metadata: ParquetMetaData,
    position: usize,
    pub key_type: KeyType,
}

impl<'a> KeyColumn<'a> {
    pub fn open(file: &'a LakeFile, key: &str) -> Result<KeyColumn<'a>, String> {
        let (tail, metadata) = guarded(|| read_footer(file)).map_err(unreadable)?;
        let schema = metadata.file_metadata().schema_descr();
        let is_key = |column: &ColumnDescriptor| matches!(column.path().parts(), [name] if name.to_lowercase() == key.to_lowercase());
        let mut found = (0..schema.num_columns()).filter(|&at| is_key(&schema.column(at)));
        let (Some(position), None) = (found.next(), found.next()) else {
            let names = schema.root_schema().get_fields().iter().map(|field| field.name());
            let names = Vec::from_iter(names).join(", ");
            return Err(format!(
                "it needs exactly one plain column {key:?}, and has {names}; check --key"
            ));
        };
        let key_type = key_type(&schema.column(position)).ok_or_else(|| {
            format!("its column {key:?} holds neither text nor integers; choose another --key")
        })?;
        Ok(KeyColumn { file, tail, metadata, position, key_type })
    }

    /// Calls `found` with each key that is not null. It goes by the row groups' counts of rows,
    /// since some writers leave the footer's at zero.
    pub fn read(&self, mut found: impl FnMut(&[u8])) -> Result<(), String> {
        let mut groups = self.metadata.row_groups().iter().filter(|group| group.num_rows() > 0);
        guarded(|| groups.try_for_each(|group| self.read_group(group, &mut found)))
            .map_err(unreadable)
    }

    fn read_group(
        &self,
        group: &RowGroupMetaData,
        mut found: impl FnMut(&[u8]),
    ) -> Result<(), ParquetError> {
        let (chunk, rows) = (group.column(self.position), usize::try_from(group.num_rows())?);
        // Some writers give an offset of zero where they mean none.
        let dictionary = chunk.dictionary_page_offset().filter(|&offset| offset > 0);
        let start = dictionary.unwrap_or(chunk.data_page_offset());
        let bytes = self.fetch(start.try_into()?, chunk.compressed_size().try_into()?)?;
        let fetched = chunk.clone().into_builder().set_dictionary_page_offset(None);
        let fetched = fetched.set_data_page_offset(0).build()?;
        let pages = SerializedPageReader::new(Arc::new(bytes), &fetched, rows, None)?;
        let is_unsigned = chunk.column_descr().converted_type() == ConvertedType::UINT_32;
        match get_column_reader(chunk.column_descr_ptr(), Box::new(pages)) {
            ColumnReader::ByteArrayColumnReader(reader) => {
                each_value(reader, rows, |text| found(text.data()))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                each_value(reader, rows, |&number| found(&integer_key(number)))
            }
            ColumnReader::Int32ColumnReader(reader) => each_value(reader, rows, |&number| {
                found(&integer_key(number.into()));
                // Engines disagree on whether these bits have a sign.
                if is_unsigned && number < 0 {
                    found(&integer_key(number.cast_unsigned().into()));
                }
            }),
            _ => Err(ParquetError::General("the column changes its type".into())),
        }
    }

    fn fetch(&self, start: u64, length: u64) -> Result<Bytes, ParquetError> {
        let end = start.checked_add(length).filter(|&end| end <= self.file.bytes);
        let end = end.ok_or_else(|| ParquetError::EOF("a column lies past the end".into()))?;
        Ok(match start.checked_sub(self.file.bytes - self.tail.len() as u64) {
            Some(offset) => self.tail.slice(offset as usize..(offset + length) as usize),
            None => (self.file.read)(start..end)?,
        })
    }
}

fn read_footer(file: &LakeFile) -> Result<(Bytes, ParquetMetaData), ParquetError> {
    // No statistic is used, so none may make a file unreadable.
    let options =
        ParquetMetaDataOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let mut reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
    let mut wanted = TAIL_BYTES;
    loop {
        let tail = (file.read)(file.bytes.saturating_sub(wanted)..file.bytes)?;
        match reader.try_parse_sized(&tail, file.bytes) {
            Err(ParquetError::NeedMoreData(more)) if more as u64 > wanted => wanted = more as u64,
            parsed => return parsed.and_then(|()| Ok((tail, reader.finish()?))),
        }
    }
}

fn key_type(column: &ColumnDescriptor) -> Option<KeyType> {
    use ConvertedType::*;
    let is_plain = column.logical_type_ref().is_none_or(|logical| {
        matches!(logical, LogicalType::String | LogicalType::Enum | LogicalType::Integer { .. })
    });
    match (column.physical_type(), column.converted_type()) {
        _ if !is_plain || column.max_rep_level() > 0 => None,
        (Type::BYTE_ARRAY, NONE | UTF8 | ENUM) => Some(KeyType::Text),
        (
            Type::INT32 | Type::INT64,
            NONE | INT_8 | INT_16 | INT_32 | INT_64 | UINT_8 | UINT_16 | UINT_32 | UINT_64,
        ) => Some(KeyType::Integer),
        _ => None,
    }
}

fn each_value<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    mut rows_left: usize,
    mut found: impl FnMut(&T::T),
) -> Result<(), ParquetError> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    while rows_left > 0 {
        let wanted = rows_left.min(BATCH_ROWS);
        match reader.read_records(wanted, Some(&mut levels), None, &mut values)? {
            (0, ..) => return Err(ParquetError::EOF("rows are missing".into())),
            (rows, ..) => rows_left -= rows,
        }
        values.drain(..).for_each(|value| found(&value));
        levels.clear();
    }
    Ok(())
}

fn unreadable(cause: String) -> String {
    format!("it cannot be read as Parquet ({cause}); if it is not being written, replace it")
}
