//! The `LAKE` argument: local, or on S3.

use std::{io, path};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use sparse_index_aws::S3Objects;
use sparse_index_core::error_chain;
use sparse_index_partitions::{Folder, Lake, LakeFile};
use tokio::{runtime::Handle, sync::OnceCell};

/// Reading S3 is mostly waiting.
const S3_READS_AT_ONCE: usize = 32;

/// The spelling that an update can use from any folder.
pub(super) fn absolute(lake: &str) -> Result<String> {
    if lake.contains("://") {
        return Ok(lake.to_owned());
    }
    let path = path::absolute(lake).context("the lake's path is empty; pass its folder")?;
    Ok(path.to_str().context("the lake's whole path is not UTF-8; move it")?.to_owned())
}

/// Blocks, on one of the runtime's threads for that.
pub fn open(lake: &str) -> Result<Box<dyn Lake>> {
    // Each query may list a lake, and should not wait for credentials and connections anew.
    static S3: OnceCell<S3Objects> = OnceCell::const_new();
    match lake.split_once("://") {
        None => Ok(Box::new(Folder(lake.into()))),
        Some(("s3" | "s3a", location)) => {
            let folder = format!("{}/", location.trim_end_matches('/'));
            let (bucket, prefix) = folder.split_once('/').unwrap_or_default();
            let (bucket, prefix) = (bucket.to_owned(), prefix.to_owned());
            let runtime = Handle::current();
            let s3 = runtime.block_on(S3.get_or_try_init(S3Objects::connect))?;
            Ok(Box::new(OnS3 { s3, bucket, prefix, runtime }))
        }
        Some(_) => bail!(
            "{lake} is neither a folder nor on s3://, so only spark/partitions.py can read it; \
                 run that for each update, and the proxy with --refresh 0s --trust-sealed"
        ),
    }
}

struct OnS3 {
    s3: &'static S3Objects,
    bucket: String,
    prefix: String,
    runtime: Handle,
}

impl Lake for OnS3 {
    fn list(&self) -> io::Result<Vec<LakeFile>> {
        let failure = |error| io::Error::other(error_chain(&error));
        let objects = self.runtime.block_on(self.s3.list(&self.bucket, &self.prefix));
        let files = objects.map_err(failure)?.into_iter().filter_map(|object| {
            let runtime = self.runtime.clone();
            Some(LakeFile {
                path: object.key.strip_prefix(&self.prefix)?.to_owned(),
                bytes: object.bytes,
                // With no time, its partition is never sealed.
                modified: object.modified.unwrap_or(Timestamp::MAX),
                read: Box::new(move |range| runtime.block_on(object.read(range)).map_err(failure)),
            })
        });
        Ok(files.collect())
    }

    fn parallelism(&self) -> usize {
        S3_READS_AT_ONCE
    }
}
