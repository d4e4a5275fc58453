//! Who may call a server that has no gateway in front of it.

use std::{collections::HashMap, net::IpAddr, str::FromStr, sync::Arc};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, header, request::Parts, uri::Authority},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use sparse_index_core::query::{Name, QueryError};

use super::{Failure, Scope};

const MIN_TOKEN_BYTES: usize = 16;

/// What a caller may do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// The tenants that it may see, and post events of.
    pub scope: Scope,
    /// Whether it may post events at all.
    pub may_ingest: bool,
}

impl Grant {
    const ALL: Grant = Grant { scope: Scope::Everything, may_ingest: true };

    /// Reading only.
    pub fn reading(scope: Scope) -> Grant {
        Grant { scope, may_ingest: false }
    }

    /// That of a request which a [`Guard`] has let through. Any other has none.
    pub fn of(request: &Parts) -> Grant {
        request.extensions.get().cloned().unwrap_or(Grant::reading(Scope::Tenants(Vec::new())))
    }
}

/// Bearer tokens. They are kept by their hashes, so that the time of a look-up tells nothing of one.
#[derive(Debug)]
pub struct Tokens(HashMap<[u8; 32], Grant>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    token: String,
    /// A `null` here must not pass for all tenants.
    #[serde(default, deserialize_with = "some")]
    tenants: Option<Vec<Name>>,
    #[serde(default)]
    ingest: bool,
}

fn some<'de, D: serde::Deserializer<'de>>(given: D) -> Result<Option<Vec<Name>>, D::Error> {
    Vec::deserialize(given).map(Some)
}

impl FromStr for Tokens {
    type Err = String;

    /// An error never quotes the text, which is secret.
    fn from_str(text: &str) -> Result<Tokens, String> {
        let (mut grants, mut start) = (HashMap::new(), 0);
        let mut lines = serde_json::Deserializer::from_str(text).into_iter::<Line>();
        while let Some(line) = lines.next() {
            let number =
                1 + text[..text.len() - text[start..].trim_start().len()].matches('\n').count();
            let problem = |problem: &str| format!("line {number} {problem}");
            let Line { token, tenants, ingest } = line.map_err(|_| {
                problem(r#"is not like {"token": "...", "tenants": ["a"], "ingest": true}"#)
            })?;
            if token.len() < MIN_TOKEN_BYTES || !token.bytes().all(|it| it.is_ascii_graphic()) {
                return Err(problem(&format!(
                    "needs a token of at least {MIN_TOKEN_BYTES} letters, digits or signs, as from `openssl rand -hex 24`"
                )));
            }
            let scope = tenants.map_or(Scope::Everything, |it| {
                Scope::Tenants(it.into_iter().map(|Name(it)| it).collect())
            });
            if grants
                .insert(Sha256::digest(token).into(), Grant { scope, may_ingest: ingest })
                .is_some()
            {
                return Err(problem("has the token of an earlier one; give each its own"));
            }
            start = lines.byte_offset();
        }
        if grants.is_empty() { Err("it has no tokens".to_owned()) } else { Ok(Tokens(grants)) }
    }
}

/// Decides each request's [`Grant`].
#[derive(Debug)]
pub enum Guard {
    /// Anyone on this machine may do everything.
    Loopback,
    /// Something in front decides who gets through.
    Elsewhere,
    /// Each caller shows one of these.
    Tokens(Tokens),
}

impl Guard {
    /// Puts it before all `routes`.
    pub fn before(self, routes: Router) -> Router {
        routes.layer(middleware::from_fn_with_state(Arc::new(self), guarded))
    }

    fn grant(&self, headers: &HeaderMap) -> Result<Grant, QueryError> {
        let text = |name: &str| headers.get(name).map(|it| it.to_str().unwrap_or(""));
        match self {
            // A browser adds no token by itself, so another site has none to send.
            Guard::Tokens(Tokens(grants)) => {
                let given = text("authorization").and_then(|it| it.split_once(' '));
                let token = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
                let grant =
                    token.and_then(|(_, token)| grants.get(&Sha256::digest(token.trim())[..]));
                grant.cloned().ok_or(QueryError::Unauthorized)
            }
            // Another site can point a name of its own at this machine, and is then the same origin.
            Guard::Loopback if text("host").is_some_and(|host| !is_loopback(host)) => {
                Err(QueryError::Refused(
                    "without tokens, this server answers only as localhost or 127.0.0.1; to put it behind a \
                 proxy, pass --tokens or --guarded-elsewhere",
                ))
            }
            _ if is_from_another_site(text("sec-fetch-site"), text("origin"), text("host")) => {
                Err(QueryError::Refused("pages of other sites may not call this server"))
            }
            _ => Ok(Grant::ALL),
        }
    }
}

async fn guarded(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let mut response = match guard.grant(request.headers()) {
        Ok(grant) => {
            request.extensions_mut().insert(grant);
            next.run(request).await
        }
        Err(error @ QueryError::Unauthorized) => {
            ([(header::WWW_AUTHENTICATE, "Bearer")], Failure(error)).into_response()
        }
        Err(error) => Failure(error).into_response(),
    };
    response
        .headers_mut()
        .insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// Keeps callers who are confined to some tenants from `routes`, which know nothing of tenants.
pub fn only_for_all_tenants(routes: Router) -> Router {
    routes.route_layer(middleware::from_fn(async |request: Request, next: Next| {
        match request.extensions().get() {
            Some(Grant { scope: Scope::Everything, .. }) => next.run(request).await,
            _ => Failure(QueryError::Refused("this route needs a token for all tenants"))
                .into_response(),
        }
    }))
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']).to_ascii_lowercase();
    let is_here = |address: IpAddr| address.to_canonical().is_loopback();
    name == "localhost" || name.ends_with(".localhost") || name.parse().is_ok_and(is_here)
}

/// Browsers say so in `Sec-Fetch-Site`, but over plain HTTP to another machine only in `Origin`.
fn is_from_another_site(site: Option<&str>, origin: Option<&str>, host: Option<&str>) -> bool {
    match (site, origin) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").is_none_or(|(_, own)| Some(own) != host),
        (None, None) => false,
    }
}
