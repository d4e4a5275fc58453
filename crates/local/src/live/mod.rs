//! The journal and the deltas of a folder, in one redb file.
//!
//! A write is durable only after the next [`LiveFile::sync`], so that many share one `fsync`. A
//! crash undoes all that came after the last sync, and nothing else. The writer sees its writes at
//! once; [queries](LiveFile::synced) see them only when they are durable.
//!
//! Reads never wait for a write. Writes wait for each other and for a sync, so make them on a
//! thread that may block.

mod deltas;
mod journal;
mod open;
mod synced;

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use async_trait::async_trait;
use redb::{
    Database, Durability, ReadTransaction, ReadableDatabase, Savepoint, TableDefinition,
    WriteTransaction,
};
use sparse_index_core::StoreError;
use sparse_index_store::{
    Control, Deltas, Live, Result, Source, Store,
    control::{ControlState, Slot},
};

use crate::files::{self, Context};

pub(crate) const FILE_NAME: &str = "live.redb";
/// Has `format`, `source`, and the counts of `syncs` and `batches`.
const META: TableDefinition<&str, &str> = TableDefinition::new("meta");

type Outcome<T> = std::result::Result<T, redb::Error>;

/// The open file. Only one process can have it.
pub struct LiveFile {
    root: PathBuf,
    database: Database,
    /// Drawn when the file was made, so that a new file never passes for the old one.
    source: String,
    /// Changes only under redb's write lock.
    has_unsynced: AtomicBool,
    /// The file as of the last sync.
    synced: Mutex<Arc<ReadTransaction>>,
}

/// A state of the file to [return to](LiveFile::undo).
pub struct Mark(Savepoint);

impl LiveFile {
    pub(crate) fn open(root: &Path, cache_bytes: u64) -> Result<LiveFile> {
        files::create_folder(root).context("create", root)?;
        let path = root.join(FILE_NAME);
        let refuse = |cause: String| StoreError::new(format!("open {}", path.display()), cause);
        let open::Opened { database, source } = open::open(root, cache_bytes).map_err(refuse)?;
        let synced = Arc::new(database.begin_read().map_err(|error| refuse(error.to_string()))?);
        let (root, has_unsynced) = (root.to_owned(), true.into());
        let file = LiveFile { root, database, source, has_unsynced, synced: synced.into() };
        file.sync().map(|()| file)
    }

    /// The storage traits.
    pub fn live(self: &Arc<Self>) -> Live {
        let source = Source { id: self.source.clone(), stream: None, lanes: 1 };
        let deltas = Arc::new(deltas::Tables { file: self.clone(), sees_unsynced: true });
        Live { journal: self.clone(), deltas, source }
    }

    /// The deltas as of the last sync, which have no part of a write that may yet fail.
    pub fn synced(self: &Arc<Self>) -> Arc<dyn Deltas> {
        Arc::new(deltas::Tables { file: self.clone(), sees_unsynced: false })
    }

    /// Makes `store` live. Its control state then never records a replay that a crash could undo.
    pub fn attach(self: &Arc<Self>, store: Store) -> Store {
        let control = Arc::new(SyncedControl { control: store.control, file: self.clone() });
        Store { control, live: Some(self.live()), ..store }
    }

    /// Makes every write so far durable.
    pub fn sync(&self) -> Result<()> {
        let sync = || {
            let transaction = self.database.begin_write()?;
            // After a commit that fails, redb begins no other, so the flag need not be set again.
            if !self.has_unsynced.swap(false, Ordering::Relaxed) {
                return Ok(transaction.abort()?);
            }
            open::count(&transaction, "syncs")?;
            let progress = open::progress(&transaction)?;
            transaction.commit()?;
            let synced = Arc::new(self.database.begin_read()?);
            *self.synced.lock().unwrap_or_else(PoisonError::into_inner) = synced;
            Ok(synced::write(&self.root, &self.source, progress)?)
        };
        sync().map_err(|error| self.failure("write", error))
    }

    /// Marks its present state.
    pub fn mark(&self) -> Result<Mark> {
        let mark = || Ok(Mark(self.database.begin_write()?.ephemeral_savepoint()?));
        mark().map_err(|error| self.failure("write", error))
    }

    /// Takes back every write since `mark`, none of which may have been synced.
    pub fn undo(&self, Mark(savepoint): Mark) -> Result<()> {
        self.change(|transaction| Ok(transaction.restore_savepoint(&savepoint)?))
    }

    fn query<T>(&self, query: impl FnOnce(&ReadTransaction) -> Outcome<T>) -> Result<T> {
        let read = || query(&self.database.begin_read()?);
        read().map_err(|error| self.failure("read", error))
    }

    fn change<T>(&self, change: impl FnOnce(&mut WriteTransaction) -> Outcome<T>) -> Result<T> {
        let write = || {
            let mut transaction = self.database.begin_write()?;
            transaction.set_durability(Durability::None)?;
            let outcome = change(&mut transaction)?;
            self.has_unsynced.store(true, Ordering::Relaxed);
            transaction.commit()?;
            Ok(outcome)
        };
        write().map_err(|error| self.failure("write", error))
    }

    fn failure(&self, verb: &str, error: redb::Error) -> StoreError {
        StoreError::new(
            format!("{verb} {}", self.root.join(FILE_NAME).display()),
            format!("{error}; check the free space, and start the server again"),
        )
    }
}

struct SyncedControl {
    control: Arc<dyn Control>,
    file: Arc<LiveFile>,
}

#[async_trait]
impl Control for SyncedControl {
    async fn read(&self) -> Result<ControlState> {
        self.control.read().await
    }

    async fn replace(&self, state: &ControlState) -> Result<bool> {
        self.file.sync()?;
        self.control.replace(state).await
    }

    async fn publish(&self, active: &Slot) -> Result<()> {
        self.control.publish(active).await
    }

    async fn published(&self) -> Result<Option<Slot>> {
        self.control.published().await
    }
}
