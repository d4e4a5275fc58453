//! Requests that get no answer.

use serde_json::{Value, json};
use sparse_index_service::http::Scope;
use sparse_index_store::control::Table;
use sparse_index_testkit::{Fault, Faults, Memory};

use crate::server::{Index, Server};

const COUNT: &str = "/v1/count?tenant=a&days=7";

#[tokio::test]
async fn malformed_requests_are_invalid() {
    let server = Index::usual().await.server();
    let fields = [
        r#""id": 1"#,
        r#""days": 0"#,
        r#""days": -1"#,
        r#""days": [7, 0]"#,
        r#""days": []"#,
        r#""days": 1.5"#,
        r#""days": "7""#,
        r#""days": 7, "days": 8"#,
        r#""days": 7, "since": "2026-06-01""#,
        r#""since": "2026-07-01""#,
        r#""since": "2026-02-30""#,
        r#""days": 7, "colour": 1"#,
        r#""days": 7, "any": "View""#,
        r#""days": 7, "any": [null]"#,
        r#""days": 7, "limit": 1"#,
        r#""days": 7, "op": "sets""#,
        r#""days": 7, "where": {}"#,
        r#""days": 7, "where": {"xor": []}"#,
        r#""days": 7, "where": {"not": "a", "or": []}"#,
        r#""days": 7, "where": {"event": "a", "at_least": 0}"#,
    ];
    let bodies = fields.map(|fields| format!(r#"{{"tenant": "a", {fields}}}"#).into_bytes());
    for body in
        bodies.into_iter().chain([&b""[..], b"{", b"[]", b"{\"tenant\": \"\xff\"}"].map(Vec::from))
    {
        server.send("POST", "/v1/count", body).await.assert_error(400, "invalid_request");
    }
    for uri in [
        "count?tenant=a",
        "count?tenant=a&days=x",
        "count?tenant=a&tenant=b&days=7",
        "count?tenant=a&days=7&where=%7B",
        "tenants?limit=0",
        "tenants?limit=1001",
        "tenants?page=2",
    ] {
        server.get(&format!("/v1/{uri}")).await.assert_error(400, "invalid_request");
    }
    server
        .post(COUNT, &json!({"tenant": "a", "days": 7}))
        .await
        .assert_error(400, "invalid_request");
}

#[tokio::test]
async fn what_the_index_lacks_is_an_error_with_the_id() {
    let server = Index::usual().await.server();
    for (mut request, code) in [
        (json!({"days": [7, 31]}), "window_past_horizon"),
        (json!({"days": u64::MAX}), "window_past_horizon"),
        (json!({"since": "2026-05-31"}), "window_past_horizon"),
        (json!({"days": 7, "where": {"event": "Search", "at_least": 4}}), "not_built"),
    ] {
        (request["tenant"], request["id"]) = (json!("a"), json!("mine"));
        let reply = server.post("/v1/count", &request).await;
        reply.assert_error(400, code);
        assert_eq!(reply.json["id"], "mine");
    }
}

#[tokio::test]
async fn limits_are_exact_and_are_checked_before_storage() {
    type Sized = fn(usize) -> Value;
    const BARE_BYTES: usize = r#"{"days":7,"id":"","tenant":"a"}"#.len();
    let cases: [(&str, usize, Sized); 6] = [
        ("count", 2 << 20, |n| json!({"tenant": "a", "days": 7, "id": "x".repeat(n - BARE_BYTES)})),
        ("count", 1_000, |n| json!({"tenant": "a", "days": vec![7; n]})),
        ("count", 10_000, |n| json!({"tenant": "a", "days": 7, "none": vec!["View"; n]})),
        (
            "count",
            2_000,
            |n| json!({"tenant": "a", "days": 7, "where": {"or": vec!["View"; n - 1]}}),
        ),
        ("count", 32, |n| {
            let nested = (0..n).fold(json!("View"), |term, _| json!({"and": [term]}));
            json!({"tenant": "a", "days": 7, "where": nested})
        }),
        ("batch", 1_000, |n| json!({"requests": vec![json!({"tenant": "a", "days": 7}); n]})),
    ];
    let index = Index::usual().await;
    for (route, limit, sized) in cases {
        let (route, calls) = (format!("/v1/{route}"), Faults::default());
        let server = Server::new(&calls.over(&index.memory.store()), Scope::Everything, usize::MAX);
        server.post(&route, &sized(limit + 1)).await.assert_error(413, "request_too_large");
        assert_eq!(calls.calls(), []);
        server.post(&route, &sized(limit)).await.ok();
    }
    let (open, close) = (r#"{"not":"#.repeat(100_000), "}".repeat(100_000));
    let abyss = format!(r#"{{"tenant": "a", "days": 7, "where": {open}"View"{close}}}"#);
    index.server().send("POST", "/v1/count", abyss).await.assert_error(400, "invalid_request");
}

async fn assert_every_read_fails(server: &Server, code: &str) {
    for uri in [COUNT, "/v1/events?tenant=a&days=7", "/v1/sets?tenant=a&days=7", "/v1/tenants"] {
        server.get(uri).await.assert_error(503, code);
    }
    let batch = json!({"requests": [{"tenant": "a", "days": 7}]});
    server.post("/v1/batch", &batch).await.assert_error(503, code);
}

#[tokio::test]
async fn before_the_first_load_only_status_answers() {
    let server = Server::new(&Memory::default().store(), Scope::Everything, usize::MAX);
    assert_every_read_fails(&server, "no_index").await;
    let nothing =
        json!({"active": null, "loading": null, "previous": [], "refused": [], "held": false});
    assert_eq!(server.get("/v1/status").await.ok(), nothing);
}

#[tokio::test]
async fn failing_or_damaged_storage_is_an_error() {
    let index = Index::usual().await;
    let failing = Faults::at(1, Fault::Die).over(&index.memory.store());
    let server = Server::new(&failing, Scope::Everything, usize::MAX);
    assert_every_read_fails(&server, "store_unavailable").await;
    server.get("/v1/status").await.assert_error(503, "store_unavailable");

    index.memory.damage_pages(Table::Blue, |page| {
        page.checksum ^= 1;
        true
    });
    for uri in [COUNT, "/v1/count?tenant=nobody&days=7", "/v1/tenants"] {
        index.server().get(uri).await.assert_error(500, "index_damaged");
    }
}
