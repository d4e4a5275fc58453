use std::{io, time::Duration};

use serde::Serialize;
use sparse_index_build::{Built, DryRun, InputReport, PathReport};
use sparse_index_core::{
    Day,
    manifest::{Manifest, Summary},
};
use sparse_index_ingest::{ChosenColumns, SampleRow};
use sparse_index_update::index::Build;

use crate::output::{
    number, print, print_fields, print_json, print_table, size, sparsity, summary_fields, warn,
};

/// The report of a build, for programs.
pub fn build_json(built: &Built) -> impl Serialize {
    #[derive(Serialize)]
    struct Report<'a> {
        #[serde(flatten)]
        summary: &'a Summary,
        #[serde(flatten)]
        input: &'a InputReport,
        bytes: u64,
        spilled_bytes: u64,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        paths: &'a [PathReport],
    }
    let &Built { ref manifest, ref input, spilled_bytes, ref paths } = built;
    let bytes = sizes(manifest).iter().map(|(_, bytes)| bytes).sum();
    Report { summary: &manifest.summary, input, bytes, spilled_bytes, paths }
}

fn sizes(manifest: &Manifest) -> Vec<(&'static str, u64)> {
    let folders =
        manifest.folders().into_iter().filter(|&(name, _)| !matches!(name, "waiting" | "ledger"));
    folders.map(|(name, files)| (name, files.iter().map(|file| file.bytes).sum())).collect()
}

/// Prints the report of a build.
pub fn print_build(built: &Built, elapsed: Duration, as_json: bool) -> io::Result<()> {
    if as_json {
        return print_json(&build_json(built));
    }
    let &Built { ref manifest, ref input, spilled_bytes, ref paths } = built;
    let (summary, sizes) = (&manifest.summary, sizes(manifest));
    let bytes = sizes.iter().map(|(_, bytes)| bytes).sum();
    print_input(input)?;
    let mut fields = summary_fields(summary);
    let after_paths = fields.iter().position(|(label, _)| *label == "Paths").map_or(0, |at| at + 1);
    let later = fields.split_off(after_paths);
    print_fields(fields)?;
    print_fields(paths.iter().map(|&PathReport { days, users, paths, cut_users }| {
        let (share, cut) = (sparsity(paths, users), number(cut_users));
        (
            "",
            format!(
                "{days} days: {} paths ({share} per 100 users), {cut} users cut",
                number(paths)
            ),
        )
    }))?;
    print_fields(later)?;
    let parts = sizes.iter().filter(|(_, bytes)| *bytes > 0);
    let parts = Vec::from_iter(parts.map(|(name, bytes)| format!("{name} {}", size(*bytes))));
    print_fields([("Size", format!("{} ({})", size(bytes), parts.join(", ")))])?;
    print_fields((spilled_bytes > 0).then(|| ("Spilled", size(spilled_bytes))))?;
    print_fields([("Time", format!("{elapsed:.1?}"))])
}

/// The report of a dry run, for programs.
pub fn dry_run_json(DryRun { input, rows, .. }: &DryRun) -> impl Serialize {
    #[derive(Serialize)]
    struct Report<'a> {
        #[serde(flatten)]
        input: &'a InputReport,
        as_of: Option<Day>,
        rows: &'a [SampleRow],
    }
    Report { input, as_of: input.as_of, rows }
}

/// Prints the report of a dry run.
pub fn print_dry_run(dry_run: &DryRun, build: &Build, as_json: bool) -> io::Result<()> {
    let DryRun { input, rows, properties } = dry_run;
    input.warnings.iter().for_each(warn);
    if input.rows_skipped.unreadable > 0 && !build.skip_bad_rows {
        warn("the first unreadable row would stop the build; correct it, or pass --skip-bad-rows");
    }
    if as_json {
        return print_json(&dry_run_json(dry_run));
    }
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".to_owned());
    let rows = rows.iter().cloned().map(|row| {
        let day = row.day.map(|day| day.to_string());
        [row.tenant, row.user, row.event, Some(row.time), day]
            .into_iter()
            .chain(row.properties)
            .map(or_dash)
    });
    let header = ["tenant", "user", "event", "time", "day"].map(str::to_owned);
    print_table(header.into_iter().chain(properties.iter().cloned()), usize::MAX, rows)?;
    print_input(input)?;
    print_fields([("As of", or_dash(input.as_of.map(|day| day.to_string())))])?;
    print("Nothing was written.")
}

fn print_input(input: &InputReport) -> io::Result<()> {
    print_fields(input.columns.iter().map(
        |ChosenColumns { tenant, user, event, time, value, order, id }| {
            let tenant =
                tenant.as_ref().map_or("no tenant".to_owned(), |name| format!("tenant {name:?}"));
            let mut chosen = format!("{tenant}, user {user:?}, event {event:?}, time {time:?}");
            chosen.extend(value.iter().map(|name| format!(", value {name:?}")));
            chosen.extend(order.iter().map(|name| format!(", order {name:?}")));
            chosen.extend(id.iter().map(|name| format!(", id {name:?}")));
            ("Columns", chosen)
        },
    ))?;
    let skipped = match input.rows_skipped.total() {
        0 => "0".to_owned(),
        total => format!("{} ({})", number(total), input.rows_skipped),
    };
    let read = format!("{} from {} file(s)", number(input.rows_read), number(input.files as u64));
    print_fields([("Rows read", read), ("Rows skipped", skipped)])?;
    print_fields(input.bad_rows.iter().map(|row| ("Unreadable", row.to_string())))
}
