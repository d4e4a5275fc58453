//! The `sparse-index` command.

mod commands;
mod durations;
mod index;
mod inputs;
mod live;
mod output;
mod remembered;
mod rows;
mod server;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};
use commands::{
    activate, build, count, demo, inspect, journeys, partitions, query, redrive, serve, status,
};
use sparse_index_build::BuildError;
use sparse_index_ingest::Error as InputError;
use sparse_index_proxy::UpstreamError;
use sparse_index_service::query::QueryError;

/// Queries and builds make many small allocations, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Exact distinct-user counts for any tenant, window and set of events, in microseconds.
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
    /// Count the distinct users who pass some filters
    Count(count::Args),
    /// Count the users who did some events in order
    Funnel(journeys::FunnelArgs),
    /// Show what users did straight after some events
    Next(journeys::NextArgs),
    /// Count the users whose events follow a pattern
    Match(journeys::MatchArgs),
    /// Sum the values of the users who pass some filters, or whose events began some way
    Values(journeys::ValuesArgs),
    /// Answer JSON requests, one a line
    Query(query::Args),
    /// Serve the HTTP API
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
    /// Send the batches that a stack's stream gave up on through its function again
    Redrive(redrive::Args),
    /// Find the partitions of a lake that hold one key's rows
    #[command(subcommand)]
    Partitions(partitions::Command),
    /// Stand in front of Trino, and add partition filters to its queries
    Proxy(partitions::proxy::Args),
}

#[tokio::main]
async fn main() -> ExitCode {
    output::log_to_stderr();
    let outcome = match Cli::parse().command {
        Command::Demo(args) => demo::run(args).await,
        Command::Build(args) => build::run(*args).await,
        Command::Count(args) => count::run(args).await,
        Command::Funnel(args) => journeys::funnel(args).await,
        Command::Next(args) => journeys::next(args).await,
        Command::Match(args) => journeys::matching(args).await,
        Command::Values(args) => journeys::values(args).await,
        Command::Query(args) => query::run(args).await,
        Command::Serve(args) => serve::run(args).await,
        Command::Inspect(args) => inspect::run(args).await,
        Command::Status(args) => status::run(args).await,
        Command::Activate(args) => activate::run(args).await,
        Command::Rollback(args) => activate::rollback(args).await,
        Command::Resume(args) => activate::resume(args).await,
        Command::Redrive(args) => redrive::run(args).await,
        Command::Partitions(command) => partitions::run(command).await,
        Command::Proxy(args) => partitions::proxy::run(args).await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has what it wanted.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            let is_wrong_call = matches!(error.downcast_ref(), Some(QueryError::Invalid(_)))
                || matches!(
                    error.downcast_ref(),
                    Some(BuildError::Options(_) | BuildError::Input(InputError::Options(_)))
                )
                || matches!(error.downcast_ref(), Some(InputError::Options(_)))
                || matches!(error.downcast_ref(), Some(sparse_index_partitions::Error::Invalid(_)))
                || matches!(error.downcast_ref(), Some(UpstreamError::Url));
            ExitCode::from(if is_wrong_call { 2 } else { 1 })
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.is::<io::Error>()
        && error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe)
}
