//! Where a value is in an item, written as in DynamoDB's expressions: `detail.items[0].id`.

use std::{fmt, str::Chars};

use serde::Deserialize;
use serde_json::Value;

/// Leads to one value of an item.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct ItemPath {
    text: String,
    attribute: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Member(String),
    Element(usize),
}

impl ItemPath {
    /// An attribute of the item itself.
    pub(super) fn top_level(name: &str) -> ItemPath {
        ItemPath { text: name.to_owned(), attribute: name.to_owned(), steps: Vec::new() }
    }

    /// The typed value, such as `{"S": "text"}`, if the item has one there.
    pub(super) fn find<'a>(&self, item: &'a Value) -> Option<&'a Value> {
        self.steps.iter().try_fold(item.get(&self.attribute)?, |value, step| match step {
            Step::Member(name) => value.get("M")?.get(name),
            Step::Element(index) => value.get("L")?.get(index),
        })
    }

    /// The string or number there, or other content as JSON. It is empty if there is none, or null.
    pub fn text(&self, item: &Value) -> String {
        let value = self.find(item).filter(|value| value.get("NULL").is_none());
        value.map_or(String::new(), |value| match value["S"].as_str().or(value["N"].as_str()) {
            Some(text) => text.to_owned(),
            None => value.to_string(),
        })
    }

    fn parse(text: &str) -> Option<ItemPath> {
        let mut rest = text.chars();
        let (attribute, mut steps) = (name(&mut rest)?, Vec::new());
        while let Some(opening) = rest.next() {
            steps.push(match opening {
                '.' => Step::Member(name(&mut rest)?),
                '[' => Step::Element(index(&mut rest)?),
                _ => return None,
            });
        }
        Some(ItemPath { text: text.to_owned(), attribute, steps })
    }
}

fn name(rest: &mut Chars<'_>) -> Option<String> {
    let mut name = String::new();
    while !rest.as_str().starts_with(['.', '[', ']'])
        && let Some(next) = rest.next()
    {
        name.push(if next == '\\' { rest.next()? } else { next });
    }
    (!name.is_empty()).then_some(name)
}

fn index(rest: &mut Chars<'_>) -> Option<usize> {
    let (digits, after) = rest.as_str().split_once(']')?;
    *rest = after.chars();
    digits.parse().ok()
}

impl TryFrom<String> for ItemPath {
    type Error = String;

    fn try_from(text: String) -> Result<ItemPath, String> {
        ItemPath::parse(&text).ok_or_else(|| {
            format!("{text:?} is not a path such as a.b[0]; in a name, put \\ before . [ ] and \\")
        })
    }
}

impl fmt::Display for ItemPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
