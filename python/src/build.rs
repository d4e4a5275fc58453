//! A build, with its progress and Ctrl-C.

use std::{
    sync::{
        Arc,
        atomic::Ordering,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use anyhow::{Result, bail};
use clap::Parser;
use pyo3::prelude::*;
use sparse_index::build::{Args, build_json, dry_run_json, remark};
use sparse_index_build::Progress;
use sparse_index_core::GenerationId;
use sparse_index_update::index::{Build, Index, Observer, Step};

use crate::{
    connectors::Libraries,
    failure,
    frame::input_of,
    running::{TICK, detached, runtime},
};

#[derive(Parser)]
#[command(no_binary_name = true, mut_arg("paths", |paths| paths.required(false)))]
struct Words {
    #[command(flatten)]
    args: Args,
}

/// Builds as the command would with these `words`, and gives its report as JSON. `watcher` is the
/// `Progress` of `_progress.py`.
#[pyfunction]
pub fn build(
    py: Python<'_>,
    words: Vec<String>,
    frame: Option<Bound<'_, PyAny>>,
    watcher: Py<PyAny>,
) -> PyResult<String> {
    let Words { args } = Words::try_parse_from(words).map_err(failure::of_words)?;
    let frame = frame.as_ref().map(input_of).transpose()?;
    let (build, runtime) =
        (&Build { frame, connectors: Some(Arc::new(Libraries)), ..args.build() }, runtime()?);
    // Only the main thread is told of signals, so another does the work.
    detached(py, || {
        thread::scope(|scope| {
            let ((sender, steps), args, mut interruption) = (mpsc::channel(), &args, None);
            let work = scope
                .spawn(move || runtime.block_on(run(args, build, &|step| _ = sender.send(step))));
            loop {
                let step = match steps.recv_timeout(TICK) {
                    Err(RecvTimeoutError::Disconnected) => break,
                    step => step.ok(),
                };
                if interruption.is_none() {
                    interruption = Python::attach(|py| show(watcher.bind(py), step)).err();
                    build.stop.store(interruption.is_some(), Ordering::Relaxed);
                }
            }
            let outcome = work.join().map_err(failure::of_panic)?;
            interruption.map_or(outcome, |it| Err(it.into()))
        })
    })
}

async fn run(args: &Args, build: &Build, observe: Observer<'_>) -> Result<String> {
    let index = match &args.out {
        Some(out) => Some(out.open_or_new().await?),
        None => None,
    };
    let Some(index) = index.as_ref().filter(|_| !args.dry_run) else {
        return Ok(serde_json::to_string(&dry_run_json(
            &build.dry_run(index.as_ref(), observe).await?,
        ))?);
    };
    let built = build.run(index, observe).await?;
    if index.folder().is_none() {
        observe(Step::Loading);
        await_stack(index, &built.manifest.summary.generation, build).await?;
    }
    Ok(serde_json::to_string(&build_json(&built))?)
}

/// The caller's next line asks the index, and expects the new generation.
async fn await_stack(index: &Index, generation: &GenerationId, build: &Build) -> Result<()> {
    while !index.wait(Duration::from_secs(1)).await? && !build.stop.load(Ordering::Relaxed) {}
    match index.status().await?.status.refused.into_iter().find(|it| it.generation == *generation) {
        Some(refusal) => bail!("the stack refused generation {generation}: {}", refusal.reason),
        None => Ok(()),
    }
}

fn show(watcher: &Bound<'_, PyAny>, step: Option<Step>) -> PyResult<()> {
    watcher.py().check_signals()?;
    let stage = |name: &str, done: usize, of: u64| watcher.call_method1("stage", (name, done, of));
    let shown = match step {
        None => watcher.call_method1("advance", (0,)),
        Some(Step::Reading(size)) => stage("reading", 0, size),
        Some(Step::Building(Progress::Read(size))) => watcher.call_method1("advance", (size,)),
        Some(Step::Building(Progress::Timelines { parts, of })) => {
            stage("timelines", parts, of as u64)
        }
        Some(Step::Building(Progress::Written { parts, of })) => stage("writing", parts, of as u64),
        Some(Step::Storing) => stage("storing", 0, 0),
        Some(Step::Loading) => stage("loading", 0, 0),
        Some(Step::Warning(warning)) => watcher.call_method1("warn", (warning,)),
        Some(step) => watcher.call_method1("note", (remark(&step),)),
    };
    shown.map(drop)
}
