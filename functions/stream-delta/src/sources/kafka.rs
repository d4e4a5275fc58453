//! A record of a Kafka topic.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::Value;
use sparse_index_ingest::Rules;
use sparse_index_store::{Clock, SystemClock};

use super::Record;

pub fn read(json: &Value, rules: &Rules) -> Record {
    // Any other kind of time is the producer's, and may lie long before the record came.
    let appended =
        json["timestamp"].as_i64().filter(|_| json["timestampType"] == "LOG_APPEND_TIME");
    let appended = appended.and_then(|it| Timestamp::from_millisecond(it).ok());
    let mut record = Record { arrived: appended.or(Some(SystemClock.now())), ..Record::default() };
    let place = format!("{} {} {}", json["topic"], json["partition"], json["offset"]);
    match json["value"].as_str().map(|value| BASE64_STANDARD.decode(value)) {
        // A tombstone removes its key, and what was removed leaves at the next full build.
        None if json["value"].is_null() => {}
        Some(Ok(data)) => {
            record.add_json(&data, (&place, json["offset"].as_u64().unwrap_or(0)), rules)
        }
        _ => record.flaw = Some("its value is not base64".to_owned()),
    }
    record
}
