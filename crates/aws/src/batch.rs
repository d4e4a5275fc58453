//! Batched reads and writes of any length, which end only when every entry has been processed.

use std::{error::Error, iter, sync::OnceLock};

use aws_sdk_dynamodb::{
    Client,
    error::{ProvideErrorMetadata, SdkError},
    types::{KeysAndAttributes, WriteRequest},
};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{attributes::Item, error::explain, retries::Retries};

/// DynamoDB's limits.
const WRITES_PER_CALL: usize = 25;
const KEYS_PER_CALL: usize = 100;

/// Enough to reach the 4,000 writes a second at which a new on-demand table starts.
const WRITE_CALLS_AT_ONCE: usize = 8;
/// The first pages of a full batch of tenants take 30 calls, and so one round trip.
const READ_CALLS_AT_ONCE: usize = 32;

/// Batched calls on one table.
pub(crate) struct Batches<'a> {
    pub dynamodb: &'a Client,
    pub table: &'a str,
    pub retries: Retries,
}

impl Batches<'_> {
    /// After a failure it starts no more calls, but waits for those under way: a write that was
    /// merely dropped could land after the lease has passed to another loader.
    pub async fn write(&self, writes: Vec<WriteRequest>) -> Result<(), String> {
        let failure = OnceLock::new();
        stream::iter(chunks(writes, WRITES_PER_CALL))
            .for_each_concurrent(WRITE_CALLS_AT_ONCE, |writes| async {
                if failure.get().is_none()
                    && let Err(cause) = self.write_chunk(writes).await
                {
                    failure.get_or_init(|| cause);
                }
            })
            .await;
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// The items that exist, read consistently.
    pub async fn read(&self, keys: Vec<Item>) -> Result<Vec<Item>, String> {
        stream::iter(chunks(keys, KEYS_PER_CALL))
            .map(|keys| self.read_chunk(keys))
            .buffer_unordered(READ_CALLS_AT_ONCE)
            .try_concat()
            .await
    }

    async fn write_chunk(&self, mut writes: Vec<WriteRequest>) -> Result<(), String> {
        let mut backoff = self.retries.backoff();
        loop {
            let call = self.dynamodb.batch_write_item().request_items(self.table, writes.clone());
            let setback = match call.send().await {
                Ok(output) => {
                    let unprocessed = output.unprocessed_items.unwrap_or_default();
                    writes = unprocessed.into_values().flatten().collect();
                    if writes.is_empty() {
                        return Ok(());
                    }
                    left_unprocessed(writes.len())
                }
                Err(error) => throttling(error)?,
            };
            backoff.pause(setback).await?;
        }
    }

    async fn read_chunk(&self, mut keys: Vec<Item>) -> Result<Vec<Item>, String> {
        let mut items = Vec::with_capacity(keys.len());
        let mut backoff = self.retries.backoff();
        loop {
            let asked = keys.len();
            let request = KeysAndAttributes::builder().set_keys(Some(keys.clone()));
            let request = request.consistent_read(true).build().map_err(|e| e.to_string())?;
            let call = self.dynamodb.batch_get_item().request_items(self.table, request);
            let setback = match call.send().await {
                Ok(output) => {
                    items.extend(output.responses.unwrap_or_default().into_values().flatten());
                    let unprocessed = output.unprocessed_keys.unwrap_or_default();
                    keys = unprocessed.into_values().flat_map(|request| request.keys).collect();
                    if keys.is_empty() {
                        return Ok(items);
                    }
                    left_unprocessed(keys.len())
                }
                Err(error) => throttling(error)?,
            };
            // A call returns at most 1 MB of a partition, so a large tenant takes many, all healthy.
            if keys.len() < asked {
                backoff = self.retries.backoff();
            }
            backoff.pause(setback).await?;
        }
    }
}

fn left_unprocessed(count: usize) -> String {
    format!("DynamoDB kept leaving {count} items unprocessed; try again once it has scaled")
}

/// Explains a failure: as `Ok` if it is throttling, which outlasts the SDK's retries but passes.
pub(crate) fn throttling<E>(error: SdkError<E>) -> Result<String, String>
where
    E: Error + ProvideErrorMetadata + 'static,
{
    match error.code() {
        Some(
            "ProvisionedThroughputExceededException"
            | "RequestLimitExceeded"
            | "ThrottlingException",
        ) => Ok(explain(error)),
        _ => Err(explain(error)),
    }
}

fn chunks<T>(entries: Vec<T>, size: usize) -> impl Iterator<Item = Vec<T>> {
    let mut entries = entries.into_iter();
    iter::from_fn(move || (entries.len() > 0).then(|| entries.by_ref().take(size).collect()))
}
