//! What one record of each kind of stream comes to.

mod dynamodb;
mod kafka;
mod kinesis;

pub use dynamodb::NoNewImages;
use jiff::Timestamp;
use serde_json::{Value, value::RawValue};
use sparse_index_core::raw::RawEvent;
use sparse_index_ingest::{LineReader, Mapping, Rules, cells::place_identity};

/// How records become events.
pub struct Readers {
    /// For a table's items.
    pub mapping: Mapping,
    /// For the JSON of Kinesis and Kafka.
    pub rules: Rules,
}

#[derive(Default)]
pub struct Record {
    /// What tells Lambda to go on from here, if its trigger takes that.
    pub sequence_number: Option<String>,
    /// When it reached the stream.
    pub arrived: Option<Timestamp>,
    pub events: Vec<RawEvent>,
    /// Why some of it is not an event.
    pub flaw: Option<String>,
}

impl Readers {
    /// A record's own shape tells its kind, so a redrive needs nothing but the record.
    pub fn read(&self, json: &Value) -> Result<Record, NoNewImages> {
        let mut record = match json {
            _ if json["kinesis"].is_object() => kinesis::read(json, &self.rules),
            _ if json["offset"].is_number() => kafka::read(json, &self.rules),
            _ => dynamodb::read(json, &self.mapping)?,
        };
        record.events.iter_mut().for_each(|event| event.arrived = record.arrived);
        Ok(record)
    }
}

impl Record {
    /// Takes the events in some JSON: an object, or several in a row or in a list. `place` names it
    /// in its stream, and `version` grows along that.
    fn add_json(&mut self, data: &[u8], (place, version): (&str, u64), rules: &Rules) {
        let (mut reader, place) = (LineReader::new(rules), place_identity(place.as_bytes()));
        let data = data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data);
        for (object, position) in objects(data).into_iter().zip(0..) {
            match reader.read(object, place(position)) {
                Ok(mut event) => {
                    event.details.iter_mut().for_each(|details| details.version = version);
                    self.events.push(event);
                }
                Err(reason) => _ = self.flaw.get_or_insert(reason),
            }
        }
    }
}

/// Where the JSON is broken, each line stands for itself, so that the good ones count.
fn objects(data: &[u8]) -> Vec<&[u8]> {
    let values = serde_json::Deserializer::from_slice(data).into_iter::<&RawValue>();
    let Ok(values) = values.collect::<Result<Vec<_>, _>>() else {
        let lines = data.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        return lines.filter(|line| !line.is_empty()).collect();
    };
    let members =
        |value| serde_json::from_str(RawValue::get(value)).unwrap_or_else(|_| vec![value]);
    values.into_iter().flat_map(members).map(|value| value.get().as_bytes()).collect()
}

/// Keeps the order of sequence numbers, which are too long for any integer, except among close ones.
fn version(sequence_number: Option<&str>) -> u64 {
    sequence_number.and_then(|number| number.parse().ok()).map_or(1, f64::to_bits)
}

fn from_seconds(seconds: &Value) -> Option<Timestamp> {
    Timestamp::from_millisecond((seconds.as_f64()? * 1_000.0).round() as i64).ok()
}
