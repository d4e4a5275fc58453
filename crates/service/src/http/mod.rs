//! The `/v1` API as an axum router, for the local server and the query function alike.

mod handlers;
mod ingest;
mod query_string;
mod work;

use std::{error::Error as _, sync::Arc};

use axum::{
    Router,
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
pub use ingest::{Ingest, Ingested, MAX_INGEST_BYTES, Rejection};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::query::{Op, QueryError, Reader, Request};

/// The OpenAPI document, also served at `/v1/openapi.json`.
pub const OPENAPI: &str = include_str!("openapi.json");

/// The tenants that a caller may see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// All of them.
    Everything,
    /// Only these. The caller learns nothing about the others, not even totals.
    Tenants(Vec<String>),
}

impl Scope {
    fn admit(&self, request: &Request) -> Result<(), QueryError> {
        match self {
            Scope::Tenants(own) if !own.iter().any(|tenant| tenant == request.tenant()) => {
                Err(QueryError::Forbidden)
            }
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
    /// Decides what the caller of a request may see.
    pub scope: Box<dyn Fn(&Parts) -> Scope + Send + Sync>,
    /// Takes events, from any caller, where the server has a journal of its own.
    pub ingest: Option<Arc<dyn Ingest>>,
}

fn routes() -> [(&'static str, MethodRouter<Arc<Api>>); 12] {
    let operation = |op| {
        let handler = move |api, request| handlers::operation(api, op, request);
        get(handler).post(handler)
    };
    [
        ("/v1/count", operation(Op::Count)),
        ("/v1/events", operation(Op::Events)),
        ("/v1/sets", operation(Op::Sets)),
        ("/v1/funnel", operation(Op::Funnel)),
        ("/v1/next", operation(Op::Next)),
        ("/v1/match", operation(Op::Match)),
        ("/v1/values", operation(Op::Values)),
        ("/v1/batch", post(handlers::batch)),
        ("/v1/ingest", post(ingest::handle)),
        ("/v1/tenants", get(handlers::tenants)),
        ("/v1/status", get(handlers::status)),
        ("/v1/openapi.json", get(async || json_body(StatusCode::OK, OPENAPI.into()))),
    ]
}

/// The paths that [`Api::into_router`] serves.
pub fn paths() -> impl Iterator<Item = &'static str> {
    routes().into_iter().map(|(path, _)| path)
}

impl Api {
    /// Every route, with JSON errors for all else.
    pub fn into_router(self) -> Router {
        (routes().into_iter())
            .fold(Router::new(), |router, (path, methods)| router.route(path, methods))
            .fallback(async || QueryError::NotFound)
            .method_not_allowed_fallback(async || QueryError::MethodNotAllowed)
            .with_state(Arc::new(self))
    }
}

impl IntoResponse for QueryError {
    fn into_response(self) -> Response {
        error_response(&self, None)
    }
}

fn error_response(error: &QueryError, id: Option<&RawValue>) -> Response {
    if matches!(error, QueryError::Store(_) | QueryError::Damaged(_)) {
        tracing::error!(cause = error.source().map(tracing::field::display), "{error}");
    }
    let status = StatusCode::from_u16(error.status_and_code().0);
    json(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), &error.to_json(id))
}

fn json(status: StatusCode, value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(body) => json_body(status, body),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn json_body(status: StatusCode, body: Vec<u8>) -> Response {
    let json = header::HeaderValue::from_static("application/json");
    (status, [(header::CONTENT_TYPE, json)], body).into_response()
}
