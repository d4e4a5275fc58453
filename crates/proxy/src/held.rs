//! The index's answers, in Trino's pages, kept until their clients have fetched them.
//!
//! The first page has no rows, since some clients do not look for any there.

use std::{collections::HashMap, sync::Mutex, time::Instant};

use axum::{
    body::Bytes,
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use sparse_index_core::lock;

use crate::{
    counts::Answer,
    failure::{self, failed_query},
    running::ABANDONED_AFTER,
};

/// What follows is a query's id, a slash and the number of a page. As in Trino, whoever has the
/// link may read the page, so the id cannot be guessed.
pub(crate) const PAGES: &str = "/v1/statement/sparse-index/";
const ROWS_PER_PAGE: usize = 20_000;
const MAX_HELD_BYTES: usize = 512 << 20;

/// By their ids, each with when it was last asked for.
#[derive(Default)]
pub(crate) struct Held(Mutex<HashMap<String, (Instant, Vec<Bytes>)>>);

impl Held {
    /// The first page, unless there is no room for the others.
    pub fn begin(&self, answer: &Answer, origin: &str) -> Option<Response> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).ok()?;
        let id = format!("sparse_index_{}", hex::encode(random));
        let last = answer.rows.len().div_ceil(ROWS_PER_PAGE) + 1;
        let page = |number: usize, rows: Option<&[Vec<Value>]>| {
            let state = if number == last { "FINISHED" } else { "RUNNING" };
            let mut page = json!({
                "id": id,
                "infoUri": format!("{origin}/ui/"),
                "columns": answer.columns,
                "stats": {"state": state, "queued": false, "scheduled": true},
                "warnings": [],
            });
            if number < last {
                page["nextUri"] = format!("{origin}{PAGES}{id}/{}", number + 1).into();
            }
            rows.into_iter().for_each(|rows| page["data"] = json!(rows));
            Bytes::from(page.to_string())
        };
        let rows = [None].into_iter().chain(answer.rows.chunks(ROWS_PER_PAGE).map(Some));
        let pages = Vec::from_iter((0..).zip(rows.chain([None])).map(|(at, rows)| page(at, rows)));

        let mut held = lock(&self.0);
        held.retain(|_, (asked, _)| asked.elapsed() <= ABANDONED_AFTER);
        let bytes = held.values().flat_map(|it| &it.1).chain(&pages).map(Bytes::len);
        (bytes.sum::<usize>() <= MAX_HELD_BYTES).then(|| {
            let first = as_json(pages[0].clone());
            held.insert(id, (Instant::now(), pages));
            first
        })
    }

    /// `rest` is what follows [`PAGES`].
    pub fn serve(&self, method: &Method, rest: &str, origin: &str) -> Response {
        let (id, number) = rest.split_once('/').unwrap_or((rest, ""));
        let mut held = lock(&self.0);
        if method == Method::DELETE {
            held.remove(id);
            return StatusCode::NO_CONTENT.into_response();
        }
        let page = held.get_mut(id).zip(number.parse::<usize>().ok()).and_then(
            |((asked, pages), number)| {
                *asked = Instant::now();
                // A client may ask for its latest page again, but for none before it.
                pages.get_mut(..number)?.fill(Bytes::new());
                pages.get(number).filter(|it| !it.is_empty()).cloned()
            },
        );
        page.map(as_json).unwrap_or_else(|| {
            let message = "this proxy does not have the query's rows; run it again, and if there are \
                           several proxies, keep each client on one";
            failed_query(failure::ABANDONED, message, origin)
        })
    }
}

fn as_json(page: Bytes) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], page).into_response()
}
