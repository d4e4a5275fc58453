//! A full build on a cluster, which only runs tasks and shuffles their output. It writes a
//! generation, and leaves activating that to others.

mod output;
mod tasks;

use std::{fs, mem};

use jiff::Timestamp;
pub use output::Output;
use sparse_index_build::{
    Built, DryRun, Options,
    spread::{Driver, Intake, likenesses},
};
use sparse_index_core::GenerationId;
use sparse_index_ingest::{Described, InputFile};
use sparse_index_local::Folder;
pub use tasks::{Executor, Share};
use tasks::{Job, Task, encode, outcome};
use tokio::task::block_in_place;

use super::{Build, Observer, Step, plan::Plan};
use crate::{Error, Result, activation::upload_rest};

/// About what a task reads, so that its rows fit in its memory.
const TASK_BYTES: u64 = 64 << 20;
/// Opening a file costs about as much as reading this.
const LEAST_FILE_BYTES: u64 = 256 << 10;

/// Outputs of tasks, in order. A failure is a cause and a remedy.
pub type Outputs<'a> = Box<dyn Iterator<Item = Result<Vec<u8>, String>> + 'a>;

/// Runs an [`Executor`] for `job` on each task, or with none on each partition of its table.
pub trait Cluster {
    /// What [`Executor::run`] gives for each. `step` is for people.
    fn map(&self, step: &str, job: &[u8], tasks: Option<&[Vec<u8>]>)
    -> Result<Outputs<'_>, String>;

    /// Brings what [`Executor::scatter`] gives to [`Executor::gather`] by part, of which there are
    /// `parts`, and gives that one's outputs in order of part.
    fn shuffle(
        &self,
        job: &[u8],
        tasks: Option<&[Vec<u8>]>,
        parts: usize,
    ) -> Result<Outputs<'_>, String>;
}

/// A [`Build`] whose work a cluster does. If it has a frame, that is only the first rows of the
/// cluster's table.
pub struct ClusterBuild<'a> {
    /// What to build.
    pub build: Build,
    /// Where.
    pub cluster: &'a dyn Cluster,
    /// How many tasks that runs at once.
    pub parallelism: usize,
    /// When it began.
    pub started: Timestamp,
    /// A schedule started it, so it must not undo a rollback.
    pub is_scheduled: bool,
}

impl ClusterBuild<'_> {
    /// Reads the input, and writes nothing.
    pub async fn dry_run(&self) -> Result<DryRun> {
        let Plan { inputs, options, mapping, .. } = self.build.plan(None, None, &|_| ()).await?;
        let options = Options { skip_bad_rows: true, ..options };
        block_in_place(|| {
            let (driver, _) =
                self.survey(&inputs, &options, &Job::new(&options, mapping, self.started), false)?;
            Ok(driver.dry_run(&inputs)?)
        })
    }

    /// Writes a generation into `out`. If it fails, it removes what it had written.
    pub async fn run(&self, out: Output, observe: Observer<'_>) -> Result<Built> {
        let (out, generation) =
            (out.resolve().await?, GenerationId::new(self.started, fastrand::u32(..)));
        let Plan { inputs, mut options, mapping, .. } =
            self.build.plan(None, out.folder(), observe).await?;
        options.origin.scheduled = self.is_scheduled;
        let (generations, (staging, _temporary)) = out.open().await?;
        let folder = staging.path();
        let built = block_in_place(|| {
            let job = Job::new(&options, mapping, self.started);
            let (driver, tasks) =
                self.survey(&inputs, &options, &job, !options.layers.sets_only)?;
            let (plan, planned) = driver.plan(inputs.len(), generation.clone(), folder)?;
            let (parts, job) =
                (plan.parts(), Job { after_survey: Some((plan, out.clone())), ..job });
            let outputs = self.cluster.shuffle(&encode(&job)?, tasks.as_deref(), parts);
            let read = |file: &_| output::read(&*generations, &generation, file);
            planned.join(outputs.map_err(Error::Refused)?.map(outcome), read)
        });
        let stored = async {
            let built = built?;
            built.input.warnings.iter().for_each(|it| observe(Step::Warning(it.to_string())));
            let shipped = built.manifest.users.iter().chain(&built.manifest.blocks);
            let mut shipped = shipped.filter(|file| !folder.join(&file.path).exists());
            if let Some(index) = out.folder().map(Folder::new)
                && shipped.any(|file| !index.has_file(&generation, &file.path))
            {
                return Error::refused(
                    "the executors wrote to folders of their own; give --out a folder that all machines share, or a bucket",
                );
            }
            let is_here = |path: &str| fs::exists(folder.join(path)).unwrap_or(true);
            upload_rest(&*generations, &built.manifest, folder, is_here).await?;
            Ok(built)
        };
        let stored = stored.await;
        if stored.is_err() {
            // Files without a manifest are never loaded, so they only waste space.
            _ = generations.delete(&generation, &[]).await;
        }
        stored
    }

    /// Also gives the tasks, unless they are a table's partitions.
    fn survey<'o>(
        &self,
        inputs: &[InputFile],
        options: &'o Options,
        job: &Job,
        needs_checksums: bool,
    ) -> Result<(Driver<'o>, Option<Vec<Vec<u8>>>)> {
        let (mut driver, job) = (Driver::new(options, self.started)?, encode(job)?);
        let map =
            |step, tasks: Option<&[_]>| self.cluster.map(step, &job, tasks).map_err(Error::Refused);
        let tasks = if self.build.frame.is_some() {
            // This checks the columns, and tells the table which of them are wanted.
            sparse_index_ingest::first_rows(inputs, &options.reader()?, 0)?;
            None
        } else {
            let mut checksums = Vec::new();
            if needs_checksums {
                let files = inputs.iter().map(InputFile::describe).zip(likenesses(inputs));
                for output in
                    map("checksums", Some(&self.tasks(files.collect(), Task::Checksums)?))?
                {
                    checksums.extend(outcome::<Vec<_>>(output)?);
                }
            }
            let mut shares = Vec::<(_, Intake)>::new();
            for (input, intake) in inputs.iter().zip(driver.intakes(inputs, checksums)?) {
                shares
                    .extend(input.describe_shares(TASK_BYTES)?.into_iter().map(|it| (it, intake)));
            }
            Some(self.tasks(shares, Task::Read)?)
        };
        for output in map("survey", tasks.as_deref())? {
            driver.add(outcome(output)?)?;
        }
        Ok((driver, tasks))
    }

    /// Packs files in order, into at least a task for each core.
    fn tasks<T>(
        &self,
        files: Vec<(Described, T)>,
        task: fn(Vec<(Described, T)>) -> Task,
    ) -> Result<Vec<Vec<u8>>> {
        let weight = |(file, _): &(Described, T)| file.bytes().max(LEAST_FILE_BYTES);
        let even = files.iter().map(weight).sum::<u64>() / self.parallelism.max(1) as u64;
        let (mut tasks, mut open, mut bytes) = (Vec::new(), Vec::new(), 0);
        for file in files {
            if bytes > 0 && bytes + weight(&file) > even.min(TASK_BYTES) {
                tasks.push(mem::take(&mut open));
                bytes = 0;
            }
            bytes += weight(&file);
            open.push(file);
        }
        tasks.into_iter().chain([open]).map(|files| encode(&task(files))).collect()
    }
}
