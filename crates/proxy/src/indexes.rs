//! Index files, kept in memory and read again when they change.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use schemars::JsonSchema;
use serde::Serialize;
use sparse_index_partitions::{PartitionIndex, Pruned, Rewritten, Session, rewrite};
use sparse_index_store::Clock;
use tokio::{
    task::spawn_blocking,
    time::{Instant, timeout},
};

use crate::{LateFiles, late_files::Checker};

const UNCHECKED: &str = "the lake could not be checked for late files; a warning gives the cause";
const PANICKED: &str = "the rewrite failed; the log has the cause";

/// The indexes that a server or a command uses.
pub struct Indexes {
    files: Vec<IndexFile>,
    late_files: LateFiles,
    max_age: Option<Duration>,
    clock: Arc<dyn Clock>,
}

/// One file, which may be missing or damaged for now.
pub struct IndexFile {
    path: PathBuf,
    loaded: Mutex<Option<Loaded>>,
    checker: Checker,
    is_behind: AtomicBool,
    has_warned_of_age: AtomicBool,
}

struct Loaded {
    /// The file's size and time, if there was a file.
    stamp: Option<(u64, Option<SystemTime>)>,
    index: Option<Arc<PartitionIndex>>,
}

/// The SQL to run in place of a query, which may be the query itself.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Outcome {
    /// The text to run.
    pub sql: String,
    /// Whether it differs from the query.
    pub rewritten: bool,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Each filter that was added.
    pub pruned: Vec<Pruned>,
    /// Whether some index is missing, damaged or stale, or its lake could not be checked.
    #[serde(skip)]
    pub lacks_an_index: bool,
}

impl Indexes {
    /// An index that was last compared with its lake more than `max_age` ago rewrites nothing.
    pub fn new(
        paths: Vec<PathBuf>,
        late_files: LateFiles,
        max_age: Option<Duration>,
        clock: Arc<dyn Clock>,
    ) -> Indexes {
        let file = |path| IndexFile {
            path,
            loaded: Mutex::new(None),
            checker: Checker::default(),
            is_behind: false.into(),
            has_warned_of_age: false.into(),
        };
        Indexes { files: paths.into_iter().map(file).collect(), late_files, max_age, clock }
    }

    /// The files, in the order given.
    pub fn files(&self) -> &[IndexFile] {
        &self.files
    }

    /// Rewrites `sql` with the indexes that can be trusted now.
    pub async fn rewrite(self: &Arc<Self>, sql: String, session: &Session) -> Outcome {
        let asked_at = Instant::now();
        let usable = blocking(self, |it| it.files.iter().map(|file| it.trusted(file)).collect());
        let usable: Usable = usable.await.unwrap_or_default();
        let lacks_an_index = usable.iter().flatten().count() < self.files.len();
        match self.try_rewrite(usable, &sql, session, asked_at).await {
            Ok(Rewritten { sql, pruned, .. }) => {
                Outcome { sql, rewritten: true, reason: None, pruned, lacks_an_index }
            }
            Err(reason) => {
                let lacks_an_index = lacks_an_index || reason == UNCHECKED;
                Outcome {
                    sql,
                    rewritten: false,
                    reason: Some(reason),
                    pruned: vec![],
                    lacks_an_index,
                }
            }
        }
    }

    async fn try_rewrite(
        &self,
        mut usable: Usable,
        sql: &str,
        session: &Session,
        asked_at: Instant,
    ) -> Result<Rewritten, String> {
        // The draft tells which lakes are worth listing. For most queries that is none.
        let draft = rewrite_with(&usable, sql, session).await?;
        let LateFiles::LookFor { open, patience } = self.late_files else { return Ok(draft) };
        let prunes = |index: &PartitionIndex| {
            let definition = index.definition();
            draft.pruned.iter().any(|it| it.table == definition.table && it.key == definition.key)
        };
        for (file, index) in self.files.iter().zip(&mut usable) {
            let Some(index) = index.as_mut().filter(|index| prunes(index)) else { continue };
            let checking = file.checker.check(index.clone(), open, asked_at);
            let checked = timeout(patience.saturating_sub(asked_at.elapsed()), checking).await;
            let checked = checked.unwrap_or_else(|_| Err(format!("it took over {patience:?}")));
            *index = checked.map_err(|cause| {
                tracing::warn!(
                    "the lake of {} could not be checked for late files: {cause}. If sealed \
                     partitions never change, pass --trust-sealed",
                    file.path.display()
                );
                UNCHECKED
            })?;
        }
        rewrite_with(&usable, sql, session).await
    }

    fn trusted(&self, file: &IndexFile) -> Option<Arc<PartitionIndex>> {
        let index = file.current().filter(|_| !file.is_behind.load(Ordering::Relaxed))?;
        let (listed_at, path) = (index.listed_at(), file.path.display());
        let age = self.clock.now().duration_since(listed_at).unsigned_abs();
        let is_old = self.max_age.is_some_and(|max_age| age > max_age);
        if !file.has_warned_of_age.swap(is_old, Ordering::Relaxed) && is_old {
            tracing::warn!(
                "{path} was last updated at {listed_at:.0}, so queries pass through; update it, or \
                 raise --max-age"
            );
        }
        (!is_old).then_some(index)
    }
}

impl IndexFile {
    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the file holds now, if it can be used. It blocks, and logs each new failure once.
    pub fn current(&self) -> Option<Arc<PartitionIndex>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        // Taken before the file is read, so that a change in between is seen next time.
        let stamp = self.path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        loaded.take_if(|loaded| loaded.stamp != stamp);
        let load = || {
            let index = PartitionIndex::open(&self.path)
                .inspect_err(|error| tracing::warn!("{error}. Until then queries pass through"));
            Loaded { stamp, index: index.ok().map(Arc::new) }
        };
        loaded.get_or_insert_with(load).index.clone()
    }

    /// Says whether the last try to update it failed. If so it rewrites nothing, since the lake may
    /// have files that it lacks.
    pub fn set_behind(&self, is_behind: bool) {
        self.is_behind.store(is_behind, Ordering::Relaxed);
    }
}

/// For each file, its index if that can be used.
type Usable = Vec<Option<Arc<PartitionIndex>>>;

async fn rewrite_with(usable: &Usable, sql: &str, session: &Session) -> Result<Rewritten, String> {
    let (usable, sql, session) = (usable.clone(), sql.to_owned(), session.clone());
    let rewriting = spawn_blocking(move || {
        match Vec::from_iter(usable.iter().flatten().map(Arc::as_ref)).as_slice() {
            [] => Err("no partition index is usable".to_owned()),
            indexes => rewrite(&sql, &session, indexes).map_err(|reason| reason.to_string()),
        }
    });
    rewriting.await.map_err(|_| PANICKED)?
}

/// Runs `work` where it may block. A panic in it is `None`.
pub(crate) async fn blocking<T: Send + 'static>(
    indexes: &Arc<Indexes>,
    work: impl FnOnce(&Indexes) -> T + Send + 'static,
) -> Option<T> {
    let indexes = indexes.clone();
    spawn_blocking(move || work(&indexes)).await.ok()
}
