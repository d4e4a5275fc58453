use anyhow::Result;
use sparse_index_core::GenerationId;
use sparse_index_update::index::{Change, Checks, Location};

use crate::output::{note, print};

#[derive(clap::Args)]
pub struct Args {
    /// A folder, or stack://NAME
    index: Location,
    /// As `status` lists it [default: the newest one written]
    generation: Option<GenerationId>,
    #[command(flatten)]
    checks: CheckArgs,
}

#[derive(Clone, Copy, clap::Args)]
pub struct CheckArgs {
    /// Accept a generation that is older or much smaller than the active one
    #[arg(long)]
    force: bool,
    /// Refuse a generation whose users or tenants fell by more than this [default: 50, or the stack's]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100))]
    max_shrink: Option<u8>,
}

impl From<CheckArgs> for Checks {
    fn from(CheckArgs { force, max_shrink }: CheckArgs) -> Checks {
        Checks { force, max_shrink }
    }
}

#[derive(clap::Args)]
pub struct IndexArgs {
    /// A folder, or stack://NAME
    index: Location,
}

pub async fn run(Args { index, generation, checks }: Args) -> Result<()> {
    let generation =
        index.open().await?.change(Change::Activate(generation, checks.into())).await?;
    Ok(print(format_args!("Generation {generation} is active."))?)
}

pub async fn rollback(IndexArgs { index }: IndexArgs) -> Result<()> {
    let generation = index.open().await?.change(Change::Rollback).await?;
    if let Location::Stack(name) = index {
        note(format_args!("Scheduled builds are held until `sparse-index resume stack://{name}`."));
    }
    Ok(print(format_args!("Rolled back: generation {generation} is active."))?)
}

pub async fn resume(IndexArgs { index }: IndexArgs) -> Result<()> {
    Ok(print(match index.open().await?.resume().await? {
        true => "Scheduled builds go live again, from the next one on.",
        false => "Scheduled builds were not held.",
    })?)
}
