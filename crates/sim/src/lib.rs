//! Runs the real loader, swap, stream, fold, erasure and query code against each other and against
//! faults, in simulated time, and compares every answer with brute force. It is never shipped.
//!
//! ```text
//! story     what reaches the source, and when builds are made
//! actors    the functions' invocations: shards, readers, builders, loader and swap, expiry
//! process   one execution environment, each of whose storage calls waits and may go wrong
//! store     the storage traits as a process sees them
//! oracle    what an answer must, may and must not include
//! plant     mistakes that the simulation has to notice
//! ```
//!
//! A seed decides everything, so a run can be repeated step for step.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod actors;
mod coverage;
mod dice;
mod oracle;
mod plant;
mod process;
mod store;
mod story;
mod timeline;
mod world;

use std::{ops::Range, sync::Arc};

pub use coverage::{Coverage, Seen};
pub use oracle::{Promise, Violation};
pub use plant::Plant;
pub use story::Plot;

use crate::{story::Story, world::World};

/// Runs seeds. Neighbouring seeds share their story, whose Parquet files it writes only once.
#[derive(Default)]
pub struct Simulator {
    plant: Option<Plant>,
    is_tracing: bool,
    story: Option<Arc<Story>>,
}

/// What came of one seed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The first promise that was broken.
    pub violation: Option<Violation>,
    /// What happened, and how often.
    pub coverage: Coverage,
    /// Every step, if [`Simulator::tracing`] asked for them.
    pub trace: Vec<String>,
}

impl Simulator {
    /// Makes one mistake on purpose.
    pub fn planting(self, plant: Plant) -> Simulator {
        Simulator { plant: Some(plant), ..self }
    }

    /// Records every step.
    pub fn tracing(self) -> Simulator {
        Simulator { is_tracing: true, ..self }
    }

    /// Stops at the first seed that breaks a promise, and says how to repeat it.
    pub fn run_all(&mut self, seeds: Range<u64>) -> Result<Coverage, String> {
        let mut coverage = Coverage::default();
        for seed in seeds {
            let outcome = self.run(seed);
            if let Some(violation) = outcome.violation {
                let replay = format!("SIM_SEEDS={seed} scripts/test sim");
                return Err(format!("seed {seed}: {violation}\nfor its every step, run: {replay}"));
            }
            coverage += outcome.coverage;
        }
        Ok(coverage)
    }

    /// Runs one seed to its end.
    pub fn run(&mut self, seed: u64) -> Outcome {
        let plot = Plot::of(seed);
        self.story.take_if(|story| story.plot != plot);
        let story = self.story.get_or_insert_with(|| Arc::new(Story::new(plot))).clone();
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
            let world = World::new(story, seed, self.plant, self.is_tracing);
            actors::play(&world).await;
            world.take_outcome()
        })
    }
}
