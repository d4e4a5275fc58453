//! Picks the layer for a request.

use super::{Layer, Part};
use crate::{
    Day, GenerationId,
    manifest::Summary,
    query::{QueryError, Request, Windows},
};

/// How one generation answers one request.
#[derive(Debug)]
pub struct Plan<'s> {
    /// The layer that does.
    pub layer: Layer,
    /// What that covers.
    pub span: Span<'s>,
    /// What it needs of the tenant, besides [`Part::BASE`].
    pub parts: Vec<Part>,
}

/// A plan, or why there is none.
pub type Planned<'s> = Result<Plan<'s>, QueryError>;

/// The plan of the cheapest layer that has one, or else the first reason why none has.
pub fn plan<'s>(request: &Request, summary: &'s Summary) -> Planned<'s> {
    let mut refusal = None;
    for offer in Layer::ALL.iter().filter_map(|layer| layer.plan(request, summary)) {
        match offer {
            Ok(plan) => return Ok(plan),
            Err(reason) => _ = refusal.get_or_insert(reason),
        }
    }
    Err(refusal.unwrap_or_else(|| QueryError::NotBuilt("no index can answer this".to_owned())))
}

/// The days that a layer of one generation covers.
#[derive(Clone, Copy, Debug)]
pub struct Span<'s> {
    /// The build that made it, which is an earlier one if it was carried forward.
    pub built_by: &'s GenerationId,
    /// The last day of every window.
    pub as_of: Day,
    /// The length of the longest window.
    pub horizon_days: u16,
    /// The windows that it was built for, if it does not serve all.
    pub windows: &'s [u16],
}

impl Span<'_> {
    /// The length of each window that is asked for.
    pub(crate) fn lengths(&self, windows: &Windows) -> Result<Vec<u16>, QueryError> {
        let &Span { as_of: today, horizon_days, .. } = self;
        let within_horizon = |days: i64| {
            let length = u16::try_from(days).ok().filter(|&days| days <= horizon_days);
            let first_day = today.window_start(horizon_days);
            length.ok_or(QueryError::PastHorizon { days, horizon_days, first_day })
        };
        match windows {
            Windows::Built => Ok(self.windows.to_vec()),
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
}
