use std::sync::Arc;

use axum::{
    body::{Body, Bytes},
    extract::{self, State},
    http::{Method, StatusCode, header::CONTENT_LENGTH, request::Parts},
    response::Response,
};
use futures::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use sparse_index_core::query::{
    Budget, Op, QueryError, Request,
    limits::{MAX_BATCH, MAX_REQUEST_BYTES, MAX_STEPS_OF_WORK},
    parse_object,
};
use tokio::runtime::Handle;

use super::{Api, Failure, Scope, error_response, json_body, query_string};
use crate::query::{Batch, Work};

type Result<T> = std::result::Result<T, QueryError>;
pub(super) type Reply = std::result::Result<Response, Failure>;

pub(super) async fn operation(
    State(api): State<Arc<Api>>,
    op: Op,
    request: extract::Request,
) -> Reply {
    let (parts, body) = request.into_parts();
    let json = match parts.method {
        Method::POST => read_body(&parts, body, MAX_REQUEST_BYTES).await?,
        _ => query_string::to_json(parts.uri.query())?.into(),
    };
    Ok(match answer(&api, &parts, op, &json).await {
        Ok(response) => response,
        Err(error) => error_response(&error, Request::id_of(&json).as_deref()),
    })
}

async fn answer(api: &Api, parts: &Parts, op: Op, json: &[u8]) -> Result<Response> {
    let request = Request::parse(json, Some(op))?;
    api.admit(&api.scope(parts), &request)?;
    respond(api, api.reader.answer_json(request, MAX_STEPS_OF_WORK).await?)
}

pub(super) fn respond(api: &Api, body: Vec<u8>) -> Result<Response> {
    if body.len() > api.max_response_bytes {
        return Err(QueryError::ResponseTooLarge);
    }
    Ok(json_body(StatusCode::OK, body))
}

pub(super) async fn batch(State(api): State<Arc<Api>>, request: extract::Request) -> Reply {
    let (parts, body) = request.into_parts();
    let body = read_body(&parts, body, MAX_REQUEST_BYTES).await?;
    let (work, scope, max_bytes) =
        (Work::new(MAX_STEPS_OF_WORK), api.scope(&parts), api.max_response_bytes);
    let own = api.clone();
    let batch = work.run(move |budget| parse_batch(&body, &own, &scope, budget)).await?;
    let snapshot = batch.fetch(&api.reader).await?.into_owned();
    let answer = work.answer(snapshot, move |snapshot, budget| {
        batch.to_json(snapshot, max_bytes, budget).map_err(QueryError::invalid)
    });
    Ok(respond(&api, answer.await?)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Batch")]
pub(super) struct Entries<'a> {
    #[serde(borrow)]
    #[schemars(with = "Vec<Request>", length(max = MAX_BATCH))]
    requests: Vec<&'a RawValue>,
}

fn parse_batch(body: &[u8], api: &Api, scope: &Scope, budget: &Budget) -> Result<Batch> {
    let Entries { requests } = parse_object(body)?;
    QueryError::at_most(requests.len(), MAX_BATCH, "the number of requests in the batch")?;
    let mut batch = Batch::default();
    for request in requests {
        // Compiling a pattern can take milliseconds, so this too must stop when it is cancelled.
        budget.spend(request.get().len())?;
        batch.push(request.get().as_bytes(), |request| api.admit(scope, request));
    }
    Ok(batch)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SqlQuery {
    /// A query in Trino's dialect.
    sql: String,
}

pub(super) async fn sql(State(api): State<Arc<Api>>, request: extract::Request) -> Reply {
    let (parts, body) = request.into_parts();
    let SqlQuery { sql } = parse_object(&read_body(&parts, body, MAX_REQUEST_BYTES).await?)?;
    let (reader, scope, runtime) = (api.reader.clone(), api.scope(&parts), Handle::current());
    let answer = move |work: &Budget| {
        serde_json::to_vec(&runtime.block_on(reader.sql(&sql, &scope, work))?)
            .map_err(QueryError::invalid)
    };
    Ok(respond(&api, Work::new(MAX_STEPS_OF_WORK).run(answer).await?)?)
}

pub(super) async fn read_body(parts: &Parts, body: Body, limit: usize) -> Result<Bytes> {
    if parts.uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(QueryError::invalid("a POST takes its fields in the body, not in the URL"));
    }
    let too_large = || QueryError::TooLarge { what: "the request's size in bytes", limit };
    let declared = parts.headers.get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    if declared > Some(limit) {
        return Err(too_large());
    }
    let (mut chunks, mut whole) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|cause| QueryError::NotReceived(cause.to_string()))?;
        if whole.len() + chunk.len() > limit {
            return Err(too_large());
        }
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.into())
}
