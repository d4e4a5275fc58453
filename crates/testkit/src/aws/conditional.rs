//! DynamoDB's conditional writes, with the errors that say which condition failed.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    Fault, State,
    dynamodb::{INVALID, Table, check_batch, key},
    server::{Refusal, Reply},
};

const MAX_ACTIONS: usize = 100;

pub fn put(table: &mut Table, request: &Value) -> Reply {
    if !holds(table, request) {
        return exception("ConditionalCheckFailedException", in_the_way(table, request));
    }
    table.insert(key(&request["Item"]), request["Item"].clone());
    Reply::Done(json!({}))
}

pub fn transact(
    state: &mut State,
    request: &Value,
    fault: Option<Fault>,
) -> Result<Reply, Refusal> {
    let actions = request["TransactItems"].as_array().unwrap();
    let puts: Vec<_> = actions.iter().map(|action| &action["Put"]).collect();
    check_batch(puts.iter().map(|put| key(&put["Item"])).collect(), MAX_ACTIONS)?;
    let names: HashSet<_> = puts.iter().map(|put| put["TableName"].as_str().unwrap()).collect();
    let [name] = Vec::from_iter(names)[..] else { return Err(INVALID) };
    let token = request["ClientRequestToken"].as_str().unwrap();
    if state.committed_tokens.contains(token) {
        return Ok(Reply::Done(json!({})));
    }

    let table = state.tables.entry(name.to_owned()).or_default();
    let mut reasons: Vec<_> = puts.iter().map(|put| reason(table, put)).collect();
    if let Some(Fault::Cancelled(code)) = fault {
        reasons[puts.len() - 1] = json!({"Code": code, "Message": "cancelled by the fake"});
    }
    if reasons.iter().any(|reason| reason["Code"] != "None") {
        let details = json!({"CancellationReasons": reasons});
        return Ok(exception("TransactionCanceledException", details));
    }
    table.extend(puts.iter().map(|put| (key(&put["Item"]), put["Item"].clone())));
    state.committed_tokens.insert(token.to_owned());
    Ok(Reply::Done(json!({})))
}

fn holds(table: &Table, put: &Value) -> bool {
    let stored = |alias: &str| {
        table.get(&key(&put["Item"]))?.get(put["ExpressionAttributeNames"][alias].as_str().unwrap())
    };
    put["ConditionExpression"].as_str().is_none_or(|condition| {
        if let Some((alias, value)) = condition.split_once(" = ") {
            return stored(alias) == Some(&put["ExpressionAttributeValues"][value]);
        }
        let alias = condition.strip_prefix("attribute_not_exists(").unwrap();
        stored(alias.trim_end_matches(')')).is_none()
    })
}

fn reason(table: &Table, put: &Value) -> Value {
    if holds(table, put) {
        return json!({"Code": "None"});
    }
    let mut reason = in_the_way(table, put);
    reason["Code"] = json!("ConditionalCheckFailed");
    reason
}

fn in_the_way(table: &Table, put: &Value) -> Value {
    let is_wanted = put["ReturnValuesOnConditionCheckFailure"] == "ALL_OLD";
    let item = table.get(&key(&put["Item"])).filter(|_| is_wanted);
    item.map_or(json!({}), |item| json!({"Item": item}))
}

fn exception(code: &str, mut details: Value) -> Reply {
    details["__type"] = json!(format!("com.amazonaws.dynamodb.v20120810#{code}"));
    Reply::Exception(details)
}
