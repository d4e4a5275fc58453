//! Answers by scanning the raw events. It shares no logic with the index.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use serde_json::{Value, json};
use sparse_index_core::Day;

use crate::{AS_OF, Build, HORIZON_DAYS};

type Set<'a> = BTreeSet<&'a str>;

impl Build {
    /// The tenants with an event within the horizon, in order.
    pub fn tenants(&self) -> Vec<&str> {
        let within = self.events.iter().filter(|event| is_within(event.day, HORIZON_DAYS.into()));
        within.map(|event| event.tenant.as_str()).collect::<Set>().into_iter().collect()
    }

    /// The response that a valid JSON request must get, apart from its `suggestions`.
    pub fn expected(&self, request: &Value) -> Value {
        let tenant = request.get("tenant").map_or("default".to_owned(), text);
        let results: Vec<Value> = (window_lengths(request).into_iter())
            .map(|days| {
                let mut users = self.sets_of_users(&tenant, days);
                users.retain(|set| passes(request, set));
                let mut result = figures(request, &users);
                result["days"] = json!(days);
                result["from"] = json!(Day(AS_OF.0 - days + 1));
                result["through"] = json!(AS_OF);
                result
            })
            .collect();

        let known: Set =
            self.sets_of_users(&tenant, HORIZON_DAYS.into()).into_iter().flatten().collect();
        let mut unknown = Vec::new();
        for name in ["any", "all", "none", "where"].iter().flat_map(|key| names(&request[key])) {
            if !known.contains(name.as_str()) && !unknown.contains(&name) {
                unknown.push(name);
            }
        }
        let mut response = json!({
            "tenant": tenant, "generation": self.id(), "layer": "sets", "live": false,
            "results": results, "unknown_events": unknown,
        });
        if known.is_empty() {
            response["unknown_tenant"] = json!(true);
        }
        if let Some(id) = request.get("id") {
            response["id"] = id.clone();
        }
        response
    }

    /// Panics unless `response` is what brute force gives for `request`.
    #[track_caller]
    pub fn assert_answers(&self, request: &Value, response: &Value) {
        let mut response = response.clone();
        response.as_object_mut().unwrap().remove("suggestions");
        assert_eq!(response, self.expected(request), "the response to {request}");
    }

    fn sets_of_users(&self, tenant: &str, days: i32) -> Vec<Set<'_>> {
        let mut users = BTreeMap::<&str, Set>::new();
        for event in self.events.iter().filter(|e| e.tenant == tenant && is_within(e.day, days)) {
            users.entry(&event.user).or_default().insert(&event.name);
        }
        users.into_values().collect()
    }
}

fn is_within(day: Day, days: i32) -> bool {
    (0..days).contains(&(AS_OF.0 - day.0))
}

fn window_lengths(request: &Value) -> Vec<i32> {
    let length = |days: &Value| days.as_i64().unwrap() as i32;
    match (&request["days"], request["since"].as_str()) {
        (_, Some(since)) => vec![AS_OF.0 - since.parse::<Day>().unwrap().0 + 1],
        (Value::Array(days), _) => days.iter().map(length).collect(),
        (days, _) => vec![length(days)],
    }
}

fn text(name: &Value) -> String {
    name.as_str().map_or_else(|| name.to_string(), String::from)
}

/// Every event name in a filter, in order.
fn names(filter: &Value) -> Vec<String> {
    match filter {
        Value::Null => Vec::new(),
        Value::Array(parts) => parts.iter().flat_map(names).collect(),
        Value::Object(_) => {
            ["and", "or", "not", "event"].iter().flat_map(|key| names(&filter[key])).collect()
        }
        name => vec![text(name)],
    }
}

fn passes(request: &Value, set: &Set) -> bool {
    let listed = |key: &str| request[key].as_array();
    let did = |name| holds(name, set);
    listed("any").is_none_or(|names| names.iter().any(did))
        && listed("all").is_none_or(|names| names.iter().all(did))
        && listed("none").is_none_or(|names| !names.iter().any(did))
        && request.get("where").is_none_or(did)
}

fn holds(term: &Value, set: &Set) -> bool {
    if let Some(parts) = term["and"].as_array() {
        parts.iter().all(|part| holds(part, set))
    } else if let Some(parts) = term["or"].as_array() {
        parts.iter().any(|part| holds(part, set))
    } else if let Some(part) = term.get("not") {
        !holds(part, set)
    } else {
        set.contains(text(term.get("event").unwrap_or(term)).as_str())
    }
}

fn figures(request: &Value, users: &[Set]) -> Value {
    match request["op"].as_str().unwrap_or("count") {
        "count" => json!({"users": users.len()}),
        "events" => {
            let events = largest_first(users.iter().flatten()).into_iter();
            let events = events.map(|(event, users)| json!({"event": event, "users": users}));
            json!({"events": events.collect::<Value>()})
        }
        "sets" => {
            let sets = largest_first(users.iter());
            let shown = sets.iter().take(request["limit"].as_u64().unwrap_or(100) as usize);
            let shown = shown.map(|(events, users)| json!({"events": events, "users": users}));
            json!({"sets": shown.collect::<Value>(), "total_sets": sets.len()})
        }
        other => panic!("brute force does not know the operation {other}"),
    }
}

/// Counts equal items. Ties stay in the items' own order.
fn largest_first<T: Ord>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}
