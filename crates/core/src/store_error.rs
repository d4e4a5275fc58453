use std::{error::Error, iter};

/// A storage call failed. It may still have taken effect, and trying again may work.
#[derive(Debug, thiserror::Error)]
#[error("could not {action}")]
pub struct StoreError {
    action: String,
    source: Box<dyn Error + Send + Sync>,
}

impl StoreError {
    /// `action` completes "could not …". API callers see it; only logs and the CLI show `cause`.
    pub fn new(action: impl Into<String>, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        StoreError { action: action.into(), source: cause.into() }
    }
}
/// An error and all of its causes, on one line.
pub fn error_chain(error: &dyn Error) -> String {
    let chain = iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
