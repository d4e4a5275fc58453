//! Lets the Parquet reader, which reads a page at a time, fetch whole column chunks instead.

use std::{
    io::{self, Read},
    ops::Range,
    sync::Arc,
};

use bytes::{Buf, Bytes};
use parquet::{
    errors::Result,
    file::reader::{ChunkReader, Length},
};

use crate::{RemoteObject, files::RemoteStream};

pub(super) struct RemoteParquet {
    object: Arc<dyn RemoteObject>,
    length: u64,
    fetched: Vec<(u64, Bytes)>,
}

impl RemoteParquet {
    /// Fetches `ranges` now; anything else is fetched when it is read.
    pub fn new(
        object: Arc<dyn RemoteObject>,
        length: u64,
        ranges: impl IntoIterator<Item = Range<u64>>,
    ) -> io::Result<RemoteParquet> {
        let ranges = ranges.into_iter().filter(|range| !range.is_empty());
        let fetched = ranges.map(|range| Ok((range.start, object.read(range)?)));
        Ok(RemoteParquet { fetched: fetched.collect::<io::Result<_>>()?, object, length })
    }

    /// The rest of the fetched range that has `offset`.
    fn fetched_from(&self, offset: u64) -> Option<Bytes> {
        self.fetched.iter().find_map(|(start, bytes)| {
            let skip = usize::try_from(offset.checked_sub(*start)?).ok()?;
            (skip < bytes.len()).then(|| bytes.slice(skip..))
        })
    }
}

impl Length for RemoteParquet {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for RemoteParquet {
    type T = Box<dyn Read>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(match self.fetched_from(start) {
            Some(bytes) => Box::new(bytes.reader()),
            None => Box::new(RemoteStream::new(self.object.clone(), start..self.length)),
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(match self.fetched_from(start) {
            _ if length == 0 => Bytes::new(),
            Some(bytes) if length <= bytes.len() => bytes.slice(..length),
            _ => self.object.read(start..start + length as u64)?,
        })
    }
}
