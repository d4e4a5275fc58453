//! Joins the shards of all parts into directories, and describes them in the manifest.

use std::collections::BTreeSet;

use sparse_index_core::{
    GenerationId,
    layers::timelines::format::{Column, Directory, write_directories},
    manifest::{self, DataFile, TimelineSummary, Totals},
};
use sparse_index_generation::write_whole;

use super::{Job, Summed};
use crate::{BuildError, Built, Warning, aggregate::Corrections};

/// A loader holds a few files in memory at once. This makes each about a megabyte.
const SEGMENTS_PER_FILE: usize = 20_000;

pub(in crate::layers) struct Sink<'a> {
    job: Job<'a>,
    /// Not yet written. The next part may have more of the last.
    pending: Vec<(String, Directory)>,
    pending_segments: usize,
    directories: Vec<DataFile>,
    /// Without shards.
    all: Summed,
    totals: Totals,
    /// The columns that any segment has.
    columns: BTreeSet<Column>,
    /// The files of earlier generations that are in use.
    shared: BTreeSet<(GenerationId, String)>,
}

impl<'a> Sink<'a> {
    pub fn new(job: Job<'a>) -> Sink<'a> {
        let (pending, pending_segments, directories, all, totals, columns, shared) =
            Default::default();
        Sink { job, pending, pending_segments, directories, all, totals, columns, shared }
    }

    pub fn push(&mut self, part: Summed) -> Result<(), BuildError> {
        self.all.files.extend(part.files);
        self.all.corrections.extend(part.corrections);
        self.all.possible_copies += part.possible_copies;
        for (tenant, mut shard) in part.shards {
            self.columns
                .extend(shard.segments.iter().flat_map(|it| &it.blocks).map(|(column, _)| column));
            self.shared
                .extend(shard.files.iter().filter_map(|it| Some((it.home.clone()?, it.path()))));
            if self.pending.last().is_none_or(|(last, _)| *last != tenant) {
                if self.pending_segments >= SEGMENTS_PER_FILE {
                    self.write_pending()?;
                }
                // So that every id of the tenant lies in some shard's range.
                shard.first_user.clear();
                self.pending.push((tenant, Directory::default()));
            }
            self.pending_segments += shard.segments.len();
            let last = self.pending.len() - 1;
            self.pending[last].1.shards.push(shard);
        }
        Ok(())
    }

    pub fn finish(
        mut self,
        Built { manifest, input, .. }: &mut Built,
    ) -> Result<Corrections, BuildError> {
        let options = self.job.options;
        if !options.writes_timelines() {
            return Ok(Corrections::new());
        }
        self.write_pending()?;
        let base = options.base.as_ref().map(|base| &*base.manifest);
        let earlier = base.and_then(|base| base.summary.timelines.as_ref());
        manifest.summary.timelines = Some(TimelineSummary {
            format: manifest::FORMAT,
            built_by: manifest.summary.generation.clone(),
            as_of: manifest.summary.as_of,
            horizon_days: manifest.summary.horizon_days,
            properties: options.rows.properties().into_iter().map(str::to_owned).collect(),
            has_values: options.has_values(),
            has_times: self.job.has_times || earlier.is_some_and(|it| it.has_times),
            has_copies: self.columns.contains(&Column::COPIES),
            lack_folds: earlier.is_some_and(|it| it.lack_folds),
            totals: self.totals,
        });
        (manifest.directories, manifest.blocks) = (self.directories, self.all.files);
        for (home, file) in base.iter().flat_map(|base| base.all_files()) {
            if self.shared.contains(&(home.clone(), file.path.clone())) {
                manifest.shared.entry(home.clone()).or_default().push(file.clone());
            }
        }
        let lacks_values = options.has_values() && !self.columns.contains(&Column::VALUES);
        input.warnings.extend(lacks_values.then_some(Warning::NoValues));
        let copies = self.all.possible_copies;
        input.warnings.extend((copies > 0).then_some(Warning::PossibleCopies(copies)));
        Ok(self.all.corrections)
    }

    fn write_pending(&mut self) -> Result<(), BuildError> {
        let Some((first, _)) = self.pending.first() else { return Ok(()) };
        let path = format!("timelines/directories-{:05}.v1.bin", self.directories.len());
        let content = write_directories(&self.pending);
        let file = content.and_then(|it| write_whole(self.job.folder, path, first.clone(), &it));
        self.directories.push(file.map_err(BuildError::Write)?);
        self.pending.drain(..).for_each(|(_, directory)| self.totals += directory.totals());
        self.pending_segments = 0;
        Ok(())
    }
}
