//! The `/v1` API as an axum router, for the local server and the query function alike.

mod about;
mod access;
mod handlers;
mod ingest;
mod openapi;
mod query_string;

use std::{error::Error as _, sync::Arc};

pub use access::{Grant, Guard, Tokens, only_for_all_tenants};
use axum::{
    Router,
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
pub use ingest::{Ingest, Ingested, Rejection};
pub use openapi::OpenApi;
use serde::Serialize;
use serde_json::value::RawValue;
use sparse_index_core::query::{Op, QueryError, Question, Request};

use crate::query::Reader;

/// The route of each op, and what the OpenAPI document says that it does.
const OPERATIONS: [(&str, Op, &str); 12] = [
    ("/v1/count", Op::Count, "Count the users who pass the filters"),
    ("/v1/events", Op::Events, "Count them by event"),
    ("/v1/sets", Op::Sets, "Count them by event set"),
    ("/v1/funnel", Op::Funnel, "Count the users who did some events in order"),
    ("/v1/next", Op::Next, "Count users by what they did straight after some events"),
    ("/v1/match", Op::Match, "Count the users whose events follow a pattern"),
    ("/v1/values", Op::Values, "Sum the values of some users"),
    ("/v1/frequency", Op::Frequency, "Count users by how often they did some events"),
    ("/v1/retention", Op::Retention, "Count the users of each period who came back in later ones"),
    ("/v1/attribution", Op::Attribution, "Count the conversions that followed a touch"),
    ("/v1/users", Op::Users, "List the ids of the users who pass the filters, if that is allowed"),
    ("/v1/properties", Op::Properties, "List the properties, or the values of one"),
];

/// The tenants that a caller may see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// All of them.
    Everything,
    /// Only these. The caller learns nothing about the others, not even totals.
    Tenants(Vec<String>),
}

impl Scope {
    /// Fails for a tenant outside it.
    pub fn admit(&self, tenant: &str) -> Result<(), QueryError> {
        match self {
            Scope::Tenants(own) if !own.iter().any(|it| it == tenant) => Err(QueryError::Forbidden),
            _ => Ok(()),
        }
    }
}

/// What the API needs from where it runs.
pub struct Api {
    /// The index.
    pub reader: Arc<Reader>,
    /// The largest body that can be sent. Entries of a batch that do not fit fail alone.
    pub max_response_bytes: usize,
    /// Decides what the caller of a request may do.
    pub grant: Box<dyn Fn(&Parts) -> Grant + Send + Sync>,
    /// What its operator calls the index, for the commands that the explorer writes.
    pub location: Option<String>,
    /// Whether callers may ask for `users`, the one answer that shows an id.
    pub allows_user_ids: bool,
    /// Takes events, where the server has a journal of its own.
    pub ingest: Option<Arc<dyn Ingest>>,
}

fn routes(more: fn(&mut OpenApi)) -> impl Iterator<Item = (&'static str, MethodRouter<Arc<Api>>)> {
    let operations = OPERATIONS.into_iter().map(|(path, op, _)| {
        let handler = move |api, request| handlers::operation(api, op, request);
        (path, get(handler).post(handler))
    });
    operations.chain([
        ("/v1/batch", post(handlers::batch)),
        ("/v1/sql", post(handlers::sql)),
        ("/v1/ingest", post(ingest::handle)),
        ("/v1/tenants", get(about::tenants)),
        ("/v1/status", get(about::status)),
        ("/v1/access", get(about::access)),
        ("/v1/openapi.json", get(async move || json(StatusCode::OK, &OpenApi::document(more)))),
    ])
}

/// The paths that [`Api::into_router`] serves.
pub fn paths() -> impl Iterator<Item = &'static str> {
    routes(|_| ()).map(|(path, _)| path)
}

impl Api {
    fn admit(&self, scope: &Scope, request: &Request) -> Result<(), QueryError> {
        scope.admit(request.tenant())?;
        match request.question {
            Question::Users { .. } if !self.allows_user_ids => Err(QueryError::UserIdsOff),
            _ => Ok(()),
        }
    }

    fn scope(&self, request: &Parts) -> Scope {
        (self.grant)(request).scope
    }

    /// Every route, with JSON errors for all else. `more` documents any that the caller will add.
    pub fn into_router(self, more: fn(&mut OpenApi)) -> Router {
        (routes(more).fold(Router::new(), |router, (path, methods)| router.route(path, methods)))
            .fallback(async || Failure(QueryError::NotFound))
            .method_not_allowed_fallback(async || Failure(QueryError::MethodNotAllowed))
            .with_state(Arc::new(self))
    }
}

/// An error as a response.
pub struct Failure(pub QueryError);

impl<E: Into<QueryError>> From<E> for Failure {
    fn from(error: E) -> Failure {
        Failure(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        error_response(&self.0, None)
    }
}

fn error_response(error: &QueryError, id: Option<&RawValue>) -> Response {
    if matches!(error, QueryError::Store(_) | QueryError::Damaged(_) | QueryError::DamagedFile(_)) {
        tracing::error!(cause = error.source().map(tracing::field::display), "{error}");
    }
    let status = StatusCode::from_u16(error.status_and_code().0);
    json(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), &error.to_json(id))
}

/// A response of JSON.
pub fn json(status: StatusCode, value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(body) => json_body(status, body),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn json_body(status: StatusCode, body: Vec<u8>) -> Response {
    let json = header::HeaderValue::from_static("application/json");
    (status, [(header::CONTENT_TYPE, json)], body).into_response()
}
