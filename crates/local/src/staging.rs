use std::{
    fs::{self, File},
    path::Path,
};

use sparse_index_store::Result;
use tempfile::TempDir;

use crate::files::{self, Context};

const PREFIX: &str = "sparse-index-build-";
const LOCK: &str = "owner.lock";

/// A folder for one build's files. It is removed when dropped or, after a kill, by the next build.
#[derive(Debug)]
pub struct Staging {
    // Dropped in this order, since Windows cannot remove an open file.
    _lock: File,
    folder: TempDir,
}

impl Staging {
    /// Makes a new one in `parent`.
    pub fn create(parent: &Path) -> Result<Staging> {
        fs::create_dir_all(parent).context("create", parent)?;
        // Keeps another build from sweeping this folder before it is locked.
        let _creating = files::lock(&parent.join(LOCK))?;
        remove_abandoned(parent);
        let folder =
            TempDir::with_prefix_in(PREFIX, parent).context("create a folder in", parent)?;
        Ok(Staging { _lock: files::lock(&folder.path().join(LOCK))?, folder })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// What cannot be removed only wastes space, so it does not fail the build.
fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX);
        let in_use =
            || File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_err());
        if is_ours && !in_use() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
