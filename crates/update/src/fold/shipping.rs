//! Stores a fold's large files as they are finished, so that its disk need not hold the index.

use std::{
    collections::BTreeSet,
    fs, io,
    path::Path,
    sync::{Arc, Mutex},
};

use sparse_index_build::Shipper;
use sparse_index_core::{GenerationId, lock};
use sparse_index_store::Generations;
use tokio::runtime::Handle;

use crate::activation::upload_files;

/// The paths of the files that are stored.
pub(super) type Shipped = Arc<Mutex<BTreeSet<String>>>;

/// It must be called off the runtime's threads.
pub(super) fn shipper(
    generations: Arc<dyn Generations>,
    generation: GenerationId,
    folder: &Path,
    shipped: Shipped,
) -> Shipper {
    let (folder, runtime) = (folder.to_owned(), Handle::current());
    Shipper(Arc::new(move |files| {
        let paths = Vec::from_iter(files.iter().map(|file| file.path.as_str()));
        let upload = upload_files(&*generations, &generation, &folder, &paths);
        runtime.block_on(upload).map_err(io::Error::other)?;
        for path in paths {
            lock(&shipped).insert(path.to_owned());
            // The store may have moved it.
            _ = fs::remove_file(folder.join(path));
        }
        Ok(())
    }))
}
