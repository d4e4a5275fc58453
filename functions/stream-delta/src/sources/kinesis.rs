//! A record of a Kinesis stream, which the Kinesis Producer Library may have made of several.

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use prost::Message;
use serde_json::Value;
use sparse_index_ingest::Rules;

use super::{Record, from_seconds, version};

/// Begins an aggregated record. A protobuf message and its MD5 follow.
const MAGIC: [u8; 4] = [0xf3, 0x89, 0x9a, 0xc2];

#[derive(Message)]
struct Aggregated {
    #[prost(message, repeated, tag = "3")]
    records: Vec<UserRecord>,
}

#[derive(Message)]
struct UserRecord {
    #[prost(bytes = "vec", tag = "3")]
    data: Vec<u8>,
}

pub fn read(json: &Value, rules: &Rules) -> Record {
    let (own, number) = (&json["kinesis"], json["kinesis"]["sequenceNumber"].as_str());
    let mut record = Record {
        sequence_number: number.map(str::to_owned),
        arrived: from_seconds(&own["approximateArrivalTimestamp"]),
        ..Record::default()
    };
    match parts(&own["data"]) {
        Err(reason) => record.flaw = Some(reason.to_owned()),
        Ok(parts) => {
            for (at, data) in parts.iter().enumerate() {
                // `eventID` has the shard.
                let place = format!("{} {} {at}", json["eventID"], own["sequenceNumber"]);
                record.add_json(data, (&place, version(number)), rules);
            }
        }
    }
    record
}

fn parts(data: &Value) -> Result<Vec<Vec<u8>>, &'static str> {
    let data = data.as_str().and_then(|data| BASE64_STANDARD.decode(data).ok());
    let data = data.ok_or("its data is not base64")?;
    let Some(rest) = data.strip_prefix(&MAGIC) else { return Ok(vec![data]) };
    let message = rest.split_last_chunk::<16>().filter(|(it, sum)| Md5::digest(it)[..] == sum[..]);
    let message = message.and_then(|(message, _)| Aggregated::decode(message).ok());
    let records = message.ok_or("it is an aggregated record that is damaged")?.records;
    Ok(records.into_iter().map(|record| record.data).collect())
}
