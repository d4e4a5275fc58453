//! Seeded events and requests, and their comparison with brute force.

use std::fmt::Write;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};
use sparse_index_core::Day;

use super::oracle::{self, Event};
use crate::support::Workspace;

/// 2026-06-30.
pub const LAST_DAY: Day = Day(20_634);
pub const DAYS: i32 = 60;
pub const OPTIONS: &str =
    "--no-tenant --horizon 60 --property country --value-column price --order-column sequence";
const COUNTRIES: [Option<&str>; 3] = [None, Some("DE"), Some("FR")];

/// With `ties`, many of a user's events share a second.
pub fn events(random: &mut Rng, users: u32, ties: bool) -> Vec<Event> {
    let mut events = Vec::<Event>::new();
    for user in 0..users {
        let mut second =
            i64::from(LAST_DAY.0 + 1) * 86_400 - random.i64(1..i64::from(DAYS - 12) * 86_400);
        for _ in 0..random.u32(1..=5) {
            events.push(Event {
                user,
                name: random.choice(['a', 'a', 'b', 'b', 'c', 'd']).unwrap(),
                second,
                order: random.choice([None, None, None, None, Some(-1), Some(2)]).unwrap(),
                value: random.bool().then(|| random.i64(-5..20)),
                country: random.choice(COUNTRIES).unwrap(),
                id: events.len() as u32,
                may_be_a_copy: false,
            });
            second -= random
                .choice(if ties { [0, 0, 30, 200_000] } else { [1, 60, 30, 200_000] })
                .unwrap();
        }
    }
    // So that the index ends on the last day.
    events[0].second = i64::from(LAST_DAY.0 + 1) * 86_400 - 1;
    random.shuffle(&mut events);
    events
}

pub fn csv(events: &[Event]) -> String {
    let mut text = "user_id,event,timestamp,sequence,price,country,row_id\n".to_owned();
    for Event { user, name, second, order, value, country, id, .. } in events {
        let [order, value] = [order, value].map(|it| it.map_or(String::new(), |it| it.to_string()));
        let (time, country) = (Timestamp::from_second(*second).unwrap(), country.unwrap_or(""));
        writeln!(text, "u{user},{name},{time},{order},{value},{country},{id}").unwrap();
    }
    text
}

fn name(random: &mut Rng) -> String {
    random.choice(['a', 'a', 'a', 'b', 'b', 'b', 'c', 'd', 'z']).unwrap().to_string()
}

fn names(random: &mut Rng, lengths: std::ops::RangeInclusive<usize>) -> Value {
    (0..random.usize(lengths)).map(|_| name(random)).collect()
}

fn properties(random: &mut Rng) -> Value {
    json!({"country": random.choose_multiple(COUNTRIES, 2)})
}

fn dates(random: &mut Rng, object: &mut Value) {
    let [a, b] = [(); 2].map(|()| Day(LAST_DAY.0 - random.i32(0..DAYS)));
    (object["from"], object["through"]) = (json!(a.min(b)), json!(a.max(b)));
}

/// One that some summary could answer too, if it is given `days`.
pub fn plain_request(random: &mut Rng) -> Value {
    let mut request = match random.u32(..8) {
        0 => json!({"op": "count"}),
        1 => json!({"op": "events"}),
        2 => json!({"op": "sets"}),
        3 => json!({"op": "values"}),
        4 => return json!({"op": "values", "prefix": names(random, 0..=2)}),
        5 => {
            return json!({"op": "next", "prefix": names(random, 0..=2), "from_start": random.bool()});
        }
        6 => {
            return json!({"op": "match", "pattern": random.choice(["a b", "^a .* c$", "^[^b]* b{2}"])});
        }
        _ => return json!({"op": "funnel", "steps": names(random, 1..=4)}),
    };
    match random.u32(..4) {
        0 => request["any"] = names(random, 1..=2),
        1 => request["none"] = names(random, 1..=1),
        2 => request["where"] = json!({"event": name(random), "at_least": 2}),
        _ => {}
    }
    request
}

