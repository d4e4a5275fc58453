//! An index in memory, with readers that check every state that it passes through.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
};

use jiff::SignedDuration;
use serde_json::{Value, json};
use sparse_index_core::{
    GenerationId,
    query::{Budget, QueryError},
};
use sparse_index_service::{
    Status,
    query::{Batch, Reader, ReaderOptions},
};
use sparse_index_store::{Clock, Store, control::ControlState};
use sparse_index_testkit::{Build, Faults, ManualClock, Memory, generation_id, random_events};
use sparse_index_update::activation::{DEFAULT_MAX_SHRINK_PERCENT, Next, Run};
use tokio::sync::Mutex;

pub const TENANTS: [&str; 4] = ["a", "b", "c", "d"];
pub const AMPLE: SignedDuration = SignedDuration::from_mins(15);
/// So little time that a run checkpoints after every step.
pub const SCANT: SignedDuration = SignedDuration::from_secs(1);
pub const SCHEDULE: SignedDuration = SignedDuration::from_mins(5);

/// The `n`-th build. Each lacks another tenant, and no two in a row give the same answers.
pub fn build(n: u32) -> Build {
    static CONTENTS: LazyLock<[Build; 4]> = LazyLock::new(|| {
        [0, 1, 2, 3].map(|absent| {
            let mut tenants = TENANTS.to_vec();
            tenants.remove(absent);
            Build::new(generation_id(0), random_events(absent as u64, &tenants, 4))
        })
    });
    CONTENTS[n as usize % 4].renamed(generation_id(n))
}

pub fn reader(
    store: &Store,
    clock: &Arc<ManualClock>,
    cache_bytes: u64,
    ttl: SignedDuration,
) -> Reader {
    let options = ReaderOptions { cache_bytes, pointer_ttl: ttl };
    Reader::new(
        store.generations.clone(),
        store.tables.clone(),
        store.control.clone(),
        clock.clone(),
        options,
    )
}

pub fn question(tenant: &str) -> Value {
    json!({"op": "sets", "tenant": tenant, "days": [7, 30]})
}

/// The JSON response to a batch with the [`question`] about each tenant.
pub async fn ask(reader: &Reader, tenants: &[&str]) -> Result<Vec<u8>, QueryError> {
    let mut batch = Batch::default();
    tenants
        .iter()
        .for_each(|tenant| batch.push(question(tenant).to_string().as_bytes(), |_| Ok(())));
    Ok(batch.to_json(&batch.fetch(reader).await?, usize::MAX, &Budget::unlimited()).unwrap())
}

pub fn responses(json: &[u8]) -> Vec<Value> {
    serde_json::from_value(serde_json::from_slice::<Value>(json).unwrap()["responses"].take())
        .unwrap()
}

#[derive(Clone)]
pub struct World {
    pub memory: Memory,
    pub clock: Arc<ManualClock>,
    audit: Arc<Mutex<Audit>>,
}

struct Audit {
    /// One follows the pointer. The other never polls, so it reads tables while they are refilled.
    readers: [Reader; 2],
    /// The builds that may go live.
    valid: Vec<Build>,
    checked_responses: HashSet<Vec<u8>>,
    checked_writes: u64,
}

impl World {
    /// An index in which these builds went live, one after another.
    pub async fn after(builds: impl IntoIterator<Item = u32>) -> World {
        let world = World::on(Memory::default(), Vec::new());
        for n in builds {
            world.upload(&build(n)).await;
            world.assert_settles_on(n).await;
        }
        world
    }

    pub async fn fork(&self) -> World {
        World::on(self.memory.fork(), self.audit.lock().await.valid.clone())
    }

    fn on(memory: Memory, valid: Vec<Build>) -> World {
        let clock = ManualClock::new();
        let ttls = [SignedDuration::ZERO, SignedDuration::MAX];
        let readers = ttls.map(|ttl| reader(&memory.store(), &clock, 0, ttl));
        let audit = Audit { readers, valid, checked_responses: HashSet::new(), checked_writes: 0 };
        World { memory, clock, audit: Arc::new(Mutex::new(audit)) }
    }

