//! Stacks, and inputs on S3.

use std::{io, ops::Range, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use sparse_index_aws::{Leftover, S3Object, S3Objects, Stack};
use sparse_index_core::error_chain;
use sparse_index_ingest::{InputFile, RemoteObject};
use sparse_index_store::{self as store, Generations};
use tokio::{runtime::Handle, sync::OnceCell};

use super::{Deployed, Home, Index};
use crate::{Error, Result, activation::Next, erase::Users};

pub(super) async fn open_stack(name: &str) -> Result<Index> {
    let stack = Stack::open(name).await?;
    Ok(Index { store: stack.store(), home: Home::Stack(Box::new(stack)) })
}

#[async_trait]
impl Deployed for Stack {
    fn max_shrink_percent(&self) -> u8 {
        self.config().max_shrink_percent
    }

    fn mapping(&self) -> Option<&serde_json::Value> {
        self.config().mapping.as_ref()
    }

    async fn wake(&self, next: Next) -> store::Result<()> {
        match next {
            Next::Load => self.wake_loader().await,
            Next::Swap => self.wake_swap().await,
            Next::Idle | Next::Busy => Ok(()),
        }
    }

    async fn purge_backlog(&self, users: &Users) -> Result<u64> {
        let Some(backlog) = self.backlog() else { return Ok(0) };
        // The function keeps nothing of an erased user's events, and all of the others'.
        let mut kept = None;
        backlog.redrive(Leftover::Discarded, |uri, cause| kept = Some((uri, cause))).await?;
        let removed = backlog.remove_rejected(|text| users.are_named_in(text)).await?;
        kept.map_or(Ok(removed), |(uri, cause)| {
            Error::refused(format!(
                "no answer counts them now, but {uri} may have their events ({cause}); mend the \
                 cause, and run `sparse-index redrive`"
            ))
        })
    }
}

/// Lists `s3://` inputs, and connects when it first has to.
#[derive(Default)]
pub(super) struct S3(OnceCell<S3Objects>);

impl S3 {
    /// Every file that starts with `location`, which is what follows `s3://`.
    pub async fn list(&self, location: &str) -> Result<Vec<InputFile>> {
        let (bucket, prefix) = location.split_once('/').unwrap_or((location, ""));
        let s3 = self.0.get_or_try_init(S3Objects::connect).await?;
        let listing = s3.list(bucket, prefix).await?.into_iter().map(|object| {
            let (url, bytes) = (format!("s3://{bucket}/{}", object.key), object.bytes);
            let modified = object.modified.map(|it| it.as_millisecond());
            InputFile::remote(url, bytes, Arc::new(Blocking { object, runtime: Handle::current() }))
                .written_at(modified)
        });
        Ok(listing.collect())
    }
}

pub(super) async fn bucket_of(stack: &str) -> Result<String> {
    Ok(Stack::open(stack).await?.config().bucket.clone())
}

pub(super) async fn generations_in(bucket: &str) -> Result<Arc<dyn Generations>> {
    Ok(S3Objects::connect().await?.generations(bucket))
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

    fn tag(&self) -> Option<&str> {
        self.object.etag.as_deref()
    }
}
