//! One file, checksummed as it is written.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    sync::Arc,
};

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema, SchemaRef};
use parquet::{
    arrow::{ArrowWriter, arrow_writer::ArrowWriterOptions},
    basic::{Compression, ZstdLevel},
    errors::ParquetError,
    file::properties::{EnabledStatistics, WriterPropertiesBuilder},
};
use sha2::{Digest, Sha256};
use sparse_index_core::manifest::DataFile;

use crate::{BlockChecksums, columns::Column};

/// The checksum that a manifest gives for a file with this content.
pub fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

/// Writes a file that is made in memory into a generation's `folder`.
pub fn write_whole(
    folder: &Path,
    path: String,
    first_tenant: String,
    content: &[u8],
) -> io::Result<DataFile> {
    let target = folder.join(&path);
    fs::create_dir_all(target.parent().unwrap_or(folder))?;
    fs::write(target, content)?;
    let (bytes, sha256) = (content.len() as u64, sha256(content));
    Ok(DataFile { path, bytes, sha256, first_tenant, first_user: None, blocks: None })
}

pub(crate) struct ParquetFile {
    path: String,
    schema: SchemaRef,
    writer: ArrowWriter<Checksummed>,
    first_tenant: String,
    first_user: Option<String>,
}

impl ParquetFile {
    pub fn create(
        folder: &Path,
        path: String,
        fields: Vec<Field>,
        properties: WriterPropertiesBuilder,
        (first_tenant, first_user): (&str, Option<&str>),
    ) -> io::Result<ParquetFile> {
        let target = folder.join(&path);
        fs::create_dir_all(target.parent().unwrap_or(folder))?;
        let blocks = first_user.map(|_| BlockChecksums::default());
        let file = Checksummed { file: File::create(target)?, hash: Sha256::new(), blocks };
        let schema = Arc::new(Schema::new(fields));
        let properties = properties
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_write_batch_size(8_192)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_column_statistics_enabled("tenant".into(), EnabledStatistics::Chunk);
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        Ok(ParquetFile {
            path,
            writer: ArrowWriter::try_new_with_options(file, schema.clone(), options)
                .map_err(io_error)?,
            schema,
            first_tenant: first_tenant.to_owned(),
            first_user: first_user.map(str::to_owned),
        })
    }

    pub fn write_row_group(&mut self, columns: impl IntoIterator<Item = Column>) -> io::Result<()> {
        let columns = columns.into_iter().collect::<Result<_, _>>().map_err(io::Error::other)?;
        let batch = RecordBatch::try_new(self.schema.clone(), columns).map_err(io::Error::other)?;
        self.writer.write(&batch).and_then(|()| self.writer.flush()).map_err(io_error)
    }

    pub fn bytes_written(&self) -> usize {
        self.writer.bytes_written()
    }

    pub fn finish(self) -> io::Result<DataFile> {
        let Checksummed { file, hash, blocks } = self.writer.into_inner().map_err(io_error)?;
        Ok(DataFile {
            path: self.path,
            bytes: file.metadata()?.len(),
            sha256: hex::encode(hash.finalize()),
            first_tenant: self.first_tenant,
            first_user: self.first_user,
            blocks: blocks.map(|blocks| blocks.to_hex()),
        })
    }
}

/// Unwraps an I/O failure, so that a full disk reads as one.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => io::Error::other(cause),
        other => io::Error::other(other),
    }
}

struct Checksummed {
    file: File,
    hash: Sha256,
    /// Only `users/` is read in parts.
    blocks: Option<BlockChecksums>,
}

impl Write for Checksummed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hash.update(&bytes[..written]);
        self.blocks.iter_mut().for_each(|blocks| blocks.update(&bytes[..written]));
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
