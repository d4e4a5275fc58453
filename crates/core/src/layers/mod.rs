//! The kinds of index data, a module each, and the planner that picks one for a request.
//!
//! Nothing outside this folder asks which layer it has. It calls the [`Module`] behind a [`Layer`].

pub mod paths;
mod planner;
pub mod repeats;
pub mod sets;
mod table;
pub mod timelines;

use std::{ops::Deref, sync::Arc};

use paths::PathIndex;
pub use planner::{Plan, Planned, Span, plan};
use schemars::JsonSchema;
use serde::Serialize;
pub use table::{EachTenant, InTable, LayerFile, PackError, Packed, PackedTenant, Patched};
use timelines::{Directory, Wanted};

use crate::{
    GenerationId, TenantIndex,
    manifest::{DataFile, Manifest, Summary},
    query::{Asked, QueryError, Request, WindowResult},
};

/// A kind of index data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    /// Which events each user did.
    Sets,
    /// How often they did each.
    Repeats,
    /// In which order they did them, and their values.
    Paths,
    /// Each event.
    Timelines,
}

impl Layer {
    /// Cheapest first. Loads go in this order too, and their checkpoints count on it.
    pub const ALL: [Layer; 4] = [Layer::Sets, Layer::Repeats, Layer::Paths, Layer::Timelines];

    /// Its part of a cache of so many bytes. The sets keep a third, so nothing pushes them out.
    pub fn cache_share(self, summary: &Summary, bytes: u64) -> u64 {
        let others = Layer::ALL.iter().filter(|it| it.span(summary).is_some()).count() as u64 - 1;
        let blocks = if summary.timelines.is_some() { Layer::blocks_share(bytes) } else { 0 };
        match self {
            Layer::Sets if others == 0 => bytes,
            Layer::Sets => bytes / 3,
            _ => (bytes / 3 * 2).saturating_sub(blocks) / others.max(1),
        }
    }

    /// The part of that cache for the blocks of files, which outlive a generation.
    pub fn blocks_share(bytes: u64) -> u64 {
        bytes / 2
    }

    fn module(self) -> &'static dyn Module {
        match self {
            Layer::Sets => &sets::Sets,
            Layer::Repeats => &repeats::Repeats,
            Layer::Paths => &paths::Paths,
            Layer::Timelines => &timelines::Timelines,
        }
    }
}

impl Deref for Layer {
    type Target = dyn Module;

    fn deref(&self) -> &Self::Target {
        self.module()
    }
}

/// What each layer says of itself.
pub trait Module: InTable {
    /// The files of a generation that are loaded into the index tables.
    fn files<'m>(&self, manifest: &'m Manifest) -> &'m [DataFile];

    /// The days that it covers, or `None` if the generation was built without it.
    fn span<'s>(&self, summary: &'s Summary) -> Option<Span<'s>>;

    /// A label and a line for people, if it has more to say than the generation's totals do.
    fn describe(&self, _: &Summary) -> Option<(&'static str, String)> {
        None
    }

    /// Whether folds and the stream keep it current.
    fn takes_new_events(&self) -> bool {
        false
    }

    /// How it would answer, or why this generation cannot. `None` for another layer's question.
    fn plan<'s>(&self, request: &Request, summary: &'s Summary) -> Option<Planned<'s>>;

    /// Whether a tenant with these parts gets an exact answer, so that no fallback is needed.
    fn is_certain(&self, _: &Request, _: Span<'_>, _: &[(Part, &Loaded)]) -> bool {
        true
    }

    /// What it must read from files, given the tenant's parts.
    fn blocks<'a>(
        &self,
        _: &'a Request,
        _: &'a Summary,
        _: &[(Part, &'a Loaded)],
    ) -> Result<Wanted<'a>, QueryError> {
        Ok(Wanted::default())
    }

    /// Answers from the parts that its plan named.
    fn answer<'a>(&self, asked: &Asked<'a, '_>) -> Result<Vec<WindowResult<'a>>, QueryError>;

    /// Whether one of those parts has an event. After an incremental build, the sets may not.
    fn has_event(&self, part: &Loaded, event: &str) -> bool;
}

/// As much of one tenant as is read and cached in one piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    /// Whose it is.
    pub layer: Layer,
    /// The length of its window, or 0 if it serves all windows.
    pub days: u16,
}

impl Part {
    /// What every request reads, since it says whether there is such a tenant, and which events.
    pub const BASE: Part = Part { layer: Layer::Sets, days: 0 };
}

/// A [`Part`] in memory.
#[derive(Clone, Debug)]
pub enum Loaded {
    /// Of sets, or of repeats.
    Rows(Arc<TenantIndex>),
    /// Of paths.
    Paths(Arc<PathIndex>),
    /// Of timelines.
    Directory(Arc<Directory>),
}

impl Loaded {
    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        match self {
            Loaded::Rows(index) => index.memory_bytes(),
            Loaded::Paths(index) => index.memory_bytes(),
            Loaded::Directory(directory) => directory.memory_bytes(),
        }
    }

    pub(crate) fn rows(&self) -> Option<&Arc<TenantIndex>> {
        if let Loaded::Rows(index) = self { Some(index) } else { None }
    }

    fn paths(&self) -> Option<&PathIndex> {
        if let Loaded::Paths(index) = self { Some(index) } else { None }
    }

    /// If it is of timelines.
    pub fn directory(&self) -> Option<&Arc<Directory>> {
        if let Loaded::Directory(directory) = self { Some(directory) } else { None }
    }
}

/// The oldest build, not counting folds, that any layer of a generation comes from.
pub fn oldest_build(summary: &Summary) -> GenerationId {
    let spans = Layer::ALL.iter().filter_map(|layer| layer.span(summary));
    let oldest = spans.map(|span| span.built_by).min().unwrap_or(&summary.generation);
    oldest.family().parse().unwrap_or_else(|_| oldest.clone())
}
