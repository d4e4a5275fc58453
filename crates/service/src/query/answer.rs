//! Answers one request from a tenant's sets, which are in memory.

use std::{
    collections::{BTreeMap, HashSet},
    sync::LazyLock,
};

use jiff::Timestamp;
use sparse_index_core::{Audience, Day, TenantIndex, TenantRows, manifest::Summary};

use super::{
    Budget, EventUsers, Figures, QueryError, Question, Request, Response, SetUsers, WindowResult,
    Windows, budget::NameBudget, suggest::nearest,
};

const MAX_SUGGESTIONS: usize = 5;
/// In steps of a [`Budget`]: comparing two names, and writing out one result.
const STEPS_PER_NAME: usize = 100;
pub(super) const STEPS_PER_RESULT: usize = 100;

pub(super) static NO_USERS: LazyLock<TenantIndex> =
    LazyLock::new(|| TenantIndex::new(TenantRows::default()));

/// What an answer is drawn from.
#[derive(Clone, Copy)]
pub(super) struct Basis<'a> {
    pub summary: &'a Summary,
    pub tenant: Option<&'a TenantIndex>,
    /// The last day of every window.
    pub today: Day,
    /// `None` unless the tenant includes streamed events.
    pub fresh_through: Option<Timestamp>,
    pub not_live_reason: Option<&'a str>,
}

pub(super) fn answer<'a>(
    request: &'a Request,
    basis: &Basis<'a>,
    work: &Budget,
) -> Result<Response<'a>, QueryError> {
    let &Basis { summary, tenant, today: through, fresh_through, not_live_reason } = basis;
    require_tenant(request, tenant.is_none())?;
    let windows = window_lengths(&request.windows, through, summary.horizon_days)?;
    let index = tenant.unwrap_or(&NO_USERS);
    let mut unknown_events = Vec::new();
    let predicate = request.condition.compile(&mut |name, _| {
        let id = index.event_id(&summary.spell(name));
        unknown_events.extend(id.is_none().then_some(name));
        id
    });
    dedup_in_order(&mut unknown_events);

    let longest = windows.iter().copied().max().unwrap_or(1);
    let earliest = through.window_start(longest);
    let audience = index.try_select(&predicate, earliest, &|steps| work.spend(steps))?;
    let mut budget = NameBudget::new();
    let results = windows.into_iter().map(|days| {
        let from = through.window_start(days);
        work.spend(steps_per_window(&request.question, index.rows()))?;
        let figures = figures(request, index.rows(), &audience, from, &mut budget)?;
        Ok(WindowResult { days, from, through, figures })
    });
    Ok(Response {
        id: request.id.as_deref(),
        tenant: request.tenant(),
        generation: &summary.generation,
        carried_from: None,
        live: fresh_through.is_some(),
        fresh_through,
        not_live_reason,
        results: results.collect::<Result<_, QueryError>>()?,
        suggestions: suggestions(&unknown_events, index.rows(), work)?,
        unknown_events,
        unknown_tenant: tenant.is_none(),
    })
}

pub(super) fn require_tenant(request: &Request, is_unknown: bool) -> Result<(), QueryError> {
    match is_unknown && request.tenant.is_none() {
        true => Err(QueryError::invalid("this index has tenants, so name one with `tenant`")),
        false => Ok(()),
    }
}

pub(super) fn window_lengths(
    windows: &Windows,
    today: Day,
    horizon_days: u16,
) -> Result<Vec<u16>, QueryError> {
    let within_horizon = |days: i64| {
        let length = u16::try_from(days).ok().filter(|&days| days <= horizon_days);
        let first_day = today.window_start(horizon_days);
        length.ok_or(QueryError::PastHorizon { days, horizon_days, first_day })
    };
    match windows {
        Windows::Days(days) if days.iter().any(|&days| days < 1) => {
            Err(QueryError::invalid("`days` starts at 1, which is the last day alone"))
        }
        Windows::Days(days) => days.iter().copied().map(within_horizon).collect(),
        Windows::Since(since) if *since > today => Err(QueryError::Invalid(format!(
            "`since` is {since}, after the index's last day, {today}"
        ))),
        Windows::Since(since) => Ok(vec![within_horizon(today.window_length(*since))?]),
    }
}

pub(super) fn steps_per_window(question: &Question, tenant: &TenantRows) -> usize {
    STEPS_PER_RESULT
        + match question {
            Question::Count => tenant.sets().len(),
            _ => tenant.sets().steps() + tenant.events().len(),
        }
}

fn figures<'a>(
    request: &Request,
    tenant: &'a TenantRows,
    audience: &Audience<'a>,
    from: Day,
    budget: &mut NameBudget,
) -> Result<Figures<'a>, QueryError> {
    Ok(match request.question {
        Question::Events => of_events(audience.events(from).into_iter(), budget)?,
        Question::Sets { limit } => {
            let (sets, total_sets) = audience.sets(from, limit);
            let sets = sets.into_iter().map(|(set, users)| {
                let events = tenant.names(set).map(|name| budget.take(name));
                Ok(SetUsers { events: events.collect::<Result<_, _>>()?, users })
            });
            Figures::Sets { sets: sets.collect::<Result<_, QueryError>>()?, total_sets }
        }
        _ => Figures::Count { users: audience.count(from) },
    })
}

pub(super) fn of_events<'a>(
    events: impl Iterator<Item = (&'a str, u64)>,
    budget: &mut NameBudget,
) -> Result<Figures<'a>, QueryError> {
    let events = events.map(|(name, users)| Ok(EventUsers { event: budget.take(name)?, users }));
    Ok(Figures::Events { events: events.collect::<Result<_, QueryError>>()? })
}

pub(super) fn dedup_in_order(names: &mut Vec<&str>) {
    if names.len() > 1 {
        let mut seen = HashSet::with_hasher(foldhash::fast::RandomState::default());
        names.retain(|&name| seen.insert(name));
    }
}

pub(super) fn suggestions<'a>(
    unknown: &[&'a str],
    tenant: &'a TenantRows,
    work: &Budget,
) -> Result<BTreeMap<&'a str, &'a str>, QueryError> {
    let first = unknown.iter().take(MAX_SUGGESTIONS);
    work.spend(first.len() * tenant.events().len() * STEPS_PER_NAME)?;
    Ok(first.filter_map(|&name| Some((name, nearest(name, tenant.events())?))).collect())
}
