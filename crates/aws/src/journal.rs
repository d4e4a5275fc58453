//! The journal and the records that were set aside, in the stack's bucket.

use async_trait::async_trait;
use aws_config::SdkConfig;
use bytes::Bytes;
use sparse_index_store::{Journal, Result};

use crate::{Prefix, s3};

/// The bucket's lifecycle rule expires what is here.
const JOURNAL: &str = "journal/";
pub(crate) const REJECTED: &str = "rejected/";

pub(crate) struct S3Journal {
    batches: Prefix,
    rejected: Prefix,
}

impl S3Journal {
    pub fn new(sdk: &SdkConfig, bucket: &str) -> S3Journal {
        let s3 = s3::client(sdk);
        S3Journal {
            batches: Prefix::new(s3.clone(), bucket, JOURNAL),
            rejected: Prefix::new(s3, bucket, REJECTED),
        }
    }
}

#[async_trait]
impl Journal for S3Journal {
    async fn append(&self, key: &str, content: Bytes) -> Result<()> {
        self.batches.put(key, content).await
    }

    async fn list(&self, after: &str, limit: usize) -> Result<Vec<String>> {
        self.batches.list(after, limit).await
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>> {
        self.batches.read(key).await
    }

    async fn set_aside(&self, key: &str, content: Bytes) -> Result<()> {
        self.rejected.put(key, content).await
    }
}
