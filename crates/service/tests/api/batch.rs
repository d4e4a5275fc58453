//! `POST /v1/batch`.

use serde_json::{Value, json};
use sparse_index_service::http::Scope;
use sparse_index_testkit::{Faults, Method, random_events};

use crate::{
    answers::random_request,
    server::{Index, Server},
};

async fn responses(server: &Server, requests: &[Value], max_bytes: usize) -> Vec<Value> {
    let reply = server.post("/v1/batch", &json!({"requests": requests})).await;
    assert!(reply.bytes <= max_bytes, "{} bytes, with room for {max_bytes}", reply.bytes);
    let responses = reply.ok()["responses"].as_array().unwrap().clone();
    assert_eq!(responses.len(), requests.len());
    responses
}

#[tokio::test]
async fn a_bad_entry_fails_alone() {
    let (index, mut random) = (Index::usual().await, fastrand::Rng::with_seed(2));
    let bad = [
        (json!({"id": 1, "tenant": "a", "days": 7, "colour": "red"}), "invalid_request"),
        (json!({"id": 2, "tenant": "a", "days": 31}), "window_past_horizon"),
        (json!({"id": 3, "tenant": "a", "days": 7, "generation": "other"}), "generation_mismatch"),
        (json!(["count", "a", 7]), "invalid_request"),
    ];
    let requests: Vec<_> =
        bad.iter().flat_map(|(bad, _)| [bad.clone(), random_request(&mut random)]).collect();
    let answers = responses(&index.server(), &requests, usize::MAX).await;
    for (n, (request, code)) in bad.iter().enumerate() {
        assert_eq!(
            (&answers[2 * n]["error"]["code"], &answers[2 * n]["id"]),
            (&json!(code), &request["id"])
        );
        index.build.assert_answers(&requests[2 * n + 1], &answers[2 * n + 1]);
    }
    responses(&index.server(), &[], usize::MAX).await;
}

#[tokio::test]
async fn a_thousand_tenants_cost_one_read_and_arrive_within_the_size_limit() {
    const MAX_BYTES: usize = 250_000;
    let tenants: Vec<_> = (0..1_000).map(|n| n.to_string()).collect();
    let (index, calls) = (Index::of(random_events(4, &tenants, 2)).await, Faults::default());
    let server = Server::new(&calls.over(&index.memory.store()), Scope::Everything, MAX_BYTES);
    let mut pending: Vec<_> =
        tenants.iter().map(|t| json!({"id": t, "tenant": t, "days": [1, 7, 30]})).collect();
    let mut rounds = 0;
    while !pending.is_empty() {
        let mut answers = responses(&server, &pending, MAX_BYTES).await.into_iter();
        pending.retain(|request| {
            let answer = answers.next().unwrap();
            assert_eq!(answer["id"], request["id"]);
            let is_left_over = answer["error"]["code"] == "response_too_large";
            if !is_left_over {
                index.build.assert_answers(request, &answer);
            }
            is_left_over
        });
        rounds += 1;
        assert!(rounds < 5, "sending the rest again gets nowhere");
    }
    assert!(rounds > 1);
    assert_eq!(calls.count(Method::GetPages), 1);
}

#[tokio::test]
async fn an_answer_that_is_too_large_fails_alone() {
    let index = Index::usual().await;
    let requests = [
        json!({"op": "sets", "tenant": "a", "days": vec![30; 9]}),
        json!({"tenant": "a", "days": 7}),
    ];
    let server = Server::new(&index.memory.store(), Scope::Everything, 1_000);
    let answers = responses(&server, &requests, 1_000).await;
    assert_eq!(answers[0]["error"]["code"], "response_too_large");
    index.build.assert_answers(&requests[1], &answers[1]);
}

#[tokio::test]
async fn the_size_limit_holds_to_the_byte() {
    let index = Index::usual().await;
    let batch = json!({"requests": [{"tenant": "a", "days": [1, 7]}]});
    let whole = index.server().post("/v1/batch", &batch).await;
    for max_bytes in [whole.bytes, whole.bytes - 1] {
        let server = Server::new(&index.memory.store(), Scope::Everything, max_bytes);
        let json = server.post("/v1/batch", &batch).await.ok();
        assert_eq!(json == whole.json, max_bytes == whole.bytes);
    }
    let server = Server::new(&index.memory.store(), Scope::Everything, 100);
    for reply in [
        server.post("/v1/batch", &batch).await,
        server.get("/v1/tenants").await,
        server.get("/v1/count?tenant=a&days=7").await,
    ] {
        reply.assert_error(400, "response_too_large");
    }
}
