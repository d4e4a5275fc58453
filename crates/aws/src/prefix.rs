//! Small objects that are written and read whole.

use aws_sdk_s3::Client;
use bytes::Bytes;
use sparse_index_core::StoreError;
use sparse_index_store::Result;

use crate::{
    error::explain,
    s3::{self, DownloadError},
};

/// S3's limit.
const KEYS_PER_PAGE: usize = 1_000;

/// The objects of a bucket whose keys begin alike. Keys are given and returned without that part.
#[derive(Clone, Debug)]
pub struct Prefix {
    pub(crate) s3: Client,
    pub(crate) bucket: String,
    prefix: &'static str,
}

impl Prefix {
    pub(crate) fn new(s3: Client, bucket: &str, prefix: &'static str) -> Prefix {
        Prefix { s3, bucket: bucket.to_owned(), prefix }
    }

    /// Where an object is, as the AWS CLI takes it.
    pub fn uri(&self, key: &str) -> String {
        format!("s3://{}/{}", self.bucket, self.whole(key))
    }

    /// The first `limit` keys after `after`, or all if there are fewer.
    pub async fn list(&self, after: &str, limit: usize) -> Result<Vec<String>> {
        let request = self.s3.list_objects_v2().bucket(&self.bucket).prefix(self.prefix);
        let request = request.start_after(self.whole(after));
        let mut pages = request.max_keys(limit.min(KEYS_PER_PAGE) as i32).into_paginator().send();
        let mut keys = Vec::new();
        while keys.len() < limit
            && let Some(page) = pages.next().await
        {
            let page = page.map_err(|error| self.failure("list", "", explain(error)))?;
            let listed = page.contents().iter();
            let listed = listed.filter_map(|object| object.key()?.strip_prefix(self.prefix));
            keys.extend(listed.map(str::to_owned));
        }
        keys.truncate(limit);
        Ok(keys)
    }

    /// An object's content, or `None` if there is no such key.
    pub async fn read(&self, key: &str) -> Result<Option<Bytes>> {
        match s3::download(self.s3.get_object().bucket(&self.bucket).key(self.whole(key))).await {
            Ok(content) => Ok(Some(content)),
            Err(DownloadError::Missing) => Ok(None),
            Err(error) => Err(self.failure("read", key, error)),
        }
    }

    /// Removes an object. One that is already gone is no error.
    pub async fn delete(&self, key: &str) -> Result<()> {
        let deleted = self.s3.delete_object().bucket(&self.bucket).key(self.whole(key)).send();
        deleted.await.map(drop).map_err(|error| self.failure("delete", key, explain(error)))
    }

    pub(crate) async fn put(&self, key: &str, content: Bytes) -> Result<()> {
        let put = self.s3.put_object().bucket(&self.bucket).key(self.whole(key));
        let stored = put.body(content.into()).send().await;
        stored.map(drop).map_err(|error| self.failure("write", key, explain(error)))
    }

    pub(crate) fn whole(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    pub(crate) fn failure(&self, verb: &str, key: &str, cause: impl ToString) -> StoreError {
        StoreError::new(format!("{verb} {}", self.uri(key)), cause.to_string())
    }
}
