//! An index in a folder or on a deployed stack, and all that a program can do to it.

#[cfg_attr(not(feature = "aws"), path = "without_aws.rs")]
mod aws;
mod build;
pub mod cluster;
mod erase;
mod inputs;
mod plan;
pub(crate) mod remembered;
mod status;

use std::{fmt, path::PathBuf, str::FromStr, sync::Arc, time::Duration};

use async_trait::async_trait;
pub use build::{Build, Observer, Step};
pub use erase::ErasureReport;
pub use inputs::{Connectors, Table};
use jiff::SignedDuration;
use sparse_index_core::GenerationId;
use sparse_index_local::Folder;
use sparse_index_service::query::{Reader, ReaderOptions};
use sparse_index_store::{self as store, Clock, Store, SystemClock};
pub use status::StatusReport;

use crate::{
    Error, Result,
    activation::{DEFAULT_MAX_SHRINK_PERCENT, Next, RequestError, Run},
    erase::Users,
    live::{Followed, Follower},
};

/// How long the query function goes without looking for a new generation.
const STACK_POINTER_TTL: SignedDuration = SignedDuration::from_secs(5);
pub(crate) const FOLDER_POINTER_TTL: SignedDuration = SignedDuration::from_millis(50);
const STACK_POLL: Duration = Duration::from_millis(500);

/// Where an index is.
#[derive(Clone, Debug)]
pub enum Location {
    /// In this folder.
    Folder(PathBuf),
    /// At `stack://NAME`.
    Stack(String),
}

impl FromStr for Location {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Location, Self::Err> {
        match text.split_once("://") {
            None if !text.is_empty() => Ok(Location::Folder(text.into())),
            Some(("stack", name)) if !name.is_empty() => Ok(Location::Stack(name.to_owned())),
            _ => Err("an index is a folder, or stack://NAME for a deployed stack"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Folder(path) => path.display().fmt(f),
            Location::Stack(name) => write!(f, "stack://{name}"),
        }
    }
}

impl Location {
    /// Opens an index that may be empty, or not even exist yet.
    pub async fn open_or_new(&self) -> Result<Index> {
        Ok(match self {
            Location::Folder(path) => {
                let folder = Folder::new(path);
                Index { store: folder.store(), home: Home::Folder(folder) }
            }
            Location::Stack(name) => aws::open_stack(name).await?,
        })
    }

    /// Opens an index that was built.
    pub async fn open(&self) -> Result<Index> {
        let index = self.open_or_new().await?;
        if let Some(folder) = index.folder().filter(|folder| !folder.exists()) {
            let path = folder.path().display();
            return Error::refused(format!(
                "there is no index at {path}; make one with `sparse-index build PATH --out {path}`"
            ));
        }
        Ok(index)
    }
}

/// An open index.
pub struct Index {
    pub(crate) store: Store,
    home: Home,
}

enum Home {
    Folder(Folder),
    #[cfg_attr(not(feature = "aws"), expect(dead_code, reason = "no stack can be opened"))]
    Stack(Box<dyn Deployed>),
}

/// What a stack has besides its storage.
#[async_trait]
trait Deployed: Send + Sync {
    fn max_shrink_percent(&self) -> u8;

    /// The attribute mapping of its stream.
    fn mapping(&self) -> Option<&serde_json::Value>;

    /// Starts the function that the index is waiting for, if any.
    async fn wake(&self, next: Next) -> store::Result<()>;

    /// Takes these users out of what its stream has left behind. Gives how many set-aside records
    /// were removed.
    async fn purge_backlog(&self, users: &Users) -> Result<u64>;
}

/// A change of the active generation.
pub enum Change {
    /// To this one, or else to the newest.
    Activate(Option<GenerationId>, Checks),
    /// To the one before it.
    Rollback,
}

/// What a generation must pass, besides being undamaged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    /// Accepts one that is older or much smaller than the active one.
    pub force: bool,
    /// The percentage by which its users or tenants may have fallen, in place of the index's own.
    pub max_shrink: Option<u8>,
}

impl Index {
    /// Its folder, unless it is a stack.
    pub fn folder(&self) -> Option<&Folder> {
        match &self.home {
            Home::Folder(folder) => Some(folder),
            Home::Stack(_) => None,
        }
    }

    /// Whether its [`Index::reader`] adds streamed events.
    pub fn has_stream(&self) -> bool {
        self.store.live.is_some() || matches!(self.follower(), Ok(Some(_)))
    }

    fn stack(&self) -> Option<&dyn Deployed> {
        match &self.home {
            Home::Folder(_) => None,
            Home::Stack(stack) => Some(&**stack),
        }
    }

