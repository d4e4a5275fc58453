//! The generation that an incremental build adds to.

use std::{fmt, io, ops::Range, ptr, sync::Arc};

use bytes::Bytes;
use serde::de::DeserializeOwned;
use sparse_index_core::{
    GenerationId,
    manifest::{DataFile, Manifest, Origin},
    patch::{PatchedTenant, Piece},
};
use sparse_index_generation::sha256;
use sparse_index_ingest::InputFile;

use crate::{BuildError, LayerOptions, Options};

/// Reads a file of a generation by its path, or a range of it, blocking.
type ReadFile = dyn Fn(&GenerationId, &str, Option<Range<u64>>) -> io::Result<Bytes> + Send + Sync;

/// A finished generation, and a way to its files.
#[derive(Clone)]
pub struct Base {
    pub(crate) manifest: Arc<Manifest>,
    read_file: Arc<ReadFile>,
}

impl Base {
    /// `read_file` gives the content of one of the files of `manifest`. It is called on the build's threads.
    pub fn new(
        manifest: Manifest,
        read_file: impl Fn(&GenerationId, &str, Option<Range<u64>>) -> io::Result<Bytes>
        + Send
        + Sync
        + 'static,
    ) -> Base {
        Base { manifest: Arc::new(manifest), read_file: Arc::new(read_file) }
    }

    /// What it holds.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The options that add to it, with its days and all that it vouches for.
    pub fn options(&self) -> Result<Options, BuildError> {
        let summary = &self.manifest.summary;
        let own = Options::of_index(&self.manifest)?;
        Ok(Options {
            layers: LayerOptions { sets_only: own.layers.sets_only, ..LayerOptions::default() },
            complete_until: summary.vouched_until(),
            origin: Origin {
                scheduled: false,
                base: Some(summary.generation.clone()),
                folded: summary.origin.folded,
            },
            base: Some(self.clone()),
            ..own
        })
    }

    /// Refuses what would need more of the earlier events than it has kept.
    pub(crate) fn check(&self, options: &Options) -> Result<(), BuildError> {
        let (summary, zone) = (&self.manifest.summary, options.timezone_name());
        let problem = if zone != summary.timezone {
            format!("its days are those of {}, not of {zone}", summary.timezone)
        } else if options.rows.merge_similar_names != summary.merges_similar_names {
            let way = if summary.merges_similar_names { "merges" } else { "does not merge" };
            format!("it {way} similar names")
        } else if options.horizon_days > summary.horizon_days {
            format!("it keeps {} days, not {}", summary.horizon_days, options.horizon_days)
        } else if let Some(as_of) = options.as_of.filter(|&as_of| as_of < summary.as_of) {
            format!("it is as of {}, which is after {as_of}", summary.as_of)
        } else if let Some(problem) = self.differing_details(options)? {
            problem
        } else {
            return Ok(());
        };
        Err(self.refuse(problem))
    }

    fn differing_details(&self, options: &Options) -> Result<Option<String>, BuildError> {
        let (own, new) = (Options::of_index(&self.manifest)?.rows, &options.rows);
        let has_timelines = self.manifest.summary.timelines.is_some();
        Ok(if has_timelines && options.layers.sets_only {
            Some("it has timelines, which --sets-only leaves out".to_owned())
        } else if own.properties() != new.properties() {
            Some(format!("its properties are {:?}, not {:?}", own.properties(), new.properties()))
        } else if own.value_column.is_empty() != new.value_column.is_empty() {
            Some("it has no values".to_owned())
        } else {
            None
        })
    }

    /// Its waiting events, whose day may have come.
    pub(crate) fn waiting(&self) -> Result<Vec<InputFile>, BuildError> {
        let as_input = |file: &DataFile| {
            let name = format!("{}/{}", self.manifest.summary.generation, file.path);
            Ok(InputFile::waiting(name, self.read(file)?))
        };
        self.manifest.waiting.iter().map(as_input).collect()
    }

    pub(crate) fn read(&self, file: &DataFile) -> Result<Bytes, BuildError> {
        let listed = self.manifest.all_files().find(|&(_, listed)| ptr::eq(listed, file));
        self.read_in(listed.map_or(&self.manifest.summary.generation, |(home, _)| home), file)
    }

    /// The caller checks these bytes.
    pub(crate) fn read_range(
        &self,
        (home, file): (&GenerationId, &DataFile),
        range: Range<u64>,
    ) -> Result<Bytes, BuildError> {
        (self.read_file)(home, &file.path, Some(range)).map_err(BuildError::ReadBase)
    }

    /// The piece that its patch has for each tenant, of those that `pick` names.
    pub(crate) fn patched<T: DeserializeOwned>(
        &self,
        pick: impl Fn(&PatchedTenant) -> Option<Piece>,
    ) -> Result<Vec<(String, T)>, BuildError> {
        let both = self.manifest.summary.patch.as_ref().zip(self.manifest.patches.first());
        let Some((patch, file)) = both else { return Ok(Vec::new()) };
        let content = self.read(file)?;
        let read = || -> io::Result<_> {
            let list = patch.list.read::<Vec<PatchedTenant>>(0, &content)?.into_iter();
            let pieces = list.filter_map(|it| Some((pick(&it)?, it.summary.tenant)));
            pieces.map(|(piece, tenant)| Ok((tenant, piece.read(0, &content)?))).collect()
        };
        read().map_err(|cause| self.damaged(file, cause))
    }

    /// Reads a file that it may share with an earlier generation.
    pub(crate) fn read_in(
        &self,
        home: &GenerationId,
        file: &DataFile,
    ) -> Result<Bytes, BuildError> {
        let content = (self.read_file)(home, &file.path, None).map_err(BuildError::ReadBase)?;
        match content.len() as u64 == file.bytes && sha256(&content) == file.sha256 {
            true => Ok(content),
            false => Err(self.damaged(file, "it fails its checksum")),
        }
    }

    pub(crate) fn damaged(&self, file: &DataFile, cause: impl fmt::Display) -> BuildError {
        self.refuse(format_args!("{} is damaged ({cause})", file.path))
    }

    pub(crate) fn refuse(&self, problem: impl fmt::Display) -> BuildError {
        let generation = self.manifest.summary.generation.clone();
        BuildError::Base { generation, problem: problem.to_string() }
    }
}

impl fmt::Debug for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.manifest.summary.generation, f)
    }
}
