//! The `sparse-index` binary.

use std::{env, process::ExitCode};

/// Queries and builds make many small allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    sparse_index::run(env::args_os().collect(), None).await.into()
}
