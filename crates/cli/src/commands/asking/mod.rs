//! What the commands that ask a question share.

mod args;
mod print;
mod show;

use std::collections::BTreeSet;

use anyhow::Result;
pub use args::{Asking, Series};
use print::Printer;
pub use print::{Format, csv_value, io_error};
use serde_json::{Value, json};
pub use show::show;
use sparse_index_core::query::{
    Figures, Op, QueryError, Request, Response, limits::MAX_LISTED_USERS,
};
use sparse_index_local::Folder;
use sparse_index_service::query::Reader;

use crate::output::{OLD_JOURNAL, note, warn};

impl Asking {
    /// Prints the answer to a request that also has the fields of some `more` objects.
    pub async fn ask(self, op: Op, more: &[Value]) -> Result<()> {
        let request = self.request(op, more)?;
        let index = self.index.open().await?;
        let (reader, format) = (index.reader()?, self.format(Format::Table));
        let view = reader.view().await?;
        let mut printer = Printer::new(format, &request, &view.slot().summary, self.all_tenants);
        match self.all_tenants {
            true => ask_all(&reader, &request, &mut printer).await?,
            false => ask_one(&reader, request, |request, it| printer.add(request, it)).await?,
        }
        printer.finish()?;
        if index.folder().is_some_and(Folder::has_old_journal) {
            note(format_args!("Not live: {OLD_JOURNAL}."));
        } else if self.all_tenants && index.has_stream() && view.slot().summary.timelines.is_none()
        {
            note("Not live: without timelines, --all-tenants answers from the build alone.");
        }
        Ok(())
    }

    /// Prints the ids page by page, all from one generation.
    pub async fn list_users(self, mut after: Option<String>, limit: Option<usize>) -> Result<()> {
        if self.all_tenants {
            return Err(QueryError::invalid("ids belong to one tenant; pass --tenant").into());
        }
        let reader = self.index.open().await?.reader()?;
        let summary = reader.view().await?.slot().summary.clone();
        let (format, mut left) = (self.format(Format::Csv), limit.unwrap_or(usize::MAX));
        let mut printer = Printer::new(format, &self.request(Op::Users, &[])?, &summary, false);
        loop {
            let limit = left.min(MAX_LISTED_USERS);
            let page =
                json!({"after": after.take(), "limit": limit, "generation": summary.generation});
            let print = |request: &Request, response: &Response<'_>| {
                if let Some(Figures::Users { next_after, .. }) =
                    response.results.first().map(|it| &it.figures)
                {
                    after = next_after.map(str::to_owned);
                }
                printer.add(request, response)
            };
            ask_one(&reader, self.request(Op::Users, &[page])?, print).await?;
            left -= limit;
            if after.is_none() || left == 0 {
                return Ok(printer.finish()?);
            }
        }
    }
}

/// Also says on standard error what else there is to know of the answer.
async fn ask_one(
    reader: &Reader,
    mut request: Request,
    print: impl FnOnce(&Request, &Response<'_>) -> std::io::Result<()>,
) -> Result<()> {
    let is_named = request.tenant.is_some();
    request.tenant = Some(request.tenant().to_owned());
    let snapshot = reader.fetch(&[&request]).await?;
    let response = snapshot.answer(&request)?;
    if response.unknown_tenant && !is_named {
        let advice = "this index has tenants; pass --tenant or --all-tenants";
        return Err(QueryError::Invalid(advice.into()).into());
    }
    print(&request, &response)?;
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

async fn ask_all(reader: &Reader, request: &Request, printer: &mut Printer) -> Result<()> {
    // The events that no tenant so far has, and any tenant's suggestion for each.
    let mut unknown: Option<Vec<(String, Option<String>)>> = None;
    let mut not_live = BTreeSet::new();
    let each = |response: &Response<'_>| {
        not_live.extend(response.not_live_reason.map(str::to_owned));
        let here: BTreeSet<&str> = response.unknown_events.iter().copied().collect();
        let unknown =
            unknown.get_or_insert_with(|| here.iter().map(|&event| (event.into(), None)).collect());
        unknown.retain_mut(|(event, meant)| {
            *meant = meant
                .take()
                .or_else(|| response.suggestions.get(&**event).map(|&name| name.into()));
            here.contains(&**event)
        });
        anyhow::Ok(printer.add(request, response)?)
    };
    reader.answer_all(request, each).await?;
    not_live.iter().for_each(|reason| warn(format_args!("some answers are not live: {reason}")));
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
