use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};
use sparse_index_core::{
    GenerationId,
    manifest::{self, Manifest},
};
use sparse_index_store::{Generations, Result};

const FILES_AT_ONCE: usize = 8;

/// Stores the generation that a build left in `folder`. The manifest goes last, so that no loader
/// sees the generation before it is whole.
pub async fn upload(
    generations: &dyn Generations,
    manifest: &Manifest,
    folder: &Path,
) -> Result<()> {
    upload_rest(generations, manifest, folder, |_| true).await
}

/// Like [`upload`], for a generation some of whose files are stored already.
pub(crate) async fn upload_rest(
    generations: &dyn Generations,
    manifest: &Manifest,
    folder: &Path,
    is_left: impl Fn(&str) -> bool,
) -> Result<()> {
    let paths = Vec::from_iter(manifest.files().map(|it| &*it.path).filter(|path| is_left(path)));
    upload_files(generations, &manifest.summary.generation, folder, &paths).await?;
    upload_files(generations, &manifest.summary.generation, folder, &[manifest::FILE_NAME]).await
}

pub(crate) async fn upload_files(
    generations: &dyn Generations,
    generation: &GenerationId,
    folder: &Path,
    paths: &[&str],
) -> Result<()> {
    let put = async |path: &str| generations.put(generation, path, &folder.join(path)).await;
    let puts: Vec<_> = paths.iter().map(|path| put(path)).collect();
    stream::iter(puts).buffer_unordered(FILES_AT_ONCE).try_collect().await
}
