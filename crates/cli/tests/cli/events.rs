//! Random events, and what a server must answer about them by brute force.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    serving::Server,
    support::{EVENTS, Workspace},
};

/// The options of a live server whose day is the last of [`Event::day`].
pub const LIVE: &str = "--live --today 2026-06-30";
pub const TENANTS: [&str; 3] = ["a", "b", "only: streamed"];
const NAMES: [&str; 6] = ["View", "Search", "Cart", "Purchase", "7", "Rate, 评价"];
const WINDOWS: [u8; 4] = [1, 2, 7, 30];

#[derive(Clone, Debug)]
pub struct Event {
    pub tenant: &'static str,
    pub user: String,
    pub name: String,
    /// Of June 2026.
    pub day: u8,
}

/// For each tenant and window, the users of each event set.
pub type Sets = BTreeMap<(&'static str, u8), BTreeMap<Vec<String>, u64>>;

pub fn random_events(random: &mut Rng, tenants: &[&'static str], count: usize) -> Vec<Event> {
    let event = |_| Event {
        tenant: random.choice(tenants).unwrap(),
        user: random.u16(..300).to_string(),
        name: random.choice(NAMES).unwrap().to_owned(),
        day: random.u8(1..=30),
    };
    (0..count).map(event).collect()
}

pub fn lines(events: &[Event]) -> String {
    let line = |Event { tenant, user, name, day }: &Event| {
        let time = format!("2026-06-{day:02}T12:00:00Z");
        format!(
            "{}\n",
            json!({"tenant": tenant, "user_id": user, "event": name, "timestamp": time})
        )
    };
    events.iter().map(line).collect()
}

pub fn build(workspace: &Workspace, events: &[Event]) {
    workspace.write("events.jsonl", lines(events));
    workspace.run("build events.jsonl --out index --force").ok();
}

/// Checks an index of [`EVENTS`] with timelines, and one without. Later builds are of the same kind.
pub fn in_each_kind(check: impl Fn(&Workspace)) {
    for options in ["", " --sets-only"] {
        let workspace = Workspace::new();
        workspace.write("events.csv", EVENTS);
        workspace.run(&format!("build events.csv --out index{options}")).ok();
        check(&workspace);
    }
}

pub fn brute_force(parts: &[&[Event]]) -> Sets {
    let mut sets = Sets::new();
    for (tenant, days) in questions() {
        let mut users = BTreeMap::<&str, BTreeSet<String>>::new();
        let events = parts.iter().copied().flatten();
        for event in events.filter(|event| event.tenant == tenant && event.day > 30 - days) {
            users.entry(&event.user).or_default().insert(event.name.clone());
        }
        let counts = sets.entry((tenant, days)).or_default();
        users.into_values().for_each(|set| *counts.entry(Vec::from_iter(set)).or_default() += 1);
    }
    sets
}

/// What the server answers in one batch, all of which must be live.
pub fn served(server: &Server) -> Sets {
    let request =
        |(tenant, days)| json!({"op": "sets", "tenant": tenant, "days": days, "limit": 10_000});
    let batch = json!({"requests": Vec::from_iter(questions().map(request))});
    let reply = server.post("batch", batch.to_string());
    let sets_of = |response: &Value| {
        assert_eq!(response["live"], true, "{response}");
        let sets = response["results"][0]["sets"].as_array().unwrap().iter();
        let names = |set: &Value| serde_json::from_value(set["events"].clone()).unwrap();
        sets.map(|set| (names(set), set["users"].as_u64().unwrap())).collect()
    };
    questions().zip(reply["responses"].as_array().unwrap().iter().map(sets_of)).collect()
}

fn questions() -> impl Iterator<Item = (&'static str, u8)> {
    TENANTS.into_iter().flat_map(|tenant| WINDOWS.map(|days| (tenant, days)))
}