    /// Its answers include the streamed events.
    pub fn reader(&self) -> Result<Reader> {
        let Some(follower) = self.follower()? else {
            return Ok(self.reader_with(self.store.clone()));
        };
        let (store, clock) = (follower.store.clone(), follower.clock.clone());
        // Reading the control state is how it learns of new batches.
        let control = Arc::new(Followed(Arc::new(follower)));
        Ok(reader_of(Store { control, ..store }, clock, SignedDuration::ZERO))
    }

    /// It knows only the active generation, and so starts at once.
    pub fn reader_without_stream(&self) -> Reader {
        self.reader_with(Store { live: None, ..self.store.clone() })
    }

    fn reader_with(&self, store: Store) -> Reader {
        let ttl = if self.folder().is_some() { FOLDER_POINTER_TTL } else { STACK_POINTER_TTL };
        reader_of(store, Arc::new(SystemClock), ttl)
    }

    /// That of a folder that has streamed events.
    fn follower(&self) -> Result<Option<Follower>> {
        Ok(match self.folder().map(Folder::journal).transpose()?.flatten() {
            Some(journal) if journal.last_key()?.is_some() => {
                Some(Follower::new(&self.store, journal.into()))
            }
            _ => None,
        })
    }

    /// A stack loads an uploaded generation by itself, so a build cannot hold it to a lower limit.
    fn require_enforceable(&self, checks: Checks) -> Result<()> {
        let Some(stack) = self.stack() else { return Ok(()) };
        let own = stack.max_shrink_percent();
        if checks.max_shrink.is_some_and(|asked| asked < own) {
            return Error::refused(format!(
                "the stack accepts a fall of {own}% by itself, so a lower --max-shrink cannot hold \
                 a build back; deploy it with a lower maxShrinkPercent instead"
            ));
        }
        Ok(())
    }

    /// Makes a change, and returns once it has taken effect or was refused.
    pub async fn change(&self, change: Change) -> Result<GenerationId> {
        let _lock = self.folder().map(Folder::lock).transpose()?;
        let generation = self.start(change).await?;
        match &self.home {
            Home::Folder(_) => {
                self.run(None).finish_job().await?;
                // Closes the epochs that an earlier release left, or their generations would stay.
                self.run(None).catch_up().await?;
            }
            Home::Stack(_) => {
                while self
                    .store
                    .control
                    .read()
                    .await?
                    .job
                    .is_some_and(|job| *job.slot.generation() == generation)
                {
                    tokio::time::sleep(STACK_POLL).await;
                }
            }
        }
        let state = self.store.control.read().await?;
        if let Some(refusal) =
            state.refusals.into_iter().find(|refusal| refusal.generation == generation)
        {
            return Err(RequestError::from(refusal).into());
        }
        if state.active.is_none_or(|active| *active.generation() != generation) {
            return Error::refused(format!(
                "another request took the place of {generation}; see `sparse-index status`"
            ));
        }
        Ok(generation)
    }

    /// Records a change as the job, and wakes the stack's function for it.
    async fn start(&self, change: Change) -> Result<GenerationId> {
        let generation = match change {
            Change::Activate(generation, checks) => {
                self.run(checks.max_shrink).request(generation, checks.force).await?
            }
            Change::Rollback => self.run(None).request_rollback().await?,
        };
        if let Home::Stack(stack) = &self.home {
            stack.wake(self.run(None).next().await?).await?;
        }
        Ok(generation)
    }

    /// Ends the hold on scheduled builds, and says whether there was one.
    pub async fn resume(&self) -> Result<bool> {
        Ok(self.run(None).resume().await?)
    }

    fn run(&self, max_shrink: Option<u8>) -> Run {
        let (deadline, usual_max_shrink) = match &self.home {
            Home::Folder(_) => (None, DEFAULT_MAX_SHRINK_PERCENT),
            // A stack's functions do the work, so here there is no time for any.
            Home::Stack(stack) => (Some(SystemClock.now()), stack.max_shrink_percent()),
        };
        Run {
            store: self.store.clone(),
            clock: Arc::new(SystemClock),
            owner: format!("cli-{:016x}", fastrand::u64(..)),
            deadline,
            max_shrink_percent: max_shrink.unwrap_or(usual_max_shrink),
        }
    }
}

pub(crate) fn reader_of(
    store: Store,
    clock: Arc<dyn Clock>,
    pointer_ttl: SignedDuration,
) -> Reader {
    let Store { generations, tables, control, live } = store;
    let options = ReaderOptions { cache_bytes: memory_share(), pointer_ttl };
    Reader::new(generations, tables, control, clock, options).with_deltas(live.map(|it| it.deltas))
}

/// A quarter of the machine's memory, or of the container's.
pub(crate) fn memory_share() -> u64 {
    let total = sysinfo::System::new().map(|mut system| {
        system.refresh_memory();
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
    });
    (total.unwrap_or(0) / 4).max(sparse_index_build::MIN_MEMORY_BYTES)
}
