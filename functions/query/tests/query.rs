//! The query function's binary, on the sample events and a fake of AWS.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::{sync::Arc, time::Duration};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use serde_json::{Value, json};
use sparse_index_store::SystemClock;
use sparse_index_testkit::{
    Build,
    aws::{FakeAws, Fault, Function, event},
    generation_id, random_events,
};
use sparse_index_update::activation::Run;

const BINARY: &str = env!("CARGO_BIN_EXE_query");
const CONFINED: &[(&str, &str)] = &[("SPARSE_INDEX_TENANT_CLAIM", "tenants")];
const TENANTS: [&str; 9] =
    ["12345", "67890", "[a b]", "a", "a b", "a,b", "b", "east", "north east"];

async fn start(tenants: &[&str], variables: &[(&str, &str)]) -> (FakeAws, Build, Function) {
    let aws = FakeAws::start().await;
    let run = Run {
        store: aws.stack().await.store(),
        clock: Arc::new(SystemClock),
        owner: "test".to_owned(),
        deadline: None,
        max_shrink_percent: 50,
    };
    let build = Build::new(generation_id(1), random_events(1, tenants, 20));
    build.upload(&run.store).await;
    run.load().await.unwrap();
    run.swap().await.unwrap();
    aws.state().calls.clear();
    let query = Function::start(BINARY, &aws, variables).await;
    (aws, build, query)
}

async fn ask(query: &mut Function, event: &Value) -> (u64, Value) {
    let response = query.invoke(event).await.unwrap();
    let body = serde_json::from_str(response["body"].as_str().unwrap()).unwrap();
    (response["statusCode"].as_u64().unwrap(), body)
}

fn get(mut event: Value, path: &str, query: &str) -> Value {
    event["rawPath"] = path.into();
    event["rawQueryString"] = query.into();
    event
}

fn token(claim: &Value) -> String {
    format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(json!({"tenants": claim}).to_string()))
}

/// A request with this header, whose claim API Gateway passed on as `verified`.
fn caller(authorization: &str, verified: &str) -> Value {
    let mut event = event("query-jwt");
    event["headers"]["authorization"] = authorization.into();
    event["requestContext"]["authorizer"]["jwt"]["claims"]["tenants"] = verified.into();
    event
}

