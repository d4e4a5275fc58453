mod events;
mod live;
mod paths;

use std::{fs::File, hint::black_box, io::BufWriter, path::Path, time::Instant};

use anyhow::{Context, Result};
use clap::Parser;
use jiff::tz::TimeZone;
use sparse_index_build::{Built, Options};
use sparse_index_core::{
    Day,
    query::{Figures, Request, Users},
};
use sparse_index_ingest::{Excluded, Settings, find_local};
use sparse_index_service::query::Reader;
use sparse_index_store::{Clock, SystemClock};
use sparse_index_update::index::{Checks, Index, Location};

use super::serve;
use crate::{
    commands::{asking::show, build::progress},
    output::{number, print, print_table, sparsity},
};

const TENANT: &str = events::TENANTS[0].0;
/// Each with its fields of a request.
const QUESTIONS: [(&str, &str); 5] = [
    ("did anything today", r#""days": 1"#),
    ("added to cart or left a lead, in 7 days", r#""days": 7, "any": ["AddToCart", "Lead"]"#),
    ("searched and purchased, in 30 days", r#""days": 30, "all": ["Search", "Purchase"]"#),
    (
        "added to cart but did not purchase, in 90 days",
        r#""days": 90, "any": ["AddToCart"], "none": ["Purchase"]"#,
    ),
    ("purchased, in 180 days", r#""days": 180, "any": ["Purchase"]"#),
];
/// The same, for those that only timelines answer.
const DRAWN: [(&str, &str); 5] = [
    ("How many added to cart each week?", r#""days": 42, "every": "week", "any": ["AddToCart"]"#),
    (
        "How many in Germany did each campaign reach?",
        r#""days": 30, "properties": {"country": ["DE"]}, "by": "campaign""#,
    ),
    (
        "How many went from a page view to a purchase within an hour?",
        r#""op": "funnel", "days": 30, "steps": ["PageView", "AddToCart", "Purchase"],
           "within": "1h", "timing": true"#,
    ),
    (
        "How many of each week's new users came back?",
        r#""op": "retention", "days": 42, "every": "week", "first_time": true"#,
    ),
    (
        "Which campaign was the last touch within a week before each purchase?",
        r#""op": "attribution", "days": 30, "conversion": "Purchase", "touch": ["PageView"],
           "within": "7d", "by": "campaign""#,
    ),
];
const TIMED_REPEATS: u32 = 1_000;

#[derive(clap::Args)]
pub struct Args {
    /// [default: all of them, or with --out or --serve the first]
    scenario: Option<Scenario>,
    /// Keep the index in this folder, or load it into stack://NAME [default: a temporary folder]
    #[arg(long, value_name = "INDEX")]
    out: Option<Location>,
    /// Then serve the index, to explore it in a browser
    #[arg(long)]
    serve: bool,
    /// Where to serve it
    #[arg(long, value_name = "ADDRESS", default_value = serve::DEFAULT_ADDRESS, requires = "serve")]
    listen: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scenario {
    /// Shoppers of three advertisers: counts, campaigns, funnels, retention and live counts
    Ads,
    /// Agent runs by agent type: repeats and patterns
    Agents,
    /// Search sessions: a funnel, next steps and order values
    Searches,
}

pub async fn run(Args { scenario, out, serve, listen }: Args) -> Result<()> {
    let today = TimeZone::UTC.to_datetime(SystemClock.now()).date().into();
    let scenarios = match scenario.or((out.is_some() || serve).then_some(Scenario::Ads)) {
        Some(only) => vec![only],
        None => vec![Scenario::Ads, Scenario::Agents, Scenario::Searches],
    };
    let mut next = "demo --serve".to_owned();
    for scenario in scenarios {
        let scratch =
            tempfile::tempdir().context("could not make a temporary folder; set TMPDIR")?;
        let location =
            out.clone().unwrap_or_else(|| Location::Folder(scratch.path().join("index")));
        let index = location.open_or_new().await?;
        let paths = match scenario {
            Scenario::Ads => None,
            Scenario::Agents => Some(paths::AGENTS),
            Scenario::Searches => Some(paths::SEARCHES),
        };
        match &paths {
            Some(paths) => paths.run(&index, scratch.path(), today).await?,
            None => run_ads(&index, scratch.path(), today).await?,
        }
        if serve {
            print("\nOpen the address below in a browser. Ctrl-C stops the server.")?;
            let (listen, index) = (format!("--listen={listen}"), location.to_string());
            let words = ["serve", "--allow-user-ids", &listen, "--", &index];
            return serve::run(serve::Args::try_parse_from(words)?).await;
        }
        let counting = ("count", "--tenant shoes --days 30 --any Purchase --by campaign");
        let (command, options) = paths.map_or(counting, |paths| paths.try_next);
        match &out {
            Some(Location::Stack(name)) => next = format!("status stack://{name} --wait"),
            Some(Location::Folder(path)) => {
                next = format!("{command} {} {options}", path.display())
            }
            None => {}
        }
    }
    Ok(print(format_args!("\nTry next: sparse-index {next}"))?)
}

async fn run_ads(index: &Index, scratch: &Path, today: Day) -> Result<()> {
    let csv = scratch.join("events.csv");
    let written =
        File::create(&csv).and_then(|file| events::write_csv(&mut BufWriter::new(file), today));
    written.context("could not write the sample events")?;

    let started = Instant::now();
    // So that a stack with a stream serves it live.
    let complete_until = Some(SystemClock.now());
    let (property, value_column) =
        (vec!["campaign".into(), "country".into()], vec!["price".into()]);
    let rows = Settings { property, value_column, ..Settings::default() };
    let options = Options { rows, complete_until, ..Options::default() };
    let inputs = find_local(&[csv], None, &Excluded::default())?;
    let built = index.build(&inputs, &options, Checks::default(), &progress()?).await?;
    print(format_args!(
        "Built an index of {} sample events in {:.2?}.",
        number(built.input.rows_read),
        started.elapsed()
    ))?;
    print_sparsity(&built)?;
    if index.folder().is_some() {
        print_answers(&index.reader_without_stream()).await?;
        draw_answers(&index.reader_without_stream(), TENANT, &DRAWN).await?;
        live::print_moving_count(index, scratch, today).await?;
    }
    Ok(())
}

fn print_sparsity(built: &Built) -> Result<()> {
    let totals = built.manifest.summary.totals;
    Ok(print(format_args!(
        "It is sparse: {} users of {} advertisers share {} event sets, or {} per 100 users.\n\
         A query sums over the sets, however many events there were.",
        number(totals.users),
        totals.tenants,
        number(totals.sets),
        sparsity(totals.sets, totals.users),
    ))?)
}

async fn print_answers(reader: &Reader) -> Result<()> {
    let snapshot = reader.snapshot(&[TENANT], None).await?;
    let mut rows = Vec::new();
    for (question, fields) in QUESTIONS {
        let request =
            Request::parse(format!(r#"{{"tenant": "{TENANT}", {fields}}}"#).as_bytes(), None)?;
        let started = Instant::now();
        for _ in 0..TIMED_REPEATS {
            black_box(snapshot.answer(black_box(&request))?);
        }
        let time =
            format!("{:.2} µs", started.elapsed().as_secs_f64() * 1e6 / f64::from(TIMED_REPEATS));
        for result in snapshot.answer(&request)?.results {
            if let Figures::Count(Users { users, .. }) = result.figures {
                rows.push([question.to_owned(), number(users), time.clone()]);
            }
        }
    }
    print("")?;
    Ok(print_table([&format!("users of {TENANT:?} who"), "exactly", "mean time"], 1, rows)?)
}

/// Each of `questions` has its fields of a request.
async fn draw_answers(reader: &Reader, tenant: &str, questions: &[(&str, &str)]) -> Result<()> {
    for (question, fields) in questions {
        let request =
            Request::parse(format!(r#"{{"tenant": "{tenant}", {fields}}}"#).as_bytes(), None)?;
        print(format_args!("\n{question}"))?;
        show(&request, &reader.fetch(&[&request]).await?.answer(&request)?)?;
    }
    Ok(())
}
