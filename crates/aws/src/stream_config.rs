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

/// That of a table's stream ends in its label, which is the time in UTC at which it was turned on.
/// Kinesis and Kafka have had every event that reached them, and a topic has a name of ours.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
struct StreamArn {
    text: String,
    enabled: Timestamp,
}

impl TryFrom<String> for StreamArn {
    type Error = String;

    fn try_from(text: String) -> Result<StreamArn, String> {
        if text.starts_with("kafka:") || text.split(':').nth(2) == Some("kinesis") {
            return Ok(StreamArn { text, enabled: Timestamp::UNIX_EPOCH });
        }
        let label = text.rsplit_once("/stream/").map(|(_, label)| label.trim_end_matches('Z'));
        let time = label.and_then(|label| label.parse::<DateTime>().ok());
        match time.and_then(|time| Offset::UTC.to_timestamp(time).ok()) {
            Some(enabled) => Ok(StreamArn { text, enabled }),
            None => Err(format!("{text} is not a stream's ARN, which ends in /stream/TIME")),
        }
    }
}
