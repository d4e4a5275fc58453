//! Joins the shards of all parts into directories, and describes them in the manifest.

use std::collections::BTreeSet;

use sparse_index_core::{
    Day, GenerationId,
    layers::timelines::format::{Column, Directory, write_directories},
    manifest::{self, DataFile, Manifest, TimelineSummary, Totals},
};
use sparse_index_generation::write_whole;

use super::{Earlier, Job, Summed};
use crate::{Base, BuildError, Built, Warning, layers::Left};

/// A loader holds a few files in memory at once. This makes each about a megabyte.
const SEGMENTS_PER_FILE: usize = 20_000;

pub(in crate::layers) struct Sink<'a> {
    job: Job<'a>,
    earlier: Option<&'a Earlier<'a>>,
    /// Not yet written. The next part may have more of the last.
    pending: Vec<(String, Directory)>,
    pending_segments: usize,
    directories: Vec<DataFile>,
    /// In place of those, for a patch.
    changed: Vec<(String, Directory)>,
    /// Without shards.
    all: Summed,
    totals: Totals,
    /// The columns that any segment has.
    columns: BTreeSet<Column>,
    /// The files of earlier generations that are in use.
    shared: BTreeSet<(GenerationId, String)>,
}

impl<'a> Sink<'a> {
    pub fn new(job: Job<'a>, earlier: Option<&'a Earlier<'a>>) -> Sink<'a> {
        let (pending, pending_segments, directories, changed, all, totals, columns, shared) =
            Default::default();
        Sink {
            job,
            earlier,
            pending,
            pending_segments,
            directories,
            changed,
            all,
            totals,
            columns,
            shared,
        }
    }

    pub fn push(&mut self, part: Summed) -> Result<(), BuildError> {
        self.job.options.ship(&part.files)?;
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

    pub fn finish(mut self, Built { manifest, input, .. }: &mut Built) -> Result<Left, BuildError> {
        let options = self.job.options;
        if !options.writes_timelines() {
            return Ok(Left::default());
        }
        self.list_files(manifest)?;
        let earlier = options.base.as_ref().and_then(|it| it.manifest.summary.timelines.as_ref());
        manifest.summary.timelines = Some(TimelineSummary {
            format: manifest::FORMAT,
            built_by: manifest.summary.generation.clone(),
            as_of: manifest.summary.as_of,
            horizon_days: manifest.summary.horizon_days,
            properties: options.rows.properties().into_iter().map(str::to_owned).collect(),
            has_values: options.has_values(),
            has_orders: !options.rows.order_column.is_empty(),
            has_times: self.job.has_times || earlier.is_some_and(|it| it.has_times),
            has_copies: self.columns.contains(&Column::COPIES),
            lack_folds: earlier.is_some_and(|it| it.lack_folds),
            totals: self.totals,
        });
        let lacks_values = options.has_values() && !self.columns.contains(&Column::VALUES);
        input.warnings.extend(lacks_values.then_some(Warning::NoValues));
        let copies = self.all.possible_copies;
        input.warnings.extend((copies > 0).then_some(Warning::PossibleCopies(copies)));
        let files =
            self.changed.iter_mut().flat_map(|it| &mut it.1.shards).flat_map(|it| &mut it.files);
        files.for_each(|it| _ = it.home.get_or_insert_with(|| manifest.summary.generation.clone()));
        Ok(Left { corrections: self.all.corrections, directories: self.changed })
    }

    fn list_files(&mut self, manifest: &mut Manifest) -> Result<(), BuildError> {
        self.write_pending()?;
        manifest.directories = std::mem::take(&mut self.directories);
        manifest.blocks = std::mem::take(&mut self.all.files);
        for (home, file) in self.job.options.base.iter().flat_map(|base| base.manifest.all_files())
        {
            if self.shared.contains(&(home.clone(), file.path.clone())) {
                manifest.shared.entry(home.clone()).or_default().push(file.clone());
            }
        }
        Ok(())
    }

    fn write_pending(&mut self) -> Result<(), BuildError> {
        let pending = std::mem::take(&mut self.pending);
        pending.iter().for_each(|(_, directory)| self.totals += directory.totals());
        self.pending_segments = 0;
        if let Some(earlier) = self.earlier.filter(|_| self.job.is_patch) {
            self.changed.extend(pending.into_iter().filter(|(tenant, directory)| {
                let mut files = directory.shards.iter().flat_map(|shard| &shard.files);
                earlier.patched.contains(tenant) || files.any(|file| file.home.is_none())
            }));
        } else if let Some((first, _)) = pending.first() {
            let path = format!("timelines/directories-{:05}.v1.bin", self.directories.len());
            let content = write_directories(&pending)?;
            self.directories.push(write_whole(self.job.folder, path, first.clone(), &content)?);
        }
        Ok(())
    }
}

/// Keeps the timelines of `base` as they are, with their own days.
pub(in crate::layers) fn carry_forward(
    job: Job<'_>,
    base: &Base,
    Built { manifest, .. }: &mut Built,
) -> Result<(), BuildError> {
    let (mut sink, shards) = (Sink::new(job, None), Earlier::read(base, Day(i32::MIN))?.shards);
    sink.push(Summed { shards, ..Summed::default() })?;
    let earlier = base.manifest.summary.timelines.clone();
    manifest.summary.timelines = earlier.map(|it| TimelineSummary { lack_folds: true, ..it });
    sink.list_files(manifest)
}
