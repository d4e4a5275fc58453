//! A Parquet file's footer, with the faults of some writers mended, and its columns by name.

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

/// A column at the top, or a field of a struct.
pub(super) struct Column {
    /// The names that lead to it.
    pub route: Vec<String>,
    pub data_type: DataType,
}

impl Column {
    /// The positions of the stored columns that it is made of.
    pub fn leaves(&self, schema: &SchemaDescriptor) -> Vec<usize> {
        let is_inside = |&at: &usize| schema.column(at).path().parts().starts_with(&self.route);
        (0..schema.num_columns()).filter(is_inside).collect()
    }

    pub fn has_int96(&self, schema: &SchemaDescriptor) -> bool {
        self.leaves(schema)
            .iter()
            .any(|&at| schema.column(at).physical_type() == PhysicalType::INT96)
    }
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
        let column = Column { route: vec![field.name().clone()], data_type: DataType::Null };
        let data_type = match field.data_type() {
            DataType::Utf8 => DataType::Utf8View,
            // Nanoseconds would wrap round for placeholder dates such as 9999-12-31.
            DataType::Timestamp(..) if column.has_int96(inferred.parquet_schema()) => {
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

/// Those at the top come first, and one that has dots in its name hides a field with that path.
pub(super) fn columns(fields: &Fields) -> Vec<Column> {
    let of = |above: &[String], field: &Field| Column {
        route: above.iter().chain([field.name()]).cloned().collect(),
        data_type: field.data_type().clone(),
    };
    let (mut columns, mut done) = (Vec::from_iter(fields.iter().map(|it| of(&[], it))), 0);
    while let Some(Column { route, data_type }) = columns.get(done) {
        if let DataType::Struct(inner) = data_type {
            let inner = inner.iter().map(|field| of(route, field));
            let shown = inner.filter(|it| fields.find(&it.route.join(".")).is_none());
            columns.extend(Vec::from_iter(shown));
        }
        done += 1;
    }
    columns
}
