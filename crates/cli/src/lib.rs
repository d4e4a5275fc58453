//! The `sparse-index` command, for its own binary and for the Python package.

mod commands;
mod durations;
mod explorer;
mod metrics;
mod output;
mod rows;
mod server;

use std::{ffi::OsString, io, sync::Arc};

use clap::{Parser, Subcommand};
pub use commands::build;
#[cfg(feature = "partitions")]
pub use commands::partitions;
use commands::{activate, demo, erase, inspect, query, questions, serve, status};
pub use durations::any as duration;
pub use output::warn;
use sparse_index_core::query::QueryError;
use sparse_index_update::index::Connectors;

/// Exact distinct-user counts, funnels, retention and attribution for any tenant and any days.
#[derive(Parser)]
#[command(name = "sparse-index", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make sample events, build an index, and show some answers
    Demo(demo::Args),
    /// Build a generation from event files, and make it the active one
    Build(Box<build::Args>),
    #[command(flatten)]
    Ask(Box<questions::Command>),
    /// Answer JSON requests, one a line
    Query(query::Args),
    /// Answer distinct counts that are asked in SQL
    Sql(commands::sql::Args),
    /// Serve the explorer and the HTTP API
    Serve(serve::Args),
    /// Show tenants, events and sets, with their size and sparsity
    Inspect(inspect::Args),
    /// Show the active generation, loads and refusals
    Status(status::Args),
    /// Validate a generation and make it the active one
    Activate(activate::Args),
    /// Return to the generation before the active one
    Rollback(activate::IndexArgs),
    /// Let a stack's scheduled builds go live again after a rollback
    Resume(activate::IndexArgs),
    /// Remove users from every answer, for good
    Erase(erase::Args),
    /// Send the batches that a stack's stream gave up on through its function again
    #[cfg(feature = "aws")]
    Redrive(commands::redrive::Args),
    /// Find the partitions of a lake that hold one key's rows
    #[command(subcommand)]
    #[cfg(feature = "partitions")]
    Partitions(commands::partitions::Command),
    /// Stand in front of Trino: answer its counts from an index, and prune its scans for one key
    #[cfg(feature = "partitions")]
    Proxy(commands::proxy::Args),
}

/// Runs a command line, whose first word is the program, and gives its exit status.
pub async fn run(words: Vec<OsString>, connectors: Option<Arc<dyn Connectors>>) -> u8 {
    output::log_to_stderr();
    let outcome = match Cli::parse_from(words).command {
        Command::Demo(args) => demo::run(args).await,
        Command::Build(args) => build::run(*args, connectors).await,
        Command::Ask(command) => questions::run(*command).await,
        Command::Query(args) => query::run(args).await,
        Command::Sql(args) => commands::sql::run(args).await,
        Command::Serve(args) => serve::run(args).await,
        Command::Inspect(args) => inspect::run(args).await,
        Command::Status(args) => status::run(args).await,
        Command::Activate(args) => activate::run(args).await,
        Command::Rollback(args) => activate::rollback(args).await,
        Command::Resume(args) => activate::resume(args).await,
        Command::Erase(args) => erase::run(args).await,
        #[cfg(feature = "aws")]
        Command::Redrive(args) => commands::redrive::run(args).await,
        #[cfg(feature = "partitions")]
        Command::Partitions(command) => commands::partitions::run(command).await,
        #[cfg(feature = "partitions")]
        Command::Proxy(args) => commands::proxy::run(args).await,
    };
    match outcome {
        Ok(()) => 0,
        // The reader, such as `head`, has what it wanted.
        Err(error) if is_broken_pipe(&error) => 0,
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            if is_wrong_call(&error) { 2 } else { 1 }
        }
    }
}

/// Whether the arguments were wrong in themselves.
pub fn is_wrong_call(error: &anyhow::Error) -> bool {
    #[cfg(feature = "partitions")]
    if commands::partitions::is_wrong_call(error) {
        return true;
    }
    matches!(error.downcast_ref(), Some(QueryError::Invalid(_)))
        || error.downcast_ref().is_some_and(sparse_index_update::Error::is_wrong_call)
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.is::<io::Error>()
        && error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe)
}