async fn visible(query: &mut Function, caller: Value) -> Vec<String> {
    let (_, listed) = ask(query, &get(caller, "/v1/tenants", "")).await;
    let tenants = listed["tenants"].as_array().unwrap().iter();
    tenants.map(|summary| summary["tenant"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_tenant_costs_one_read_and_then_none() {
    let (aws, build, mut query) = start(&TENANTS, &[("SPARSE_INDEX_CACHE_MB", "8")]).await;
    let request = json!({"tenant": "12345", "days": [7, 30], "any": ["AddToCart", "Purchase"]});
    for reads in [1, 0] {
        build.assert_answers(&request, &ask(&mut query, &event("query-get")).await.1);
        assert_eq!(aws.take_calls("BatchGetItem").len(), reads);
    }
    assert_eq!(query.metric("TenantsFetched"), [1]);
}

#[tokio::test]
async fn a_batch_is_answered_whether_or_not_its_body_is_in_base64() {
    let (_aws, build, mut query) = start(&TENANTS, &[]).await;
    let plain = event("query-batch");
    let body = plain["body"].as_str().unwrap();
    let mut encoded = plain.clone();
    encoded["body"] = STANDARD.encode(body).into();
    encoded["isBase64Encoded"] = true.into();
    let sent: Value = serde_json::from_str(body).unwrap();
    for event in [&plain, &encoded] {
        let (_, answered) = ask(&mut query, event).await;
        (0..2).for_each(|n| build.assert_answers(&sent["requests"][n], &answered["responses"][n]));
    }
}

#[tokio::test]
async fn a_named_stage_is_no_part_of_the_route() {
    let (_aws, _, mut query) = start(&TENANTS, &[]).await;
    let mut event = get(event("query-get"), "/prod/v1/count", "tenant=a+b&days=30");
    event["requestContext"]["stage"] = "prod".into();
    let (status, answer) = ask(&mut query, &event).await;
    assert_eq!((status, &answer["tenant"]), (200, &json!("a b")));
}

#[tokio::test]
async fn no_index_a_failed_read_and_a_slow_read_are_each_a_503() {
    let mut empty = Function::start(BINARY, &FakeAws::start().await, &[]).await;
    let (status, body) = ask(&mut empty, &event("query-get")).await;
    assert_eq!((status, &body["error"]["code"]), (503, &json!("no_index")));

    let (aws, _, mut query) = start(&TENANTS, &[]).await;
    aws.inject("BatchGetItem", [Fault::Error(400, "AccessDeniedException")]);
    let (status, body) = ask(&mut query, &event("query-get")).await;
    assert_eq!((status, &body["error"]["message"]), (503, &json!("could not read the blue table")));
    assert!(query.lines().iter().any(|line| line["cause"].to_string().contains("AccessDenied")));

    query.timeout = Duration::from_secs(2);
    aws.inject("BatchGetItem", [Fault::Slow(Duration::from_secs(4))]);
    let (status, body) = ask(&mut query, &event("query-get")).await;
    assert_eq!((status, &body["error"]["code"]), (503, &json!("store_unavailable")));
}

#[tokio::test]
async fn a_full_batch_fits_in_lambdas_response_however_much_it_needs_escaping() {
    let (_aws, _, mut query) = start(&TENANTS, &[]).await;
    let request = json!({"id": "\"".repeat(900), "tenant": "a", "days": Vec::from_iter(1..=30)});
    let mut batch = event("query-batch");
    batch["body"] = json!({"requests": vec![request; 1_000]}).to_string().into();
    let (_, answered) = ask(&mut query, &batch).await;
    assert!(answered["responses"][0]["results"].is_array());
    assert_eq!(answered["responses"][999]["error"]["code"], "response_too_large");
}

#[tokio::test]
async fn a_tenant_list_too_large_for_lambda_is_an_error_of_the_api() {
    let tenants = Vec::from_iter((0..600).map(|n| format!("{n:\u{1}>1000}")));
    let (_aws, _, mut query) =
        start(&Vec::from_iter(tenants.iter().map(String::as_str)), &[]).await;
    let (_, body) = ask(&mut query, &get(event("query-get"), "/v1/tenants", "")).await;
    assert_eq!(body["error"]["code"], "response_too_large");
}

#[tokio::test]
async fn a_token_opens_its_own_tenants_and_no_others() {
    let (_aws, _, mut query) = start(&TENANTS, CONFINED).await;
    assert_eq!(ask(&mut query, &event("query-jwt")).await.0, 200);
    for (tenant, status) in [("north+east", 200), ("east", 403), ("67890", 403)] {
        let event = get(event("query-jwt"), "/v1/count", &format!("tenant={tenant}&days=7"));
        assert_eq!(ask(&mut query, &event).await.0, status, "{tenant}");
    }
}

#[tokio::test]
async fn claims_that_flatten_alike_keep_their_own_meaning() {
    let (_aws, _, mut query) = start(&TENANTS, CONFINED).await;
    let cases: [(Value, &str, &[&str]); 9] = [
        (json!(["a", "b"]), "[a b]", &["a", "b"]),
        (json!(["a b"]), "[a b]", &["a b"]),
        (json!("[a b]"), "[a b]", &["[a b]"]),
        (json!("a b"), "a b", &["a b"]),
        (json!("a,b"), "a,b", &["a,b"]),
        (json!([12345, "a"]), "[12345 a]", &["12345", "a"]),
        (json!([]), "[]", &[]),
        (json!([["a", "b"]]), "[[a b]]", &[]),
        (json!({"a": "b"}), "map[a:b]", &[]),
    ];
    for (claim, flattened, expected) in cases {
        for header in [format!("Bearer {}", token(&claim)), token(&claim)] {
            assert_eq!(visible(&mut query, caller(&header, flattened)).await, expected, "{claim}");
        }
    }
}

#[tokio::test]
async fn a_caller_without_one_verified_claim_sees_no_tenant() {
    let (_aws, _, mut query) = start(&TENANTS, CONFINED).await;
    let (joined, split) = (token(&json!(["a b"])), token(&json!(["a", "b"])));
    let mut unverified = event("query-jwt");
    unverified["requestContext"]["authorizer"].take();
    let mut no_claim = event("query-jwt");
    no_claim["requestContext"]["authorizer"]["jwt"]["claims"] = json!({"sub": "reporting"});
    for caller in [
        event("query-get"),
        unverified,
        no_claim,
        caller("Bearer opaque", "[a b]"),
        caller(&format!("Bearer {split}"), "[a]"),
        caller(&format!("Bearer {split},Bearer {joined}"), "[a b]"),
        caller(&format!("{split},{joined}"), "[a b]"),
    ] {
        assert_eq!(visible(&mut query, caller.clone()).await, [""; 0], "{caller}");
    }
}
