use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use bytes::Bytes;
use sparse_index_core::{GenerationId, manifest};
use sparse_index_store::{Generations, Result};

use crate::files::{self, Context, if_present};

pub(crate) struct Folders {
    root: PathBuf,
}

impl Folders {
    pub fn new(root: PathBuf) -> Folders {
        Folders { root }
    }

    fn folder(&self, generation: &GenerationId) -> PathBuf {
        self.root.join(generation.as_str())
    }
}

#[async_trait]
impl Generations for Folders {
    async fn list(&self) -> Result<Vec<GenerationId>> {
        let entries = if_present(fs::read_dir(&self.root)).context("list", &self.root)?;
        let mut generations: Vec<GenerationId> = Vec::new();
        for entry in entries.into_iter().flatten() {
            let name = entry.context("list", &self.root)?.file_name();
            generations.extend(name.to_str().and_then(|name| name.parse().ok()));
        }
        generations.sort();
        Ok(generations)
    }

    async fn read(&self, generation: &GenerationId, path: &str) -> Result<Option<Bytes>> {
        let path = self.folder(generation).join(path);
        Ok(if_present(fs::read(&path)).context("read", &path)?.map(Bytes::from))
    }

    async fn read_range(
        &self,
        generation: &GenerationId,
        path: &str,
        range: Range<u64>,
    ) -> Result<Option<Bytes>> {
        let (path, length) = (self.folder(generation).join(path), range.end - range.start);
        let read = || {
            let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
            file.seek(SeekFrom::Start(range.start))?;
            file.take(length).read_to_end(&mut bytes)?;
            Ok(Bytes::from(bytes))
        };
        Ok(if_present(read()).context("read", &path)?.filter(|bytes| bytes.len() as u64 == length))
    }

    async fn put(&self, generation: &GenerationId, path: &str, source: &Path) -> Result<()> {
        let target = self.folder(generation).join(path);
        let paths = (source.to_owned(), target.clone());
        // Syncing is slow, so files are synced side by side.
        let committed = tokio::task::spawn_blocking(move || files::commit(&paths.0, &paths.1));
        committed.await.map_err(io::Error::other).flatten().context("write", &target)
    }

    async fn delete(&self, generation: &GenerationId, spared: &[String]) -> Result<()> {
        let folder = self.folder(generation);
        if_present(fs::remove_file(folder.join(manifest::FILE_NAME))).context("remove", &folder)?;
        let spared = Vec::from_iter(spared.iter().map(|path| folder.join(path)));
        if_present(remove_but(&folder, &spared)).context("remove", &folder)?;
        Ok(())
    }
}

fn remove_but(path: &Path, spared: &[PathBuf]) -> io::Result<()> {
    match (path.is_dir(), spared.iter().any(|file| file.starts_with(path))) {
        (true, true) => fs::read_dir(path)?.try_for_each(|it| remove_but(&it?.path(), spared)),
        (true, false) => fs::remove_dir_all(path),
        (false, true) => Ok(()),
        (false, false) => fs::remove_file(path),
    }
}
