//! What the commands that ask about one tenant share.

use anyhow::Result;
use sparse_index_service::query::{Condition, QueryError, Reader, Request, Response};

use crate::output::{note, warn};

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

impl From<Filters> for Condition {
    fn from(Filters { any, all, none, r#where }: Filters) -> Condition {
        Condition::from_filters(any, all, none, r#where)
    }
}

/// Hands the answer to `show`, and says on standard error what else there is to know of it.
pub async fn ask(
    reader: &Reader,
    mut request: Request,
    show: impl FnOnce(&Response<'_>) -> std::io::Result<()>,
) -> Result<()> {
    let is_named = request.tenant.is_some();
    request.tenant = Some(request.tenant().to_owned());
    let snapshot = reader.fetch(&[&request]).await?;
    let response = snapshot.answer(&request)?;
    if response.unknown_tenant && !is_named {
        let advice = "this index has tenants; pass --tenant, or to `count` --all-tenants";
        return Err(QueryError::Invalid(advice.into()).into());
    }
    show(&response)?;
    if let Some(reason) = response.not_live_reason {
        warn(format_args!("the answer is not live: {reason}"));
    } else if let Some(through) = response.fresh_through {
        note(format_args!("Live, fresh through {through:.0}."));
    } else if let Some(build) = response.carried_from {
        note(format_args!("From the last full build, {build}, without the events added since."));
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

pub fn warn_of_unknown(event: &str, meant: Option<&str>) {
    let advice = match meant {
        Some(meant) => format!("did you mean {meant:?}?"),
        None if event.contains(',') => "to name several events, give each by itself".to_owned(),
        None => "`sparse-index inspect --tenant` lists the events".to_owned(),
    };
    warn(format_args!("no user did {event:?}; {advice}"));
}
