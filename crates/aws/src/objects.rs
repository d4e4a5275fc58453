//! The `s3://` inputs of a build.

use std::{ops::Range, sync::Arc};

use aws_config::{Region, SdkConfig};
use aws_sdk_s3::Client;
use bytes::Bytes;
use jiff::Timestamp;
use sparse_index_core::StoreError;
use sparse_index_store::{Generations, Result};

use crate::{OpenError, error::explain, generations::Bucket, s3, sdk, sockets};

/// Lists objects in any bucket that the caller may read.
#[derive(Clone, Debug)]
pub struct S3Objects {
    sdk: SdkConfig,
    s3: Client,
}

/// One object, as it was when it was listed.
#[derive(Clone, Debug)]
pub struct S3Object {
    /// The whole key.
    pub key: String,
    /// The size.
    pub bytes: u64,
    /// When it was written.
    pub modified: Option<Timestamp>,
    /// S3's hash of its content.
    pub etag: Option<String>,
    bucket: Arc<str>,
    s3: Client,
}

impl S3Objects {
    /// Uses the region and credentials that the environment names.
    pub async fn connect() -> std::result::Result<S3Objects, OpenError> {
        S3Objects::connect_with(sdk::load().await).await
    }

    /// Uses the region and credentials of `sdk`.
    pub async fn connect_with(sdk: SdkConfig) -> std::result::Result<S3Objects, OpenError> {
        sdk::region(&sdk)?;
        sdk::check_credentials(&sdk).await?;
        let sdk = sockets::within_budget(sdk)?;
        Ok(S3Objects { s3: s3::client(&sdk), sdk })
    }

    /// The generations in a stack's bucket.
    pub fn generations(&self, bucket: &str) -> Arc<dyn Generations> {
        Arc::new(Bucket::new(&self.sdk, bucket))
    }

    /// Every object whose key begins with `prefix`, in order of key. The bucket may be in another
    /// region.
    pub async fn list(&self, bucket: &str, prefix: &str) -> Result<Vec<S3Object>> {
        let list = |s3: &Client| s3::list(s3.list_objects_v2().bucket(bucket).prefix(prefix));
        let mut s3 = self.s3.clone();
        let mut pages = list(&s3).await;
        if let Err(error) = &pages
            && let Some(response) = error.raw_response()
            && let Some(home) = response.headers().get("x-amz-bucket-region")
            && Some(home) != self.sdk.region().map(Region::as_ref)
        {
            s3 = s3::client(&self.sdk.to_builder().region(Region::new(home.to_owned())).build());
            pages = list(&s3).await;
        }
        let pages = pages.map_err(|error| {
            StoreError::new(format!("list s3://{bucket}/{prefix}"), explain(*error))
        })?;

        let bucket: Arc<str> = bucket.into();
        let listed = pages.into_iter().filter_map(|page| page.contents).flatten();
        let mut objects: Vec<_> = listed
            .map(|object| S3Object {
                key: object.key.unwrap_or_default(),
                bytes: object.size.unwrap_or(0).unsigned_abs(),
                modified: (object.last_modified)
                    .and_then(|time| Timestamp::from_millisecond(time.to_millis().ok()?).ok()),
                etag: object.e_tag,
                bucket: bucket.clone(),
                s3: s3.clone(),
            })
            .collect();
        // Directory buckets list in no order.
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(objects)
    }
}

impl S3Object {
    /// Exactly the bytes of `range`. It fails if the object has changed since it was listed.
    pub async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        // S3 has no empty ranges, and answers a malformed one with the whole object.
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let failure = |cause: String| {
            StoreError::new(format!("read s3://{}/{}", self.bucket, self.key), cause)
        };
        let request = (self.s3.get_object().bucket(&*self.bucket).key(&self.key))
            .range(format!("bytes={}-{}", range.start, range.end - 1))
            .set_if_match(self.etag.clone());
        let content = s3::download(request).await.map_err(|error| failure(error.to_string()))?;
        if content.len() as u64 != range.end - range.start {
            let (got, size) = (content.len(), self.bytes);
            return Err(failure(format!("bytes {range:?} of its {size} came back as {got} bytes")));
        }
        Ok(content)
    }
}
