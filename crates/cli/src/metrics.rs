//! `GET /v1/metrics`, for Prometheus.

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    extract::{MatchedPath, Request},
    http::header,
    middleware::{self, Next},
    routing::get,
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use sparse_index_service::http::only_for_all_tenants;

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Those of a server's requests.
#[derive(Clone)]
pub struct Requests {
    counts: Family<[(&'static str, String); 2], Counter>,
    seconds: Family<[(&'static str, String); 1], Histogram>,
}

impl Requests {
    /// With the registry that has them, and to which a server may add its own.
    pub fn new() -> (Requests, Registry) {
        let seconds = Family::new_with_constructor(
            (|| Histogram::new(exponential_buckets(1e-4, 4.0, 10))) as fn() -> _,
        );
        let (own, mut registry) = (
            Requests { counts: Family::default(), seconds },
            Registry::with_prefix("sparse_index"),
        );
        registry.register("http_requests", "Requests, by route and status", own.counts.clone());
        registry.register(
            "http_request_seconds",
            "The time until an answer began",
            own.seconds.clone(),
        );
        (own, registry)
    }

    /// Measures all of `routes`. Paths that none names share one label, so callers cannot add any.
    pub fn measure(self, routes: Router) -> Router {
        routes.layer(middleware::from_fn(move |request: Request, next: Next| {
            let (own, began) = (self.clone(), Instant::now());
            let route = request.extensions().get().map_or("other", MatchedPath::as_str);
            let route = ("route", route.to_owned());
            async move {
                let response = next.run(request).await;
                own.seconds
                    .get_or_create(std::array::from_ref(&route))
                    .observe(began.elapsed().as_secs_f64());
                own.counts
                    .get_or_create(&[route, ("status", response.status().as_str().to_owned())])
                    .inc();
                response
            }
        }))
    }
}

/// The route. Trino has its own at `/metrics`, which the proxy must not hide.
pub fn route(registry: Registry) -> Router {
    let registry = Arc::new(registry);
    let show = async move || {
        let mut text = String::new();
        _ = encode(&mut text, &registry);
        ([(header::CONTENT_TYPE, MEDIA_TYPE)], text)
    };
    only_for_all_tenants(Router::new().route("/v1/metrics", get(show)))
}
