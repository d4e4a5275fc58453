use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};
use sparse_index_core::manifest::{self, Manifest};
use sparse_index_store::{Generations, Result};

const FILES_AT_ONCE: usize = 8;

/// Stores the generation that a build left in `folder`. The manifest goes last, so that no loader
/// sees the generation before it is whole.
pub async fn upload(
    generations: &dyn Generations,
    manifest: &Manifest,
    folder: &Path,
) -> Result<()> {
    let put = async |path: &str| {
        generations.put(&manifest.summary.generation, path, &folder.join(path)).await
    };
    let puts: Vec<_> = manifest.files().map(|file| put(&file.path)).collect();
    stream::iter(puts).buffer_unordered(FILES_AT_ONCE).try_collect::<()>().await?;
    put(manifest::FILE_NAME).await
}
