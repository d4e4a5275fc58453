//! `GET /v1/partitions` and `POST /v1/rewrite`.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::State,
    http::{StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use schemars::JsonSchema;
use serde::Deserialize;
use sparse_index_core::query::{ErrorObject, QueryError};
use sparse_index_partitions::{Found, PartitionIndex, Session, TableName};
use sparse_index_service::http::{Failure, OpenApi, json};

use crate::{Indexes, Outcome, indexes::blocking};

const MAX_BODY_BYTES: usize = 4 << 20;

/// The two routes, with no fallback.
pub fn routes(indexes: Arc<Indexes>) -> Router {
    let wrong_method = async || Failure(QueryError::MethodNotAllowed);
    Router::new()
        .route("/v1/partitions", get(partitions).fallback(wrong_method))
        .route("/v1/rewrite", post(rewrite).fallback(wrong_method))
        .with_state(indexes)
}

/// Adds them to the OpenAPI document.
pub fn document(api: &mut OpenApi) {
    api.get::<Lookup, Found<'_>>(
        "/v1/partitions",
        "List the partitions that hold any of some keys",
    );
    api.post::<Query, Outcome>("/v1/rewrite", "Give the SQL to run in place of a query");
}

struct Refusal(StatusCode, &'static str, String);

impl Refusal {
    fn invalid(cause: impl ToString) -> Refusal {
        Refusal(StatusCode::BAD_REQUEST, "invalid_request", cause.to_string())
    }

    fn internal() -> Refusal {
        let message = "the server failed; its log has the cause".into();
        Refusal(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Refusal(status, code, message) = self;
        json(status, &ErrorObject::new(code, message))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    sql: String,
    /// The catalog that it will run in.
    catalog: Option<String>,
    /// The schema that it will run in.
    schema: Option<String>,
}

async fn rewrite(State(indexes): State<Arc<Indexes>>, body: Body) -> Result<Response, Refusal> {
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| {
        let message = format!("the request is over {MAX_BODY_BYTES} bytes; run its SQL as it is");
        Refusal(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
    })?;
    let Query { sql, catalog, schema } = serde_json::from_slice(&body).map_err(Refusal::invalid)?;
    let outcome = indexes.rewrite(sql, &Session { catalog, schema }).await;
    Ok(json(StatusCode::OK, &outcome))
}

async fn partitions(State(indexes): State<Arc<Indexes>>, uri: Uri) -> Result<Response, Refusal> {
    let lookup = Lookup::parse(uri.query().unwrap_or(""))?;
    let answer = blocking(&indexes, move |indexes| lookup.answer(indexes)).await;
    answer.ok_or_else(Refusal::internal)?
}

#[derive(Default, JsonSchema)]
struct Lookup {
    /// Needed where several indexes are served.
    #[schemars(with = "Option<String>")]
    table: Option<TableName>,
    /// The key's column, where the table has several indexes.
    key: Option<String>,
    /// At least one key.
    #[schemars(rename = "value")]
    values: Vec<String>,
}

impl Lookup {
    fn parse(query: &str) -> Result<Lookup, Refusal> {
        let mut lookup = Lookup::default();
        for (name, text) in form_urlencoded::parse(query.as_bytes()) {
            match &*name {
                "table" if lookup.table.is_none() => {
                    lookup.table = Some(text.parse().map_err(Refusal::invalid)?);
                }
                "key" if lookup.key.is_none() => lookup.key = Some(text.to_lowercase()),
                "value" => lookup.values.push(text.into_owned()),
                _ => {
                    return Err(Refusal::invalid(format!(
                        "{name:?} is unknown or given twice; pass `table`, `key` and each `value`"
                    )));
                }
            }
        }
        if lookup.values.is_empty() {
            return Err(Refusal::invalid("pass at least one `value`"));
        }
        Ok(lookup)
    }

    fn answer(&self, indexes: &Indexes) -> Result<Response, Refusal> {
        let index = self.choose(indexes)?;
        let found = index.lookup(self.values.iter().map(String::as_str));
        Ok(json(StatusCode::OK, &found.map_err(Refusal::invalid)?))
    }

    fn choose(&self, indexes: &Indexes) -> Result<Arc<PartitionIndex>, Refusal> {
        let usable = Vec::from_iter(indexes.files().iter().filter_map(|file| file.current()));
        let mut chosen = usable.iter().filter(|index| {
            let definition = index.definition();
            self.table.as_ref().is_none_or(|table| definition.table.ends_with(table))
                && self.key.as_ref().is_none_or(|key| definition.key.to_lowercase() == *key)
        });
        let offered = || {
            let definitions = usable.iter().map(|index| index.definition());
            Vec::from_iter(definitions.map(|it| format!("{} by {}", it.table, it.key))).join(", ")
        };
        let no_index =
            |message: &str| Refusal(StatusCode::SERVICE_UNAVAILABLE, "no_index", message.into());
        match (chosen.next(), chosen.next()) {
            (Some(index), None) => Ok(index.clone()),
            (None, _) if usable.len() < indexes.files().len() => Err(no_index(
                "a partition index is missing or damaged; the server's log says which",
            )),
            (None, _) if usable.is_empty() => Err(no_index("start the server with --partitions")),
            _ => Err(Refusal::invalid(format!(
                "pass the `table` and `key` of one of: {}",
                offered()
            ))),
        }
    }
}
