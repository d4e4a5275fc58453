//! The files of a lake, wherever they are.

mod folder;
mod layout;
mod parquet;

use std::{io, ops::Range};

use bytes::Bytes;
pub use folder::Folder;
use jiff::Timestamp;
pub(crate) use layout::{Listed, list_partitions, partition_values};
pub(crate) use parquet::KeyColumn;

use crate::Workers;

/// A folder of files, here or in an object store. Its calls block.
pub trait Lake: Sync {
    /// Every file at any depth.
    fn list(&self) -> io::Result<Vec<LakeFile>>;

    /// How many files are worth reading at once.
    fn parallelism(&self) -> usize;

    /// Other machines that read its files for it, if any.
    fn workers(&self) -> Option<Workers<'_>> {
        None
    }
}

/// One file, as it was listed.
pub struct LakeFile {
    /// Its path below the lake, with `/` between folders.
    pub path: String,
    /// Its size.
    pub bytes: u64,
    /// When it was last written.
    pub modified: Timestamp,
    /// Reads exactly a range of it.
    pub read: Box<dyn Fn(Range<u64>) -> io::Result<Bytes> + Send + Sync>,
}
