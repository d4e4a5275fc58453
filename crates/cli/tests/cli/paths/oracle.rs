//! Random questions about paths, and their answers by scanning. It shares no logic with the index.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

pub const NAMES: [&str; 4] = ["a", "b", "01:a", "検 索"];

/// A user's events in order, each with its value in hundredths.
pub type Journey = Vec<(&'static str, Option<i64>)>;

/// What a result should have, under the keys that [`figures`] gives.
pub type Truth = BTreeMap<String, f64>;

pub enum Pattern {
    OneOf(Vec<&'static str>, bool),
    Any,
    Start,
    End,
    Sequence(Vec<Pattern>),
    Either(Box<Pattern>, Box<Pattern>),
    Repeat(Box<Pattern>, usize, Option<usize>),
}

impl Pattern {
    fn random(random: &mut Rng, depth: u8) -> Pattern {
        let inner = |random: &mut Rng| Pattern::random(random, depth - 1);
        match random.u8(..if depth == 0 { 6 } else { 14 }) {
            0..=2 => Pattern::OneOf(names(random, 1..2), false),
            3 | 4 => Pattern::OneOf(names(random, 1..3), random.bool()),
            5 => Pattern::Any,
            6 => Pattern::Sequence(vec![Pattern::Start, inner(random)]),
            7 => Pattern::Sequence(vec![inner(random), Pattern::End]),
            8..=10 => Pattern::Sequence(vec![inner(random), inner(random)]),
            11 => Pattern::Either(inner(random).into(), inner(random).into()),
            _ => {
                let least = random.usize(..3);
                let most = random.bool().then(|| least + random.usize(..2));
                Pattern::Repeat(inner(random).into(), least, most)
            }
        }
    }

    fn text(&self) -> String {
        let spell = |name: &&str| {
            if name.contains(' ') { json!(name).to_string() } else { name.to_string() }
        };
        match self {
            Pattern::OneOf(names, false) if names.len() == 1 => spell(&names[0]),
            Pattern::OneOf(names, is_negated) => {
                let names = Vec::from_iter(names.iter().map(spell)).join(" ");
                format!("[{}{names}]", if *is_negated { "^" } else { "" })
            }
            Pattern::Any => ".".to_owned(),
            Pattern::Start => "^".to_owned(),
            Pattern::End => "$".to_owned(),
            Pattern::Sequence(parts) => Vec::from_iter(parts.iter().map(Pattern::text)).join(" "),
            Pattern::Either(a, b) => format!("({}|{})", a.text(), b.text()),
            Pattern::Repeat(part, least, most) => match (least, most) {
                (0, None) => format!("({})*", part.text()),
                (1, None) => format!("({})+", part.text()),
                (0, Some(1)) => format!("({})?", part.text()),
                (_, None) => format!("({}){{{least},}}", part.text()),
                (_, Some(most)) => format!("({}){{{least}, {most}}}", part.text()),
            },
        }
    }

    /// Where in `path` a match that begins at one of `starts` can end.
    fn ends(&self, path: &[&str], starts: BTreeSet<usize>) -> BTreeSet<usize> {
        let step = |accepts: &dyn Fn(&str) -> bool| {
            let taken = starts.iter().filter(|&&at| path.get(at).is_some_and(|it| accepts(it)));
            taken.map(|at| at + 1).collect()
        };
        match self {
            Pattern::OneOf(names, is_negated) => step(&|name| names.contains(&name) != *is_negated),
            Pattern::Any => step(&|_| true),
            Pattern::Start => &starts & &[0].into(),
            Pattern::End => &starts & &[path.len()].into(),
            Pattern::Sequence(parts) => parts.iter().fold(starts, |at, part| part.ends(path, at)),
            Pattern::Either(a, b) => &a.ends(path, starts.clone()) | &b.ends(path, starts),
            Pattern::Repeat(part, least, most) => {
                let rounds =
                    std::iter::successors(Some(starts), |at| Some(part.ends(path, at.clone())));
                rounds.take(most.unwrap_or(least + path.len()) + 1).skip(*least).flatten().collect()
            }
        }
    }
}

fn names(random: &mut Rng, count: std::ops::Range<usize>) -> Vec<&'static str> {
    let name =
        |random: &mut Rng| if random.u8(..20) == 0 { "never" } else { NAMES[random.usize(..4)] };
    (0..random.usize(count)).map(|_| name(random)).collect()
}

/// The fields of a request, and its true answer for these users.
pub fn question(random: &mut Rng, users: &[Journey]) -> (Value, Truth) {
    let paths: Vec<Vec<&str>> =
        users.iter().map(|it| it.iter().map(|step| step.0).collect()).collect();
    let (mut truth, events) = (Truth::new(), names(random, 0..4));
    let mut count = |key: String| *truth.entry(key).or_default() += 1.0;
    let (wanted, times, unwanted) =
        (names(random, 1..2)[0], random.usize(1..4), names(random, 0..2));
    let passes = |path: &[&str]| {
        path.iter().filter(|&&name| name == wanted).count() >= times
            && !unwanted.iter().any(|name| path.contains(name))
    };
    let filters =
        |op| json!({"op": op, "where": {"event": wanted, "at_least": times}, "none": unwanted});
    let audience = paths.iter().filter(|path| passes(path)).map(BTreeSet::from_iter);
    let fields = match random.u8(..9) {
        0 => {
            audience.for_each(|_| count("users".into()));
            filters("count")
        }
        1 => {
            audience.flatten().for_each(|name| count(name.to_string()));
            filters("events")
        }
        2 => {
            audience.for_each(|set| count(json!(set).to_string()));
            filters("sets")
        }
        3 => {
            let steps = [events, vec![wanted]].concat();
            for path in &paths {
                let mut rest = path.iter();
                let taken = steps.iter().take_while(|step| rest.any(|name| name == *step));
                (0..taken.count()).for_each(|step| count(step.to_string()));
            }
            json!({"op": "funnel", "steps": steps})
        }
        4 => {
            let from_start = random.bool();
            for path in &paths {
                let runs = path.windows(events.len() + 1).take(if from_start { 1 } else { 999 });
                let after = runs.filter_map(|run| run.strip_prefix(&events[..]));
                BTreeSet::from_iter(after).into_iter().for_each(|next| count(next[0].into()));
                let starts = 0..if from_start { 1 } else { path.len() };
                if starts.into_iter().any(|start| path[start..].starts_with(&events)) {
                    count("users".into());
                }
            }
            json!({"op": "next", "prefix": events, "from_start": from_start})
        }
        5 | 6 => {
            let pattern = Pattern::random(random, 3);
            let found =
                paths.iter().filter(|it| !pattern.ends(it, (0..=it.len()).collect()).is_empty());
            found.for_each(|_| count("users".into()));
            json!({"op": "match", "pattern": pattern.text()})
        }
        kind => {
            let is_chosen =
                |path: &[&str]| if kind == 7 { passes(path) } else { path.starts_with(&events) };
            let chosen = users.iter().zip(&paths).filter(|(_, path)| is_chosen(path));
            truth = values(chosen.map(|(journey, _)| journey).collect());
            if kind == 7 { filters("values") } else { json!({"op": "values", "prefix": events}) }
        }
    };
    (fields, truth)
}

fn values(users: Vec<&Journey>) -> Truth {
    let cents = Vec::from_iter(users.iter().copied().flatten().filter_map(|step| step.1));
    let amounts = [
        ("sum", Some(cents.iter().sum())),
        ("min", cents.iter().copied().min()),
        ("max", cents.iter().copied().max()),
    ];
    let amounts = amounts.into_iter().filter_map(|(key, cents)| Some((key, cents? as f64 / 100.0)));
    let counts = [("users", users.len() as f64), ("count", cents.len() as f64)];
    amounts.chain(counts).map(|(key, figure)| (key.to_owned(), figure)).collect()
}

/// Each figure of a result, with its bounds.
pub fn figures(op: &str, result: &Value) -> BTreeMap<String, (f64, f64)> {
    let bounds = |row: &Value| {
        assert_eq!(row.get("exact") == Some(&json!(false)), row.get("users_at_most").is_some());
        let least = row["users"].as_f64().unwrap();
        (least, row["users_at_most"].as_f64().unwrap_or(least))
    };
    let rows = |key: &str| result[key].as_array().unwrap().iter();
    match op {
        "funnel" => {
            (0..).zip(rows("steps")).map(|(at, row)| (at.to_string(), bounds(row))).collect()
        }
        "sets" => rows(op).map(|row| (row["events"].to_string(), bounds(row))).collect(),
        "events" | "next" => {
            let [least, most] = ["users", "users_at_most"].map(|key| result[key].as_f64());
            let of_prefix = least.map(|least| ("users".into(), (least, most.unwrap_or(least))));
            let events = rows(op).map(|row| (row["event"].as_str().unwrap().into(), bounds(row)));
            events.chain(of_prefix).collect()
        }
        _ => {
            let amounts =
                ["count", "sum", "min", "max"].into_iter().filter(|_| result["exact"] != false);
            let amounts = amounts.filter_map(|key| Some((key.to_owned(), result[key].as_f64()?)));
            amounts
                .map(|(key, it)| (key, (it, it)))
                .chain([("users".into(), bounds(result))])
                .collect()
        }
    }
}
