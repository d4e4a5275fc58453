//! One shard of the stream, and the execution environment that serves it.

use std::sync::Arc;

use jiff::SignedDuration;
use sparse_index_core::raw::RawEvent;
use sparse_index_update::stream::{Applied, Interrupted, Stream, StreamOptions, Verdict};

use super::Readers;
use crate::{
    Seen,
    dice::{hours, minutes, seconds},
    plant,
    process::{Cut, Process, Role},
    store,
    world::World,
};

const TIME_LIMIT: SignedDuration = seconds(55);
/// After these, a batch goes to the failure destination.
const ATTEMPTS: usize = 4;

pub struct Shard {
    world: Arc<World>,
    readers: Arc<Readers>,
    environment: Option<(Arc<Process>, Stream)>,
}

impl Shard {
    pub fn new(world: &Arc<World>, readers: &Arc<Readers>) -> Shard {
        Shard { world: world.clone(), readers: readers.clone(), environment: None }
    }

    /// Delivers each of the story's records in `queue` at least once, after it has arrived.
    pub async fn drain(mut self, queue: Vec<usize>) {
        let world = self.world.clone();
        let World { story, dice, time, .. } = &*world;
        let mut rest = &queue[..];
        while let Some(&next) = rest.first() {
            time.sleep_until(story.records[next].arrival + dice.up_to(story.pace * 4)).await;
            let arrived = rest.partition_point(|&it| story.records[it].arrival <= time.now());
            let most = if story.plot.is_busy { 1 } else { dice.pick(&[1, 3, 10]) };
            let mut batch = rest.split_off(..arrived.min(most)).unwrap().to_vec();
            dice.shuffle(&mut batch);

            if world.strikes(|weather| weather.disorder) {
                world.saw(Seen::Reordered);
                self.deliver_elsewhere(batch);
                continue;
            }
            if world.strikes(|weather| weather.disorder) {
                world.saw(Seen::Duplicate);
                self.deliver_elsewhere(batch.clone());
            }
            self.deliver(batch).await;
            if dice.chance(0.3) {
                world.spawn(self.readers.clone().ask());
            }
        }
    }

    /// Retries from the first record that was not acknowledged, as Lambda does.
    pub async fn deliver(&mut self, mut batch: Vec<usize>) {
        for _ in 0..ATTEMPTS {
            if batch.is_empty() {
                return;
            }
            let sent = self.world.time.now();
            self.world.state().ledger.send(&batch);
            let acknowledged = self.invoke(&batch).await;
            let is_partial = (1..batch.len()).contains(&acknowledged);
            self.world.saw_times(Seen::PartialBatch, is_partial.into());
            let now = self.world.time.now();
            self.world.state().ledger.acknowledge(&batch[..acknowledged], sent, now);
            batch.drain(..acknowledged);
        }
    }

    /// In a cold environment: at the same time, soon, or in a later episode.
    fn deliver_elsewhere(&self, batch: Vec<usize>) {
        let World { story, dice, time, .. } = &*self.world;
        let later = dice.pick(&story.episodes).during_burst(dice);
        let soon = time.now() + dice.up_to(dice.pick(&[story.pace * 3, minutes(3), hours(1)]));
        let mut other = Shard::new(&self.world, &self.readers);
        self.world.spawn_at(soon.max(later), async move { other.deliver(batch).await });
    }

    /// How many records were acknowledged.
    async fn invoke(&mut self, batch: &[usize]) -> usize {
        let world = &self.world;
        let event = |&number: &usize| {
            let mut event = world.story.events[number].clone();
            event.details.take_if(|_| Some(world.time.now()) < world.story.upgraded());
            plant::in_event(world, event)
        };
        let events: Vec<_> = batch.iter().map(event).collect();
        let (process, stream) = self.environment.get_or_insert_with(|| cold_start(world));
        world.note(format_args!("{process} is given {events:?}"));
        let outcome = process.invoke(TIME_LIMIT, handle(stream, events)).await;
        world.note(format_args!("{process} ends: {outcome:?}"));
        self.environment.take_if(|_| matches!(outcome, Err(Cut::Killed)));
        match outcome {
            Ok(Ok(applied)) => {
                world.saw_times(Seen::ReadSaved, applied.reads_saved);
                world.saw_times(Seen::WrongGuess, applied.wrong_guesses);
                world.saw_times(Seen::Waiting, applied.waiting);
                batch.len()
            }
            Ok(Err(interrupted)) => interrupted.first,
            Err(_) => 0,
        }
    }
}

/// What the function does with a batch.
async fn handle(stream: &Stream, events: Vec<RawEvent>) -> Result<Applied, Interrupted> {
    let verdicts = stream.gate.judge(&events).await;
    let verdicts = verdicts.map_err(|error| Interrupted { first: 0, cause: error.into() })?;
    let taken = events.into_iter().enumerate().filter(|&(at, _)| verdicts[at] != Verdict::Erased);
    let (positions, events): (Vec<_>, Vec<_>) = taken.unzip();
    stream.ingest(&events).await.map_err(|it| Interrupted { first: positions[it.first], ..it })
}

/// The bloom filter is forgetful and trusted early, so that it is often wrong.
fn cold_start(world: &Arc<World>) -> (Arc<Process>, Stream) {
    let (process, dice) = (Process::start(world, Role::Stream), &world.dice);
    let options = StreamOptions {
        cache_bytes: 1 << 20,
        recent_users: dice.pick(&[2, 100]),
        trust_after: dice.pick(&[0, 0, 2]),
        seed: dice.seed(),
    };
    let (store, live, clock) = store::of(&process);
    (process, Stream::new(&store, &live, clock, options))
}
