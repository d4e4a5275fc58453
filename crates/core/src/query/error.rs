use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{Day, GenerationId, StoreError, page::PageError};

/// Why a request has no answer.
#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    /// The request is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The request is past one of the [`limits`](super::limits).
    #[error("{what} is past the limit of {limit}; split the request")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
    /// The answer would be too large to send.
    #[error("the response is too large; ask for fewer requests, windows or groups at a time")]
    ResponseTooLarge,
    /// The answer would take too long.
    #[error("the request takes too much work; ask for fewer requests, windows or terms at a time")]
    TooMuchWork,
    /// The answer would take too much memory.
    #[error(
        "the request needs more than the {} MB of timelines that one may hold; ask for fewer days, \
         events or requests at a time, or give the server more memory",
        .0 / 1_000_000
    )]
    TooMuchMemory(u64),
    /// The operator has not turned `users` on.
    #[error(
        "this server lists no user ids; start it with --allow-user-ids, or deploy it with \
         allowUserIds"
    )]
    UserIdsOff,
    /// The client stalled, or the server has no room for its body just now.
    #[error("the body was not received: {0}; send it again")]
    NotReceived(String),
    /// The window begins before the index does.
    #[error(
        "the window reaches past the horizon of {horizon_days} days, which begins on {first_day}; \
         begin on that day or later, or build with a longer --horizon"
    )]
    PastHorizon {
        /// The longest that the index has.
        horizon_days: u16,
        /// The first day that the index has.
        first_day: Day,
    },
    /// The request needs something that the index was built without.
    #[error("{0}")]
    NotBuilt(String),
    /// The caller may not see this tenant.
    #[error("your credentials do not cover this tenant")]
    Forbidden,
    /// The caller has shown no token that the server knows.
    #[error("this server needs a token; send it as `Authorization: Bearer TOKEN`")]
    Unauthorized,
    /// The caller may not make this call.
    #[error("{0}")]
    Refused(&'static str),
    /// There is no such route.
    #[error("no such route; GET /v1/openapi.json lists them")]
    NotFound,
    /// The route does not take this method.
    #[error("the route does not take this method; GET /v1/openapi.json lists those it does")]
    MethodNotAllowed,
    /// The request is tied to a generation that is not the active one.
    #[error("generation {asked:?} is not the active one, {active}; start again with that one")]
    GenerationMismatch {
        /// What the request named.
        asked: String,
        /// What is active.
        active: GenerationId,
    },
    /// Nothing has been activated.
    #[error("no generation is active yet; run `sparse-index build`, then `sparse-index status`")]
    NoIndex,
    /// The active table does not hold what was loaded into it.
    #[error("the index is damaged: {0}; `sparse-index activate` with its generation reloads it")]
    Damaged(#[from] Damage),
    /// A file of timelines is not what the build wrote.
    #[error("the index is damaged: {0}; build it again in full, or roll back")]
    DamagedFile(String),
    /// Storage failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Pages that are not what a slot's load wrote: damage, unless the table has since been refilled.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Damage {
    /// A page is gone.
    #[error("a page of {0:?} is missing")]
    Missing(String),
    /// A page cannot be read.
    #[error(transparent)]
    Unreadable(#[from] PageError),
}

impl QueryError {
    /// The HTTP status and the `code` of the error object.
    pub fn status_and_code(&self) -> (u16, &'static str) {
        match self {
            QueryError::Invalid(_) => (400, "invalid_request"),
            QueryError::PastHorizon { .. } => (400, "window_past_horizon"),
            QueryError::NotBuilt(_) => (400, "not_built"),
            QueryError::ResponseTooLarge => (400, "response_too_large"),
            QueryError::TooMuchWork | QueryError::TooMuchMemory(_) => (400, "too_much_work"),
            QueryError::Unauthorized => (401, "unauthorized"),
            QueryError::Forbidden | QueryError::UserIdsOff | QueryError::Refused(_) => {
                (403, "forbidden")
            }
            QueryError::NotFound => (404, "not_found"),
            QueryError::MethodNotAllowed => (405, "method_not_allowed"),
            QueryError::NotReceived(_) => (408, "body_not_received"),
            QueryError::GenerationMismatch { .. } => (409, "generation_mismatch"),
            QueryError::TooLarge { .. } => (413, "request_too_large"),
            QueryError::Damaged(_) | QueryError::DamagedFile(_) => (500, "index_damaged"),
            QueryError::NoIndex => (503, "no_index"),
            QueryError::Store(_) => (503, "store_unavailable"),
        }
    }

    /// The error object, with the request's `id` if it had one.
    pub fn to_json<'a>(&self, id: Option<&'a RawValue>) -> ErrorObject<'a> {
        ErrorObject { id, ..ErrorObject::new(self.status_and_code().1, self.to_string()) }
    }

    /// The request is malformed.
    pub fn invalid(cause: impl ToString) -> QueryError {
        QueryError::Invalid(cause.to_string())
    }

    /// Refuses a request that has more than `limit` of something.
    pub fn at_most(found: usize, limit: usize, what: &'static str) -> Result<(), Self> {
        if found <= limit { Ok(()) } else { Err(QueryError::TooLarge { what, limit }) }
    }
}

/// How every failure is written.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct ErrorObject<'a> {
    /// The request's `id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
    error: ErrorDetail,
}

#[derive(Serialize, JsonSchema)]
struct ErrorDetail {
    /// For programs.
    code: &'static str,
    /// The cause and the remedy.
    message: String,
}

impl ErrorObject<'_> {
    /// One without an `id`.
    pub fn new(code: &'static str, message: String) -> Self {
        ErrorObject { id: None, error: ErrorDetail { code, message } }
    }
}
