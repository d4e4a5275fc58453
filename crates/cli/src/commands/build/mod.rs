mod args;
mod plan;
mod report;

use std::{io, time::Instant};

use anyhow::Result;
pub use args::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use plan::Plan;
use sparse_index_activation::upload;
use sparse_index_build::{BuildError, Built, Options, Progress};
use sparse_index_core::GenerationId;
use sparse_index_ingest::{Error as InputError, InputFile};
use sparse_index_local::Staging;
use sparse_index_service::{Clock, SystemClock};
use tokio::task::block_in_place;

use crate::{
    index::{Change, Checks, Index, Location},
    output::{note, warn},
};

pub async fn run(args: Args) -> Result<()> {
    let started = Instant::now();
    let index = match &args.out {
        Some(out) => Some(out.open_or_new().await?),
        None => None,
    };
    let Plan { inputs, options, afresh } = plan::plan(&args, index.as_ref()).await?;
    let index = index.as_ref().filter(|_| !args.dry_run);
    match (attempt(&args, index, &inputs, &options, started).await, afresh) {
        (Err(error), Some(afresh)) if lacks_columns(&error) => {
            note("The input lacks those columns, so it is read as a new kind of input.");
            plan::say_what_is_kept(&args, &afresh);
            let second = attempt(&args, index, &inputs, &afresh, started).await;
            second.map_err(|other| if lacks_columns(&other) { error } else { other })
        }
        (outcome, _) => outcome,
    }
}

fn lacks_columns(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(BuildError::Input(InputError::Columns { .. })))
}

/// A dry run, unless there is an `index` to build into.
async fn attempt(
    args: &Args,
    index: Option<&Index>,
    inputs: &[InputFile],
    options: &Options,
    started: Instant,
) -> Result<()> {
    let Some(index) = index else {
        let bar = progress_bar(inputs)?;
        let now = SystemClock.now();
        let dry_run =
            block_in_place(|| sparse_index_build::dry_run(inputs, options, now, &show_on(&bar)))?;
        drop(bar);
        return Ok(report::print_dry_run(&dry_run, args)?);
    };
    let built = build_into(index, inputs, options, args.checks).await?;
    report::print_build(&built, started.elapsed(), args.json)?;
    if let Some(Location::Stack(name)) = &args.out {
        note(format_args!(
            "The stack is loading it; `sparse-index status stack://{name} --wait` follows that."
        ));
    }
    Ok(())
}

/// Builds and stores a generation. A folder has it active on return; a stack has begun to load it.
pub async fn build_into(
    index: &Index,
    inputs: &[InputFile],
    options: &Options,
    checks: Checks,
) -> Result<Built> {
    index.require_enforceable(checks)?;
    let generation = GenerationId::new(SystemClock.now(), fastrand::u32(..));
    let temporary;
    let staging = match index.folder() {
        Some(folder) => folder.staging()?,
        None => {
            temporary = tempfile::tempdir()?;
            Staging::create(temporary.path())?
        }
    };
    let bar = progress_bar(inputs)?;
    let built = block_in_place(|| {
        sparse_index_build::build(
            inputs,
            options,
            generation.clone(),
            staging.path(),
            &show_on(&bar),
        )
    })?;
    bar.suspend(|| built.input.warnings.iter().for_each(warn));

    bar.set_message("storing");
    upload(&*index.store.generations, &built.manifest, staging.path()).await?;
    let activate = Change::Activate { generation: Some(generation), checks };
    if index.folder().is_some() {
        bar.set_message("loading");
        index.change(activate).await?;
    } else if checks != Checks::default() {
        index.start(activate).await?;
    }
    Ok(built)
}

/// Hidden unless standard error is a terminal.
fn progress_bar(inputs: &[InputFile]) -> io::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg:8} {bar:40} {percent:>3}%  {elapsed}");
    Ok(ProgressBar::new(inputs.iter().map(InputFile::bytes).sum())
        .with_style(style.map_err(io::Error::other)?)
        .with_message("reading")
        .with_finish(ProgressFinish::AndClear))
}

fn show_on(bar: &ProgressBar) -> impl Fn(Progress) + Sync {
    |progress| match progress {
        Progress::Read(bytes) => bar.inc(bytes),
        Progress::Written { parts, of } => {
            bar.set_message("writing");
            bar.update(|state| {
                state.set_len(of as u64);
                state.set_pos(parts as u64);
            });
        }
    }
}
