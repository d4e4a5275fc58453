use std::time::Duration;

use anyhow::{Result, bail};
use sparse_index_core::manifest::Recipe;
use sparse_index_local::Folder;
use sparse_index_update::index::{Index, Location, StatusReport};

use crate::output::{OLD_JOURNAL, as_flags, print_fields, print_json, summary_fields};

#[derive(clap::Args)]
pub struct Args {
    /// A folder, or stack://NAME
    index: Location,
    /// Wait until the newest generation is served, and fail if it is refused
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this
    #[arg(long, value_name = "SECONDS", default_value_t = 3_600, requires = "wait")]
    timeout: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let index = args.index.open().await?;
    let timed_out = args.wait && !index.wait(Duration::from_secs(args.timeout)).await?;
    let report = index.status().await?;
    if args.json { print_json(&report) } else { print_report(&report, &index) }?;

    let newest = report.generations.last();
    let refusal = report.status.refused.iter().find(|refusal| Some(&refusal.generation) == newest);
    match (report.damage, refusal) {
        (Some(damage), _) => bail!("the active generation is damaged: {damage}"),
        _ if timed_out => bail!("the load has not ended; see the logs of the loader and of swap"),
        (_, Some(refusal)) if args.wait => bail!("{refusal}"),
        _ => Ok(()),
    }
}

fn print_report(
    StatusReport { status, recipe, generations, .. }: &StatusReport,
    index: &Index,
) -> std::io::Result<()> {
    match &status.active {
        Some(active) => {
            print_fields(summary_fields(&active.summary))?;
            if let Some(Recipe { source, options, .. }) = recipe {
                let fields = [("Source", source.join(" ")), ("Options", as_flags(options))];
                print_fields(fields.into_iter().filter(|(_, text)| !text.is_empty()))?;
            }
            let since = active.activated_at.map_or(String::new(), |at| format!(", since {at:.0}"));
            print_fields([("Active table", format!("{}{since}", active.table))])?;
            let live = match &active.not_live_reason {
                Some(reason) => Some(format!("no: {reason}")),
                None if index.folder().is_some_and(Folder::has_old_journal) => {
                    Some(format!("no: {OLD_JOURNAL}"))
                }
                None => active.live.map(|_| "yes".to_owned()),
            };
            print_fields(live.map(|live| ("Live", live)))?;
        }
        None => print_fields([("Generation", "none is active".to_owned())])?,
    }
    print_fields(
        status.loading.iter().map(|job| ("Loading", format!("{} ({})", job.generation, job.stage))),
    )?;
    print_fields(
        status.previous.first().map(|generation| ("Rollback to", generation.to_string())),
    )?;
    let held = "scheduled builds, since a rollback; `sparse-index resume` ends that";
    print_fields((status.held && index.folder().is_none()).then(|| ("Held", held.to_owned())))?;
    print_fields(generations.iter().map(|generation| ("Kept", generation.to_string())))?;
    print_fields(
        status.refused.iter().map(|it| ("Refused", format!("{}: {}", it.generation, it.reason))),
    )
}
