//! Speaks to Trino as the user of one request.

use std::time::Duration;

use axum::{
    body::{Bytes, to_bytes},
    http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri, header},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use sparse_index_partitions::Session;
use tokio::time::{Instant, timeout, timeout_at};

use crate::{Upstream, forward::STATEMENTS};

pub(crate) const MAX_PAGE_BYTES: usize = 64 << 20;
pub(crate) const SPOOLING: &str = "x-trino-query-data-encoding";
const MAX_ROWS: usize = 2_000_000;
const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);
/// A query of the proxy's that fails must not abort its user's transaction.
const LEFT_OUT: [&str; 3] = ["x-trino-transaction-id", "x-presto-transaction-id", SPOOLING];

/// Why Trino gave no rows.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoRows {
    #[error("Trino refused, with {0:?}")]
    Refused(String),
    #[error("{0}")]
    Unanswered(String),
}

/// One page of a query, or all of its pages together.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Page {
    pub id: String,
    pub next_uri: Option<String>,
    pub columns: Option<Vec<Value>>,
    pub data: Option<Vec<Vec<Value>>>,
    pub error: Option<Failure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Failure {
    error_name: String,
}

/// The value of a header such as `X-Trino-User`.
pub(crate) fn setting(headers: &HeaderMap, name: &str) -> Option<String> {
    let value = ["trino", "presto"].iter().find_map(|it| headers.get(format!("x-{it}-{name}")));
    value.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

pub(crate) fn session(headers: &HeaderMap) -> Session {
    Session { catalog: setting(headers, "catalog"), schema: setting(headers, "schema") }
}

pub(crate) struct Caller<'a> {
    upstream: &'a Upstream,
    pub headers: HeaderMap,
    patience: Duration,
    deadline: Instant,
}

impl<'a> Caller<'a> {
    /// All that it asks must be answered within `patience`.
    pub fn new(upstream: &'a Upstream, headers: &HeaderMap, patience: Duration) -> Caller<'a> {
        let mut headers = headers.clone();
        LEFT_OUT.into_iter().for_each(|name| _ = headers.remove(name));
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        Caller { upstream, headers, patience, deadline: Instant::now() + patience }
    }

    /// `on_admission` is called, perhaps often, once Trino has checked the user's access.
    pub async fn run(&self, sql: &str, on_admission: impl Fn()) -> Result<Page, NoRows> {
        let scheme = self.headers.get(header::AUTHORIZATION).and_then(|it| it.as_bytes().get(..9));
        if scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"negotiate")) {
            return Err(unanswered("a Kerberos token is good for one request"));
        }
        let mut all: Page = self.in_time(Method::POST, STATEMENTS, sql).await?;
        while let Some(next) = &all.next_uri {
            all.columns.iter().for_each(|_| on_admission());
            let page = match all.data.as_ref().map_or(0, Vec::len) {
                ..=MAX_ROWS => self.in_time::<Page>(Method::GET, next, "").await,
                _ => Err(unanswered(format!("it has over {MAX_ROWS} rows"))),
            };
            if page.is_err() {
                _ = timeout(CANCEL_TIMEOUT, self.ask::<Value>(Method::DELETE, next, "")).await;
            }
            let Page { id, next_uri, columns, data, error } = page?;
            all.data.get_or_insert_default().extend(data.into_iter().flatten());
            all = Page { id, next_uri, columns: columns.or(all.columns), data: all.data, error };
        }
        all.error
            .take()
            .map_or(Ok(all), |it| Err(NoRows::Refused(it.error_name)))
            .inspect(|_| on_admission())
    }

    pub async fn get<T: DeserializeOwned>(&self, uri: &str) -> Result<T, NoRows> {
        self.in_time(Method::GET, uri, "").await
    }

    async fn in_time<T: DeserializeOwned>(
        &self,
        method: Method,
        uri: &str,
        body: &str,
    ) -> Result<T, NoRows> {
        let answer = timeout_at(self.deadline, self.ask(method, uri, body)).await;
        answer.map_err(|_| unanswered(format!("it took over {:?}", self.patience)))?
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        uri: &str,
        body: &str,
    ) -> Result<T, NoRows> {
        let mut request = Request::new(Bytes::from(body.to_owned()));
        *request.method_mut() = method;
        *request.uri_mut() = uri.parse::<Uri>().map_err(unanswered)?;
        *request.headers_mut() = self.headers.clone();
        let response = self.upstream.send(request).await.map_err(unanswered)?;
        if response.status() != StatusCode::OK {
            return Err(unanswered(response.status()));
        }
        let answer = to_bytes(response.into_body(), MAX_PAGE_BYTES).await.map_err(unanswered)?;
        serde_json::from_slice(&answer).map_err(unanswered)
    }
}

fn unanswered(cause: impl ToString) -> NoRows {
    NoRows::Unanswered(cause.to_string())
}
