//! The `PATH` arguments of `build`: local, or on S3.

use std::{
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use bytes::Bytes;
use sparse_index_aws::{S3Object, S3Objects, error_chain};
use sparse_index_ingest::{Excluded, InputFile, RemoteObject, find_local, select_remote};
use tokio::runtime::Handle;

/// The files at `paths`. Those of the index itself are left out.
pub async fn find(
    paths: &[PathBuf],
    index: Option<&Path>,
    excluded: &Excluded,
) -> Result<Vec<InputFile>> {
    fn on_s3(path: &Path) -> Option<&str> {
        path.to_str()?.strip_prefix("s3://")
    }
    let local: Vec<_> = paths.iter().filter(|path| on_s3(path).is_none()).cloned().collect();
    let mut files = find_local(&local, index, excluded)?;
    if local.len() < paths.len() {
        let s3 = S3Objects::connect().await?;
        for location in paths.iter().filter_map(|path| on_s3(path)) {
            files.extend(find_on_s3(&s3, location, excluded).await?);
        }
    }
    Ok(files)
}

async fn find_on_s3(s3: &S3Objects, location: &str, excluded: &Excluded) -> Result<Vec<InputFile>> {
    let (bucket, key) = location.split_once('/').unwrap_or((location, ""));
    let prefix = key.split(['*', '?', '[']).next().unwrap_or(key);
    let listing = s3.list(bucket, prefix).await?.into_iter().map(|object| {
        let (url, bytes) = (format!("s3://{bucket}/{}", object.key), object.bytes);
        InputFile::remote(url, bytes, Arc::new(Blocking { object, runtime: Handle::current() }))
    });
    Ok(select_remote(&format!("s3://{location}"), listing.collect(), excluded)?)
}

/// Lets the build's threads read from S3.
struct Blocking {
    object: S3Object,
    runtime: Handle,
}

impl RemoteObject for Blocking {
    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let read = self.runtime.block_on(self.object.read(range));
        read.map_err(|error| io::Error::other(error_chain(&error)))
    }
}
