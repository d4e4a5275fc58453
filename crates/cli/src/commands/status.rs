use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Serialize;
use sparse_index_activation::check_active;
use sparse_index_core::{
    GenerationId,
    manifest::{self, Manifest, Recipe},
};
use sparse_index_local::Folder;
use sparse_index_service::{Clock, Status, SystemClock, control::ControlState, store::Store};

use crate::{
    index::{Index, Location, STACK_POINTER_TTL, STACK_POLL},
    output::{print_fields, print_json, summary_fields},
    remembered::as_flags,
};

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

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: Status,
    /// How the active generation was built.
    #[serde(flatten)]
    recipe: Option<Recipe>,
    /// Every finished generation that is kept, oldest first.
    generations: Vec<GenerationId>,
    /// What is wrong with a folder's active generation.
    #[serde(skip_serializing_if = "Option::is_none")]
    damage: Option<String>,
}

pub async fn run(args: Args) -> Result<()> {
    let index = args.index.open().await?;
    let timed_out = args.wait && !wait(&index, Duration::from_secs(args.timeout)).await?;
    // Keeps a build from replacing what is being checked.
    let _lock = index.folder().and_then(|folder| folder.lock().ok());
    let mut state = index.store.control.read().await?;
    // A folder's epochs mean something only to the server that has its journal.
    state.live.take_if(|_| index.store.live.is_none());
    let damage = match &state.active {
        Some(active) if index.folder().is_some() => check_active(&index.store, active).await?,
        _ => None,
    };
    let manifest = match &state.active {
        Some(slot) => index.store.generations.read(slot.generation(), manifest::FILE_NAME).await?,
        None => None,
    };
    let report = Report {
        recipe: manifest.and_then(|json| Manifest::parse(&json).ok()?.recipe),
        status: Status::new(state, SystemClock.now()),
        generations: finished(&index.store).await?,
        damage,
    };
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

/// Says whether the stack settled in time. A folder's loads run under its lock instead.
async fn wait(index: &Index, timeout: Duration) -> Result<bool> {
    let started = Instant::now();
    while index.folder().is_none() && !is_settled(&index.store).await? {
        if started.elapsed() >= timeout {
            return Ok(false);
        }
        tokio::time::sleep(STACK_POLL).await;
    }
    Ok(true)
}

async fn is_settled(store: &Store) -> Result<bool> {
    let generations = finished(store).await?;
    let ControlState { job, high_water, refusals, active, activated_at, .. } =
        store.control.read().await?;
    let is_decided = |generation: &GenerationId| {
        Some(generation) <= high_water.as_ref()
            || refusals.iter().any(|refusal| refusal.generation == *generation)
    };
    // A clock that is behind must not make this wait for longer than readers do.
    let age = activated_at.map(|at| SystemClock.now().duration_since(at));
    let readers_know =
        age.is_none_or(|age| age.abs() > STACK_POINTER_TTL + jiff::SignedDuration::from_secs(1));
    Ok(job.is_none()
        && generations.last().is_none_or(is_decided)
        && readers_know
        && store.control.published().await? == active)
}

async fn finished(store: &Store) -> Result<Vec<GenerationId>> {
    let mut finished = Vec::new();
    for generation in store.generations.list().await? {
        let manifest = store.generations.read(&generation, manifest::FILE_NAME).await?;
        finished.extend(manifest.map(|_| generation));
    }
    Ok(finished)
}

fn print_report(
    Report { status, recipe, generations, .. }: &Report,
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
                None if index.folder().is_some_and(Folder::has_journal) => {
                    Some("only in the answers of `serve --live`".to_owned())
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
