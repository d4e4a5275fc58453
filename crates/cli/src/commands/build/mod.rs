//! `build`: its arguments, its progress and its report.

mod args;
mod report;

use std::{sync::Arc, time::Instant};

use anyhow::Result;
pub use args::{Args, InputArgs};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
pub use report::{build_json, dry_run_json, print_build, print_dry_run};
use sparse_index_build::Progress;
use sparse_index_update::index::{Build, Connectors, Location, Step};

use crate::output::{as_flags, note, warn};

pub(crate) async fn run(args: Args, connectors: Option<Arc<dyn Connectors>>) -> Result<()> {
    let (started, build) = (Instant::now(), Build { connectors, ..args.build() });
    let index = match &args.out {
        Some(out) => Some(out.open_or_new().await?),
        None => None,
    };
    let Some(index) = index.as_ref().filter(|_| !args.dry_run) else {
        let dry_run = build.dry_run(index.as_ref(), &progress()?).await?;
        return Ok(print_dry_run(&dry_run, &build, args.json)?);
    };
    let built = build.run(index, &progress()?).await?;
    print_build(&built, started.elapsed(), args.json)?;
    if let Some(Location::Stack(name)) = &args.out {
        note(format_args!(
            "The stack is loading it; `sparse-index status stack://{name} --wait` follows that."
        ));
    }
    Ok(())
}

/// Shows a build's steps until it is dropped. The bar is hidden unless standard error is a terminal.
pub(crate) fn progress() -> Result<impl Fn(Step) + Sync> {
    let style = ProgressStyle::with_template("{msg:9} {bar:40} {percent:>3}%  {elapsed}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    Ok(move |step| {
        let show = |stage: &'static str, done, of| {
            bar.set_message(stage);
            bar.update(|state| {
                state.set_len(of);
                state.set_pos(done);
            });
        };
        match step {
            Step::Reading(bytes) => show("reading", 0, bytes),
            Step::Building(Progress::Read(bytes)) => bar.inc(bytes),
            Step::Building(Progress::Timelines { parts, of }) => {
                show("timelines", parts as u64, of as u64)
            }
            Step::Building(Progress::Written { parts, of }) => {
                show("writing", parts as u64, of as u64)
            }
            Step::Storing => bar.set_message("storing"),
            Step::Loading => bar.set_message("loading"),
            Step::Warning(warning) => bar.suspend(|| warn(warning)),
            step => remark(&step).into_iter().for_each(|remark| bar.suspend(|| note(remark))),
        }
    })
}

/// What there is to say of the options at a step, if anything.
pub fn remark(step: &Step) -> Option<String> {
    match step {
        Step::StartingAfresh => {
            Some("The input lacks those columns, so it is read as a new kind of input.".to_owned())
        }
        Step::Keeping(options) => {
            let flags = as_flags(options);
            Some(format!("Keeping the index's {flags}; --reset-options starts from the defaults."))
        }
        _ => None,
    }
}
