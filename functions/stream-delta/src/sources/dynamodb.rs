//! A record of a table's stream: one change to one item.

use serde_json::Value;
use sparse_index_core::raw::RawEvent;
use sparse_index_ingest::{Mapping, cells::place_identity};

use super::{Record, from_seconds, version};

#[derive(Debug, thiserror::Error)]
#[error(
    "the stream's view type is {0}, so its records lack the items; give the table a stream of \
     NEW_IMAGE or NEW_AND_OLD_IMAGES, deploy with that one, and build again"
)]
pub struct NoNewImages(String);

pub fn read(record: &Value, mapping: &Mapping) -> Result<Record, NoNewImages> {
    let change = &record["dynamodb"];
    if let Some(view @ ("KEYS_ONLY" | "OLD_IMAGE")) = change["StreamViewType"].as_str() {
        return Err(NoNewImages(view.to_owned()));
    }
    let outcome = event(record, mapping);
    Ok(Record {
        sequence_number: change["SequenceNumber"].as_str().map(str::to_owned),
        arrived: from_seconds(&change["ApproximateCreationDateTime"]),
        flaw: outcome.as_ref().err().cloned(),
        events: outcome.into_iter().flatten().collect(),
    })
}

fn event(record: &Value, mapping: &Mapping) -> Result<Option<RawEvent>, String> {
    let (change, kind) = (&record["dynamodb"], record["eventName"].as_str());
    let mut event = match (kind, &change["NewImage"]) {
        // Expiry by TTL is a removal too. What was removed leaves at the next full build.
        (Some("REMOVE"), _) => return Ok(None),
        (Some("INSERT" | "MODIFY"), item @ Value::Object(_)) => {
            mapping.read(item, change.get("Keys")).map_err(|invalid| invalid.to_string())?
        }
        (Some("INSERT" | "MODIFY"), _) => return Err("it has no new image".to_owned()),
        _ => return Err("it is not a record of DynamoDB Streams, Kinesis or Kafka".to_owned()),
    };
    if let Some(details) = event.as_mut().and_then(|event| event.details.as_mut()) {
        if !details.id.is_some() {
            details.id = place_identity(change.to_string().as_bytes())(0);
        } else if kind == Some("MODIFY") {
            (details.id, details.version) =
                (details.id.moving(true), version(change["SequenceNumber"].as_str()));
        }
    }
    Ok(event)
}
