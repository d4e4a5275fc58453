//! Makes the next generation from the active one and the journal. The loader takes it from there.
//! `docs/internals/streaming.md` has the rules and reasons.

mod base;
mod journal_copy;
mod shipping;

use std::{io, path::PathBuf, sync::Arc};

pub use base::BaseError;
pub(crate) use base::{active_base, base_of, pending};
use jiff::Timestamp;
use journal_copy::{Stretch, copy_journal};
use shipping::{Shipped, shipper};
use sparse_index_build::{Base, BuildError, Built, Options};
use sparse_index_core::{
    GenerationId, StoreError, lock,
    manifest::{Folded, Origin},
};
use sparse_index_ingest::{Error as InputError, InputFile};
use sparse_index_store::{Clock, Live, Store, control::ControlState, live::NotLive};

use crate::{activation::upload_rest, erase::list_of, stream::journal};

/// Shares of a run's time, in percent: the journal is cut short at the first, and the build is given
/// up at the second. A run that gets that far has outgrown its function even if it ends in time.
const JOURNAL_TIME: i32 = 40;
const BUILD_TIME: i32 = 80;
/// A byte of journal, which is compressed, takes this much disk with its share of the spill.
const DISK_PER_JOURNAL_BYTE: u64 = 6;

/// One run, with what it may use.
pub struct Fold {
    /// The index.
    pub store: Store,
    /// The time.
    pub clock: Arc<dyn Clock>,
    /// When the run is killed.
    pub deadline: Timestamp,
    /// An empty folder.
    pub scratch: PathBuf,
    /// The room in that folder.
    pub disk_bytes: u64,
    /// Past this, the build spills to disk.
    pub memory_bytes: u64,
    /// The most threads to use. On S3 they mostly wait, so more than there are cores help.
    pub threads: usize,
}

/// A generation that a fold has stored.
#[derive(Debug)]
pub struct Folding {
    /// Its id.
    pub generation: GenerationId,
    /// The events that were merged, some of which the last fold had too.
    pub events: u64,
    /// It took most of its time, or left some of the journal for the next run.
    pub is_at_limit: bool,
}

