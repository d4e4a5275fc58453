//! Takes the wanted values out of one JSON record, and passes over all else.

use std::{borrow::Cow, ops::Range};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, value::RawValue};

use super::scan::Scanner;
use crate::{
    Role,
    cells::whole_number,
    columns::{Child, Keys, Slots, is_exactly},
    quote,
    read::words,
};

/// What was found in the last record. It keeps its memory for the next.
#[derive(Default)]
pub(crate) struct Extractor {
    /// The slots that the record has, if only as null.
    pub present: Slots,
    /// Whether it has a line break.
    pub spans_lines: bool,
    /// Those for which the exact spelling has no advantage.
    pub any_spelling: Slots,
    hits: Vec<Hit>,
    /// The JSON of the hits.
    text: String,
    /// The first wanted cell of JSON text that is not JSON.
    problem: Option<String>,
}

#[derive(Clone, Default)]
struct Hit {
    route: Route,
    /// As the first record that had it spelled it.
    key: String,
    json: Range<usize>,
    /// Another key leads to the slot as well, with another value.
    is_doubled: bool,
}

/// How a value was reached. The least is the best: a key with dots in it comes before nested ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    keys: u8,
    misspelt_keys: u8,
}

#[derive(Deserialize)]
struct Text<'j>(#[serde(borrow)] Cow<'j, str>);

/// An element of a list that stands for an object, as GA4's `event_params` does.
#[derive(Deserialize)]
struct Pair<'j> {
    #[serde(borrow, alias = "Key", alias = "name", alias = "Name")]
    key: Cow<'j, str>,
    #[serde(borrow, alias = "Value")]
    value: &'j RawValue,
}

impl Extractor {
    /// Reads the object with which `json` begins, and gives its length.
    #[inline]
    pub fn record(&mut self, json: &str, keys: &Keys) -> Option<usize> {
        self.clear();
        let mut scanner = Scanner::new(json);
        self.object(&mut scanner, keys, Route::default())?;
        self.spans_lines = scanner.spans_lines;
        Some(scanner.at)
    }

    /// The cell at the one path of `keys` within some JSON text. Other text has none.
    pub fn within(&mut self, text: &str, keys: &Keys, role: Role) -> Result<String, String> {
        self.clear();
        self.text_cell(text, keys, Route::default());
        self.check()?;
        if self.present == 0 { Ok(String::new()) } else { self.cell(0, role).map(Cow::into_owned) }
    }

    /// Fails if a path led into text that looks like JSON and is not.
    pub fn check(&mut self) -> Result<(), String> {
        self.problem.take().map_or(Ok(()), Err)
    }

    /// The last key of the path to a slot that is present, as the records spell it.
    pub fn key(&self, slot: usize) -> &str {
        &self.hits[slot].key
    }

