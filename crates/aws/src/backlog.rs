//! The stream records that do not count yet, and the way back in for them.

use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_lambda::{operation::invoke::InvokeOutput, primitives::Blob};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use sparse_index_core::StoreError;
use sparse_index_store as store;

use crate::{
    Prefix, StreamConfig,
    error::explain,
    journal::REJECTED,
    retries::{self, Retries},
    s3,
};

/// Where Lambda puts what it gives up on.
const DISCARDED: &str = "aws/lambda/";
/// Longer than the stream function's own timeout.
const INVOKE_TIMEOUT: Duration = Duration::from_secs(90);

/// What a stack's stream has left behind.
#[derive(Clone, Debug)]
pub struct Backlog {
    /// Lambda's record of each batch that ran out of retries. Its `payload` is the batch.
    pub discarded: Prefix,
    /// JSON Lines of the records that were not events, each with its reason.
    pub rejected: Prefix,
    sdk: SdkConfig,
    function: String,
}

/// What the stream function did with a batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Every record was applied, ignored or set aside.
    Acknowledged,
    /// Some may not have been, for this reason.
    Failed(String),
}

/// One kind of what a stream leaves behind.
#[derive(Clone, Copy, Debug)]
pub enum Leftover {
    /// Batches that ran out of retries.
    Discarded,
    /// Records that were not events.
    Rejected,
}

/// Lambda's record of a batch that it gave up on.
#[derive(Deserialize)]
struct Discarded {
    payload: String,
}

/// A line of a file of rejected records.
#[derive(Deserialize)]
struct SetAside {
    reason: String,
    record: Box<RawValue>,
}

impl Backlog {
    pub(crate) fn new(sdk: &SdkConfig, bucket: &str, stream: &StreamConfig) -> Backlog {
        let s3 = s3::client(sdk);
        Backlog {
            discarded: Prefix::new(s3.clone(), &stream.failure_bucket, DISCARDED),
            rejected: Prefix::new(s3, bucket, REJECTED),
            sdk: sdk.clone(),
            function: stream.function.clone(),
        }
    }

    /// Sends each batch through the stream function again, deletes those that it acknowledges, and
    /// says how many those were. `keep` is given the address of each other one, and the cause.
    pub async fn redrive(
        &self,
        leftover: Leftover,
        mut keep: impl FnMut(String, String),
    ) -> store::Result<u64> {
        let (objects, batch_in): (_, fn(&[u8]) -> _) = match leftover {
            Leftover::Discarded => (&self.discarded, discarded_batch),
            Leftover::Rejected => (&self.rejected, rejected_batch),
        };
        let mut sent = 0;
        // Lists first, since a record that is rejected again comes back under a new key.
        for key in objects.list("", usize::MAX).await? {
            // Another redrive may have been first.
            let Some(content) = objects.read(&key).await? else { continue };
            let delivery = match batch_in(&content) {
                Ok(batch) => self.deliver(batch).await?,
                Err(error) => Delivery::Failed(format!("it holds no batch ({error})")),
            };
            match delivery {
                Delivery::Failed(cause) => keep(objects.uri(&key), cause),
                Delivery::Acknowledged => {
                    objects.delete(&key).await?;
                    sent += 1;
                }
            }
        }
        Ok(sent)
    }

    /// Removes the records that were set aside and whose content is to go. Says how many those were.
    pub async fn remove_rejected(&self, is_to_go: impl Fn(&str) -> bool) -> store::Result<u64> {
        let mut removed = 0;
        for key in self.rejected.list("", usize::MAX).await? {
            let content = self.rejected.read(&key).await?.unwrap_or_default();
            let (gone, kept): (Vec<_>, Vec<_>) = (content.split_inclusive(|&byte| byte == b'\n'))
                .partition(|line| is_to_go(&content_of(line)));
            match (gone.len(), kept.len()) {
                (0, _) => {}
                (_, 0) => self.rejected.delete(&key).await?,
                _ => self.rejected.put(&key, kept.concat().into()).await?,
            }
            removed += gone.len() as u64;
        }
        Ok(removed)
    }

    /// Why the first record that is set aside was.
    pub async fn first_rejection(&self) -> store::Result<Option<String>> {
        let Some(key) = self.rejected.list("", 1).await?.pop() else { return Ok(None) };
        let content = self.rejected.read(&key).await?.unwrap_or_default();
        let first = lines(&content).next().transpose();
        let unreadable =
            |error| StoreError::new(format!("read {}", self.rejected.uri(&key)), error);
        Ok(first.map_err(unreadable)?.map(|line| line.reason))
    }

    /// Runs the stream function on `{"Records": [...]}`, and waits for it.
    pub async fn deliver(&self, batch: String) -> store::Result<Delivery> {
        let sdk = Retries::LONG.apply(&self.sdk).into_builder();
        let sdk = sdk.timeout_config(retries::timeouts(INVOKE_TIMEOUT)).build();
        let invoke = aws_sdk_lambda::Client::new(&sdk).invoke().function_name(&self.function);
        match invoke.payload(Blob::new(batch)).send().await {
            Ok(output) => Ok(delivery(&output)),
            Err(error) => Err(StoreError::new(format!("run {}", self.function), explain(error))),
        }
    }
}

/// The call succeeds even if the function fails, so only the one reply that means success counts.
fn delivery(output: &InvokeOutput) -> Delivery {
    let payload = output.payload().map_or(&[][..], Blob::as_ref);
    let reply: Value = serde_json::from_slice(payload).unwrap_or_default();
    match (output.function_error(), reply["batchItemFailures"].as_array()) {
        (None, Some(failures)) if failures.is_empty() => Delivery::Acknowledged,
        (None, _) => Delivery::Failed("the function took only part of it; see its log".to_owned()),
        (Some(kind), _) => Delivery::Failed(reply["errorMessage"].as_str().unwrap_or(kind).into()),
    }
}

/// What the producer wrote in a set-aside record, without the numbers that its stream added.
fn content_of(line: &[u8]) -> String {
    let record = serde_json::from_slice::<Value>(line).unwrap_or_default()["record"].take();
    let decoded = |path| BASE64_STANDARD.decode(record.pointer(path)?.as_str()?).ok();
    let plain =
        ["/dynamodb/NewImage", "/dynamodb/OldImage", "/dynamodb/Keys", "/kinesis/partitionKey"];
    let plain =
        plain.iter().filter_map(|path| Some(record.pointer(path)?.to_string().into_bytes()));
    let parts = Vec::from_iter(
        plain.chain(["/kinesis/data", "/key", "/value"].into_iter().filter_map(decoded)),
    );
    String::from_utf8_lossy(&if parts.is_empty() { line.to_vec() } else { parts.join(&b' ') })
        .into()
}

fn discarded_batch(content: &[u8]) -> serde_json::Result<String> {
    Ok(serde_json::from_slice::<Discarded>(content)?.payload)
}

fn rejected_batch(content: &[u8]) -> serde_json::Result<String> {
    let records: Vec<_> =
        lines(content).map(|line| Ok(line?.record)).collect::<serde_json::Result<_>>()?;
    Ok(format!(r#"{{"Records":{}}}"#, serde_json::to_string(&records)?))
}

fn lines(content: &[u8]) -> impl Iterator<Item = serde_json::Result<SetAside>> {
    serde_json::Deserializer::from_slice(content).into_iter()
}
