//! Passes requests to Trino and its answers back. Only a new statement's text is ever changed.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Version, header},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use sparse_index_partitions::{Pruned, Session};

use crate::{
    Indexes, Upstream,
    failure::{self, failed_query},
    links::Relinker,
    probe::{Doubt, Probe},
    routes,
};

pub(crate) const STATEMENTS: &str = "/v1/statement";
/// Trino's own limit on a statement is a million characters by default.
const MAX_BODY_BYTES: usize = 16 << 20;
/// The headers that are about one connection, not about the message.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// What is done about users from whom a key or a partition column is masked or denied.
#[derive(Clone, Copy, Debug)]
pub enum Masks {
    /// Trino is asked before each query that would be pruned.
    LookFor {
        /// A query that has waited so long for the answer is not rewritten.
        patience: Duration,
    },
    /// The operator has stated that there are none.
    RuledOut,
}

struct Proxy {
    upstream: Upstream,
    masks: Masks,
    indexes: Arc<Indexes>,
}

/// Serves [`routes`], and passes all else to `upstream`.
pub fn proxy(upstream: Upstream, indexes: Arc<Indexes>, masks: Masks) -> Router {
    let proxy = Arc::new(Proxy { upstream, masks, indexes: indexes.clone() });
    Router::new().fallback(forward).with_state(proxy).merge(routes(indexes))
}

async fn forward(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let origin = origin(&parts.headers);
    let rest = parts.uri.path().strip_prefix(STATEMENTS);
    let is_about_a_query = rest.is_some();
    let is_new_query = parts.method == Method::POST && matches!(rest, Some("" | "/"));

    remove_hop_by_hop(&mut parts.headers);
    parts.headers.remove(header::HOST);
    parts.version = Version::HTTP_11;
    if is_about_a_query {
        // Links cannot be found in a compressed page.
        parts.headers.remove(header::ACCEPT_ENCODING);
    }
    let Ok(mut body) = to_bytes(body, MAX_BODY_BYTES).await else {
        let message = format!("the proxy takes whole requests of up to {MAX_BODY_BYTES} bytes");
        if is_new_query {
            return failed_query(failure::TOO_LARGE, &message, &origin);
        }
        return (StatusCode::PAYLOAD_TOO_LARGE, message).into_response();
    };
    if is_new_query {
        parts.headers.remove(header::CONTENT_LENGTH);
        body = proxy.rewritten(&body, &parts.headers).await.map_or(body, Bytes::from);
    }

    match proxy.upstream.send(Request::from_parts(parts, body)).await {
        Ok(response) => proxy.hand_back(response, is_about_a_query, origin),
        Err(cause) => {
            let message = format!(
                "the sparse-index proxy got no answer from Trino at {} ({cause}); check that it is \
                 running",
                proxy.upstream
            );
            tracing::warn!("{message}");
            if is_new_query {
                return failed_query(failure::UNREACHABLE, &message, &origin);
            }
            // Clients ask for a page again after this, which is safe.
            (StatusCode::BAD_GATEWAY, message).into_response()
        }
    }
}

impl Proxy {
    async fn rewritten(&self, sql: &Bytes, headers: &HeaderMap) -> Option<String> {
        let setting = |name: &str| {
            let value =
                ["trino", "presto"].iter().find_map(|it| headers.get(format!("x-{it}-{name}")));
            value.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        let session = Session { catalog: setting("catalog"), schema: setting("schema") };
        let sql = str::from_utf8(sql).ok()?.to_owned();
        let outcome = self.indexes.rewrite(sql, &session).await;
        // The query's text and keys may be personal data, so the log has neither.
        let user = setting("user");
        for (at, pruned) in outcome.pruned.iter().enumerate() {
            let is_cleared = outcome.pruned[..at].iter().any(|it| it.probe == pruned.probe);
            if !is_cleared && let Err(doubt) = self.clear(pruned, headers).await {
                tracing::warn!(user, "did not prune {}: {doubt}", pruned.table);
                return None;
            }
        }
        for Pruned { table, key, keys, scanned, partitions, .. } in &outcome.pruned {
            tracing::info!(
                user,
                keys,
                "pruned {table} by {key} to {scanned} of {partitions} partitions"
            );
        }
        outcome.rewritten.then_some(outcome.sql)
    }

    /// Whether a filter is right in the session of a request with these `headers`.
    async fn clear(&self, pruned: &Pruned, headers: &HeaderMap) -> Result<(), Doubt> {
        match self.masks {
            // A session without a catalog gets Trino's default, which may be any.
            _ if !pruned.table.has_catalog() => Err(Doubt::NoCatalog),
            Masks::LookFor { patience } => {
                Probe::new(&self.upstream, headers).clear(pruned, patience).await
            }
            Masks::RuledOut => Ok(()),
        }
    }

    fn hand_back(&self, response: Response, is_about_a_query: bool, origin: String) -> Response {
        let (mut parts, body) = response.into_parts();
        remove_hop_by_hop(&mut parts.headers);
        let home = format!("{}/", self.upstream);
        if let Some(path) = text(&parts.headers, "location").and_then(|to| to.strip_prefix(&home))
            && let Ok(location) = HeaderValue::try_from(format!("{origin}/{path}"))
        {
            parts.headers.insert(header::LOCATION, location);
        }
        let is_json = text(&parts.headers, "content-type").is_some_and(|it| it.contains("json"));
        if !(is_about_a_query && is_json) || parts.headers.contains_key(header::CONTENT_ENCODING) {
            return Response::from_parts(parts, body);
        }
        parts.headers.remove(header::CONTENT_LENGTH);
        let mut relinker = Relinker::new(origin, home);
        let body = body.map_frame(move |frame| frame.map_data(|chunk| relinker.feed(&chunk)));
        Response::from_parts(parts, Body::new(body))
    }
}

/// How the client reached the proxy, perhaps through a load balancer that ends TLS.
fn origin(headers: &HeaderMap) -> String {
    let first = |name| text(headers, name)?.split(',').next().map(str::trim);
    let scheme = first("x-forwarded-proto").filter(|&scheme| scheme == "https").unwrap_or("http");
    let host = first("x-forwarded-host").or_else(|| first("host"));
    format!("{scheme}://{}", host.unwrap_or("localhost"))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let named = text(headers, "connection").unwrap_or("").to_owned();
    for name in named.split(',').map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}