    pub async fn upload(&self, build: &Build) {
        self.audit.lock().await.valid.push(build.clone());
        build.upload(&self.memory.store()).await;
    }

    /// Uploads a build that readers must never see.
    pub async fn upload_invalid(&self, build: &Build) {
        build.upload(&self.memory.store()).await;
    }

    pub fn run(&self) -> Run {
        self.run_with(&Faults::default(), AMPLE)
    }

    /// A new invocation. The readers ask before each of its storage calls.
    pub fn run_with(&self, faults: &Faults, time: SignedDuration) -> Run {
        let world = self.clone();
        let audited = faults.clone().yielding(move |_| {
            let world = world.clone();
            // A prefetch that was suspended in the audit would keep its lock from the whole run.
            tokio::task::unconstrained(async move { world.audit().await })
        });
        Run {
            store: audited.over(&self.memory.store()),
            clock: self.clock.clone(),
            owner: fastrand::u64(..).to_string(),
            deadline: Some(self.clock.now() + time),
            max_shrink_percent: DEFAULT_MAX_SHRINK_PERCENT,
        }
    }

    /// Runs swap, then each run that is handed on to, until one fails or none is called for.
    pub async fn reconcile(&self, faults: &Faults, time: SignedDuration) -> Option<Next> {
        let mut next = Next::Swap;
        for _ in 0..100 {
            let run = self.run_with(faults, time);
            let report = match next {
                Next::Load => run.load().await,
                Next::Swap => run.swap().await,
                Next::Idle | Next::Busy => return Some(next),
            };
            next = report.ok()?.next;
        }
        panic!("runs hand on for ever: {:?}", self.state().await);
    }

    /// Scheduled swaps alone make build `n` active and published, and leave nothing to do.
    pub async fn assert_settles_on(&self, n: u32) {
        let mut schedules = 0..5;
        while self.reconcile(&Faults::default(), AMPLE).await != Some(Next::Idle) {
            assert!(schedules.next().is_some(), "stuck: {:?}", self.state().await);
            self.clock.advance(SCHEDULE);
        }
        self.audit().await;
        let state = self.state().await;
        let active = state.active.as_ref().unwrap();
        assert_eq!(*active.generation(), generation_id(n), "{state:#?}");
        let control = self.memory.store().control;
        let mut polls = 0..3;
        while control.published().await.unwrap() != state.active {
            assert!(polls.next().is_some(), "the pointer is stale");
        }
    }

    pub async fn state(&self) -> ControlState {
        self.memory.store().control.read().await.unwrap()
    }

    pub async fn stored(&self) -> Vec<GenerationId> {
        self.memory.store().generations.list().await.unwrap()
    }

    pub async fn assert_refused(&self, n: u32, because: &str) {
        let refused = Status::new(self.state().await, self.clock.now()).refused;
        let refusal = refused.iter().find(|refusal| refusal.generation == generation_id(n));
        assert!(refusal.is_some_and(|r| r.reason.contains(because)), "{because}: {refused:?}");
    }

    /// Each reader gets one whole valid generation, as by brute force, and no error.
    async fn audit(&self) {
        let audit = &mut *self.audit.lock().await;
        let writes = self.memory.writes();
        if std::mem::replace(&mut audit.checked_writes, writes) == writes
            || self.state().await.active.is_none()
        {
            return;
        }
        for reader in &audit.readers {
            let json = ask(reader, &TENANTS).await.unwrap();
            if audit.checked_responses.insert(json.clone()) {
                let responses = responses(&json);
                let is_named = |build: &&Build| responses[0]["generation"] == build.id().as_str();
                let Some(build) = audit.valid.iter().find(is_named) else {
                    panic!("not from a valid generation: {}", responses[0]);
                };
                for (tenant, response) in TENANTS.iter().zip(&responses) {
                    build.assert_answers(&question(tenant), response);
                }
            }
        }
    }
}
