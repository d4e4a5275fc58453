//! Fits the API's router to API Gateway and to Lambda's limits.

use std::{convert::Infallible, time::Duration};

use axum::{
    Router,
    body::HttpBody,
    response::{IntoResponse, Response},
};
use lambda_http::{Request, RequestExt, http::Uri, request::RequestContext, tower::ServiceExt};
use sparse_index_core::{StoreError, query::QueryError};
use sparse_index_service::http::Failure;
use sparse_index_store::{Clock, SystemClock};

const LAMBDA_RESPONSE_BYTES: usize = 6 << 20;
/// Far more than the status and the headers take.
const ENVELOPE_BYTES: usize = 4 << 10;

/// A body is sent as a JSON string. Being JSON itself, it has no control characters but tabs and
/// line ends, so escaping at most doubles it.
const SENDABLE_BYTES: usize = (LAMBDA_RESPONSE_BYTES - ENVELOPE_BYTES) / 2;

/// What the API fills a batch's response up to.
pub const MAX_RESPONSE_BYTES: usize = 3_000_000;
const _: () = assert!(MAX_RESPONSE_BYTES < SENDABLE_BYTES);

/// Time to send an error before Lambda kills the function, and its cache with it.
const LAST_WORD: Duration = Duration::from_millis(500);

/// Always an answer in the API's own format, even where Lambda would fail the invocation.
pub async fn respond(router: Router, mut request: Request) -> Response {
    if let Some(uri) = without_stage(&request) {
        *request.uri_mut() = uri;
    }
    match tokio::time::timeout(time_left(&request), router.oneshot(request)).await {
        // The tenant list and errors, which quote the request, have no bound of their own.
        Ok(Ok(response)) if response.body().size_hint().lower() > SENDABLE_BYTES as u64 => {
            Failure(QueryError::ResponseTooLarge).into_response()
        }
        Ok(Ok::<_, Infallible>(response)) => response,
        Err(elapsed) => {
            Failure::from(StoreError::new("read the index in time", elapsed)).into_response()
        }
    }
}

/// Every stage but `$default` begins the path.
fn without_stage(request: &Request) -> Option<Uri> {
    let RequestContext::ApiGatewayV2(context) = request.request_context_ref()? else { return None };
    let target = request.uri().path_and_query()?.as_str();
    let rest = target.strip_prefix('/')?.strip_prefix(context.stage.as_deref()?)?;
    rest.starts_with('/').then(|| rest.parse().ok())?
}

/// A local runtime may give no real deadline, and then there is none.
fn time_left(request: &Request) -> Duration {
    let now = SystemClock.now().as_millisecond().unsigned_abs();
    let left = request.lambda_context_ref().and_then(|context| context.deadline.checked_sub(now));
    left.map_or(Duration::MAX, |left| Duration::from_millis(left).saturating_sub(LAST_WORD))
}
