use std::cmp::Reverse;

use anyhow::{Context, Result};
use serde_json::json;
use sparse_index_core::{
    DEFAULT_TENANT, Predicate, TenantIndex,
    layers::{Part, sets},
    manifest::Summary,
    page::TenantSummary,
    query::{EventUsers, QueryError, SetUsers},
};
use sparse_index_service::query::View;
use sparse_index_update::index::Location;

use crate::output::{
    number, print, print_fields, print_json, print_table, printable, size, sparsity, summary_fields,
};

#[derive(clap::Args)]
pub struct Args {
    /// A folder, or stack://NAME
    index: Location,
    /// Show this tenant's events and sets [default: list the largest tenants]
    #[arg(long, allow_negative_numbers = true)]
    tenant: Option<String>,
    /// The window to show them for [default: the horizon]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    days: Option<u16>,
    /// Show the window as unpacked rows of EventMapping, EventListWithFrequency and EventListCount
    #[arg(long, conflicts_with = "json")]
    rows: bool,
    /// The most tenants, events and sets to list [default: 20, or all with --rows or --json]
    #[arg(long)]
    limit: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let view = args.index.open().await?.reader_without_stream().view().await?;
    let summary = &view.slot().summary;
    let limit = args.limit.unwrap_or(if args.rows || args.json { usize::MAX } else { 20 });
    let has_no_tenants = view.has_no_tenants().await?;
    let Some(tenant) = args.tenant.as_deref().or(has_no_tenants.then_some(DEFAULT_TENANT)) else {
        if args.rows || args.days.is_some() {
            return Err(QueryError::Invalid("--rows and --days need --tenant".to_owned()).into());
        }
        return list_tenants(&view, limit, args.json).await;
    };

    let (days, horizon_days) = (args.days.unwrap_or(summary.horizon_days), summary.horizon_days);
    if days > horizon_days {
        let first_day = summary.first_day();
        return Err(QueryError::PastHorizon { horizon_days, first_day }.into());
    }
    let snapshot = view.snapshot(&[(tenant, Part::BASE)]).await?;
    let (index, listed) = (snapshot
        .tenant(tenant)?
        .zip(view.describe(&summary.spell(tenant)).await?))
    .with_context(|| format!("there is no tenant {tenant:?}; leave out --tenant to list them"))?;
    let window = Window { summary, listed, index, days, limit };
    if args.rows { window.print_rows() } else { window.print(args.json) }
}

async fn list_tenants(view: &View, limit: usize, as_json: bool) -> Result<()> {
    let summary = &view.slot().summary;
    let mut tenants = view.tenants_after(None, usize::MAX).await?;
    let bytes: u64 = tenants.iter().map(|tenant| tenant.bytes).sum();
    tenants.sort_by_key(|tenant| Reverse(tenant.users));
    tenants.truncate(limit);
    if as_json {
        return Ok(print_json(&json!({"index": summary, "bytes": bytes, "tenants": tenants}))?);
    }
    print_fields(summary_fields(summary))?;
    print_fields([("Packed size", size(bytes))])?;
    print_tenants(&tenants)?;
    print_rest(summary.totals.tenants as usize, tenants.len(), "tenants")
}

fn print_tenants(tenants: &[TenantSummary]) -> Result<()> {
    let header = ["tenant", "users", "events", "sets", "sets per 100 users", "rows", "size"];
    let rows =
        tenants.iter().map(|&TenantSummary { ref tenant, users, events, sets, rows, bytes }| {
            let sparsity = sparsity(sets, users);
            [
                tenant.clone(),
                number(users),
                number(events),
                number(sets),
                sparsity,
                number(rows),
                size(bytes),
            ]
        });
    Ok(print_table(header, 1, rows)?)
}

fn print_rest(total: usize, shown: usize, what: &str) -> Result<()> {
    if total > shown {
        print(format_args!(
            "and {} more {what}; --limit shows them",
            number((total - shown) as u64)
        ))?;
    }
    Ok(())
}

/// One window of one tenant.
struct Window<'a> {
    summary: &'a Summary,
    listed: TenantSummary,
    index: &'a TenantIndex,
    days: u16,
    limit: usize,
}

impl Window<'_> {
    fn print(&self, as_json: bool) -> Result<()> {
        let &Window { summary, ref listed, index, days, limit } = self;
        let start = summary.as_of.window_start(days);
        let everyone = index.select(&Predicate::EVERYONE, start);
        let all_events = everyone.events(start);
        let events = all_events
            .iter()
            .take(limit)
            .map(|&(event, users)| EventUsers { event, users: users.into() });
        let (sets, total_sets) = everyone.sets(start, limit);
        let sets = sets.iter().map(|&(set, users)| SetUsers {
            events: index.rows().names(set).collect(),
            users: users.into(),
        });
        let (events, sets): (Vec<_>, Vec<_>) = (events.collect(), sets.collect());
        if as_json {
            let report = json!({"index": summary, "tenants": [listed], "days": days, "events": events, "sets": sets});
            return Ok(print_json(&report)?);
        }
        print_tenants(std::slice::from_ref(listed))?;
        print(format_args!(
            "\n{} users from {start} to {}:",
            number(everyone.count(start)),
            summary.as_of
        ))?;
        print_table(
            ["event", "users"],
            1,
            events.iter().map(|it| [it.event.to_owned(), number(it.users.users)]),
        )?;
        print_rest(all_events.len(), events.len(), "events")?;
        print_table(
            ["event set", "users"],
            1,
            sets.iter().map(|it| [it.events.join(" + "), number(it.users.users)]),
        )?;
        print_rest(total_sets, sets.len(), "sets")
    }

    /// The window as it would be stored with one item for each row.
    fn print_rows(&self) -> Result<()> {
        let start = self.summary.as_of.window_start(self.days);
        let (sets, total_sets) =
            self.index.select(&Predicate::EVERYONE, start).sets(start, self.limit);
        let [count, mapping, frequency] = sets::first_keys(&self.listed.tenant, self.days);

        print(printable(&mapping.partition))?;
        let names = self.index.rows().events().iter().enumerate();
        print_table(
            ["Event", "EventId"],
            1,
            names.map(|(id, name)| [name.clone(), id.to_string()]),
        )?;
        print(printable(&frequency.partition))?;
        let lists = sets
            .iter()
            .map(|(set, users)| [format!("{:?}", Vec::from_iter(set.iter())), users.to_string()]);
        print_table(["EventList", "Frequency"], 1, lists)?;
        print(printable(&count.partition))?;
        Ok(print_table(["RowCount"], 0, [[total_sets.to_string()]])?)
    }
}
