//! Picks the layer for a request.

use super::{Layer, Part};
use crate::{
    Day, GenerationId,
    manifest::Summary,
    query::{QueryError, Request, Window},
};

/// How one generation answers one request.
#[derive(Debug)]
pub struct Plan<'s> {
    /// The layer that does.
    pub layer: Layer,
    /// What that covers.
    pub span: Span<'s>,
    /// What it needs of the tenant, besides [`Part::BASE`].
    parts: Vec<Part>,
    /// What answers in its place if the tenant's parts leave it uncertain.
    pub(crate) fallback: Option<Box<Plan<'s>>>,
}

impl<'s> Plan<'s> {
    pub(super) fn new(layer: Layer, span: Span<'s>, parts: Vec<Part>) -> Plan<'s> {
        Plan { layer, span, parts, fallback: None }
    }

    /// Its parts and those of its fallback, which are read together to save a round trip.
    pub fn all_parts(&self) -> impl Iterator<Item = Part> {
        self.parts.iter().chain(self.fallback.iter().flat_map(|it| &it.parts)).copied()
    }
}

/// A plan, or why there is none.
pub type Planned<'s> = Result<Plan<'s>, QueryError>;

/// The plan of the cheapest layer that has one, or else the reason why none has.
pub fn plan<'s>(request: &Request, summary: &'s Summary) -> Planned<'s> {
    let mut refusal = None;
    let current = Layer::ALL.iter().filter(|it| !summary.has_streamed || it.takes_new_events());
    for offer in current.filter_map(|layer| layer.plan(request, summary)) {
        match offer {
            Ok(plan) => return Ok(plan),
            // A later layer of this generation knows better than one that it lacks.
            Err(QueryError::NotBuilt(_)) if refusal.is_some() && summary.timelines.is_none() => {}
            Err(reason) => refusal = Some(reason),
        }
    }
    Err(refusal.unwrap_or_else(|| QueryError::NotBuilt("no index can answer this".to_owned())))
}

/// The days that a layer of one generation covers.
#[derive(Clone, Copy, Debug)]
pub struct Span<'s> {
    /// The build that made it, which is an earlier one if it was carried forward.
    pub built_by: &'s GenerationId,
    /// Its last day.
    pub as_of: Day,
    /// The length of the longest window.
    pub horizon_days: u16,
    /// The windows that were given to `--paths`.
    pub windows: &'s [u16],
}

impl Span<'_> {
    pub(crate) fn horizon(&self) -> Window {
        Window::ending(self.as_of, self.horizon_days)
    }
}
