use sparse_index_build::BuildError;
use sparse_index_core::{StoreError, manifest::InvalidManifest};
use sparse_index_ingest::{Error as InputError, InvalidMapping};

use crate::{activation::RequestError, fold::BaseError};

/// The outcome of a call on an [`Index`](crate::index::Index).
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why such a call failed. The index is as it was.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The index is not in a state for it. This has the cause and the remedy.
    #[error("{0}")]
    Refused(String),
    /// The input or the options cannot be built from.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// The mapping of a DynamoDB export is malformed.
    #[error(transparent)]
    Mapping(#[from] InvalidMapping),
    /// There is nothing to add to.
    #[error(transparent)]
    Base(#[from] BaseError),
    /// The manifest is a later release's.
    #[error(transparent)]
    Manifest(#[from] InvalidManifest),
    /// The options of the last build are not known.
    #[error("the index's options cannot be kept without --reset-options")]
    OptionsLost(#[source] Box<Error>),
    /// The generation was not made the active one.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// AWS, or the stack, cannot be reached.
    #[cfg(feature = "aws")]
    #[error(transparent)]
    Aws(#[from] sparse_index_aws::OpenError),
    /// Storage failed, and trying again may work.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Error {
    /// Whether the options were wrong in themselves, whatever the input and the index hold.
    pub fn is_wrong_call(&self) -> bool {
        matches!(
            self,
            Error::Build(BuildError::Options(_) | BuildError::Input(InputError::Options(_)))
        )
    }

    pub(crate) fn refused<T>(reason: impl Into<String>) -> Result<T> {
        Err(Error::Refused(reason.into()))
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Error {
        Error::Build(error.into())
    }
}
