//! Asks Trino whether a query's user sees the key and the partition columns as they are stored.
//!
//! Under a mask, `key = 7` finds rows that the index has under other keys. SQL cannot tell that a
//! column is masked, but Trino's record of a query does.

use std::time::Duration;

use axum::{
    body::{Bytes, to_bytes},
    http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri, header},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use sparse_index_partitions::Pruned;
use tokio::time::timeout;

use crate::{Upstream, forward::STATEMENTS};

const MAX_ANSWER_BYTES: usize = 16 << 20;
const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);
/// A probe that fails must not abort its user's transaction, and has no rows to spool.
const LEFT_OUT: [&str; 3] =
    ["x-trino-transaction-id", "x-presto-transaction-id", "x-trino-query-data-encoding"];

/// Why a filter is not known to be right for a user.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Doubt {
    #[error("its column {0:?} is masked")]
    Masked(String),
    #[error("Trino refused to read its key and partition columns, with {0:?}")]
    Refused(String),
    #[error("its catalog is not known; build the index with --table CATALOG.SCHEMA.TABLE")]
    NoCatalog,
    #[error("Trino takes the query's name for another table")]
    OtherTable,
    #[error(
        "Trino could not be asked about masks ({0}); if no key or partition column is masked or \
         denied, pass --trust-unmasked"
    )]
    Unanswered(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    id: String,
    next_uri: Option<String>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    error_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    referenced_tables: Vec<Table>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Table {
    catalog: String,
    schema: String,
    table: String,
    directly_referenced: bool,
    columns: Vec<Column>,
}

#[derive(Deserialize)]
struct Column {
    column: String,
    /// Trino has called it `masks` and `mask`, so a field of any name counts as one.
    #[serde(flatten)]
    masks: Map<String, Value>,
}

/// Speaks to Trino as the user of one request.
pub(crate) struct Probe<'a> {
    upstream: &'a Upstream,
    headers: HeaderMap,
    /// The next page of the query that is running, if one is.
    running: Option<String>,
}

impl<'a> Probe<'a> {
    pub fn new(upstream: &'a Upstream, headers: &HeaderMap) -> Probe<'a> {
        let mut headers = headers.clone();
        LEFT_OUT.into_iter().for_each(|name| _ = headers.remove(name));
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        Probe { upstream, headers, running: None }
    }

    pub async fn clear(mut self, pruned: &Pruned, patience: Duration) -> Result<(), Doubt> {
        let scheme = self.headers.get(header::AUTHORIZATION).and_then(|it| it.as_bytes().get(..9));
        if scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"negotiate")) {
            return Err(Doubt::Unanswered("a Kerberos token is good for one request".into()));
        }
        let record = timeout(patience, self.run(&pruned.probe)).await;
        if let Some(page) = &self.running {
            _ = timeout(CANCEL_TIMEOUT, self.ask::<Value>(Method::DELETE, page, "")).await;
        }
        let record = record.map_err(|_| Doubt::Unanswered(format!("it took over {patience:?}")))?;
        record?.clears(pruned)
    }

    async fn run(&mut self, sql: &str) -> Result<Record, Doubt> {
        let mut page: Page = self.ask(Method::POST, STATEMENTS, sql).await?;
        while let Some(next) = page.next_uri {
            self.running = Some(next.clone());
            page = self.ask(Method::GET, &next, "").await?;
        }
        self.running = None;
        match page.error {
            Some(failure) => Err(Doubt::Refused(failure.error_name)),
            None => self.ask(Method::GET, &format!("/v1/query/{}", page.id), "").await,
        }
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        uri: &str,
        body: &str,
    ) -> Result<T, Doubt> {
        let mut request = Request::new(Bytes::from(body.to_owned()));
        *request.method_mut() = method;
        *request.uri_mut() = uri.parse::<Uri>().map_err(unanswered)?;
        *request.headers_mut() = self.headers.clone();
        let response = self.upstream.send(request).await.map_err(unanswered)?;
        if response.status() != StatusCode::OK {
            return Err(unanswered(response.status()));
        }
        let answer = to_bytes(response.into_body(), MAX_ANSWER_BYTES).await.map_err(unanswered)?;
        serde_json::from_slice(&answer).map_err(unanswered)
    }
}

fn unanswered(cause: impl ToString) -> Doubt {
    Doubt::Unanswered(cause.to_string())
}

impl Record {
    fn clears(self, pruned: &Pruned) -> Result<(), Doubt> {
        let is_indexed = |it: &Table| {
            format!("{}.{}.{}", it.catalog, it.schema, it.table) == pruned.table.to_string()
        };
        let tables = self.referenced_tables.into_iter();
        let tables = tables.filter(|it| it.directly_referenced && is_indexed(it));
        let columns = Vec::from_iter(tables.flat_map(|table| table.columns));
        let is_none = |mask: &Value| mask.is_null() || mask.as_array().is_some_and(Vec::is_empty);
        // The record has the masks of all columns, whether or not the query reads them.
        let mut relied_on = columns.iter().filter(|it| pruned.may_rely_on(&it.column));
        match relied_on.find(|column| !column.masks.values().all(is_none)) {
            Some(masked) => Err(Doubt::Masked(masked.column.clone())),
            None if columns.is_empty() => Err(Doubt::OtherTable),
            None => Ok(()),
        }
    }
}
