//! Query functions, warm and cold. Every answer that they give is judged.

use std::sync::{Arc, LazyLock};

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
    story::{HORIZON_DAYS, TENANTS},
    world::World,
};

/// The last is longer than a reader may trust an epoch for.
const POINTER_TTLS: [SignedDuration; 4] = [seconds(0), seconds(5), seconds(40), seconds(100)];

/// The sets of every window are all that an index knows of a tenant.
static QUESTIONS: LazyLock<[Request; TENANTS.len()]> = LazyLock::new(|| {
    let days = Vec::from_iter(1..=HORIZON_DAYS);
    TENANTS.map(|tenant| {
        let json = format!(r#"{{"op": "sets", "tenant": "{tenant}", "days": {days:?}}}"#);
        Request::parse(json.as_bytes(), None).unwrap()
    })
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
        match dice.number(..12) {
            0 => self.check(&self.batch_only, &QUESTIONS[tenants], false).await,
            1 => self.check(&reader(&self.world, true), &QUESTIONS[tenants], true).await,
            other => self.check(&self.warm[other % 2], &QUESTIONS[tenants], other > 2).await,
        }
    }

    /// Asks a warm and a cold reader about every tenant, once no reader can be behind.
    pub async fn audit(&self) {
        self.world.time.sleep(POINTER_TTLS[3] * 2).await;
        self.world.state().ledger.has_settled = true;
        self.check(&self.warm[0], &*QUESTIONS, true).await;
        self.check(&reader(&self.world, true), &*QUESTIONS, true).await;
        self.world.state().ledger.has_settled = false;
    }

    async fn check(&self, reader: &Reader, questions: &[Request], live: bool) {
        let (world, asked) = (&*self.world, self.world.time.now());
        let requests = Vec::from_iter(questions.iter().map(|it| Request { live, ..it.clone() }));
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
