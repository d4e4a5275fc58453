use std::{
    fs::{self, DirEntry, File},
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use jiff::Timestamp;
use sparse_index_core::hive::is_hidden;
use sparse_index_core::threads::CORES;

use super::{Lake, LakeFile, layout::DELTA_LOG};
use crate::parallel;

/// Ends a loop of symbolic links.
const MAX_DEPTH: usize = 32;

/// A lake on a local or mounted disk.
#[derive(Clone, Debug)]
pub struct Folder(pub PathBuf);

impl Lake for Folder {
    fn list(&self) -> io::Result<Vec<LakeFile>> {
        let found = parallel::share(fs::read_dir(&self.0)?, self.parallelism(), |entries| {
            let mut files = Vec::new();
            for entry in entries {
                visit(&entry?, "", &mut files)?;
            }
            io::Result::Ok(files)
        });
        Ok(found.into_iter().collect::<io::Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn parallelism(&self) -> usize {
        *CORES
    }
}

/// Adds the files at or below `entry`, which is in the folder `above`.
fn visit(entry: &DirEntry, above: &str, files: &mut Vec<LakeFile>) -> io::Result<()> {
    let name = entry.file_name().display().to_string();
    // Writers keep their drafts in hidden folders, which come and go.
    if is_hidden(&name) && name != DELTA_LOG {
        return Ok(());
    }
    let (location, path) = (entry.path(), format!("{above}{name}"));
    let at = |error: io::Error| io::Error::new(error.kind(), format!("{path}: {error}"));
    if !entry.file_type().map_err(at)?.is_dir() {
        let metadata = fs::metadata(&location).map_err(at)?;
        if !metadata.is_dir() {
            let modified = Timestamp::try_from(metadata.modified()?).unwrap_or(Timestamp::MAX);
            let read = Box::new(move |range| read_range(&location, range));
            files.push(LakeFile { path, bytes: metadata.len(), modified, read });
            return Ok(());
        }
    }
    if above.matches('/').count() >= MAX_DEPTH {
        return Err(at(io::Error::other(format!("it is over {MAX_DEPTH} folders deep"))));
    }
    let folder = format!("{path}/");
    fs::read_dir(&location).map_err(at)?.try_for_each(|entry| visit(&entry?, &folder, files))
}

fn read_range(path: &Path, range: Range<u64>) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(range.start))?;
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact(&mut bytes)?;
    Ok(bytes.into())
}
