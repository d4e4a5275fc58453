//! File operations that survive a crash.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use sparse_index_core::StoreError;
use sparse_index_store::Result;

pub(crate) trait Context<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| StoreError::new(format!("{verb} {}", path.display()), error))
    }
}

/// Turns "no such file" into `None`.
pub(crate) fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Moves `source` to `target`, so that even after a power cut `target` is either old or whole.
pub(crate) fn commit(source: &Path, target: &Path) -> io::Result<()> {
    File::options().write(true).open(source)?.sync_all()?;
    let folder = target.parent().unwrap_or(Path::new("."));
    create_folder(folder)?;
    fs::rename(source, target)?;
    sync_folder(folder)
}

pub(crate) fn create_folder(folder: &Path) -> io::Result<()> {
    match folder.parent().filter(|parent| !parent.as_os_str().is_empty()) {
        Some(parent) if !folder.is_dir() => {
            create_folder(parent)?;
            fs::create_dir_all(folder)?;
            sync_folder(parent)
        }
        _ => fs::create_dir_all(folder),
    }
}

pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    // Windows cannot open a folder as a file.
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Waits for an exclusive lock on `path`, which lasts as long as the result.
pub(crate) fn lock(path: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).open(path).context("open", path)?;
    file.lock().context("lock", path)?;
    Ok(file)
}
