//! Each event of each user, which answers any question on any days.
//!
//! ```text
//! a tenant's directory --> shards --> segments --> blocks
//! (the index tables)       some users  some days   one column each (a generation's files)
//!                                      and events
//! ```
//!
//! Every figure is a sum over users, so each shard is scanned by itself, on any thread, and only
//! small tallies are merged. A request first says which events it looks at, as [`picks`]. Those
//! decide which blocks are read, and then drive the scan.

mod audience;
mod bits;
mod figures;
pub mod format;
mod gather;
mod job;
mod ops;
mod pages;
mod picks;
mod scan;
mod sight;
mod tally;
mod wanted;
pub mod write;

pub use format::Directory;
use job::Job;
pub use wanted::{BlockKey, Blocks, Wanted, WantedBlock};

use super::{Layer, Loaded, Module, Part, Plan, Planned, Span};
use crate::{
    manifest::{DataFile, Manifest, Summary},
    query::{Asked, QueryError, Request, WindowResult},
};

/// A tenant's [`Directory`].
pub const PART: Part = Part { layer: Layer::Timelines, days: 0 };

pub(super) struct Timelines;

impl Timelines {
    pub(super) fn not_built() -> QueryError {
        QueryError::NotBuilt(
            "this needs timelines, and the index has none; build it in full with `sparse-index \
             build`, adding --reset-options if it was built with --sets-only"
                .to_owned(),
        )
    }
}

impl Module for Timelines {
    fn files<'m>(&self, manifest: &'m Manifest) -> &'m [DataFile] {
        &manifest.directories
    }

    fn span<'s>(&self, summary: &'s Summary) -> Option<Span<'s>> {
        let it = summary.timelines.as_ref()?;
        let windows = summary.extras.as_ref().map_or(&[][..], |it| &it.path_windows);
        Some(Span {
            built_by: &it.built_by,
            as_of: it.as_of,
            horizon_days: it.horizon_days,
            windows,
        })
    }

    fn describe(&self, summary: &Summary) -> Option<(&'static str, String)> {
        let it = summary.timelines.as_ref()?;
        let values = it.has_values.then_some("values");
        let kept = Vec::from_iter(it.properties.iter().map(String::as_str).chain(values));
        let kept =
            if kept.is_empty() { String::new() } else { format!(", with {}", kept.join(", ")) };
        Some(("Timelines", format!("as of {}{kept}", it.as_of)))
    }

    fn takes_new_events(&self) -> bool {
        true
    }

    fn plan<'s>(&self, request: &Request, summary: &'s Summary) -> Option<Planned<'s>> {
        let span = Job::new(request, summary)
            .and_then(|_| self.span(summary).ok_or_else(Timelines::not_built));
        Some(span.map(|span| Plan::new(Layer::Timelines, span, vec![PART])))
    }

    fn blocks<'a>(
        &self,
        request: &'a Request,
        summary: &'a Summary,
        parts: &[(Part, &'a Loaded)],
    ) -> Result<Wanted<'a>, QueryError> {
        let shards = parts.iter().find_map(|(_, part)| part.directory()).map(|it| &*it.shards);
        Ok(Wanted::of(&Job::new(request, summary)?, shards.unwrap_or_default()))
    }

    fn answer<'a>(&self, asked: &Asked<'a, '_>) -> Result<Vec<WindowResult<'a>>, QueryError> {
        let job = Job::new(asked.request, asked.summary)?;
        let shards = asked.part(PART).and_then(Loaded::directory).map(|it| &*it.shards);
        let tallies = job.run(shards.unwrap_or_default(), asked.blocks, asked.work)?;
        asked.doubt.set(job.doubt());
        figures::results(asked, &job, &tallies)
    }

    fn has_event(&self, part: &Loaded, event: &str) -> bool {
        part.directory().is_some_and(|it| it.shards.iter().any(|it| it.event_id(event).is_some()))
    }
}