/// Why a fold wrote nothing. The index serves on.
#[derive(Debug, thiserror::Error)]
pub enum FoldError {
    /// There is nothing that it may do.
    #[error(transparent)]
    Skip(#[from] Skip),
    /// The index needs more than the run has.
    #[error(
        "the index has outgrown the fold's {0}; give the function more, or schedule the Spark job"
    )]
    Outgrown(&'static str),
    /// A batch of the journal is gone, damaged or in another format.
    #[error(
        "a batch of the journal cannot be read: {0}; build in full, with a later --complete-until"
    )]
    Batch(String),
    /// The generation would not be live.
    #[error(
        "too many streamed events are dated after today; correct their source, and build in full"
    )]
    TooManyWaiting,
    /// The scratch folder failed.
    #[error("could not copy the journal to disk")]
    Scratch(#[source] io::Error),
    /// The active generation cannot be read.
    #[error(transparent)]
    Base(#[from] BaseError),
    /// The merge failed.
    #[error(transparent)]
    Build(BuildError),
    /// Storage failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why a fold has nothing to do.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Skip {
    #[error("no generation is active")]
    NoneActive,
    #[error("the index has no stream yet")]
    NoStream,
    #[error("the index is not live: {0}")]
    NotLive(NotLive),
    #[error("generation {0} takes the active one's place")]
    Replaced(GenerationId),
    #[error("scheduled builds are held since a rollback; run `sparse-index resume`")]
    Held,
}

impl Fold {
    /// Stores the next generation, manifest last.
    pub async fn run(&self) -> Result<Folding, FoldError> {
        let (started, state) = (self.clock.now(), self.store.control.read().await?);
        let at_percent = |share| started + self.deadline.duration_since(started) * share / 100;
        let (clock, give_up_at) = (self.clock.clone(), at_percent(BUILD_TIME));
        let in_time = move || match clock.now() < give_up_at {
            true => Ok(()),
            false => Err(io::ErrorKind::TimedOut.into()),
        };
        let active = self.foldable(&state).await?;
        let base = active_base(&self.store, &state, in_time).await?;
        let (live, replay_from) = self.journal_after(&base, &state)?;

        let room = self.room_for_journal(&base)?;
        let has_room = |bytes| bytes < room && self.clock.now() < at_percent(JOURNAL_TIME);
        let summary = &base.manifest().summary;
        let keys = journal::start(summary, &live.source, replay_from)..journal::prefix(started);
        let (stretch, path) =
            (Stretch { keys, replay_from, base: summary }, self.scratch.join("journal"));
        let copied = copy_journal(&*live.journal, stretch, &path, has_room).await?;

        // A folder's journal stores its batches in order, so a fold knows just how far it came.
        let until = if live.source.stream.is_some() { Some(started) } else { copied.through };
        // A fold that was cut short in the stretch that it repeats must not lose ground.
        let until = copied.cut_at.or(until).max(summary.folded_until(&live.source.id));
        let folded = until.map(|until| Folded::new(&live.source.id, until));
        // After a rollback, the high-water mark is above the active generation.
        let generation = state.high_water.as_ref().unwrap_or(&active).fold(started);
        let (usual, shipped) = (base.options().map_err(FoldError::Build)?, Shipped::default());
        let generations = self.store.generations.clone();
        let options = Options {
            origin: Origin { scheduled: true, folded, ..usual.origin.clone() },
            today: Some(self.clock.today(&usual.timezone)),
            erased: list_of(&self.store, &state).await?,
            freezes_timelines: copied.lacks_details
                || summary.timelines.as_ref().is_some_and(|timelines| timelines.lack_folds),
            shipper: Some(shipper(generations, generation.clone(), &self.scratch, shipped.clone())),
            memory_bytes: self.memory_bytes,
            threads: self.threads,
            ..usual
        };
        let input = InputFile::journal(path, copied.bytes);
        let built = self.build(input, options, generation.clone()).await?;

        // The loader would refuse a stale fold too, but with an alarm.
        let now_active = self.foldable(&self.store.control.read().await?).await?;
        if now_active != active {
            return Err(Skip::Replaced(now_active).into());
        }
        let is_left = |path: &str| !lock(&shipped).contains(path);
        upload_rest(&*self.store.generations, &built.manifest, &self.scratch, is_left).await?;
        let is_at_limit = copied.cut_at.is_some() || self.clock.now() >= give_up_at;
        Ok(Folding { generation, events: built.input.rows_counted(), is_at_limit })
    }

    /// The active generation, if a fold may replace it.
    async fn foldable(&self, state: &ControlState) -> Result<GenerationId, FoldError> {
        if state.held {
            return Err(Skip::Held.into());
        }
        if let Some(generation) = pending(&self.store, state).await? {
            return Err(Skip::Replaced(generation).into());
        }
        Ok(state.active.as_ref().ok_or(Skip::NoneActive)?.generation().clone())
    }

    /// The journal, if it has all that `base` lacks, and the arrival from which events count.
    fn journal_after(
        &self,
        base: &Base,
        state: &ControlState,
    ) -> Result<(&Live, Option<Timestamp>), Skip> {
        let both = self.store.live.as_ref().zip(state.live.as_ref());
        let both = both.filter(|(live, liveness)| live.source.id == liveness.source);
        let (live, liveness) = both.ok_or(Skip::NoStream)?;
        let replay_from = liveness.replay_start(&base.manifest().summary, self.clock.now());
        Ok((live, replay_from.map_err(Skip::NotLive)?))
    }

    fn room_for_journal(&self, base: &Base) -> Result<u64, FoldError> {
        // Users and blocks, which grow with the events, leave the disk as they are written.
        let held = |&(kind, _): &(&str, _)| !matches!(kind, "users" | "overlays" | "timelines");
        let files = base.manifest().folders().into_iter().filter(held).flat_map(|(_, files)| files);
        let bytes: u64 = files.map(|file| file.bytes).sum();
        let left = self.disk_bytes.checked_sub(bytes + bytes / 4);
        Ok(left.ok_or(FoldError::Outgrown("disk"))? / DISK_PER_JOURNAL_BYTE)
    }

    async fn build(
        &self,
        input: InputFile,
        options: Options,
        generation: GenerationId,
    ) -> Result<Built, FoldError> {
        let folder = self.scratch.clone();
        let build =
            move || sparse_index_build::build(&[input], &options, generation, &folder, &drop);
        let built = tokio::task::spawn_blocking(build).await;
        match built.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic())) {
            Ok(built) => Ok(built),
            Err(BuildError::TooManyWaiting) => Err(FoldError::TooManyWaiting),
            Err(BuildError::ReadBase(cause)) if cause.kind() == io::ErrorKind::TimedOut => {
                Err(FoldError::Outgrown("time"))
            }
            Err(BuildError::Input(InputError::Row(bad))) => Err(FoldError::Batch(bad.problem)),
            Err(error) => Err(FoldError::Build(error)),
        }
    }
}
