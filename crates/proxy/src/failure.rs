//! The proxy's own failures, in the form that Trino's clients show to their users.

use axum::{http::StatusCode, response::Response};
use serde_json::json;
use sparse_index_service::http;

/// A name and a number of Trino's `StandardErrorCode`, and its type.
pub(crate) struct Code(&'static str, u32, &'static str);

pub(crate) const UNREACHABLE: Code = Code("REMOTE_HOST_GONE", 65_558, "INTERNAL_ERROR");
pub(crate) const ABANDONED: Code = Code("ABANDONED_QUERY", 2, "USER_ERROR");
pub(crate) const TOO_LARGE: Code = Code("QUERY_TEXT_TOO_LARGE", 35, "USER_ERROR");

/// A query that has ended in an error. Its status is 200, since on a 502 a client would send the
/// statement again, which may already be running.
pub(crate) fn failed_query(
    Code(name, number, kind): Code,
    message: &str,
    origin: &str,
) -> Response {
    let page = json!({
        "id": "sparse_index_proxy",
        "infoUri": format!("{origin}/ui/"),
        "stats": {"state": "FAILED", "queued": false, "scheduled": false},
        "error": {
            "message": message,
            "errorCode": number,
            "errorName": name,
            "errorType": kind,
            "failureInfo": {"type": "sparse-index proxy", "message": message, "suppressed": [], "stack": []},
        },
        "warnings": [],
    });
    http::json(StatusCode::OK, &page)
}
