//! The explorer's files, which `web/` builds into `explorer/`. They hold no data, so anyone may have them.

use std::io::Read;

use axum::{
    Router,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use flate2::{Compression, read::GzEncoder};
use rust_embed::Embed;

/// Even markup that slipped in from the data could run nothing, and reach no other host.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const FILES: [(&str, &str, &str); 4] = [
    ("/", "index.html", "text/html; charset=utf-8"),
    ("/explorer.js", "explorer.js", "text/javascript; charset=utf-8"),
    ("/explorer.css", "explorer.css", "text/css; charset=utf-8"),
    ("/icon.svg", "icon.svg", "image/svg+xml"),
];

#[derive(Embed)]
#[folder = "explorer"]
struct Built;

pub fn routes() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (path, name, kind)| {
        router.route(path, get(async move |asked: HeaderMap| file(name, kind, &asked)))
    })
}

fn file(name: &str, kind: &str, asked: &HeaderMap) -> Response {
    let Some(file) = Built::get(name) else { return StatusCode::NOT_FOUND.into_response() };
    let tag = format!("W/\"{}\"", hex::encode(&file.metadata.sha256_hash()[..8]));
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::VARY, "Accept-Encoding"),
        (header::ETAG, &tag),
    ];
    let has = |name, text: &str| {
        asked
            .get(name)
            .and_then(|it: &HeaderValue| it.to_str().ok())
            .is_some_and(|it| it.contains(text))
    };
    let mut packed = Vec::new();
    if has(header::IF_NONE_MATCH, &tag) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else if has(header::ACCEPT_ENCODING, "gzip")
        && GzEncoder::new(&*file.data, Compression::new(3)).read_to_end(&mut packed).is_ok()
    {
        (headers, [(header::CONTENT_ENCODING, "gzip")], packed).into_response()
    } else {
        (headers, file.data).into_response()
    }
}
