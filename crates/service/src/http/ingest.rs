//! `POST /v1/ingest`, which only a local server with a journal takes.

use std::sync::Arc;

use async_trait::async_trait;
use axum::{
    extract::{Request, State},
    http::StatusCode,
    response::Response,
};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use sparse_index_core::query::QueryError;

use super::{Api, Failure, Grant, Scope, handlers::read_body, json};

/// Bytes in one body of events.
pub(crate) const MAX_INGEST_BYTES: usize = 16 << 20;

/// Takes events.
#[async_trait]
pub trait Ingest: Send + Sync {
    /// Stores a body of JSON Lines. Once this has returned `Ok`, no crash can lose any of them.
    /// It stores none if any is of a tenant outside `scope`.
    async fn ingest(&self, lines: Bytes, scope: &Scope) -> Result<Ingested, QueryError>;
}

/// What became of a body's lines, apart from the blank ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Ingested {
    /// How many were stored as events.
    pub accepted: usize,
    /// How many were set aside.
    pub rejected: usize,
    /// The first 1,000 of those.
    pub rejections: Vec<Rejection>,
    /// How many were of erased users, and so are kept nowhere.
    #[serde(skip_serializing_if = "is_zero")]
    pub erased: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// A line that was set aside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Rejection {
    /// From 1, counting blank lines too.
    #[schemars(range(min = 1))]
    pub line: usize,
    /// What is wrong with it.
    pub reason: String,
}

pub(super) async fn handle(
    State(api): State<Arc<Api>>,
    request: Request,
) -> Result<Response, Failure> {
    let (parts, body) = request.into_parts();
    // Read even if it is not wanted, or a client that is still sending may never see the error.
    let lines = read_body(&parts, body, MAX_INGEST_BYTES).await?;
    let ingest = api.ingest.as_ref().ok_or(QueryError::NotBuilt(
        "this server takes no events; start it with `serve --live`, or, for a deployed index, \
         write them to its source"
            .to_owned(),
    ))?;
    let Grant { scope, may_ingest: true } = (api.grant)(&parts) else {
        return Err(
            QueryError::Refused("this token may only read; give it `\"ingest\": true`").into()
        );
    };
    Ok(json(StatusCode::OK, &ingest.ingest(lines, &scope).await?))
}
