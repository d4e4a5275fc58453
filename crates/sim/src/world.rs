//! All that one run shares: the storage, the time, the chance of each fault, and the record.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, MutexGuard},
    thread::{self, ThreadId},
};

use futures::FutureExt;
use jiff::Timestamp;
use sparse_index_core::{GenerationId, manifest::Summary};
use sparse_index_store::ItemKey;
use sparse_index_testkit::{Memory, MemoryLive};
use tokio::task::JoinHandle;

use crate::{
    Outcome, Plant, Promise, Seen, Violation, dice::Dice, oracle::Ledger, plant::Planting,
    story::Story, timeline::Timeline,
};

/// The chance of each fault at a call that it can strike.
#[derive(Clone, Copy, Default)]
pub struct Weather {
    pub kill: f64,
    pub stall: f64,
    pub throttle: f64,
    /// The caller of a write is told that it failed, though it lands.
    pub ambiguity: f64,
    /// A transaction or a read is spread over time.
    pub tearing: f64,
    /// A batch is delayed, repeated or overtaken.
    pub disorder: f64,
}

impl Weather {
    /// Each seed goes without some faults, which lets the others reach further.
    fn draw(dice: &Dice) -> Weather {
        let around = |usual: f64| usual * dice.pick(&[0.0, 1.0, 1.0, 3.0]);
        Weather {
            kill: around(0.004),
            stall: around(0.02),
            throttle: around(0.005),
            ambiguity: around(0.02),
            tearing: around(0.25),
            disorder: around(0.1),
        }
    }
}

pub struct World {
    pub story: Arc<Story>,
    pub dice: Dice,
    pub time: Timeline,
    pub memory: Memory,
    pub live: MemoryLive,
    pub planting: Option<Planting>,
    is_tracing: bool,
    thread: ThreadId,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub weather: Weather,
    pub ledger: Ledger,
    /// The items that a transaction under way has yet to write.
    pub locked: BTreeSet<ItemKey>,
    /// When each batch of the journal was stored.
    pub journalled: Vec<(Timestamp, String)>,
    /// Every generation that was ever stored, and the number of the edition that it comes from.
    pub generations: BTreeMap<GenerationId, (Summary, usize)>,
    pub processes: u32,
    outcome: Outcome,
    tasks: Vec<JoinHandle<()>>,
}

impl World {
    pub fn new(story: Arc<Story>, seed: u64, plant: Option<Plant>, is_tracing: bool) -> Arc<World> {
        let dice = Dice::new(seed);
        let (weather, ledger) = (Weather::draw(&dice), Ledger::new(story.records.len()));
        Arc::new(World {
            story,
            dice,
            time: Timeline::new(),
            memory: Memory::default(),
            live: MemoryLive::default(),
            planting: plant.map(Planting::new),
            is_tracing,
            thread: thread::current().id(),
            state: Mutex::new(State { weather, ledger, ..State::default() }),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Time stands still while a build runs on threads of its own, so they cannot wait.
    pub fn is_within_a_build(&self) -> bool {
        thread::current().id() != self.thread
    }

    pub fn has_plant(&self, plant: Plant) -> bool {
        self.planting.as_ref().is_some_and(|planting| planting.plant == plant)
    }

    /// Whether a fault strikes now.
    pub fn strikes(&self, fault: impl FnOnce(&Weather) -> f64) -> bool {
        let probability = fault(&self.state().weather);
        self.dice.chance(probability)
    }

    pub fn saw(&self, seen: Seen) {
        self.saw_times(seen, 1);
    }

    pub fn saw_times(&self, seen: Seen, times: u64) {
        self.state().outcome.coverage.add(seen, times);
        if seen != Seen::Call && times > 0 {
            self.note(format_args!("  ({seen:?})"));
        }
    }

    pub fn calls(&self) -> u64 {
        self.state().outcome.coverage.count(Seen::Call)
    }

    pub fn note(&self, step: fmt::Arguments<'_>) {
        if self.is_tracing {
            let line = format!("{:.3} {step}", self.time.now());
            self.state().outcome.trace.push(line);
        }
    }

    pub fn violate(&self, promise: Promise, detail: String) {
        let violation = Violation { promise, at: self.time.now(), detail };
        self.note(format_args!("VIOLATION {violation}"));
        self.state().outcome.violation.get_or_insert(violation);
    }

    /// Runs `task` beside the others. Its panic is a violation.
    pub fn spawn(self: &Arc<Self>, task: impl Future<Output = ()> + Send + 'static) {
        let world = self.clone();
        let task = tokio::spawn(AssertUnwindSafe(task).catch_unwind().map(move |ended| {
            let Err(panic) = ended else { return };
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref().copied()).unwrap_or_default();
            world.violate(Promise::NoPanic, text.to_owned());
        }));
        self.state().tasks.push(task);
    }

    pub fn spawn_at(
        self: &Arc<Self>,
        time: Timestamp,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        let world = self.clone();
        self.spawn(async move {
            world.time.sleep_until(time).await;
            task.await;
        });
    }

    /// Waits for every task that was spawned, and for those that they spawn.
    pub async fn quiesce(&self) {
        let next = || self.state().tasks.pop();
        while let Some(task) = next() {
            task.await.unwrap();
        }
    }

    pub fn take_outcome(&self) -> Outcome {
        std::mem::take(&mut self.state().outcome)
    }
}
