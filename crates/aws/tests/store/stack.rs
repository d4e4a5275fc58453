use std::{iter, time::Duration};

use futures::future::try_join_all;
use serde_json::json;
use sparse_index_aws::{Config, S3Objects, Stack};
use sparse_index_testkit::aws::{CONFIG, FakeAws, Fault, NAME};

use crate::assert_fails;

#[tokio::test]
async fn a_config_may_gain_fields_but_not_change_format() {
    let json = FakeAws::start().await.state().parameters[CONFIG].clone();
    let extended: Config = json.replacen('{', r#"{"deltaTable":"new","#, 1).parse().unwrap();
    assert_eq!(extended, json.parse().unwrap());
    assert_fails(r#"{"format":2}"#.parse::<Config>(), "has format 2");
    assert_fails(r#"{"format":1}"#.parse::<Config>(), "missing field `name`");
}

#[tokio::test]
async fn opening_says_what_is_missing() {
    let aws = FakeAws::start().await;
    assert_fails(Stack::open_with("other", aws.sdk()).await, "no stack://other in us-east-1");
    assert_fails(Stack::open_with("a/b", aws.sdk()).await, "not a stack's name");

    let no_region = aws.sdk().into_builder().region(None).build();
    assert_fails(Stack::open_with(NAME, no_region.clone()).await, "set AWS_REGION");
    assert_fails(S3Objects::connect_with(no_region).await, "set AWS_REGION");

    let mut no_credentials = aws.sdk().into_builder();
    no_credentials.set_credentials_provider(None);
    assert_fails(Stack::open_with(NAME, no_credentials.build()).await, "AWS_ACCESS_KEY_ID");

    aws.inject("GetParameter", [Fault::Error(400, "AccessDeniedException")]);
    assert_fails(Stack::open_with(NAME, aws.sdk()).await, "open stack://test: AccessDenied");
}

#[tokio::test]
async fn waking_invokes_each_function_with_its_action() {
    let aws = FakeAws::start().await;
    let stack = aws.stack().await;
    stack.wake_loader().await.unwrap();
    stack.wake_swap().await.unwrap();
    let calls = aws.take_calls("Invoke");
    let woken: Vec<_> = calls.iter().map(|call| (call.path.as_str(), &call.body)).collect();
    let expected = [
        ("/2015-03-31/functions/test-loader/invocations", &json!({"action": "continue"})),
        ("/2015-03-31/functions/test-swap/invocations", &json!({"action": "reconcile"})),
    ];
    assert_eq!(woken, expected);
}

#[tokio::test]
async fn all_clients_of_a_stack_share_one_budget_of_sockets() {
    let aws = FakeAws::with_stream().await;
    let stack = aws.stack().await;
    let tables = [stack.store().live.unwrap().deltas, stack.store().live.unwrap().deltas];
    aws.inject("Query", iter::repeat_n(Fault::Slow(Duration::from_secs(1)), 300));

    let reads = tables.iter().cycle().take(300).map(|table| table.last("epoch:Delta"));
    assert_eq!(try_join_all(reads).await.unwrap(), vec![None; 300]);
    assert_eq!(aws.take_calls("Query").len(), 300);
    let most_at_once = aws.state().most_at_once;
    assert!((2..=128).contains(&most_at_once), "{most_at_once} calls were under way at once");
}
