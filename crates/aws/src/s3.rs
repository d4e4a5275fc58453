//! The S3 calls that generations and inputs share.

use aws_config::SdkConfig;
use aws_sdk_s3::{
    Client,
    error::SdkError,
    operation::{
        get_object::{GetObjectError, builders::GetObjectFluentBuilder},
        list_objects_v2::{
            ListObjectsV2Error, ListObjectsV2Output, builders::ListObjectsV2FluentBuilder,
        },
    },
    primitives::{ByteStream, ByteStreamError},
};
use bytes::Bytes;
use sparse_index_core::error_chain;

use crate::{error::explain, retries::Retries};

const BODY_ATTEMPTS: u32 = 4;
const PRECONDITION_FAILED: u16 = 412;
const RANGE_NOT_SATISFIABLE: u16 = 416;

/// Why a download has no content.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DownloadError {
    #[error("it has been deleted")]
    Missing,
    #[error("it was overwritten while it was being read; try again once its writer has finished")]
    Overwritten,
    #[error("it ends before the bytes that were asked for")]
    TooShort,
    #[error("{0}")]
    Failed(String),
}

pub(crate) fn client(sdk: &SdkConfig) -> Client {
    Client::new(&Retries::LONG.apply(sdk))
}

/// Every page of a listing.
pub(crate) async fn list(
    request: ListObjectsV2FluentBuilder,
) -> Result<Vec<ListObjectsV2Output>, Box<SdkError<ListObjectsV2Error>>> {
    Ok(request.into_paginator().send().try_collect().await?)
}

/// The SDK's retries end with the response's headers, so a body that breaks off is retried here.
pub(crate) async fn download(request: GetObjectFluentBuilder) -> Result<Bytes, DownloadError> {
    let mut backoff = Retries::LONG.backoff();
    let mut attempts = 0;
    loop {
        let response = request.clone().send().await.map_err(classify)?;
        let broken = match read_body(response.body, response.content_length).await {
            Ok(content) => return Ok(content),
            Err(error) => DownloadError::Failed(error_chain(&error)),
        };
        attempts += 1;
        if attempts == BODY_ATTEMPTS {
            return Err(broken);
        }
        backoff.pause(broken).await?;
    }
}

/// Unlike [`ByteStream::collect`], this never holds the content twice.
async fn read_body(mut body: ByteStream, length: Option<i64>) -> Result<Bytes, ByteStreamError> {
    let mut content = Vec::new();
    // The length is only a hint, so one that cannot be reserved is no failure yet.
    let _ = content.try_reserve_exact(length.and_then(|n| n.try_into().ok()).unwrap_or(0));
    while let Some(chunk) = body.try_next().await? {
        content.extend_from_slice(&chunk);
    }
    Ok(content.into())
}

fn classify(error: SdkError<GetObjectError>) -> DownloadError {
    match error.raw_response().map(|raw| raw.status().as_u16()) {
        _ if error.as_service_error().is_some_and(GetObjectError::is_no_such_key) => {
            DownloadError::Missing
        }
        Some(PRECONDITION_FAILED) => DownloadError::Overwritten,
        Some(RANGE_NOT_SATISFIABLE) => DownloadError::TooShort,
        _ => DownloadError::Failed(explain(error)),
    }
}
