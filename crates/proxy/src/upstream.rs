//! The one server that the proxy talks to.

use std::{
    fmt, io,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use axum::{
    body::{Body, Bytes},
    http::{
        Request, Response, StatusCode, Uri,
        uri::{Authority, PathAndQuery, Scheme},
    },
};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Below the idle limits of Trino and of load balancers, so that they never close first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);
const KEEP_ALIVE: Duration = Duration::from_secs(30);

/// A Trino coordinator. Its redirects and links are never followed, only handed on.
pub struct Upstream {
    scheme: Scheme,
    authority: Authority,
    connections: Connections,
    /// Whether it has been seen to refuse a load balancer's `X-Forwarded-*` headers.
    refuses_forwarded: AtomicBool,
}

enum Connections {
    Plain(Client<HttpConnector, Body>),
    Tls(Client<HttpsConnector<HttpConnector>, Body>),
}

/// Why a URL cannot be the upstream.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UpstreamError {
    /// It is not a server's plain address.
    #[error("--upstream takes a URL such as http://trino:8080, with no user, path or query")]
    Url,
    /// There is nothing to check its certificate against.
    #[error("no root certificates were found ({0}); set SSL_CERT_FILE to a file of them")]
    Certificates(io::Error),
}

impl Upstream {
    /// The server at `url`. Nothing is sent yet.
    pub fn new(url: &str) -> Result<Upstream, UpstreamError> {
        let parts = url.parse::<Uri>().map_err(|_| UpstreamError::Url)?.into_parts();
        let is_bare = parts.path_and_query.is_none_or(|path| path == "/");
        let authority = parts.authority.filter(|it| is_bare && !it.as_str().contains('@'));
        let (scheme, authority) = parts.scheme.zip(authority).ok_or(UpstreamError::Url)?;

        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.set_keepalive(Some(KEEP_ALIVE));
        tcp.enforce_http(false);
        let mut client = Client::builder(TokioExecutor::new());
        client.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
        let connections = match scheme.as_str() {
            "http" => Connections::Plain(client.build(tcp)),
            "https" => {
                let provider = rustls::crypto::aws_lc_rs::default_provider();
                let tls = HttpsConnectorBuilder::new().with_provider_and_native_roots(provider);
                let tls = tls.map_err(UpstreamError::Certificates)?.https_only().enable_http1();
                Connections::Tls(client.build(tls.wrap_connector(tcp)))
            }
            _ => return Err(UpstreamError::Url),
        };
        Ok(Upstream { scheme, authority, connections, refuses_forwarded: false.into() })
    }

    /// Sends `request` here, whatever server it names. An error is the cause.
    ///
    /// Unless it is set to process `X-Forwarded-*`, Trino 451 and later answer those headers with a
    /// 406, before they look at the request. If it is, it needs them to take a password over HTTP.
    /// So they are sent until they are refused, and again once a user is.
    pub(crate) async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Body>, String> {
        let names = request.headers().keys().filter(|it| it.as_str().starts_with("x-forwarded-"));
        let forwarded = Vec::from_iter(names.cloned());
        if forwarded.is_empty() {
            return self.send_once(request).await;
        }
        if !self.refuses_forwarded.load(Ordering::Relaxed) {
            let response = self.send_once(request.clone()).await?;
            if response.status() != StatusCode::NOT_ACCEPTABLE {
                return Ok(response);
            }
        }
        forwarded.iter().for_each(|name| _ = request.headers_mut().remove(name));
        let response = self.send_once(request).await?;
        let has_helped = !matches!(response.status().as_u16(), 401 | 403 | 406);
        self.refuses_forwarded.store(has_helped, Ordering::Relaxed);
        Ok(response)
    }

    async fn send_once(&self, request: Request<Bytes>) -> Result<Response<Body>, String> {
        let mut request = request.map(Body::from);
        let path = request.uri().path_and_query().cloned();
        let uri = Uri::builder().scheme(self.scheme.clone()).authority(self.authority.clone());
        let uri = uri.path_and_query(path.unwrap_or(PathAndQuery::from_static("/"))).build();
        *request.uri_mut() = uri.map_err(|error| error.to_string())?;
        let response = match &self.connections {
            Connections::Plain(client) => client.request(request),
            Connections::Tls(client) => client.request(request),
        };
        response.await.map(|response| response.map(Body::new)).map_err(|error| root_cause(&error))
    }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme, self.authority)
    }
}
