//! The kinds of index data, a module each, and the planner that picks one for a request.
//!
//! Nothing outside this folder asks which layer it has. It calls the [`Module`] behind a [`Layer`].

pub mod paths;
mod planner;
pub mod repeats;
pub mod sets;
mod table;

use std::{ops::Deref, sync::Arc};

use paths::PathIndex;
pub use planner::{Plan, Planned, Span, plan};
pub use table::{EachTenant, InTable, LayerFile, PackError, Packed, PackedTenant};

use crate::{
    GenerationId, TenantIndex,
    manifest::{DataFile, Manifest, Summary},
    query::{Asked, QueryError, Request, WindowResult},
};

/// A kind of index data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layer {
    /// Which events each user did.
    Sets,
    /// How often they did each.
    Repeats,
    /// In which order they did them, and their values.
    Paths,
}

impl Layer {
    /// Cheapest first. Loads go in this order too, and their checkpoints count on it.
    pub const ALL: [Layer; 3] = [Layer::Sets, Layer::Repeats, Layer::Paths];

    /// Those that are loaded into the index tables. Any other is read from its files.
    pub fn in_tables() -> impl Iterator<Item = (Layer, &'static dyn InTable)> {
        Layer::ALL.into_iter().filter_map(|layer| Some((layer, layer.module().in_table()?)))
    }

    /// Its part of a cache of so many bytes. The sets keep a third, so nothing pushes them out.
    pub fn cache_share(self, summary: &Summary, bytes: u64) -> u64 {
        let others = Layer::ALL.iter().filter(|it| it.span(summary).is_some()).count() as u64 - 1;
        match self {
            Layer::Sets if others == 0 => bytes,
            Layer::Sets => bytes / 3,
            _ => bytes / 3 * 2 / others.max(1),
        }
    }

    fn module(self) -> &'static dyn Module {
        match self {
            Layer::Sets => &sets::Sets,
            Layer::Repeats => &repeats::Repeats,
            Layer::Paths => &paths::Paths,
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
pub trait Module: Sync {
    /// Its files in a generation.
    fn files<'m>(&self, manifest: &'m Manifest) -> &'m [DataFile];

    /// The days that it covers, or `None` if the generation was built without it.
    fn span<'s>(&self, summary: &'s Summary) -> Option<Span<'s>>;

    /// A label and a line for people, if it has more to say than the generation's totals do.
    fn describe(&self, _: &Summary) -> Option<(&'static str, String)> {
        None
    }

    /// Whether adding an event twice changes nothing. Only then is it kept current by incremental
    /// builds and the stream; otherwise it stays as the last full build left it.
    fn takes_new_events(&self) -> bool {
        false
    }

    /// How it is kept in the index tables, if it is.
    fn in_table(&self) -> Option<&dyn InTable>;

    /// How it would answer, or why this generation cannot. `None` for another layer's question.
    fn plan<'s>(&self, request: &Request, summary: &'s Summary) -> Option<Planned<'s>>;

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
}

impl Loaded {
    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        match self {
            Loaded::Rows(index) => index.memory_bytes(),
            Loaded::Paths(index) => index.memory_bytes(),
        }
    }

    pub(crate) fn rows(&self) -> Option<&Arc<TenantIndex>> {
        if let Loaded::Rows(index) = self { Some(index) } else { None }
    }

    fn paths(&self) -> Option<&PathIndex> {
        if let Loaded::Paths(index) = self { Some(index) } else { None }
    }
}

/// The oldest build, not counting folds, that any layer of a generation comes from.
pub fn oldest_build(summary: &Summary) -> GenerationId {
    let spans = Layer::ALL.iter().filter_map(|layer| layer.span(summary));
    let oldest = spans.map(|span| span.built_by).min().unwrap_or(&summary.generation);
    oldest.family().parse().unwrap_or_else(|_| oldest.clone())
}
