//! Passes requests to Trino and its answers back. Only new statements are ever looked into.

use std::sync::Arc;

use axum::{
    body::{Body, Bytes, to_bytes},
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Version, header},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;

use crate::{
    Proxy,
    caller::MAX_PAGE_BYTES,
    failure::{self, failed_query},
    held,
    links::Relinker,
    running::Trail,
    statement::{Course, Decision},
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

pub(crate) async fn forward(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    if proxy.settings.ends_tls {
        // Trino takes a password only if it came over TLS.
        parts.headers.insert("x-forwarded-proto", HeaderValue::from_static("https"));
    }
    let (origin, path) = (origin(&parts.headers), parts.uri.path().to_owned());
    let rest = path.strip_prefix(STATEMENTS);
    let is_new_query = parts.method == Method::POST && matches!(rest, Some("" | "/"));

    remove_hop_by_hop(&mut parts.headers);
    parts.headers.remove(header::HOST);
    parts.version = Version::HTTP_11;
    let Ok(body) = to_bytes(body, MAX_BODY_BYTES).await else {
        let message = format!("the proxy takes whole requests of up to {MAX_BODY_BYTES} bytes");
        if is_new_query {
            return failed_query(failure::TOO_LARGE, &message, &origin);
        }
        return (StatusCode::PAYLOAD_TOO_LARGE, message).into_response();
    };
    let mut request = Request::from_parts(parts, body);
    if rest.is_none() {
        return proxy.pass(request, &origin).await.unwrap_or_else(bad_gateway);
    }

    // Links cannot be found in a compressed page.
    request.headers_mut().remove(header::ACCEPT_ENCODING);
    let (trail, serving) = proxy.running.serve(&path);
    let (page, trail) = match path.strip_prefix(held::PAGES) {
        // Clients send a statement again after this, and a load balancer then picks another proxy.
        _ if is_new_query && proxy.running.is_draining() => {
            let message = "the sparse-index proxy is stopping";
            return (StatusCode::SERVICE_UNAVAILABLE, [(header::CONNECTION, "close")], message)
                .into_response();
        }
        _ if is_new_query => proxy.begin(request, &origin).await,
        Some(rest) => (proxy.held.serve(request.method(), rest, &origin), trail),
        None => (proxy.pass(request, &origin).await.unwrap_or_else(bad_gateway), trail),
    };
    proxy.follow(page, trail, serving, origin).await
}

impl Proxy {
    async fn begin(&self, request: Request<Bytes>, origin: &str) -> (Response, Trail) {
        let (mut parts, sql) = request.into_parts();
        parts.headers.remove(header::CONTENT_LENGTH);
        let Decision { course, trail, passed } =
            self.decide(&sql, &mut parts.headers, origin).await;
        let reason = passed.map(|it| it.name()).unwrap_or_default();
        let labels =
            [("answered_by", trail.answerer.name().to_owned()), ("reason", reason.clone())];
        self.metrics.queries.get_or_create(&labels).inc();
        let mut page = match course {
            Course::Answer(page) => page,
            Course::Forward(changed) => {
                let passed =
                    self.pass(Request::from_parts(parts, changed.map_or(sql, Bytes::from)), origin);
                passed.await.unwrap_or_else(|it| failed_query(failure::UNREACHABLE, &it, origin))
            }
        };
        if let (Some(_), Ok(reason)) = (passed, reason.try_into()) {
            page.headers_mut().insert("x-sparse-index-reason", reason);
        }
        (page, trail)
    }

    /// An error is a message for the client.
    async fn pass(&self, request: Request<Bytes>, origin: &str) -> Result<Response, String> {
        let response = self.settings.upstream.send(request).await.map_err(|cause| {
            format!(
                "the sparse-index proxy got no answer from Trino at {} ({cause}); check that it is \
                 running",
                self.settings.upstream
            )
        });
        let mut response = response.inspect_err(|message| tracing::warn!("{message}"))?;
        let (headers, home) = (response.headers_mut(), format!("{}/", self.settings.upstream));
        remove_hop_by_hop(headers);
        if let Some(path) = text(headers, "location").and_then(|to| to.strip_prefix(&home))
            && let Ok(location) = HeaderValue::try_from(format!("{origin}/{path}"))
        {
            headers.insert(header::LOCATION, location);
        }
        Ok(response)
    }

    /// Points a page's links at the proxy, and notes which of them its client will follow.
    async fn follow(
        self: Arc<Self>,
        page: Response,
        mut trail: Trail,
        serving: Arc<()>,
        origin: String,
    ) -> Response {
        let (mut parts, mut body) = page.into_parts();
        parts
            .headers
            .insert("x-sparse-index-answered-by", HeaderValue::from_static(trail.answerer.name()));
        let is_json = text(&parts.headers, "content-type").is_some_and(|it| it.contains("json"));
        if !is_json || parts.headers.contains_key(header::CONTENT_ENCODING) {
            return Response::from_parts(parts, body);
        }
        if let Some(shadow) = trail.shadow.take() {
            let Ok(page) = to_bytes(body, MAX_PAGE_BYTES).await else {
                return bad_gateway(
                    "the sparse-index proxy could not read a page of Trino's".to_owned(),
                );
            };
            (trail.shadow, body) = (shadow.after(&page, &self.metrics), page.into());
        }
        parts.headers.remove(header::CONTENT_LENGTH);
        let mut relinker = Relinker::new(origin, format!("{}/", self.settings.upstream));
        let mut feed = move |chunk: Bytes| {
            let (chunk, _until_it_is_sent) = (relinker.feed(&chunk), &serving);
            if let Some(next) = relinker.next.take() {
                self.running.expect(&next, std::mem::take(&mut trail));
            }
            chunk
        };
        Response::from_parts(
            parts,
            Body::new(body.map_frame(move |frame| frame.map_data(&mut feed))),
        )
    }
}

/// Clients ask for a page again after this, which is safe.
fn bad_gateway(message: String) -> Response {
    (StatusCode::BAD_GATEWAY, message).into_response()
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
