//! What a cluster's driver sends, and what its executors do with it.

use std::{io, sync::Arc};

use encoding_rs::Encoding;
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sparse_index_build::{
    BuildError, LayerOptions, Options, Shipper,
    spread::{self, Intake, Piece, Plan, Scatter},
};
use sparse_index_core::{Day, error_chain};
use sparse_index_ingest::{Described, InputFile, Mapping, Settings};
use tokio::{runtime::Handle, task::block_in_place};

use super::Output;
use crate::{
    Error, Result,
    activation::upload_files,
    index::{Connectors, build::temporary_staging, inputs::Finder},
};

/// For each task. Glue's smallest workers have this much to spare for each core.
const TASK_MEMORY_BYTES: u64 = 640 << 20;

/// What all tasks of a step share.
#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub started: Timestamp,
    pub rows: Settings,
    pub encoding: Option<String>,
    pub mapping: Option<String>,
    pub timezone: Option<String>,
    pub as_of: Option<Day>,
    pub horizon_days: u16,
    pub complete_until: Option<Timestamp>,
    pub skip_bad_rows: bool,
    pub layers: LayerOptions,
    pub after_survey: Option<(Plan, Output)>,
}

impl Job {
    pub fn new(options: &Options, mapping: Option<String>, started: Timestamp) -> Job {
        let Options {
            rows,
            timezone,
            as_of,
            horizon_days,
            complete_until,
            skip_bad_rows,
            layers,
            ..
        } = options.clone();
        let (encoding, timezone) =
            (rows.encoding.map(|it| it.name().into()), timezone.iana_name().map(str::to_owned));
        Job {
            started,
            rows,
            encoding,
            mapping,
            timezone,
            as_of,
            horizon_days,
            complete_until,
            skip_bad_rows,
            layers,
            after_survey: None,
        }
    }

    fn options(&self) -> Result<Options> {
        let zone = TimeZone::get(self.timezone.as_deref().unwrap_or("UTC"));
        let encoding = self.encoding.as_ref().and_then(|it| Encoding::for_label(it.as_bytes()));
        Ok(Options {
            rows: Settings { encoding, ..self.rows.clone() },
            timezone: zone.or_else(|cause| Error::refused(cause.to_string()))?,
            as_of: self.as_of,
            horizon_days: self.horizon_days,
            complete_until: self.complete_until,
            skip_bad_rows: self.skip_bad_rows,
            layers: self.layers.clone(),
            memory_bytes: TASK_MEMORY_BYTES,
            threads: 1,
            ..Options::default()
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// Each file says whether another has its size.
    Checksums(Vec<(Described, bool)>),
    Read(Vec<(Described, Intake)>),
}

/// What one task of a cluster is given.
pub enum Share {
    /// As the driver sent it.
    Task(Vec<u8>),
    /// The partition of a table at this position.
    Partition(usize, InputFile),
}

/// Does tasks of one step.
pub struct Executor<'a> {
    job: Job,
    options: Options,
    finder: Finder<'a>,
}

impl<'a> Executor<'a> {
    /// For the `job` that the driver sent.
    pub fn new(job: &[u8], connectors: &'a dyn Connectors) -> Result<Executor<'a>> {
        let job: Job = decode(job)?;
        Ok(Executor { options: job.options()?, job, finder: Finder::new(Some(connectors)) })
    }

    /// A task before the shuffle. Its failure is its output, since trying again would not mend the input.
    pub async fn run(&self, share: Share) -> Result<Vec<u8>> {
        if let Share::Task(task) = &share
            && let Task::Checksums(files) = decode(task)?
        {
            let checksums = self.open(files).await.and_then(|(inputs, alike)| {
                let each = inputs.iter().zip(alike).map(|(input, alike)| input.checksums(alike));
                Ok(block_in_place(|| each.collect::<Result<Vec<_>, _>>())?)
            });
            return report(checksums);
        }
        report(self.inputs(share).await.and_then(|(inputs, intakes)| {
            Ok(block_in_place(|| {
                spread::survey(&inputs, &intakes, &self.options, self.job.started)
            })?)
        }))
    }

    /// Sorts a task's rows.
    pub async fn scatter(mut self, share: Share) -> Result<Scatter> {
        let ((inputs, intakes), (plan, _)) = (self.inputs(share).await?, self.plan()?);
        // A spill file has no name, and so outlives its folder.
        let (spill, _temporary) = temporary_staging()?;
        Ok(block_in_place(|| Scatter::new(&inputs, &intakes, &self.options, plan, spill.path()))?)
    }

    /// Writes the parts that `pieces` are of, and gives an output for each.
    pub async fn gather(
        mut self,
        pieces: impl Iterator<Item = io::Result<Piece>>,
    ) -> Result<Vec<Piece>> {
        let (plan, out) = self.plan()?;
        let (generations, (staging, _temporary)) = out.open().await?;
        let (folder, generation, runtime) =
            (staging.path().to_owned(), plan.generation().clone(), Handle::current());
        self.options.shipper = Some(Shipper(Arc::new(move |files| {
            let paths = Vec::from_iter(files.iter().map(|file| &*file.path));
            let stored =
                runtime.block_on(upload_files(&*generations, &generation, &folder, &paths));
            stored.map_err(|error| io::Error::other(error_chain(&error)))
        })));
        match block_in_place(|| spread::gather(pieces, &self.options, &plan, staging.path())) {
            Ok(parts) => parts.into_iter().map(|it| Ok((it.part, report(Ok(it))?))).collect(),
            // Another attempt may get past this, and only the cluster can tell a lost shuffle file.
            Err(error @ BuildError::Write(_)) => Err(error.into()),
            Err(error) => Ok(vec![(0, report::<()>(Err(error.into()))?)]),
        }
    }

    fn plan(&mut self) -> Result<(Plan, Output)> {
        self.job
            .after_survey
            .take()
            .map_or_else(|| Error::refused("the survey must come first"), Ok)
    }

    async fn inputs(&self, share: Share) -> Result<(Vec<InputFile>, Vec<Intake>)> {
        match share {
            Share::Partition(position, frame) => Ok((vec![frame], vec![Intake::whole(position)])),
            Share::Task(task) => match decode(&task)? {
                Task::Read(files) => self.open(files).await,
                Task::Checksums(_) => Error::refused("that task reads no rows"),
            },
        }
    }

    async fn open<T>(&self, files: Vec<(Described, T)>) -> Result<(Vec<InputFile>, Vec<T>)> {
        let mapping = self.job.mapping.as_deref().map(str::parse::<Mapping>).transpose()?;
        let mut opened = Vec::new();
        for (file, more) in files {
            let listing = self.finder.list(&file.name).await?;
            opened.push((file.among(listing, mapping.as_ref(), &self.options.rows)?, more));
        }
        Ok(opened.into_iter().unzip())
    }
}

pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).or_else(|cause| Error::refused(cause.to_string()))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).or_else(|cause| {
        Error::refused(format!(
            "the driver and an executor misread each other ({cause}); install one wheel on all machines"
        ))
    })
}

fn report<T: Serialize>(outcome: Result<T>) -> Result<Vec<u8>> {
    encode(&outcome.map_err(|error| error_chain(&error)))
}

/// What a task [reported](report).
pub(super) fn outcome<T: DeserializeOwned>(output: Result<Vec<u8>, String>) -> Result<T> {
    decode::<Result<T, String>>(&output.map_err(Error::Refused)?)?.map_err(Error::Refused)
}
