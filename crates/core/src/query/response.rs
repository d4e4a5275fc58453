use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{Figures, Table, Window, figures::is_true};
use crate::{Day, GenerationId, TimestampSchema, layers::Layer};

/// The answer to a request.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Response<'a> {
    /// The request's `id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<&'a RawValue>,
    /// The tenant that was asked about.
    pub tenant: &'a str,
    /// Where the answer comes from.
    pub generation: &'a GenerationId,
    /// The layer that answered.
    pub layer: Layer,
    /// The build that the layer is from, if that is an earlier generation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried_from: Option<&'a GenerationId>,
    /// Whether events since the build are included.
    pub live: bool,
    /// In a live answer, when the newest event that changed the tenant reached the source, or else
    /// until when the build is complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<TimestampSchema>")]
    pub fresh_through: Option<Timestamp>,
    /// Why an answer that should be live is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_live_reason: Option<&'a str>,
    /// Why some figure is uncertain, and the option that would settle it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_exact_reason: Option<&'static str>,
    /// One for each window in the request's order, or for each period, oldest first.
    pub results: Vec<WindowResult<'a>>,
    /// Names in the request that no user of the tenant has.
    pub unknown_events: Vec<&'a str>,
    /// For unknown events that look mistyped, the tenant's nearest name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub suggestions: BTreeMap<&'a str, &'a str>,
    /// The index has no such tenant.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(extend("const" = true))]
    pub unknown_tenant: bool,
    /// If the request asks for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<Table>,
}

impl Response<'_> {
    /// The most groups or values that a result has, if that is more than the `limit` that it lists.
    pub fn cut_from(&self, limit: usize) -> Option<usize> {
        let totals = self.results.iter().filter_map(|result| match result.figures {
            Figures::PropertyValues { total_values, .. } => Some(total_values),
            _ => result.total_groups,
        });
        totals.filter(|&total| total > limit).max()
    }
}

/// The answer for one window.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WindowResult<'a> {
    /// Its length.
    pub days: u16,
    /// Its first day.
    pub from: Day,
    /// Its last day.
    pub through: Day,
    /// What the operation computed.
    #[serde(flatten)]
    pub figures: Figures<'a>,
    /// Absent unless the data leaves a figure uncertain.
    #[serde(skip_serializing_if = "is_true")]
    #[schemars(extend("const" = false))]
    pub exact: bool,
    /// With `by`: largest first, up to the limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group<'a>>>,
    /// How many there are without the limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_groups: Option<usize>,
}

impl<'a> WindowResult<'a> {
    pub(crate) fn new(window: Window, figures: Figures<'a>) -> WindowResult<'a> {
        let (Window { from, through }, days, exact) = (window, window.days(), figures.is_exact());
        WindowResult { days, from, through, figures, exact, groups: None, total_groups: None }
    }
}

/// The answer for one value of a property.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Group<'a> {
    /// Null for events with no value.
    pub value: Option<&'a str>,
    /// What the operation computed.
    #[serde(flatten)]
    pub figures: Figures<'a>,
    /// Absent unless the data leaves a figure uncertain.
    #[serde(skip_serializing_if = "is_true")]
    #[schemars(extend("const" = false))]
    pub exact: bool,
}
