//! A live index with a stream whose journal expires, and every event that it has acknowledged.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::{Value, json};
use sparse_index_build::Options;
use sparse_index_core::{Day, EventTime, GenerationId, manifest::Summary, raw::RawEvent};
use sparse_index_service::query::{Reader, ReaderOptions};
use sparse_index_store::{Clock, Source, Store, StreamSource, control::ControlState};
use sparse_index_testkit::{
    Build, Event, HORIZON_DAYS, ManualClock, Memory, MemoryLive, START, ask, random_events,
};
use sparse_index_update::{
    activation::{Next, Run},
    fold::{Fold, FoldError, Folding},
    stream::{Stream, StreamOptions, journal},
};

pub const HOUR: SignedDuration = SignedDuration::from_hours(1);
pub const RETENTION: SignedDuration = SignedDuration::from_hours(48);
const TENANT: &str = "shoes";

#[derive(Clone)]
pub struct World {
    pub store: Store,
    pub live: MemoryLive,
    pub clock: Arc<ManualClock>,
    pub built_at: Timestamp,
    events: Vec<Event>,
}

impl World {
    pub async fn new() -> World {
        let live = MemoryLive::default();
        let stream = Some(StreamSource { enabled: START - HOUR, retention: RETENTION });
        let source = Source { id: "stream".to_owned(), stream, lanes: 1 };
        let store = Store { live: Some(live.live(source)), ..Memory::default().store() };
        let events = random_events(1, &[TENANT], 8);
        let world = World { store, live, clock: ManualClock::new(), built_at: START, events };
        world.build().upload(&world.store).await;
        world.settle().await;
        world
    }

    /// A full build of what has been acknowledged.
    pub fn build(&self) -> Build {
        self.build_from(&self.events)
    }

    /// The same with timelines, by the real builder.
    pub fn build_with_timelines(&self) -> Build {
        let rows = self
            .events
            .iter()
            .map(|it| format!("{TENANT},{},\"{}\",{}\n", it.user, it.name, it.day));
        let options = Options {
            as_of: Some(self.today()),
            horizon_days: HORIZON_DAYS,
            complete_until: Some(self.clock.now()),
            ..Options::default()
        };
        let csv = "tenant,user_id,event,dt\n".to_owned() + &String::from_iter(rows);
        Build::of_file(GenerationId::new(self.clock.now(), 0), csv, &options)
    }

    /// A full build of these events, and one more.
    pub fn build_from(&self, events: &[Event]) -> Build {
        let summary = Summary {
            as_of: self.today(),
            complete_until: Some(self.clock.now()),
            ..sparse_index_testkit::summary(GenerationId::new(self.clock.now(), 0))
        };
        Build::covering(summary, [events, &self.events[..1]].concat())
    }

    /// An event that reaches the source now, dated so many days after today.
    pub fn arrive(&self, user: u8, name: &str, days: i32) -> RawEvent {
        let event = Event { day: Day(self.today().0 + days), ..Event::new(TENANT, user, name, 0) };
        RawEvent { arrived: Some(self.clock.now()), ..event.to_raw() }
    }

    pub async fn stream(&mut self, events: &[RawEvent]) {
        self.redeliver(events).await;
        self.events.extend(events.iter().map(|event| match event.time {
            EventTime::Date(day) => {
                Event { day, ..Event::new(TENANT, &event.user, &event.name, 0) }
            }
            time => panic!("{time:?}"),
        }));
    }

    /// Streams events that must change nothing.
    pub async fn redeliver(&self, events: &[RawEvent]) {
        let seed = self.live.content().journal.len() as u64;
        let options = StreamOptions { recent_users: 100, ..StreamOptions::new(1 << 20, seed) };
        let live = self.store.live.as_ref().unwrap();
        Stream::new(&self.store, live, self.clock.clone(), options).ingest(events).await.unwrap();
    }

    pub fn pass(&self, time: SignedDuration) {
        self.clock.advance(time);
        let expired = journal::prefix(self.clock.now() - RETENTION);
        self.live.content().journal.retain(|key, _| *key > expired);
    }

    pub async fn fold(&self) -> Result<Folding, FoldError> {
        self.fold_with(|fold| fold).await
    }

    pub async fn fold_with(&self, change: impl FnOnce(Fold) -> Fold) -> Result<Folding, FoldError> {
        let scratch = tempfile::tempdir().unwrap();
        let fold = Fold {
            store: self.store.clone(),
            clock: self.clock.clone(),
            deadline: self.clock.now() + SignedDuration::from_mins(15),
            scratch: scratch.path().to_owned(),
            disk_bytes: 1 << 30,
            memory_bytes: 128 << 20,
            threads: 2,
        };
        change(fold).run().await
    }

    /// Streams an event and folds in each of some hours. Gives the last fold, which is active.
    pub async fn fold_for(&mut self, hours: u8) -> GenerationId {
        for user in 0..hours {
            let event = self.arrive(user, &format!("At {}", self.clock.now()), 0);
            self.stream(&[event]).await;
            self.pass(HOUR);
            let folding = self.fold().await.unwrap();
            self.settle().await;
            assert_eq!(self.active().await, folding.generation);
        }
        self.active().await
    }

    pub fn run(&self) -> Run {
        Run {
            store: self.store.clone(),
            clock: self.clock.clone(),
            owner: "test".to_owned(),
            deadline: None,
            max_shrink_percent: 100,
        }
    }

    /// Runs the loader and swap until neither has anything to do.
    pub async fn settle(&self) {
        while self.run().swap().await.unwrap().next != Next::Idle {
            self.run().load().await.unwrap();
        }
        self.pass(SignedDuration::from_secs(1));
    }

    pub async fn state(&self) -> ControlState {
        self.store.control.read().await.unwrap()
    }

    pub async fn active(&self) -> GenerationId {
        self.state().await.active.unwrap().summary.generation
    }

    /// Asks a reader that has cached nothing.
    pub async fn ask(&self, request: &Value) -> Value {
        let Store { generations, tables, control, .. } = self.store.clone();
        let options = ReaderOptions { cache_bytes: 0, pointer_ttl: SignedDuration::ZERO };
        let reader = Reader::new(generations, tables, control, self.clock.clone(), options)
            .with_deltas(self.store.live.clone().map(|live| live.deltas));
        ask(&reader, request).await
    }

    /// Compares the sets of several windows with a scan, either live or of the generation alone.
    pub async fn assert_exact(&self, live: bool) {
        let days = [1, 7, HORIZON_DAYS];
        let request =
            json!({"op": "sets", "tenant": TENANT, "days": days, "limit": 999, "live": live});
        let response = self.ask(&request).await;
        assert_eq!(response["live"], live, "{response}");
        for result in response["results"].as_array().unwrap() {
            let first: Day = result["from"].as_str().unwrap().parse().unwrap();
            let mut users = BTreeMap::<&str, BTreeSet<&str>>::new();
            for event in self.events.iter().filter(|it| (first..=self.today()).contains(&it.day)) {
                users.entry(&event.user).or_default().insert(&event.name);
            }
            let mut expected = BTreeMap::new();
            users
                .values()
                .for_each(|set| *expected.entry(json!(set).to_string()).or_insert(0) += 1);
            let sets = result["sets"].as_array().unwrap().iter();
            let found = sets.map(|set| (set["events"].to_string(), set["users"].as_u64().unwrap()));
            assert_eq!(found.collect::<BTreeMap<_, _>>(), expected, "since {first}");
        }
    }

    fn today(&self) -> Day {
        self.clock.today(&TimeZone::UTC)
    }
}