pub fn request(random: &mut Rng) -> Value {
    let mut request = match random.u32(..12) {
        0 => json!({"op": "users", "limit": 100_000}),
        1 => json!({"op": "frequency", "of": names(random, 1..=2)}),
        2 => json!({"op": "values", "of": names(random, 1..=2)}),
        3..=5 => funnel(random),
        _ => plain_request(random),
    };
    dates(random, &mut request);
    if random.u32(..4) == 0 {
        request["properties"] = properties(random);
    }
    if random.u32(..4) == 0 {
        let mut term = json!({"event": name(random), "at_least": random.u32(1..=2)});
        match random.u32(..3) {
            0 => dates(random, &mut term),
            1 => term["properties"] = properties(random),
            _ => {}
        }
        request["where"] = if random.bool() { json!({"not": term}) } else { term };
    }
    match random.u32(..8) {
        _ if request["op"] == "users" => {}
        0 | 1 => request["by"] = "country".into(),
        2 => request["every"] = "month".into(),
        _ => {}
    }
    request
}

fn funnel(random: &mut Rng) -> Value {
    let steps = (0..random.u32(2..=4)).map(|at| match random.u32(..4) {
        0 => json!({"event": name(random), "properties": properties(random)}),
        1 if at > 0 => json!({"event": name(random), "within": 30}),
        _ => name(random).into(),
    });
    let mut request = json!({"op": "funnel", "steps": Value::from_iter(steps)});
    match random.u32(..4) {
        0 => request["within"] = random.choice([30, 200_000]).into(),
        1 => request["ties"] = "none".into(),
        _ => {}
    }
    request
}

pub fn ask(workspace: &Workspace, index: &str, requests: &[Value]) -> Vec<Value> {
    workspace.write("requests", String::from_iter(requests.iter().map(|it| format!("{it}\n"))));
    let lines = workspace.run(&format!("query {index} requests")).ok();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Compares the answers of `index` with brute force, and says how many of them have bounds.
#[track_caller]
pub fn check(workspace: &Workspace, events: &[Event], requests: &[Value]) -> usize {
    compare(&ask(workspace, "index", requests), events, requests)
}

/// The same for responses from anywhere.
#[track_caller]
pub fn compare(responses: &[Value], events: &[Event], requests: &[Value]) -> usize {
    assert_eq!(responses.len(), requests.len());
    for (request, response) in requests.iter().zip(responses) {
        for result in response["results"].as_array().unwrap() {
            let days = ["from", "through"].map(|it| result[it].as_str().unwrap().parse().unwrap());
            let compare = |given: &Value, properties: &Value| {
                let mut expected = oracle::expected(request, events, days.into(), properties);
                let mut figures = oracle::given(given);
                if given["exact"] == false {
                    assert!(response["not_exact_reason"].is_string(), "{response}");
                    // The bounds of a sum allow for each value alone, and a list has only sure ids.
                    if let Some((least, most)) = figures.remove("sum") {
                        let truth = expected.remove("sum").unwrap_or_default();
                        assert!(least <= truth.0 && truth.1 <= most, "{request} {given}");
                    }
                    expected.retain(|key, figure| !key.starts_with("id") || figure.0 > 0);
                    // A copy that adds to a figure may also fail the filter, which bounds do not weigh.
                    if request["op"] != "count" && request["where"]["not"]["at_least"] == 2 {
                        for (key, (least, most)) in &figures {
                            let truth = expected.entry(key.clone()).or_default();
                            *truth = (truth.0.min(*least), truth.1.max(*most));
                        }
                    }
                }
                assert_eq!(figures, expected, "{request} {given}");
            };
            compare(result, &request["properties"]);
            for group in result["groups"].as_array().into_iter().flatten() {
                compare(group, &json!({"country": [group["value"]]}));
            }
        }
    }
    responses.iter().filter(|response| response.get("not_exact_reason").is_some()).count()
}
