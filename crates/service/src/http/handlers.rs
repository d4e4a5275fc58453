use std::sync::Arc;

use axum::{
    body::{Body, Bytes},
    extract::{self, State},
    http::{Method, StatusCode, header::CONTENT_LENGTH, request::Parts},
    response::Response,
};
use futures::StreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};
use sparse_index_core::{
    GenerationId,
    page::TenantSummary,
    query::{
        Budget, Op, QueryError, Request,
        limits::{MAX_BATCH, MAX_REQUEST_BYTES, MAX_STEPS_OF_WORK, MAX_TENANTS_PER_PAGE},
        parse_object,
    },
};

use super::{Api, Failure, Scope, error_response, json, json_body, query_string};
use crate::query::{Batch, Work};

type Result<T> = std::result::Result<T, QueryError>;
type Reply = std::result::Result<Response, Failure>;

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
    api.admit(&(api.scope)(parts), &request)?;
    respond(api, api.reader.answer_json(request, MAX_STEPS_OF_WORK).await?)
}

fn respond(api: &Api, body: Vec<u8>) -> Result<Response> {
    if body.len() > api.max_response_bytes {
        return Err(QueryError::ResponseTooLarge);
    }
    Ok(json_body(StatusCode::OK, body))
}

pub(super) async fn batch(State(api): State<Arc<Api>>, request: extract::Request) -> Reply {
    let (parts, body) = request.into_parts();
    let body = read_body(&parts, body, MAX_REQUEST_BYTES).await?;
    let (work, scope, max_bytes) =
        (Work::new(MAX_STEPS_OF_WORK), (api.scope)(&parts), api.max_response_bytes);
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
pub(super) struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    #[schemars(range(min = 1, max = MAX_TENANTS_PER_PAGE), extend("default" = MAX_TENANTS_PER_PAGE))]
    limit: Option<usize>,
    /// Fails the request if another generation is active.
    generation: Option<String>,
}

/// One page of the tenants, in order.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Tenants")]
pub(super) struct Listed<'a> {
    generation: GenerationId,
    tenants: &'a [TenantSummary],
    /// `null` on the last page.
    next: Option<&'a str>,
}

pub(super) async fn tenants(State(api): State<Arc<Api>>, parts: Parts) -> Reply {
    let Paging { after, limit, generation } =
        parse_object(&query_string::to_json(parts.uri.query())?)?;
    let limit = limit.unwrap_or(MAX_TENANTS_PER_PAGE);
    if !(1..=MAX_TENANTS_PER_PAGE).contains(&limit) {
        return Err(
            QueryError::Invalid(format!("`limit` is from 1 to {MAX_TENANTS_PER_PAGE}")).into()
        );
    }
    let scope = (api.scope)(&parts);
    let only = match &scope {
        Scope::Everything => None,
        Scope::Tenants(own) => Some(own.as_slice()),
    };
    let (generation, found) =
        api.reader.list(only, after.as_deref(), limit + 1, generation.as_deref()).await?;
    let tenants = &found[..limit.min(found.len())];
    let next = tenants.last().filter(|_| found.len() > limit).map(|last| last.tenant.as_str());
    let listed = Listed { generation, tenants, next };
    Ok(respond(&api, serde_json::to_vec(&listed).map_err(QueryError::invalid)?)?)
}

pub(super) async fn status(State(api): State<Arc<Api>>, parts: Parts) -> Reply {
    let status = api.reader.status().await?;
    Ok(match (api.scope)(&parts) {
        Scope::Everything => json(StatusCode::OK, &status),
        Scope::Tenants(_) => {
            let active = status.active.map(|active| {
                let summary = active.summary;
                json!({"generation": summary.generation, "as_of": summary.as_of,
                       "horizon_days": summary.horizon_days, "timezone": summary.timezone})
            });
            json(StatusCode::OK, &json!({ "active": active }))
        }
    })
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
