//! Sorts a stream's records into events, records to set aside, and records to pass over.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use sparse_index_core::raw::RawEvent;
use sparse_index_ingest::Mapping;
use sparse_index_update::stream::Rejected;

/// What Lambda sends. Each record is parsed by itself, so that a bad one fails alone.
#[derive(Deserialize)]
#[serde(expecting = "a DynamoDB stream's event, which has `Records`")]
pub struct Payload {
    #[serde(rename = "Records")]
    records: Vec<Box<RawValue>>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the stream's view type is {0}, so its records lack the items; give the table a stream of \
     NEW_IMAGE or NEW_AND_OLD_IMAGES, deploy with that one, and build again"
)]
pub struct NoNewImages(String);

#[derive(Default)]
pub struct Batch {
    pub events: Vec<RawEvent>,
    /// The position of each event's record.
    pub event_positions: Vec<usize>,
    pub rejected: Vec<Rejected>,
    /// The position of each rejected record.
    pub rejected_positions: Vec<usize>,
    /// One for each record.
    pub sequence_numbers: Vec<Option<String>>,
    /// When the first record that says so reached the stream.
    pub first_arrival: Option<Timestamp>,
}

impl Batch {
    pub fn sort(payload: &Payload, mapping: &Mapping) -> Result<Batch, NoNewImages> {
        let mut batch = Batch::default();
        for (position, json) in payload.records.iter().enumerate() {
            // What cannot be parsed is kept as text.
            let record: Value = serde_json::from_str(json.get()).unwrap_or(json.get().into());
            let change = &record["dynamodb"];
            if let Some(view @ ("KEYS_ONLY" | "OLD_IMAGE")) = change["StreamViewType"].as_str() {
                return Err(NoNewImages(view.to_owned()));
            }
            let arrived = arrival(&change["ApproximateCreationDateTime"]);
            batch.first_arrival = batch.first_arrival.or(arrived);
            batch.sequence_numbers.push(change["SequenceNumber"].as_str().map(str::to_owned));
            match event(&record, mapping) {
                Ok(None) => {}
                Ok(Some(event)) => {
                    batch.events.push(RawEvent { arrived, ..event });
                    batch.event_positions.push(position);
                }
                Err(reason) => {
                    batch.rejected.push(Rejected { reason, record });
                    batch.rejected_positions.push(position);
                }
            }
        }
        Ok(batch)
    }
}

fn event(record: &Value, mapping: &Mapping) -> Result<Option<RawEvent>, String> {
    match (record["eventName"].as_str(), &record["dynamodb"]["NewImage"]) {
        // Expiry by TTL is a removal too. What was removed leaves at the next full build.
        (Some("REMOVE"), _) => Ok(None),
        (Some("INSERT" | "MODIFY"), item @ Value::Object(_)) => {
            mapping.read(item).map_err(|invalid| invalid.to_string())
        }
        (Some("INSERT" | "MODIFY"), _) => Err("it has no new image".to_owned()),
        _ => Err("it is not a record of a DynamoDB stream".to_owned()),
    }
}

fn arrival(seconds: &Value) -> Option<Timestamp> {
    Timestamp::from_second(seconds.as_f64()? as i64).ok()
}
