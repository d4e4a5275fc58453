//! What the commands that ask a question share.

mod print;
mod show;

use std::collections::BTreeSet;

use anyhow::Result;
use print::{Format, Printer};
pub use show::show;
use sparse_index_core::query::{Condition, QueryError, Question, Request, Response, Windows};
use sparse_index_local::Folder;
use sparse_index_service::query::Reader;
use sparse_index_update::index::Location;

use crate::output::{note, warn};

/// Whom a question is about, and how its answer is printed.
#[derive(clap::Args)]
pub struct Asking {
    /// A folder, or stack://NAME
    index: Location,
    /// Not needed if the index was built with --no-tenant
    #[arg(long, allow_negative_numbers = true)]
    tenant: Option<String>,
    /// Answer for every tenant, from one generation and without streamed events
    #[arg(long, conflicts_with = "tenant")]
    all_tenants: bool,
    /// [default: table, or csv with --all-tenants]
    #[arg(long)]
    format: Option<Format>,
    /// Short for --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Default, clap::Args)]
pub struct Filters {
    /// Users did at least one of these events; repeat it for each
    #[arg(long, value_name = "EVENT")]
    any: Option<Vec<String>>,
    /// Users did all of these events
    #[arg(long, value_name = "EVENT")]
    all: Vec<String>,
    /// Users did none of these events
    #[arg(long, value_name = "EVENT")]
    none: Vec<String>,
    /// Any other filter, such as '{"or": ["Lead", {"event": "Search", "at_least": 4}]}'
    #[arg(long, value_name = "JSON", value_parser = Condition::parse_where)]
    r#where: Option<Condition>,
}

impl Asking {
    /// Prints the answer.
    pub async fn ask(
        self,
        question: Question,
        windows: Windows,
        Filters { any, all, none, r#where }: Filters,
    ) -> Result<()> {
        let index = self.index.open().await?;
        let reader = index.reader();
        let format = match self.format {
            Some(format) => format,
            None if self.json => Format::Jsonl,
            None if self.all_tenants => Format::Csv,
            None => Format::Table,
        };
        let mut printer = Printer::new(format, &question, self.all_tenants);
        let request = Request {
            question,
            tenant: self.tenant,
            windows,
            condition: Condition::from_filters(any, all, none, r#where),
            live: !self.all_tenants,
            generation: None,
            id: None,
        };
        match self.all_tenants {
            true => ask_all(&reader, request, &mut printer).await?,
            false => ask_one(&reader, request, &mut printer).await?,
        }
        let could_be_live = printer.finish()?;
        if could_be_live && self.all_tenants && index.has_stream() {
            note("Not live: --all-tenants answers from the build alone.");
        } else if could_be_live && index.folder().is_some_and(Folder::has_journal) {
            note("Not live: ingested events count only in the answers of `serve --live`.");
        }
        Ok(())
    }
}

/// Also says on standard error what else there is to know of the answer.
async fn ask_one(reader: &Reader, mut request: Request, printer: &mut Printer) -> Result<()> {
    let is_named = request.tenant.is_some();
    request.tenant = Some(request.tenant().to_owned());
    let snapshot = reader.fetch(&[&request]).await?;
    let response = snapshot.answer(&request)?;
    if response.unknown_tenant && !is_named {
        let advice = "this index has tenants; pass --tenant or --all-tenants";
        return Err(QueryError::Invalid(advice.into()).into());
    }
    printer.add(&response)?;
    if let Some(reason) = response.not_live_reason {
        warn(format_args!("the answer is not live: {reason}"));
    } else if let Some(through) = response.fresh_through {
        note(format_args!("Live, fresh through {through:.0}."));
    }
    if response.unknown_tenant {
        let tenant = response.tenant;
        warn(format_args!("there is no tenant {tenant:?}; `sparse-index inspect` lists them"));
    } else {
        for &event in &response.unknown_events {
            warn_of_unknown(event, response.suggestions.get(event).copied());
        }
    }
    Ok(())
}

/// Stays on one generation even if another becomes active meanwhile.
async fn ask_all(reader: &Reader, request: Request, printer: &mut Printer) -> Result<()> {
    let view = reader.view().await?;
    // The events that no tenant so far has, and any tenant's suggestion for each.
    let mut unknown: Option<Vec<(String, Option<String>)>> = None;
    let each = |response: &Response<'_>| {
        let here: BTreeSet<&str> = response.unknown_events.iter().copied().collect();
        let unknown =
            unknown.get_or_insert_with(|| here.iter().map(|&event| (event.into(), None)).collect());
        unknown.retain_mut(|(event, meant)| {
            *meant = meant
                .take()
                .or_else(|| response.suggestions.get(&**event).map(|&name| name.into()));
            here.contains(&**event)
        });
        anyhow::Ok(printer.add(response)?)
    };
    view.answer_all(request, each).await?;
    unknown.iter().flatten().for_each(|(event, meant)| warn_of_unknown(event, meant.as_deref()));
    Ok(())
}

fn warn_of_unknown(event: &str, meant: Option<&str>) {
    let advice = match meant {
        Some(meant) => format!("did you mean {meant:?}?"),
        None if event.contains(',') => "to name several events, give each by itself".to_owned(),
        None => "`sparse-index inspect --tenant` lists the events".to_owned(),
    };
    warn(format_args!("no user did {event:?}; {advice}"));
}
