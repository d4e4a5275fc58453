//! Valid requests, against brute force.

use fastrand::Rng;
use serde_json::{Value, json};
use sparse_index_testkit::{EVENT_NAMES, awkward_tenants, generation_id, random_events};

use crate::server::{Index, escaped};

fn random_name(random: &mut Rng) -> Value {
    match random.u8(..8) {
        0 => json!("Lead"),
        1 => json!(7),
        _ => json!(random.choice(EVENT_NAMES)),
    }
}

fn random_term(random: &mut Rng, depth: u8) -> Value {
    let parts = |random: &mut Rng| -> Value {
        (0..random.u8(..4)).map(|_| random_term(random, depth - 1)).collect()
    };
    match random.u8(..if depth == 0 { 2 } else { 5 }) {
        0 => random_name(random),
        1 => json!({"event": random_name(random), "at_least": 1}),
        2 => json!({"not": random_term(random, depth - 1)}),
        3 => json!({"and": parts(random)}),
        _ => json!({"or": parts(random)}),
    }
}

pub fn random_request(random: &mut Rng) -> Value {
    let tenant = random.choice([json!("a"), json!("b"), json!(12345), json!("nobody")]);
    let mut request = json!({"op": random.choice(["count", "events", "sets"]), "tenant": tenant});
    match random.u8(..3) {
        0 => request["days"] = json!(random.u8(1..=30)),
        1 => request["days"] = json!([30, random.u8(1..=30), 1]),
        _ => request["since"] = json!(format!("2026-06-{:02}", random.u8(1..=30))),
    }
    let names = |random: &mut Rng| (0..random.u8(..3)).map(|_| random_name(random)).collect();
    let optional = [
        ("any", names(random)),
        ("all", names(random)),
        ("none", names(random)),
        ("where", random_term(random, 3)),
        ("id", json!({"job": [random.u8(..)]})),
        ("live", json!(random.bool())),
        ("generation", json!(generation_id(1))),
    ];
    for (field, value) in optional.into_iter().filter(|_| random.u8(..3) == 0) {
        request[field] = value;
    }
    if request["op"] == "sets" && random.bool() {
        request["limit"] = json!(random.u8(..5));
    }
    request
}

#[tokio::test]
async fn every_operation_agrees_with_brute_force() {
    let (index, mut random) = (Index::usual().await, Rng::with_seed(1));
    let server = index.server();
    for _ in 0..600 {
        let request = random_request(&mut random);
        let route = format!("/v1/{}", request["op"].as_str().unwrap());
        index.build.assert_answers(&request, &server.post(&route, &request).await.ok());
    }
}

#[tokio::test]
async fn a_get_means_what_the_post_does() {
    let index = Index::usual().await;
    let term = json!({"or": ["Purchase", {"not": "View"}]});
    let cases = [
        (
            "count?tenant=12345&days=7,30&any=AddToCart&any=Purchase".to_owned(),
            json!({"tenant": "12345", "days": [7, 30], "any": ["AddToCart", "Purchase"]}),
        ),
        (
            format!(
                "events?tenant=a&since=2026-06-10&none={}&all=View&live=false&id=9",
                escaped(EVENT_NAMES[5])
            ),
            json!({"op": "events", "tenant": "a", "since": "2026-06-10", "none": [EVENT_NAMES[5]], "all": ["View"], "id": "9"}),
        ),
        (
            format!("sets?tenant=b&days=1&days=9&limit=2&where={}", escaped(&term.to_string())),
            json!({"op": "sets", "tenant": "b", "days": [1, 9], "limit": 2, "where": term}),
        ),
        (
            "count?tenant=a&days=30&where=7".to_owned(),
            json!({"tenant": "a", "days": 30, "where": "7"}),
        ),
    ];
    for (uri, request) in cases {
        index.build.assert_answers(&request, &index.server().get(&format!("/v1/{uri}")).await.ok());
    }
}

#[tokio::test]
async fn awkward_tenants_are_listed_in_pages_and_answered() {
    let index = Index::of(random_events(2, &awkward_tenants(), 9)).await;
    let (server, mut listed, mut after) = (index.server(), Vec::new(), Some(String::new()));
    while let Some(last) = after {
        let page = server.get(&format!("/v1/tenants?limit=5&after={}", escaped(&last))).await.ok();
        for entry in page["tenants"].as_array().unwrap() {
            let tenant = entry["tenant"].as_str().unwrap();
            let response =
                server.get(&format!("/v1/sets?days=30&tenant={}", escaped(tenant))).await;
            index.build.assert_answers(
                &json!({"op": "sets", "tenant": tenant, "days": 30}),
                &response.ok(),
            );
            assert_eq!(entry["users"], 9);
            listed.push(tenant.to_owned());
        }
        after = page["next"].as_str().map(String::from);
    }
    assert_eq!(listed, index.build.tenants());
}

#[tokio::test]
async fn only_an_index_without_tenants_needs_none_named() {
    let (index, request) =
        (Index::of(random_events(3, &["default"], 9)).await, json!({"days": 30}));
    index.build.assert_answers(&request, &index.server().post("/v1/count", &request).await.ok());
    Index::usual()
        .await
        .server()
        .post("/v1/count", &request)
        .await
        .assert_error(400, "invalid_request");
}

#[tokio::test]
async fn a_mistyped_event_gets_a_suggestion() {
    let response = Index::usual().await.server().get("/v1/count?tenant=a&days=7&any=serach").await;
    assert_eq!(response.ok()["suggestions"], json!({"serach": "Search"}));
}

#[tokio::test]
async fn a_named_generation_is_answered_at_once_or_not_at_all() {
    let index = Index::usual().await;
    let server = index.server();
    let count = |n| format!("/v1/count?tenant=a&days=7&generation={}", generation_id(n));
    server.get(&count(2)).await.assert_error(409, "generation_mismatch");
    index.activate(&index.build.renamed(generation_id(2))).await;
    assert_eq!(server.get(&count(2)).await.ok()["generation"], json!(generation_id(2)));
    server.get(&count(1)).await.assert_error(409, "generation_mismatch");
    let tenants = format!("/v1/tenants?generation={}", generation_id(1));
    server.get(&tenants).await.assert_error(409, "generation_mismatch");

    let status = server.get("/v1/status").await.ok();
    assert_eq!(status["active"]["generation"], json!(generation_id(2)));
    assert_eq!(status["active"]["totals"]["users"], 180);
    assert_eq!(status["previous"], json!([generation_id(1)]));
}
