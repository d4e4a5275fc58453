//! `GET /v1/partitions` and `POST /v1/rewrite`.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::State,
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use sparse_index_partitions::{PartitionIndex, Session, TableName};
use sparse_index_service::query::QueryError;

use crate::{Indexes, indexes::blocking};

const MAX_BODY_BYTES: usize = 4 << 20;

/// The two routes, with no fallback.
pub fn routes(indexes: Arc<Indexes>) -> Router {
    let wrong_method = async || QueryError::MethodNotAllowed;
    Router::new()
        .route("/v1/partitions", get(partitions).fallback(wrong_method))
        .route("/v1/rewrite", post(rewrite).fallback(wrong_method))
        .with_state(indexes)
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
        json_response(status, &json!({"error": {"code": code, "message": message}}))
    }
}

pub(crate) fn json_response(status: StatusCode, body: &Value) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

async fn rewrite(State(indexes): State<Arc<Indexes>>, body: Body) -> Result<Response, Refusal> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Request {
        sql: String,
        catalog: Option<String>,
        schema: Option<String>,
    }
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| {
        let message = format!("the request is over {MAX_BODY_BYTES} bytes; run its SQL as it is");
        Refusal(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
    })?;
    let Request { sql, catalog, schema } =
        serde_json::from_slice(&body).map_err(Refusal::invalid)?;
    let outcome = indexes.rewrite(sql, &Session { catalog, schema }).await;
    Ok(json_response(StatusCode::OK, &json!(outcome)))
}

async fn partitions(State(indexes): State<Arc<Indexes>>, uri: Uri) -> Result<Response, Refusal> {
    let lookup = Lookup::parse(uri.query().unwrap_or(""))?;
    let answer = blocking(&indexes, move |indexes| lookup.answer(indexes)).await;
    Ok(json_response(StatusCode::OK, &answer.ok_or_else(Refusal::internal)??))
}

#[derive(Default)]
struct Lookup {
    table: Option<TableName>,
    key: Option<String>,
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

    fn answer(&self, indexes: &Indexes) -> Result<Value, Refusal> {
        let index = self.choose(indexes)?;
        let found = index.lookup(self.values.iter().map(String::as_str));
        Ok(json!(found.map_err(Refusal::invalid)?))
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
