//! A build from start to end: plan it, write the generation, store it and make it the active one.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use jiff::{Timestamp, tz::TimeZone};
use serde_json::{Map, Value};
use sparse_index_build::{BuildError, Built, DryRun, Options, Progress};
use sparse_index_core::{Day, GenerationId, StoreError};
use sparse_index_ingest::{Error as InputError, InputFile, Settings};
use sparse_index_local::Staging;
use sparse_index_store::{Clock, SystemClock};
use tempfile::TempDir;
use tokio::task::block_in_place;

use super::{Change, Checks, Connectors, Index, plan::Plan};
use crate::{Error, Result, activation::upload, erase::list_of};

/// What a user asked of a build. What it leaves unsaid is as in the index's last build.
#[derive(Clone, Default)]
pub struct Build {
    /// Files, folders or globs, or a DynamoDB export; local or on `s3://`.
    pub paths: Vec<PathBuf>,
    /// Rows that the caller holds.
    pub frame: Option<InputFile>,
    /// The way to tables, and to stores other than S3.
    pub connectors: Option<Arc<dyn Connectors>>,
    /// Ends it once this is set, unless the generation is already being stored.
    pub stop: Arc<AtomicBool>,
    /// Merges the input into the active generation.
    pub incremental: bool,
    /// Starts from the default options instead of the index's.
    pub reset_options: bool,
    /// What a row means.
    pub rows: Settings,
    /// Where an export's items have their events, as JSON or the path of a file of it.
    pub mapping: Option<String>,
    /// Counts unreadable rows instead of stopping at the first.
    pub skip_bad_rows: bool,
    /// Where days begin.
    pub timezone: Option<TimeZone>,
    /// The last day of every window.
    pub as_of: Option<Day>,
    /// The length of the longest window.
    pub horizon_days: Option<u16>,
    /// The input has every event from before this time.
    pub complete_until: Option<Timestamp>,
    /// Leaves timelines out.
    pub sets_only: bool,
    /// The most times to count an event.
    pub count_up_to: Option<u8>,
    /// The lengths of the windows to keep paths for.
    pub path_windows: Vec<u16>,
    /// A longer path is cut.
    pub max_path_length: Option<u16>,
    /// Past this, it spills to disk. By default, about a gigabyte.
    pub memory_bytes: Option<u64>,
    /// What the generation must pass.
    pub checks: Checks,
}

/// Is told how a build goes, on any of its threads.
pub type Observer<'a> = &'a (dyn Fn(Step) + Sync);

/// Something that a build has come to.
#[derive(Debug)]
pub enum Step {
    /// These options were not given, and are the index's. They are named as their flags are.
    Keeping(Map<String, Value>),
    /// The input lacks the index's columns, so it is read again without them.
    StartingAfresh,
    /// It begins to read so many bytes.
    Reading(u64),
    /// It has read or written some more.
    Building(Progress),
    /// Something may not be what was meant.
    Warning(String),
    /// It is storing the generation.
    Storing,
    /// It is loading it into a folder's table.
    Loading,
}

impl Build {
    /// Builds into `index`, as [`Index::build`] does.
    pub async fn run(&self, index: &Index, observe: Observer<'_>) -> Result<Built> {
        let build = async |inputs: &[InputFile], options: &Options| {
            index.build(inputs, options, self.checks, observe).await
        };
        self.attempt(Some(index), observe, build).await
    }

    /// Reads the input as it would be read for `index`, and writes nothing.
    pub async fn dry_run(&self, index: Option<&Index>, observe: Observer<'_>) -> Result<DryRun> {
        let read = async |inputs: &[InputFile], options: &Options| {
            let (now, progress) = (SystemClock.now(), start_reading(inputs, observe));
            Ok(block_in_place(|| sparse_index_build::dry_run(inputs, options, now, &progress))?)
        };
        self.attempt(index, observe, read).await
    }

    async fn attempt<T>(
        &self,
        index: Option<&Index>,
        observe: Observer<'_>,
        read: impl AsyncFn(&[InputFile], &Options) -> Result<T>,
    ) -> Result<T> {
        let own_folder = index.and_then(Index::folder).map(|folder| folder.path());
        let Plan { inputs, options, afresh, .. } = self.plan(index, own_folder, observe).await?;
        match (read(&inputs, &options).await, afresh) {
            (Err(error), Some(afresh)) if lacks_columns(&error) => {
                observe(Step::StartingAfresh);
                self.say_what_is_kept(&afresh, observe);
                let second = read(&inputs, &afresh).await;
                second.map_err(|other| if lacks_columns(&other) { error } else { other })
            }
            (outcome, _) => outcome,
        }
    }
}

impl Index {
    /// Builds and stores a generation. A folder has it active on return; a stack has begun to load it.
    pub async fn build(
        &self,
        inputs: &[InputFile],
        options: &Options,
        checks: Checks,
        observe: Observer<'_>,
    ) -> Result<Built> {
        self.require_enforceable(checks)?;
        let generation = GenerationId::new(SystemClock.now(), fastrand::u32(..));
        let (staging, _temporary) = self.staging()?;
        let erased = list_of(&self.store, &self.store.control.read().await?).await?;
        let options = &Options { erased, ..options.clone() };
        let progress = start_reading(inputs, observe);
        let built = block_in_place(|| {
            sparse_index_build::build(
                inputs,
                options,
                generation.clone(),
                staging.path(),
                &progress,
            )
        })?;
        built.input.warnings.iter().for_each(|it| observe(Step::Warning(it.to_string())));

        options.go_on()?;
        observe(Step::Storing);
        upload(&*self.store.generations, &built.manifest, staging.path()).await?;
        let activate = Change::Activate(Some(generation), checks);
        if self.folder().is_some() {
            observe(Step::Loading);
            self.change(activate).await?;
        } else if checks != Checks::default() {
            self.start(activate).await?;
        }
        Ok(built)
    }

    /// An empty folder for a generation's files, and the one that it is in if that is temporary.
    pub(super) fn staging(&self) -> Result<(Staging, Option<TempDir>)> {
        if let Some(folder) = self.folder() {
            return Ok((folder.staging()?, None));
        }
        temporary_staging()
    }
}

pub(super) fn temporary_staging() -> Result<(Staging, Option<TempDir>)> {
    let failed = |error| StoreError::new("make a temporary folder; set TMPDIR", error);
    let temporary = tempfile::tempdir().map_err(failed)?;
    Ok((Staging::create(temporary.path())?, Some(temporary)))
}

fn start_reading<'a>(inputs: &[InputFile], observe: Observer<'a>) -> impl Fn(Progress) + use<'a> {
    observe(Step::Reading(inputs.iter().map(InputFile::bytes).sum()));
    move |progress| observe(Step::Building(progress))
}

fn lacks_columns(error: &Error) -> bool {
    matches!(error, Error::Build(BuildError::Input(InputError::Columns { .. })))
}
