//! A Parquet file's footer, with the faults of some writers mended.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use parquet::{
    arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions},
    basic::Type as PhysicalType,
    errors::Result,
    file::{
        metadata::{
            FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
            ParquetStatisticsPolicy,
        },
        reader::ChunkReader,
    },
    schema::types::SchemaDescriptor,
};

/// The positions of the stored columns that make up the one to which some names lead.
pub(super) fn leaves(route: &[String], schema: &SchemaDescriptor) -> Vec<usize> {
    let is_inside = |&at: &usize| schema.column(at).path().parts().starts_with(route);
    (0..schema.num_columns()).filter(is_inside).collect()
}

pub(super) fn has_int96(route: &[String], schema: &SchemaDescriptor) -> bool {
    leaves(route, schema).iter().any(|&at| schema.column(at).physical_type() == PhysicalType::INT96)
}

pub(super) fn load(file: &impl ChunkReader) -> Result<ArrowReaderMetadata> {
    // No statistic is used, so none may make a file unreadable.
    let options =
        ParquetMetaDataOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
    let footer = Arc::new(mended(reader.parse_and_finish(file)?)?);
    let plain = || ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let inferred = ArrowReaderMetadata::try_new(footer.clone(), plain())?;
    let fields = inferred.schema().fields().iter().map(|field| {
        let route = [field.name().clone()];
        let data_type = match field.data_type() {
            DataType::Utf8 => DataType::Utf8View,
            // Nanoseconds would wrap round for placeholder dates such as 9999-12-31.
            DataType::Timestamp(..) if has_int96(&route, inferred.parquet_schema()) => {
                DataType::Timestamp(TimeUnit::Microsecond, None)
            }
            other => other.clone(),
        };
        Field::clone(field).with_data_type(data_type)
    });
    ArrowReaderMetadata::try_new(
        footer,
        plain().with_schema(Arc::new(Schema::new(Fields::from_iter(fields)))),
    )
}

/// Some writers leave the file's count of rows at zero, or give zero for a dictionary's offset
/// where they mean none.
fn mended(footer: ParquetMetaData) -> Result<ParquetMetaData> {
    let schema = footer.file_metadata().schema_descr_ptr();
    let version = footer.file_metadata().version();
    let mut groups = footer.into_builder().take_row_groups();
    for chunk in groups.iter_mut().flat_map(|group| group.columns_mut()) {
        if chunk.dictionary_page_offset() == Some(0) {
            *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
        }
    }
    let rows = groups.iter().fold(0i64, |rows, group| rows.saturating_add(group.num_rows()));
    Ok(ParquetMetaData::new(FileMetaData::new(version, rows, None, None, schema, None), groups))
}
