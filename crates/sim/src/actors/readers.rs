//! Query functions, warm and cold. Every answer that they give is judged.

use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

use jiff::SignedDuration;
use sparse_index_core::query::{QueryError, Request};
use sparse_index_service::query::{Reader, ReaderOptions};
use sparse_index_store::Control;

use crate::{
    Promise,
    dice::seconds,
    oracle::Answer,
    process::{Process, Role},
    store,
    story::TENANTS,
    world::World,
};

/// The last is longer than a reader may trust an epoch for.
const POINTER_TTLS: [SignedDuration; 4] = [seconds(0), seconds(5), seconds(40), seconds(100)];

/// Each is of the whole horizon, and the first of every shorter window too.
const QUESTIONS: [&str; 4] = [
    // All that sets know of a tenant.
    r#""op": "sets", "days": [1, 2, 3, 4, 5]"#,
    // How often timelines have each single event.
    r#""op": "frequency", "days": 5, "by": "record", "limit": 1000"#,
    // The same thing twice, which repeats and paths answer while nothing has been streamed.
    r#""op": "count", "days": 5, "where": {"event": "View", "at_least": 2}"#,
    r#""op": "funnel", "days": 5, "steps": ["View", "View"]"#,
];

static REQUESTS: LazyLock<[[Request; QUESTIONS.len()]; TENANTS.len()]> = LazyLock::new(|| {
    let request = |tenant, question| format!(r#"{{"tenant": "{tenant}", {question}}}"#);
    let parse = |json: String| Request::parse(json.as_bytes(), None).unwrap();
    TENANTS.map(|tenant| QUESTIONS.map(|question| parse(request(tenant, question))))
});

pub struct Readers {
    world: Arc<World>,
    warm: [Reader; 2],
    /// It knows of no stream, and so follows the pointer.
    batch_only: Reader,
}

impl Readers {
    pub fn new(world: &Arc<World>) -> Arc<Readers> {
        let warm = [reader(world, true), reader(world, true)];
        Arc::new(Readers { world: world.clone(), warm, batch_only: reader(world, false) })
    }

    pub async fn ask(self: Arc<Self>) {
        let dice = &self.world.dice;
        let tenants = dice.pick(&[0..1, 0..1, 0..2, 1..3]);
        let requests = &self.requests(tenants, dice.pick(&[0..1, 0..1, 0..2, 1..2, 2..4]));
        match dice.number(..12) {
            0 => self.check(&self.batch_only, requests, false).await,
            1 => self.check(&reader(&self.world, true), requests, true).await,
            other => self.check(&self.warm[other % 2], requests, other > 2).await,
        }
    }

    fn requests(&self, tenants: Range<usize>, questions: Range<usize>) -> Vec<&'static Request> {
        let questions = if self.world.story.plot.has_timelines { questions } else { 0..1 };
        REQUESTS[tenants].iter().flat_map(|own| &own[questions.clone()]).collect()
    }

    /// Asks a warm and a cold reader about every tenant, once no reader can be behind.
    pub async fn audit(&self) {
        self.world.time.sleep(POINTER_TTLS[3] * 2).await;
        self.world.state().ledger.has_settled = true;
        let requests = &self.requests(0..TENANTS.len(), 0..2);
        self.check(&self.warm[0], requests, true).await;
        self.check(&reader(&self.world, true), requests, true).await;
        self.world.state().ledger.has_settled = false;
    }

    async fn check(&self, reader: &Reader, questions: &[&Request], live: bool) {
        let (world, asked) = (&*self.world, self.world.time.now());
        let requests = Vec::from_iter(questions.iter().map(|&it| Request { live, ..it.clone() }));
        let snapshot = reader.fetch(&Vec::from_iter(&requests)).await;
        let control = &world.memory.read().await.unwrap();
        let judged = snapshot.and_then(|snapshot| {
            requests.iter().try_for_each(|request| {
                let response = &snapshot.answer(request)?;
                Answer { world, control, asked, request, response }.judge();
                Ok(())
            })
        });
        let has_settled = world.state().ledger.has_settled;
        match judged {
            Ok(()) => {}
            Err(QueryError::Store(_)) if !has_settled => {}
            Err(QueryError::NoIndex) if !has_settled || control.active.is_none() => {}
            Err(QueryError::NotBuilt(_)) if world.story.plot.upgrades => {}
            Err(error) => {
                world.violate(Promise::WholeGeneration, format!("a query fails: {error}"))
            }
        }
    }
}

fn reader(world: &Arc<World>, has_deltas: bool) -> Reader {
    let (store, live, clock) = store::of(&Process::start(world, Role::Query));
    let options = ReaderOptions {
        cache_bytes: world.dice.pick(&[0, 1 << 20, 1 << 20]),
        pointer_ttl: world.dice.pick(&POINTER_TTLS),
    };
    Reader::new(store.generations, store.tables, store.control, clock, options)
        .with_deltas(has_deltas.then_some(live.deltas))
}
