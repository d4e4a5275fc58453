use serde_json::json;
use sparse_index_service::query::Reader;
use sparse_index_testkit::{Build, Event, Latency, LiveIndex, Memory, ask, generation_id};
use sparse_index_update::stream::{Applied, Stream};

pub const TENANT: &str = "shoes";

pub fn stored(built: &[Event]) -> Memory {
    let memory = Memory::default();
    memory.add(&Build::new(generation_id(1), built.to_vec()));
    memory
}

pub async fn index_of(built: &[Event]) -> LiveIndex {
    LiveIndex::new(&stored(built), 1, Latency::default()).await
}

pub async fn send(writer: &Stream, events: &[Event]) -> Applied {
    writer.ingest(&Vec::from_iter(events.iter().map(Event::to_raw))).await.unwrap()
}

/// The reader's answer is live, and what brute force gives over all of `events`.
pub async fn assert_exact(reader: &Reader, events: &[&[Event]]) {
    let request = json!({"op": "sets", "tenant": TENANT, "days": [1, 7, 30], "limit": 1000});
    let response = ask(reader, &request).await;
    assert_eq!(response["live"], true, "{response}");
    let expected = Build::new(generation_id(1), events.concat()).expected(&request);
    assert_eq!(response["results"], expected["results"]);
}
