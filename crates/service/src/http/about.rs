//! The routes that describe the index and the caller.

use std::{cmp::Reverse, sync::Arc};

use axum::{
    extract::State,
    http::{StatusCode, request::Parts},
    response::Response,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sparse_index_core::{
    GenerationId,
    page::TenantSummary,
    query::{QueryError, limits::MAX_TENANTS_PER_PAGE, parse_object},
};

use super::{
    Api, Scope,
    handlers::{Reply, respond},
    json, query_string,
};

/// The fields of the active generation that tell nothing of any tenant, once they lose their totals.
const FOR_ANYONE: [&str; 10] = [
    "generation",
    "as_of",
    "horizon_days",
    "timezone",
    "complete_until",
    "activated_at",
    "live",
    "not_live_reason",
    "timelines",
    "extras",
];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    #[schemars(range(min = 1, max = MAX_TENANTS_PER_PAGE), extend("default" = MAX_TENANTS_PER_PAGE))]
    limit: Option<usize>,
    /// In place of pages: the tenants whose ids have this text in any case. One that is just this
    /// text comes first, and then the largest.
    search: Option<String>,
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
    let Paging { after, limit, search, generation } =
        parse_object(&query_string::to_json(parts.uri.query())?)?;
    let limit = limit.unwrap_or(MAX_TENANTS_PER_PAGE);
    if !(1..=MAX_TENANTS_PER_PAGE).contains(&limit) {
        return Err(
            QueryError::Invalid(format!("`limit` is from 1 to {MAX_TENANTS_PER_PAGE}")).into()
        );
    }
    let scope = api.scope(&parts);
    let only = match &scope {
        Scope::Everything => None,
        Scope::Tenants(own) => Some(own.as_slice()),
    };
    let wanted = if search.is_some() { usize::MAX } else { limit + 1 };
    let (generation, mut found) =
        api.reader.list(only, after.as_deref(), wanted, generation.as_deref()).await?;
    if let Some(text) = search {
        let lower = text.to_lowercase();
        found.retain(|it| it.tenant.to_lowercase().contains(&lower));
        found.sort_by_key(|it| (it.tenant != text, Reverse(it.users)));
        found.truncate(limit);
    }
    let tenants = &found[..limit.min(found.len())];
    let next = tenants.last().filter(|_| found.len() > limit).map(|last| last.tenant.as_str());
    let listed = Listed { generation, tenants, next };
    Ok(respond(&api, serde_json::to_vec(&listed).map_err(QueryError::invalid)?)?)
}

pub(super) async fn status(State(api): State<Arc<Api>>, parts: Parts) -> Reply {
    let status = api.reader.status().await?;
    Ok(match api.scope(&parts) {
        Scope::Everything => json(StatusCode::OK, &status),
        Scope::Tenants(_) => {
            let shown = |active| {
                let Value::Object(mut fields) = json!(active) else { return Map::new() };
                fields.retain(|name, _| FOR_ANYONE.contains(&name.as_str()));
                fields
                    .values_mut()
                    .filter_map(Value::as_object_mut)
                    .for_each(|it| _ = it.remove("totals"));
                fields
            };
            json(StatusCode::OK, &json!({ "active": status.active.map(shown) }))
        }
    })
}

/// What the caller may do.
#[derive(Serialize, JsonSchema)]
pub(super) struct Access<'a> {
    /// What the server's operator calls the index, for a caller who sees all of it.
    index: Option<&'a str>,
    /// Whether it sees every tenant.
    all_tenants: bool,
    /// Whether it may ask for `users`.
    user_ids: bool,
    /// Whether it may post events.
    ingest: bool,
}

pub(super) async fn access(State(api): State<Arc<Api>>, parts: Parts) -> Response {
    let grant = (api.grant)(&parts);
    let all_tenants = grant.scope == Scope::Everything;
    let (index, ingest) =
        (api.location.as_deref().filter(|_| all_tenants), grant.may_ingest && api.ingest.is_some());
    json(StatusCode::OK, &Access { index, all_tenants, user_ids: api.allows_user_ids, ingest })
}
