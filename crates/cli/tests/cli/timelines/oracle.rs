//! Brute force: tries every order of tied events, and every copy as there and as not there.

use std::collections::BTreeMap;

use serde_json::Value;
use sparse_index_core::Day;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub user: u32,
    pub name: char,
    pub second: i64,
    pub order: Option<i64>,
    pub value: Option<i64>,
    pub country: Option<&'static str>,
    pub id: u32,
    pub may_be_a_copy: bool,
}

impl Event {
    pub fn day(&self) -> Day {
        Day((self.second / 86_400) as i32)
    }

    fn when(&self) -> (i64, Option<i64>) {
        (self.second, self.order)
    }
}

/// The least and the most of each figure that is not certainly 0.
pub type Figures = BTreeMap<String, (i64, i64)>;

/// The figures of the result or group that covers `days` and sees these `properties`.
pub fn expected(
    request: &Value,
    events: &[Event],
    days: (Day, Day),
    properties: &Value,
) -> Figures {
    let (mut users, mut figures) = (BTreeMap::<u32, Vec<&Event>>::new(), Figures::new());
    events.iter().for_each(|event| users.entry(event.user).or_default().push(event));
    for own in users.values() {
        let worlds = paths(own).into_iter().map(|path| of_user(request, &path, days, properties));
        let worlds = Vec::from_iter(worlds);
        let mut keys = Vec::from_iter(worlds.iter().flat_map(BTreeMap::keys));
        keys.sort();
        keys.dedup();
        for key in keys {
            let each = || worlds.iter().map(|world| world.get(key).copied().unwrap_or(0));
            let (least, most) = figures.entry(key.clone()).or_default();
            (*least, *most) = (*least + each().min().unwrap(), *most + each().max().unwrap());
        }
    }
    figures.retain(|_, figure| *figure != (0, 0));
    figures
}

/// The same, as a result or a group gives them.
pub fn given(result: &Value) -> Figures {
    let mut figures = Figures::new();
    let mut add = |key: String, object: &Value, field: &str| {
        let number = |name: &str| object[name].as_f64().map(|it| it as i64);
        let Some(own) = number(field) else { return };
        let [least, most] = ["least", "most"].map(|it| number(&format!("{field}_at_{it}")));
        figures.insert(key, (least.unwrap_or(own), most.unwrap_or(own)));
    };
    ["users", "total", "count", "sum"].into_iter().for_each(|it| add(it.into(), result, it));
    for list in ["events", "sets", "next", "steps", "frequency"] {
        for (at, entry) in result[list].as_array().into_iter().flatten().enumerate() {
            let name = match list {
                "sets" => names(&entry["events"]).unwrap(),
                "steps" | "frequency" => at.to_string(),
                _ => names(&entry["event"]).unwrap(),
            };
            add(format!("{list} {name}"), entry, "users");
        }
    }
    let ids = result["user_ids"].as_array().into_iter().flatten();
    figures.extend(ids.map(|id| (format!("id {}", id.as_str().unwrap()), (1, 1))));
    figures.retain(|_, figure| *figure != (0, 0));
    figures
}

/// Each name is one letter.
fn names(value: &Value) -> Option<String> {
    match value {
        Value::Array(each) => each.iter().map(names).collect(),
        Value::Object(step) => names(&step["event"]),
        name => name.as_str().map(str::to_owned),
    }
}

fn paths<'e>(events: &[&'e Event]) -> Vec<Vec<&'e Event>> {
    let Some(first) = events.iter().map(|event| event.when()).min() else { return vec![vec![]] };
    let mut all = Vec::new();
    for (at, &event) in events.iter().enumerate().filter(|(_, event)| event.when() == first) {
        for rest in paths(&[&events[..at], &events[at + 1..]].concat()) {
            all.push([&[event], &rest[..]].concat());
            all.extend(event.may_be_a_copy.then_some(rest));
        }
    }
    all
}

fn has(event: &Event, properties: &Value) -> bool {
    properties["country"]
        .as_array()
        .is_none_or(|all| all.iter().any(|it| it.as_str() == event.country))
}

fn seen<'e>(path: &[&'e Event], (from, through): (Day, Day), properties: &Value) -> Vec<&'e Event> {
    path.iter()
        .copied()
        .filter(|it| (from..=through).contains(&it.day()) && has(it, properties))
        .collect()
}

