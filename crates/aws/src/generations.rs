//! The generations, under `generations/ID/` in the stack's bucket.

use std::{collections::HashSet, ops::Range, path::Path, time::Duration};

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_s3::{
    error::BuildError,
    primitives::ByteStream,
    types::{Delete, Object, ObjectIdentifier},
};
use bytes::Bytes;
use sparse_index_core::{GenerationId, StoreError, error_chain, manifest};
use sparse_index_store::{self as store, Generations};

use crate::{
    Prefix,
    error::explain,
    retries,
    s3::{self, DownloadError},
};

const PREFIX: &str = "generations/";

/// Room for a large file on a slow link. The SDK notices much sooner if an upload stalls.
const UPLOAD_TIMEOUT: Duration = Duration::from_mins(30);

/// The generation whose manifest has this key in the stack's bucket, if it is a manifest's.
pub fn generation_of_manifest(key: &str) -> Option<GenerationId> {
    generation_of_folder(key.strip_suffix(manifest::FILE_NAME)?)
}

fn generation_of_folder(folder: &str) -> Option<GenerationId> {
    folder.strip_prefix(PREFIX)?.strip_suffix('/')?.parse().ok()
}

fn key(generation: &GenerationId, path: &str) -> String {
    format!("{generation}/{path}")
}

pub(crate) struct Bucket(Prefix);

impl Bucket {
    pub fn new(sdk: &SdkConfig, name: &str) -> Bucket {
        Bucket(Prefix::new(s3::client(sdk), name, PREFIX))
    }

    /// Deletes one page of a listing, which is as many objects as one call takes.
    async fn delete_page(&self, folder: &str, objects: Vec<Object>) -> store::Result<()> {
        let request = deletion(objects).map_err(|error| self.0.failure("delete", folder, error))?;
        let deleted =
            self.0.s3.delete_objects().bucket(&self.0.bucket).delete(request).send().await;
        let deleted = deleted.map_err(|error| self.0.failure("delete", folder, explain(error)))?;
        // The call succeeds even if every key fails.
        let Some(failed) = deleted.errors().first() else { return Ok(()) };
        let cause = [failed.code(), failed.message()].map(Option::unwrap_or_default).join(": ");
        Err(self.0.failure(
            "delete",
            failed.key().and_then(|it| it.strip_prefix(PREFIX)).unwrap_or(folder),
            cause,
        ))
    }
}

#[async_trait]
impl Generations for Bucket {
    async fn list(&self) -> store::Result<Vec<GenerationId>> {
        let request =
            self.0.s3.list_objects_v2().bucket(&self.0.bucket).prefix(PREFIX).delimiter("/");
        let pages = s3::list(request).await;
        let pages = pages.map_err(|error| self.0.failure("list", "", explain(*error)))?;
        let folders = pages.iter().flat_map(|page| page.common_prefixes());
        let mut generations: Vec<_> =
            folders.filter_map(|folder| generation_of_folder(folder.prefix()?)).collect();
        generations.sort();
        Ok(generations)
    }

    async fn read(&self, generation: &GenerationId, path: &str) -> store::Result<Option<Bytes>> {
        self.0.read(&key(generation, path)).await
    }

    async fn read_range(
        &self,
        generation: &GenerationId,
        path: &str,
        range: Range<u64>,
    ) -> store::Result<Option<Bytes>> {
        let key = key(generation, path);
        let request = self.0.s3.get_object().bucket(&self.0.bucket).key(self.0.whole(&key));
        match s3::download(request.range(format!("bytes={}-{}", range.start, range.end - 1))).await
        {
            Ok(content) => Ok((content.len() as u64 == range.end - range.start).then_some(content)),
            Err(DownloadError::Missing | DownloadError::TooShort) => Ok(None),
            Err(error) => Err(self.0.failure("read", &key, error)),
        }
    }

    async fn put(&self, generation: &GenerationId, path: &str, source: &Path) -> store::Result<()> {
        let key = key(generation, path);
        let body = ByteStream::from_path(source).await.map_err(|error| {
            StoreError::new(format!("read {}", source.display()), error_chain(&error))
        })?;
        let slow = aws_sdk_s3::Config::builder().timeout_config(retries::timeouts(UPLOAD_TIMEOUT));
        let put = self.0.s3.put_object().bucket(&self.0.bucket).key(self.0.whole(&key)).body(body);
        let stored = put.customize().config_override(slow).send().await;
        stored.map(drop).map_err(|error| self.0.failure("write", &key, explain(error)))
    }

    async fn delete(&self, generation: &GenerationId, spared: &[String]) -> store::Result<()> {
        self.0.delete(&key(generation, manifest::FILE_NAME)).await?;
        let folder = key(generation, "");
        let pages = s3::list(
            self.0.s3.list_objects_v2().bucket(&self.0.bucket).prefix(self.0.whole(&folder)),
        )
        .await;
        let pages = pages.map_err(|error| self.0.failure("list", &folder, explain(*error)))?;
        let spared = HashSet::<String>::from_iter(
            spared.iter().map(|it| self.0.whole(&key(generation, it))),
        );
        for mut objects in pages.into_iter().filter_map(|page| page.contents) {
            objects.retain(|object| object.key().is_none_or(|key| !spared.contains(key)));
            if !objects.is_empty() {
                self.delete_page(&folder, objects).await?;
            }
        }
        Ok(())
    }
}

fn deletion(objects: Vec<Object>) -> Result<Delete, BuildError> {
    let keys = objects.into_iter().map(|object| ObjectIdentifier::builder().set_key(object.key));
    let keys = keys.map(|key| key.build()).collect::<Result<_, _>>()?;
    Delete::builder().set_objects(Some(keys)).quiet(true).build()
}