    /// The text of a slot that is present. A null is empty.
    #[inline(always)]
    pub fn cell(&self, slot: usize, role: Role) -> Result<Cow<'_, str>, String> {
        let hit = &self.hits[slot];
        if hit.is_doubled {
            return Err(format!("the key {} is doubled", quote(self.key(slot))));
        }
        let json = &self.text[hit.json.clone()];
        cell(json, role).ok_or_else(|| {
            let wanted = if role == Role::Value { "a number" } else { "text or a whole number" };
            format!("{} is not {wanted}", quote(json))
        })
    }

    fn clear(&mut self) {
        (self.present, self.problem) = (0, None);
        self.text.clear();
    }

    fn object(&mut self, scanner: &mut Scanner<'_>, keys: &Keys, route: Route) -> Option<()> {
        scanner.object(|scanner, (quoted, has_escapes)| {
            let key = match has_escapes {
                true => serde_json::from_str::<Text>(quoted).ok()?.0,
                false => quoted[1..quoted.len() - 1].into(),
            };
            match keys.children_for(&key) {
                [] => scanner.skip(),
                // The usual way down, which reads the value only once.
                [only] if only.keys.slots.is_empty() && scanner.peek() == Some(b'{') => {
                    self.object(scanner, &only.keys, route.through(&key, &only.name))
                }
                children => scanner.value().map(|json| self.entry((&key, json), children, route)),
            }
        })
    }

    /// Takes a value whose key is `key`, and which is wanted as `keys` says.
    #[inline]
    fn value(&mut self, (key, json): (&str, &str), keys: &Keys, route: Route) {
        keys.slots.iter().for_each(|&slot| self.hit(slot, key, json, route));
        if keys.children.is_empty() {
            return;
        }
        match json.starts_with('"').then(|| serde_json::from_str(json)) {
            Some(Ok(Text(text))) => self.text_cell(&text, keys, route),
            _ => self.text_cell(json, keys, route),
        }
    }

    fn text_cell(&mut self, text: &str, keys: &Keys, route: Route) {
        let mut scanner = Scanner::new(text);
        let outcome = match scanner.peek() {
            Some(b'{') => self.object(&mut scanner, keys, route),
            Some(b'[') => self.list(&mut scanner, keys, route),
            _ => Some(()),
        };
        if outcome.is_none() {
            let cause = syntax_error(text);
            self.problem.get_or_insert_with(|| format!("{} is not JSON ({cause})", quote(text)));
        }
    }

    fn list(&mut self, scanner: &mut Scanner<'_>, keys: &Keys, route: Route) -> Option<()> {
        let mut positions = 0usize..;
        scanner.list(|scanner| {
            let (position, element) = (positions.next()?.to_string(), scanner.value()?);
            self.entry((&position, element), keys.children_for(&position), route);
            let pair = element.starts_with('{').then(|| serde_json::from_str(element));
            if let Some(Ok(Pair { key, value })) = pair {
                self.entry((&key, value.get()), keys.children_for(&key), route);
            }
            Some(())
        })
    }

    #[inline(always)]
    fn entry(&mut self, (key, json): (&str, &str), children: &[Child], route: Route) {
        for child in children {
            self.value((key, json), &child.keys, route.through(key, &child.name));
        }
    }

    #[inline]
    fn hit(&mut self, slot: usize, key: &str, json: &str, mut route: Route) {
        if self.any_spelling & (1 << slot) != 0 {
            route.misspelt_keys = 0;
        }
        if self.hits.len() <= slot {
            self.hits.resize(slot + 1, Hit::default());
        }
        let hit = &mut self.hits[slot];
        if self.present & (1 << slot) != 0 && hit.route <= route {
            hit.is_doubled |= hit.route == route && self.text[hit.json.clone()] != *json;
            return;
        }
        if hit.key.is_empty() {
            key.clone_into(&mut hit.key);
        }
        self.text.push_str(json);
        (hit.route, hit.is_doubled) = (route, false);
        hit.json = self.text.len() - json.len()..self.text.len();
        self.present |= 1 << slot;
    }
}

impl Route {
    fn through(self, key: &str, wanted: &str) -> Route {
        Route {
            keys: self.keys + 1,
            misspelt_keys: self.misspelt_keys + u8::from(!is_exactly(key, wanted)),
        }
    }
}

/// Why `json` does not begin with an object, in a parser's words.
#[cold]
pub(super) fn syntax_error(json: &str) -> String {
    match serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>().next() {
        Some(Err(error)) => error.to_string(),
        _ => "expected an object".to_owned(),
    }
}

/// Integers keep their digits, however many, so that no two ids are rounded into one.
#[inline(always)]
fn cell(json: &str, role: Role) -> Option<Cow<'_, str>> {
    match json.as_bytes() {
        [b'"', inner @ .., _] if words::find_end_of_plain_string(inner) == inner.len() => {
            Some(json[1..json.len() - 1].into())
        }
        [b'"', ..] => serde_json::from_str(json).ok().map(|Text(text)| text),
        [b'n', ..] => Some("".into()),
        [b'{', ..] => typed_value(json, role).map(Cow::Owned),
        [b'[', ..] => None,
        [b't' | b'f', ..] => Some(json.into()),
        _ if !json.contains(['.', 'e', 'E']) || role == Role::Value => Some(json.into()),
        _ if role == Role::Time => Some(json.parse::<f64>().ok()?.to_string().into()),
        _ => Some(whole_number(json.parse().ok()?, f64::MANTISSA_DIGITS)?.to_string().into()),
    }
}

/// GA4 has a field for each type, and fills one: `{"string_value": null, "int_value": "7"}`.
fn typed_value(json: &str, role: Role) -> Option<String> {
    let fields: Map<String, Value> = serde_json::from_str(json).ok()?;
    let typed = Vec::from_iter(fields.iter().filter(|(name, _)| is_typed_value(name)));
    match typed.iter().find(|(_, value)| !value.is_null()) {
        Some((_, value)) => cell(&value.to_string(), role).map(Cow::into_owned),
        None => (fields.is_empty() || !typed.is_empty()).then(String::new),
    }
}

pub(in crate::read) fn is_typed_value(field: &str) -> bool {
    ["string_value", "int_value", "float_value", "double_value"].contains(&field)
}
