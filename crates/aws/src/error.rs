use std::error::Error;

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use sparse_index_core::{StoreError, error_chain};

use crate::InvalidConfig;

/// Why AWS, or a stack on it, cannot be reached.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// Nothing says which region to call.
    #[error("no AWS region is set; set AWS_REGION, or AWS_PROFILE to a profile that has one")]
    NoRegion,
    /// No source of credentials had any.
    #[error(
        "no usable AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and \
         AWS_SECRET_ACCESS_KEY, or run `aws sso login`"
    )]
    NoCredentials(#[source] Box<dyn Error + Send + Sync>),
    /// The pool of connections refused its settings.
    #[error("the HTTP client for AWS cannot be set up")]
    NoClient(#[source] Box<dyn Error + Send + Sync>),
    /// No stack could have this name.
    #[error("{0:?} is not a stack's name, which has only letters, digits, `-` and `_`")]
    InvalidName(String),
    /// The stack's configuration parameter does not exist.
    #[error(
        "there is no stack://{name} in {region}; check the name, the region and the account, or \
         deploy it with `npx cdk deploy`"
    )]
    NoSuchStack {
        /// What was asked for.
        name: String,
        /// Where it was looked for.
        region: String,
    },
    /// A function was started without its configuration.
    #[error("{0} is not set; give it the value of the SSM parameter /sparse-index/NAME/config")]
    NotConfigured(&'static str),
    /// The configuration cannot be used.
    #[error(transparent)]
    Config(#[from] InvalidConfig),
    /// A call failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// What went wrong with a call. An [`SdkError`] by itself says only "service error".
pub(crate) fn explain<E: Error + ProvideErrorMetadata + 'static>(error: SdkError<E>) -> String {
    match (error.code(), error.message(), error.raw_response()) {
        (Some(code), Some(message), _) => format!("{code}: {message}"),
        (Some(code), None, _) => code.to_owned(),
        (None, _, Some(response)) => {
            format!("HTTP status {}: {}", response.status(), error_chain(&error))
        }
        (None, _, None) => error_chain(&error),
    }
}
