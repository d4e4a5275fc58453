use std::num::{NonZeroU8, NonZeroU16};

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};
use serde::Deserialize;
use sparse_index_store::{Source, StreamSource};

/// The parts of a deployed index that keep it live.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamConfig {
    arn: StreamArn,
    pub(crate) delta_table: String,
    pub(crate) failure_bucket: String,
    pub(crate) function: String,
    lanes: NonZeroU8,
    retention_days: NonZeroU16,
}

impl StreamConfig {
    pub(crate) fn source(&self) -> Source {
        let retention = SignedDuration::from_hours(24 * i64::from(self.retention_days.get()));
        Source {
            // A new stream may have missed events, and a new table has none of the deltas.
            id: format!("{} {}", self.arn.text, self.delta_table),
            stream: Some(StreamSource { enabled: self.arn.enabled, retention }),
            lanes: self.lanes.get(),
        }
    }
}

/// It ends in the stream's label, which is the time in UTC at which the stream was turned on.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
struct StreamArn {
    text: String,
    enabled: Timestamp,
}

impl TryFrom<String> for StreamArn {
    type Error = String;

    fn try_from(text: String) -> Result<StreamArn, String> {
        let label = text.rsplit_once("/stream/").map(|(_, label)| label.trim_end_matches('Z'));
        let time = label.and_then(|label| label.parse::<DateTime>().ok());
        match time.and_then(|time| Offset::UTC.to_timestamp(time).ok()) {
            Some(enabled) => Ok(StreamArn { text, enabled }),
            None => Err(format!("{text} is not a stream's ARN, which ends in /stream/TIME")),
        }
    }
}