fn holds(term: &Value, path: &[&Event], days: (Day, Day), properties: &Value) -> bool {
    if let Some(part) = term.get("not") {
        return !holds(part, path, days, properties);
    }
    let day = |field: &str| term[field].as_str().map(|it| it.parse().unwrap());
    let days = (day("from").unwrap_or(days.0), day("through").unwrap_or(days.1));
    let own = seen(path, days, term.get("properties").unwrap_or(properties));
    let times = own.iter().filter(|it| names(term).unwrap().contains(it.name)).count();
    times as u64 >= term["at_least"].as_u64().unwrap_or(1)
}

fn of_user(
    request: &Value,
    path: &[&Event],
    days: (Day, Day),
    properties: &Value,
) -> BTreeMap<String, i64> {
    let own = seen(path, days, properties);
    let text = String::from_iter(own.iter().map(|event| event.name));
    let did_any =
        |field: &str| names(&request[field]).map(|it| text.contains(|name| it.contains(name)));
    if own.is_empty()
        || did_any("any") == Some(false)
        || did_any("none") == Some(true)
        || request.get("where").is_some_and(|term| !holds(term, path, days, properties))
    {
        return BTreeMap::new();
    }
    let prefix = names(&request["prefix"]).unwrap_or_default();
    let of = own.iter().filter(|it| names(&request["of"]).is_none_or(|of| of.contains(it.name)));
    let one = |key: String| (key, 1);
    let users = |counts: bool| ("users".to_owned(), i64::from(counts));
    match request["op"].as_str().unwrap() {
        "count" => [users(true)].into(),
        "users" => [one(format!("id u{}", own[0].user))].into(),
        "events" => text.chars().map(|name| one(format!("events {name}"))).collect(),
        "sets" => [one(format!(
            "sets {}",
            String::from_iter(('a'..='z').filter(|&it| text.contains(it)))
        ))]
        .into(),
        "frequency" => {
            let times = of.count();
            let reached = (0..times.min(10)).map(|at| one(format!("frequency {at}")));
            reached.chain([users(times > 0), ("total".into(), times as i64)]).collect()
        }
        "values" if !text.starts_with(&prefix) => BTreeMap::new(),
        "values" => {
            let values = Vec::from_iter(of.filter_map(|event| event.value));
            [
                users(true),
                ("count".into(), values.len() as i64),
                ("sum".into(), values.iter().sum()),
            ]
            .into()
        }
        "next" => {
            let starts = 0..if request["from_start"] == true { 1 } else { text.len() };
            let rests = Vec::from_iter(starts.filter_map(|at| text[at..].strip_prefix(&prefix)));
            let next = rests.iter().filter_map(|rest| rest.chars().next());
            next.map(|name| one(format!("next {name}"))).chain([users(!rests.is_empty())]).collect()
        }
        "match" => [users(match request["pattern"].as_str().unwrap() {
            "a b" => text.contains("ab"),
            "^a .* c$" => text.starts_with('a') && text.ends_with('c'),
            "^[^b]* b{2}" => text.trim_start_matches(|it| it != 'b').starts_with("bb"),
            other => panic!("{other}"),
        })]
        .into(),
        _ => {
            let last = if request.get("within").is_some() { Day(i32::MAX) } else { days.1 };
            let later = seen(path, (days.0, last), &Value::Null);
            let first = request["steps"][0].get("properties").unwrap_or(properties);
            let starts =
                later.iter().enumerate().filter(|(_, it)| it.day() <= days.1 && has(it, first));
            let starts =
                starts.filter(|(_, it)| names(&request["steps"][0]).unwrap().contains(it.name));
            let reached = starts.map(|(at, _)| longest(request, &later, &mut vec![at])).max();
            (0..reached.unwrap_or(0)).map(|step| one(format!("steps {step}"))).collect()
        }
    }
}

/// The most steps that a funnel's `chain` of positions can be made to fill.
fn longest(request: &Value, events: &[&Event], chain: &mut Vec<usize>) -> usize {
    let Some(step) = request["steps"].get(chain.len()) else { return chain.len() };
    let (first, last, mut most) = (events[chain[0]], events[chain[chain.len() - 1]], chain.len());
    for (at, event) in events.iter().enumerate() {
        let is_within = |limit: &Value, from: &Event| {
            limit.as_i64().is_none_or(|it| event.second - from.second <= it)
        };
        if names(step).unwrap().contains(event.name)
            && has(event, &step["properties"])
            && !chain.contains(&at)
            && (last.when() < event.when()
                || (last.when() == event.when() && request["ties"] != "none"))
            && is_within(&request["within"], first)
            && is_within(&step["within"], last)
        {
            chain.push(at);
            most = most.max(longest(request, events, chain));
            chain.pop();
        }
    }
    most
}
