use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

use super::{
    Call, Fault, State, conditional,
    server::{Refusal, Reply},
};

pub const INVALID: Refusal = (400, "ValidationException");
const ITEMS_PER_SCAN: usize = 40;

type Key = (String, String);
pub type Table = BTreeMap<Key, Value>;

pub fn answer(state: &mut State, call: &Call, fault: Option<Fault>) -> Result<Reply, Refusal> {
    if call.operation == "TransactWriteItems" {
        return conditional::transact(state, &call.body, fault);
    }
    let (name, request) = match call.body["RequestItems"].as_object() {
        Some(tables) => tables.iter().map(|(name, batch)| (name.as_str(), batch)).next().unwrap(),
        None => (call.body["TableName"].as_str().unwrap(), &call.body),
    };
    let table = state.tables.entry(name.to_owned()).or_default();
    let processed = if let Some(Fault::Partial(count)) = fault { count } else { usize::MAX };
    let output = match call.operation.as_str() {
        "BatchWriteItem" => batch_write(name, table, request.as_array().unwrap(), processed),
        "PutItem" => return Ok(conditional::put(table, request)),
        // A stale read is too rare to wait for, so asking for one is the failure.
        _ if request["ConsistentRead"] != true => Err(INVALID),
        "BatchGetItem" => batch_get(name, table, request["Keys"].as_array().unwrap(), processed),
        "GetItem" => Ok(table.get(&key(&request["Key"])).map_or(json!({}), |i| json!({"Item": i}))),
        "Query" => Ok(query(table, request, processed)),
        "Scan" => Ok(scan(table, request)),
        other => panic!("no role allows dynamodb:{other}"),
    };
    output.map(Reply::Done)
}

pub fn key(item: &Value) -> Key {
    let page = item.get("Page").unwrap_or(&item["Position"])["N"].as_str().unwrap_or_default();
    (item["PK"]["S"].as_str().unwrap().to_owned(), page.to_owned())
}

pub fn check_batch(keys: Vec<Key>, limit: usize) -> Result<(), Refusal> {
    let distinct: HashSet<_> = keys.iter().collect();
    let is_valid = (1..=limit).contains(&keys.len()) && distinct.len() == keys.len();
    if is_valid { Ok(()) } else { Err(INVALID) }
}

fn batch_write(
    name: &str,
    table: &mut Table,
    writes: &[Value],
    processed: usize,
) -> Result<Value, Refusal> {
    let target = |write: &Value| {
        key(write.pointer("/PutRequest/Item").unwrap_or(&write["DeleteRequest"]["Key"]))
    };
    check_batch(writes.iter().map(target).collect(), 25)?;
    let (done, left) = writes.split_at(processed.min(writes.len()));
    for write in done {
        match write.pointer("/PutRequest/Item") {
            Some(item) => table.insert(target(write), item.clone()),
            None if write["DeleteRequest"]["Key"].as_object().unwrap().len() != 2 => {
                return Err(INVALID);
            }
            None => table.remove(&target(write)),
        };
    }
    Ok(json!({"UnprocessedItems": if left.is_empty() { json!({}) } else { json!({name: left}) }}))
}

fn batch_get(
    name: &str,
    table: &Table,
    keys: &[Value],
    processed: usize,
) -> Result<Value, Refusal> {
    check_batch(keys.iter().map(key).collect(), 100)?;
    let (done, left) = keys.split_at(processed.min(keys.len()));
    let items: Vec<_> = done.iter().rev().filter_map(|asked| table.get(&key(asked))).collect();
    let left = if left.is_empty() { json!({}) } else { json!({name: {"Keys": left}}) };
    Ok(json!({"Responses": {name: items}, "UnprocessedKeys": left}))
}

fn query(table: &Table, request: &Value, processed: usize) -> Value {
    let values = &request["ExpressionAttributeValues"];
    let (partition, start) = (&values[":partition"], &values[":start"]);
    let number = |value: &Value| value["N"].as_str().unwrap().parse::<u64>().unwrap();
    let is_asked =
        |item: &&Value| item["PK"] == *partition && number(&item["Position"]) >= number(start);
    let mut items: Vec<_> = table.values().filter(is_asked).collect();
    items.sort_by_key(|item| number(&item["Position"]));
    if request["ScanIndexForward"] == false {
        items.reverse();
    }
    if let Some(after) = request.get("ExclusiveStartKey") {
        items.drain(..=items.iter().position(|item| key(item) == key(after)).unwrap());
    }
    let limit = processed.min(request["Limit"].as_u64().unwrap() as usize);
    items.truncate(limit);
    let mut page = json!({"Items": items});
    if let Some(last) = items.get(limit - 1) {
        page["LastEvaluatedKey"] = json!({"PK": last["PK"], "Position": last["Position"]});
    }
    page
}

fn scan(table: &Table, request: &Value) -> Value {
    let start = request.get("ExclusiveStartKey").map(key);
    let later = table.iter().filter(|(key, _)| Some(*key) > start.as_ref());
    let aliases = request["ProjectionExpression"].as_str().unwrap().split(", ");
    let names: Vec<_> = aliases.map(|alias| &request["ExpressionAttributeNames"][alias]).collect();
    let project = |(_, item): (_, &Value)| -> Map<_, _> {
        let attributes = item.as_object().unwrap().clone().into_iter();
        attributes.filter(|(name, _)| names.contains(&&json!(name))).collect()
    };
    let items: Vec<_> = later.take(ITEMS_PER_SCAN).map(project).collect();
    let mut page = json!({"Items": items, "Count": items.len(), "ScannedCount": items.len()});
    if let Some(last) = items.get(ITEMS_PER_SCAN - 1) {
        page["LastEvaluatedKey"] = json!({"PK": last["PK"], "Page": last["Page"]});
    }
    page
}
