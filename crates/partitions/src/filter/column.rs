//! A partition column in SQL.
//!
//! Folders do not tell whether the catalog calls `hour=07` an integer or text. So the filter casts
//! the column to the type that its values have, which means the same either way.

use foldhash::HashMap;
use jiff::civil::{Date, DateTime};
use sparse_index_core::Day;
use sparse_index_sql::syntax::{quoted, string_literal};

const MAX_VALUE_BYTES: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    Date,
    Timestamp,
    Text,
}

/// Orders as the column does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Value {
    /// That of an integer, or of a date in days since 1970.
    pub number: Option<i64>,
    /// What `CAST(… AS VARCHAR)` gives.
    pub text: String,
}

#[derive(Debug)]
pub(super) struct Column {
    pub quoted: String,
    pub kind: Kind,
    /// Whether its values begin with a digit, as those of a time do.
    pub counts_up: bool,
}

impl Kind {
    pub fn read(self, value: &str) -> Option<Value> {
        let exactly = |text: String, given: &str| (text == given).then_some(text);
        let number = match self {
            Kind::Integer => value.parse::<i64>().ok(),
            Kind::Date => value.parse::<Date>().ok().map(|date| Day::from(date).0.into()),
            Kind::Timestamp | Kind::Text => None,
        };
        let text = match self {
            Kind::Integer => number?.to_string(),
            Kind::Date => exactly(value.parse::<Date>().ok()?.to_string(), value)?,
            Kind::Timestamp => {
                let (seconds, fraction) = value.split_once('.').unwrap_or((value, ""));
                let time = seconds.parse::<DateTime>().ok()?.strftime("%F %T").to_string();
                exactly(time, seconds).filter(|_| fraction.bytes().all(|digit| digit == b'0'))?
            }
            Kind::Text => value.to_owned(),
        };
        Some(Value { number, text })
    }
}

impl Column {
    /// The column, and each of `values` as SQL sees it. `None` is a value that SQL cannot be
    /// trusted to tell from the others.
    pub fn infer(name: &str, values: &[Option<&str>]) -> (Column, Vec<Option<Value>>) {
        let given = || values.iter().flatten();
        let typed = [Kind::Integer, Kind::Date, Kind::Timestamp].into_iter().find_map(|kind| {
            let read =
                |value: &Option<&str>| value.map_or(Some(None), |it| kind.read(it).map(Some));
            Some((kind, values.iter().map(read).collect::<Option<_>>()?))
        });
        let (kind, mut read) = typed.unwrap_or_else(|| (Kind::Text, read_text(values)));
        if !is_plain(name) {
            read.fill(None);
        }
        let counts_up =
            given().all(|value| value.starts_with(|first: char| first.is_ascii_digit()));
        (Column { quoted: quoted(name), kind, counts_up }, read)
    }

    /// The column as its kind.
    pub fn typed(&self) -> String {
        let column = &self.quoted;
        match self.kind {
            Kind::Integer => format!("TRY_CAST({column} AS BIGINT)"),
            Kind::Date => format!("TRY_CAST({column} AS DATE)"),
            Kind::Timestamp => format!("TRY_CAST({column} AS TIMESTAMP(0))"),
            Kind::Text => format!("CAST({column} AS VARCHAR)"),
        }
    }

    /// The column as the text of its [`Value`], which is never empty.
    pub fn text(&self) -> String {
        match self.kind {
            Kind::Text => format!("nullif({}, '')", self.typed()),
            _ => format!("CAST({} AS VARCHAR)", self.typed()),
        }
    }

    /// The literal of the value with this [number](Value::number).
    pub fn numbered(&self, number: i64) -> String {
        let text = if self.kind == Kind::Date {
            Day(number as i32).to_string()
        } else {
            number.to_string()
        };
        self.literal(&Value { number: Some(number), text })
    }

    pub fn literal(&self, Value { text, .. }: &Value) -> String {
        match self.kind {
            Kind::Integer => text.clone(),
            Kind::Date => format!("DATE '{text}'"),
            Kind::Timestamp => format!("TIMESTAMP '{text}'"),
            Kind::Text => string_literal(text),
        }
    }
}

/// Whether a folder's text may be written into SQL, which is also printed.
fn is_plain(text: &str) -> bool {
    text.len() <= MAX_VALUE_BYTES
        && !text.contains(|it: char| it.is_control() || it == char::REPLACEMENT_CHARACTER)
}

/// Leaves out values that some type in the catalog would make equal, such as `1.5` and `1.50`.
fn read_text(values: &[Option<&str>]) -> Vec<Option<Value>> {
    let meaning = |value: &str| match (value.parse::<f64>(), value.parse::<DateTime>()) {
        (Ok(number), _) => number.to_string(),
        (_, Ok(time)) => time.to_string(),
        _ => value.trim().to_lowercase(),
    };
    let meanings = Vec::from_iter(values.iter().map(|value| value.map(|it| (meaning(it), it))));
    let mut only_spelling = HashMap::default();
    for (meaning, value) in meanings.iter().flatten() {
        only_spelling.entry(meaning).or_insert(Some(*value)).take_if(|other| other != value);
    }
    let read = |(meaning, _): &(String, &str)| {
        Kind::Text.read(only_spelling[meaning].filter(|it| is_plain(it))?)
    };
    meanings.iter().map(|value| read(value.as_ref()?)).collect()
}
