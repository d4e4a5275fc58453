//! Sorts a stream's records into events, records to set aside, and records to pass over.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use sparse_index_core::raw::RawEvent;
use sparse_index_update::stream::{Rejected, Verdict};

use crate::sources::{NoNewImages, Readers};

/// What Lambda sends. Each record is parsed by itself, so that a bad one fails alone.
#[derive(Deserialize)]
#[serde(expecting = "a stream's event, which has `Records` or `records`")]
pub struct Payload {
    #[serde(rename = "Records")]
    listed: Option<Vec<Box<RawValue>>>,
    /// Kafka's, by partition.
    records: Option<BTreeMap<String, Vec<Box<RawValue>>>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("this is not a stream's event, which has `Records` or `records`")]
    NoRecords,
    #[error(transparent)]
    NoNewImages(#[from] NoNewImages),
}

#[derive(Default)]
pub struct Batch {
    pub events: Vec<RawEvent>,
    /// The position of each event's record.
    pub event_positions: Vec<usize>,
    /// Why records must be set aside, by position.
    flaws: BTreeMap<usize, String>,
    records: Vec<Value>,
    /// One for each record.
    pub sequence_numbers: Vec<Option<String>>,
    /// When the first record that says so reached the stream.
    pub first_arrival: Option<Timestamp>,
}

impl Batch {
    pub fn sort(payload: Payload, readers: &Readers) -> Result<Batch, Unreadable> {
        let of_kafka = payload.records.map(|it| it.into_values().flatten().collect());
        let mut batch = Batch::default();
        for (position, json) in
            payload.listed.or(of_kafka).ok_or(Unreadable::NoRecords)?.iter().enumerate()
        {
            // What cannot be parsed is kept as text.
            let json = serde_json::from_str(json.get()).unwrap_or(json.get().into());
            let record = readers.read(batch.records.push_mut(json))?;
            batch.first_arrival = batch.first_arrival.or(record.arrived);
            batch.sequence_numbers.push(record.sequence_number);
            batch.flaws.extend(record.flaw.map(|reason| (position, reason)));
            batch.events.extend(record.events);
            batch.event_positions.resize(batch.events.len(), position);
        }
        Ok(batch)
    }

    /// Keeps only the events that are taken, given a verdict for each.
    pub fn obey(&mut self, verdicts: Vec<Verdict>) {
        let each = std::mem::take(&mut self.events)
            .into_iter()
            .zip(std::mem::take(&mut self.event_positions));
        for ((event, position), verdict) in each.zip(verdicts) {
            match verdict {
                Verdict::Taken => {
                    self.events.push(event);
                    self.event_positions.push(position);
                }
                Verdict::Erased => {}
                Verdict::Refused(reason) => _ = self.flaws.entry(position).or_insert(reason),
            }
        }
    }

    /// The records before position `end` to set aside, each with its position. One may also have
    /// events that count, which a redrive then repeats to no effect.
    pub fn rejected(&self, end: usize) -> (Vec<usize>, Vec<Rejected>) {
        let rejected = |(&at, reason): (&usize, &String)| {
            (at, Rejected { reason: reason.clone(), record: self.records[at].clone() })
        };
        self.flaws.range(..end).map(rejected).unzip()
    }

    /// Of the records before position `end`: their events, those to set aside, and those passed over.
    pub fn counts(&self, end: usize) -> [usize; 3] {
        let has_events = |at: &usize| self.event_positions.binary_search(at).is_ok();
        let ignored = (0..end).filter(|at| !has_events(at) && !self.flaws.contains_key(at));
        [
            self.event_positions.partition_point(|&at| at < end),
            self.flaws.range(..end).count(),
            ignored.count(),
        ]
    }
}
