//! Where a cluster puts its generation.

use std::{
    io,
    path::{self, Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sparse_index_core::{GenerationId, StoreError, error_chain, manifest::DataFile};
use sparse_index_local::{Folder, Staging};
use sparse_index_store::Generations;
use tempfile::TempDir;
use tokio::runtime::Handle;

use crate::{
    Result,
    index::{aws, build::temporary_staging},
};

/// An index, or only the bucket of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Output {
    /// A folder that every machine has at the same path.
    Folder(PathBuf),
    /// `s3://BUCKET`.
    Bucket(String),
    /// `stack://NAME`.
    Stack(String),
}

impl FromStr for Output {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Output, Self::Err> {
        match text.split_once("://").map(|(scheme, rest)| (scheme, rest.trim_end_matches('/'))) {
            None if !text.is_empty() => Ok(Output::Folder(text.into())),
            Some(("file", path)) => Ok(Output::Folder(path.into())),
            Some(("stack", name)) => Ok(Output::Stack(name.to_owned())),
            Some(("s3" | "s3a", bucket)) if !bucket.contains('/') => {
                Ok(Output::Bucket(bucket.to_owned()))
            }
            _ => Err("give a folder, stack://NAME, or s3://BUCKET for a stack's whole bucket"),
        }
    }
}

impl Output {
    /// The same, as any machine can open it with no further look-up.
    pub(super) async fn resolve(self) -> Result<Output> {
        Ok(match self {
            Output::Folder(path) => Output::Folder(
                path::absolute(path).map_err(|it| StoreError::new("find --out", it))?,
            ),
            Output::Stack(name) => Output::Bucket(aws::bucket_of(&name).await?),
            bucket => bucket,
        })
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        if let Output::Folder(path) = self { Some(path) } else { None }
    }

    /// Its generations, and an empty folder for files on their way there.
    pub(super) async fn open(&self) -> Result<(Arc<dyn Generations>, (Staging, Option<TempDir>))> {
        let bucket = match self {
            Output::Folder(path) => {
                let folder = Folder::new(path);
                return Ok((folder.store().generations, (folder.staging()?, None)));
            }
            Output::Bucket(bucket) => bucket,
            Output::Stack(name) => &aws::bucket_of(name).await?,
        };
        Ok((aws::generations_in(bucket).await?, temporary_staging()?))
    }
}

/// A file that an executor has stored. It blocks.
pub(super) fn read(
    generations: &dyn Generations,
    generation: &GenerationId,
    file: &DataFile,
) -> io::Result<Bytes> {
    let read = Handle::current().block_on(generations.read(generation, &file.path));
    read.map_err(|error| io::Error::other(error_chain(&error)))?
        .ok_or(io::ErrorKind::NotFound.into())
}
