//! The journal's keys: the time of writing, a random suffix and the format's version.

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};
use sparse_index_core::manifest::Summary;
use sparse_index_store::{Source, live::CLOCK_MARGIN};

const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%.3fZ";

/// Sorts before every key of this time or later, and after every earlier one.
pub fn prefix(time: Timestamp) -> String {
    time.strftime(TIME_FORMAT).to_string()
}

/// Sorts before every batch that may have an event which a generation lacks.
pub fn start(summary: &Summary, source: &Source, replay_from: Option<Timestamp>) -> String {
    // A stream's batch is named before it is stored, so a fold may have missed the last ones.
    let margin = if source.stream.is_some() { CLOCK_MARGIN } else { SignedDuration::ZERO };
    let unfolded = summary.folded_until(&source.id).and_then(|it| it.checked_sub(margin).ok());
    replay_from.max(unfolded).map(prefix).unwrap_or_default()
}

/// When the batch with this key was written.
pub fn time_of(key: &str) -> Option<Timestamp> {
    let time = DateTime::strptime(TIME_FORMAT, key.split_once('-')?.0).ok()?;
    Offset::UTC.to_timestamp(time).ok()
}

pub(crate) fn key(time: Timestamp, random: u64, suffix: &str) -> String {
    format!("{}-{random:016x}{suffix}", prefix(time))
}
