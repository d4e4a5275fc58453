//! Single events, as the journal and a generation's `waiting/` keep them: a JSON object a line.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, Hash},
    io,
};

use foldhash::{HashMap, quality::FixedState};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{EventTime, Identity, manifest::TimelineSummary, packing};

/// Ends the name of a file whose events have no [`RawDetails`].
pub const PLAIN_SUFFIX: &str = ".v1.jsonl";
/// Ends the name of a batch of the journal, which is compressed with zstd.
pub const BATCH_SUFFIX: &str = ".v2.jsonl.zst";

/// One event. Its names are not empty, and within [`MAX_NAME_BYTES`](crate::limits::MAX_NAME_BYTES).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawEvent {
    /// Whose user it is.
    pub tenant: String,
    /// Who did it.
    #[serde(rename = "user_id")]
    pub user: String,
    /// What they did.
    #[serde(rename = "event_name")]
    pub name: String,
    /// When.
    #[serde(rename = "event_time")]
    pub time: EventTime,
    /// When it reached the source, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arrived: Option<Timestamp>,
    /// What only timelines need.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<RawDetails>,
}

/// The rest of an event. A text is empty if the event has none, and absent if none was looked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RawDetails {
    /// How long after the start of its second, or of its date on the clock, it happened.
    #[serde(skip_serializing_if = "is_zero")]
    pub micros: u64,
    /// Which event it is.
    pub id: Identity,
    /// Of two rows with one identity that arrived together, the greater is the later.
    #[serde(skip_serializing_if = "is_zero")]
    pub version: u64,
    /// An [`Amount`](crate::Amount).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// A whole number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<String>,
    /// By name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<String, String>,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl RawEvent {
    /// Whether it is known to have reached the source before `moment`.
    pub fn arrived_before(&self, moment: Option<Timestamp>) -> bool {
        self.arrived.is_some() && self.arrived < moment
    }

    /// When it reached the source, in microseconds since the epoch, or 0.
    pub fn arrived_micros(&self) -> i64 {
        self.arrived.map_or(0, Timestamp::as_microsecond)
    }

    /// Its details, if it was read for all that these timelines keep.
    pub fn details_for(&self, timelines: &TimelineSummary) -> Option<&RawDetails> {
        self.details.as_ref().filter(|own| {
            (own.value.is_some() || !timelines.has_values)
                && (own.order.is_some() || !timelines.has_orders)
                && timelines.properties.iter().all(|name| own.properties.contains_key(name))
        })
    }
}

/// Tells a row that comes after a later version of itself, as a repeated delivery may.
#[derive(Clone, Debug, Default)]
pub struct Versions(HashMap<(u64, Identity), (i64, u64)>);

impl Versions {
    /// Takes note of a row, and says whether it counts. `arrived` is in microseconds.
    pub fn is_newest(&mut self, user: impl Hash, id: Identity, arrived: i64, version: u64) -> bool {
        if self.0.is_empty() && !id.may_move() {
            return true;
        }
        // An identity is its user's own.
        let key = (FixedState::default().hash_one(user), id.plain());
        let is_newest = self.0.get(&key).is_none_or(|&known| known <= (arrived, version));
        if is_newest && id.may_move() {
            self.0.insert(key, (arrived, version));
        }
        is_newest
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        size_of::<((u64, Identity), (i64, u64))>() * self.0.capacity()
    }
}

/// The content of a plain file with these events.
pub fn to_lines<'a>(events: impl IntoIterator<Item = &'a RawEvent>) -> io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for event in events {
        serde_json::to_writer(&mut lines, event)?;
        lines.push(b'\n');
    }
    Ok(lines)
}

/// The content of a batch with these events.
pub fn to_batch<'a>(events: impl IntoIterator<Item = &'a RawEvent>) -> io::Result<Vec<u8>> {
    packing::pack(&to_lines(events)?)
}

/// The content of the file or batch that has this name and these events.
pub fn write(name: &str, events: &[RawEvent]) -> io::Result<Vec<u8>> {
    if name.ends_with(PLAIN_SUFFIX) { to_lines(events) } else { to_batch(events) }
}

/// The events of the file or batch that has this name and content, or what is wrong with it.
pub fn read(name: &str, content: &[u8]) -> Result<Vec<RawEvent>, String> {
    let parse = |lines: &[u8]| {
        let events = serde_json::Deserializer::from_slice(lines).into_iter();
        events.collect::<Result<_, _>>().map_err(io::Error::from)
    };
    let events = match name {
        _ if name.ends_with(PLAIN_SUFFIX) => parse(content),
        _ if name.ends_with(BATCH_SUFFIX) => packing::unpack(content).and_then(|it| parse(&it)),
        _ => return Err(format!("{name} is not in a format that this release reads; upgrade")),
    };
    events.map_err(|error| format!("{name} is damaged ({error})"))
}
