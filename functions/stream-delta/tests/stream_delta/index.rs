use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::{Value, json};
use sparse_index_build::Options;
use sparse_index_core::GenerationId;
use sparse_index_service::query::{Reader, ReaderOptions};
use sparse_index_store::{Clock, SystemClock};
use sparse_index_testkit::{
    Build, ask,
    aws::{FakeAws, Function, event},
    random_events,
};
use sparse_index_update::activation::Run;

const SAMPLE_TIME: &str = "1782820800";

pub struct Index {
    pub aws: FakeAws,
    pub function: Function,
    reader: Reader,
}

impl Index {
    /// A live index whose generation has no user in the last week.
    pub async fn start(variables: &[(&str, &str)]) -> Index {
        let id = GenerationId::new(SystemClock.now(), 1);
        Index::of(Build::new(id, random_events(1, &["12345"], 20)), variables).await
    }

    /// The same with timelines, values and the property `campaign`.
    pub async fn with_timelines(variables: &[(&str, &str)]) -> Index {
        let settings = json!({"property": ["campaign"], "value-column": ["price"]});
        // The samples' events stay in this horizon for ten years.
        let options = Options {
            rows: serde_json::from_value(settings).unwrap(),
            horizon_days: 3_650,
            ..Options::default()
        };
        let rows = "tenant,user_id,event,dt,campaign,price\n12345,old,View,2026-06-30,,\n";
        let id = GenerationId::new(SystemClock.now() - SignedDuration::from_mins(2), 1);
        Index::of(Build::of_file(id, rows.to_owned(), &options), variables).await
    }

    async fn of(mut build: Build, variables: &[(&str, &str)]) -> Index {
        let aws = FakeAws::with_stream().await;
        let (stack, clock) = (aws.stack().await, Arc::new(SystemClock));
        let run = Run {
            store: stack.store(),
            clock: clock.clone(),
            owner: "test".to_owned(),
            deadline: None,
            max_shrink_percent: 50,
        };
        build.manifest.summary.complete_until = Some(build.id().started());
        build.upload(&run.store).await;
        run.load().await.unwrap();
        run.swap().await.unwrap();

        let options = ReaderOptions { cache_bytes: 1 << 20, pointer_ttl: SignedDuration::ZERO };
        let reader =
            Reader::new(stack.generations(), stack.tables(), stack.control(), clock, options);
        let function = Function::start(env!("CARGO_BIN_EXE_stream-delta"), &aws, variables).await;
        Index { aws, function, reader: reader.with_deltas(stack.deltas()) }
    }

    /// The sequence numbers that the function asks to have again.
    pub async fn send(&mut self, records: &[Value]) -> Result<Vec<Value>, String> {
        let reply = self.function.invoke(&json!({"Records": records})).await?;
        assert_eq!(reply.as_object().unwrap().len(), 1, "{reply}");
        let failures = reply["batchItemFailures"].as_array().unwrap().iter();
        Ok(failures.map(|failure| failure["itemIdentifier"].clone()).collect())
    }

    /// The last week's users who did all of `events`.
    pub async fn users(&self, tenant: &str, events: &[&str]) -> u64 {
        let result = self.ask(json!({"tenant": tenant, "days": 7, "all": events})).await;
        result["users"].as_u64().unwrap()
    }

    /// The first result of a live answer.
    pub async fn ask(&self, request: Value) -> Value {
        let mut response = ask(&self.reader, &request).await;
        assert_eq!(response["live"], true, "{response}");
        response["results"][0].take()
    }

    /// Every line of the objects under a prefix.
    pub fn lines(&self, prefix: &str) -> Vec<Value> {
        let objects = self.aws.state().objects.clone().into_iter();
        let found = objects.filter(|(key, _)| key.starts_with(prefix));
        let unpacked = |(key, content): (String, Vec<u8>)| match key.ends_with(".zst") {
            true => zstd::decode_all(&content[..]).unwrap(),
            false => content,
        };
        let content: Vec<u8> = found.flat_map(unpacked).collect();
        serde_json::Deserializer::from_slice(&content).into_iter().map(Result::unwrap).collect()
    }

    pub fn reasons(&self) -> Vec<Value> {
        self.lines("rejected/").iter().map(|line| line["reason"].clone()).collect()
    }
}

/// A sample, as if its records had come a minute ago.
pub fn recent(name: &str) -> Value {
    let time = (SystemClock.now().as_second() - 60).to_string();
    serde_json::from_str(&event(name).to_string().replace(SAMPLE_TIME, &time)).unwrap()
}
