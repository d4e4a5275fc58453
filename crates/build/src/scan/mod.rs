//! The first pass: every thread reads chunks of the input and gathers the users in them.

mod decoded;
mod files;
mod names;
mod steps;
mod worker;

use std::{
    collections::BTreeMap,
    panic::resume_unwind,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

pub(crate) use decoded::Decoded;
use files::SharedFiles;
use jiff::Timestamp;
pub(crate) use names::{Interner, NameLists, Names};
use sparse_index_core::Day;
use sparse_index_ingest::{Findings, InputFile, Reader, Skips};
pub(crate) use worker::Counts;
use worker::Worker;

use crate::{
    Base, BuildError, InputReport, Options, Progress, Warning,
    aggregate::RunStore,
    seen::Seen,
    sources::{self, Intake, Sources},
    waiting::Waiting,
};

/// Where a scan's runs go.
pub(crate) struct Sorts {
    pub visits: RunStore,
    /// Single events, for timelines, repeats and paths.
    pub steps: Option<RunStore>,
}

impl Sorts {
    /// They spill into `folder`.
    pub fn new(options: &Options, folder: &Path) -> Sorts {
        let new_sort = || RunStore::new(folder, options.memory_for_runs());
        Sorts { visits: new_sort(), steps: options.needs_single_events().then(new_sort) }
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.steps.iter().chain([&self.visits]).map(RunStore::spilled_bytes).sum()
    }
}

pub(crate) struct Scanned {
    pub report: InputReport,
    pub names: Names,
    pub waiting: Waiting,
    pub sources: Sources,
    /// Whether any single event has a time of day.
    pub has_times: bool,
    /// By the position of the input.
    pub seen: BTreeMap<usize, Seen>,
}

/// What all of a build's threads gather, here or on several machines.
pub(crate) struct Scan<'a> {
    options: &'a Options,
    pub reader: Reader,
    pub names: Names,
    pub waiting: Waiting,
    /// An earlier event is known to be outside the horizon.
    pub first_day: Day,
    /// A later event waits, or is left out.
    last_day: Day,
}

/// Reads all of `inputs` into `runs`, or only counts their rows if there is none.
pub(crate) fn scan(
    inputs: &[InputFile],
    options: &Options,
    now: Timestamp,
    runs: Option<&Sorts>,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Scanned, BuildError> {
    let (scan, mut inputs) = (Scan::new(options, now)?, inputs.to_vec());
    inputs.extend(options.base.as_ref().map(Base::waiting).transpose()?.into_iter().flatten());
    let sources = match runs {
        Some(_) => scan.sources(&inputs, sources::checksums(&inputs, options)?)?,
        None => Sources::default(),
    };
    let counts = scan.read(&inputs, |file| sources.intake(file), runs, progress)?;
    scan.finish(inputs.len(), counts, sources)
}

impl<'a> Scan<'a> {
    pub fn new(options: &'a Options, now: Timestamp) -> Result<Scan<'a>, BuildError> {
        options.check()?;
        let today =
            options.today.unwrap_or_else(|| options.timezone.to_datetime(now).date().into());
        let base_as_of = options.base.as_ref().map(|base| base.manifest.summary.as_of);
        let properties =
            if options.writes_timelines() { options.rows.properties() } else { Vec::new() };
        Ok(Scan {
            options,
            reader: options.reader()?,
            names: Names::new(&properties),
            waiting: Waiting::new(options, today),
            first_day: options
                .as_of
                .map_or(Day(i32::MIN), |it| it.window_start(options.horizon_days)),
            last_day: options.as_of.unwrap_or(base_as_of.map_or(today, |it| it.max(today))),
        })
    }

    pub fn sources(
        &self,
        inputs: &[InputFile],
        checksums: Vec<Vec<u128>>,
    ) -> Result<Sources, BuildError> {
        let until = self.waiting.until.map_or(self.last_day, |_| Day(i32::MAX));
        Sources::new(inputs, checksums, self.options, until)
    }

    pub fn read(
        &self,
        inputs: &[InputFile],
        intake: impl Fn(usize) -> Intake + Sync,
        runs: Option<&Sorts>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Vec<Counts>, BuildError> {
        let (files, has_failed) = (SharedFiles::new(inputs, &self.reader), AtomicBool::new(false));
        let work = || {
            let mut worker = Worker::new(self, runs);
            for (file, chunk) in files.chunks().take_while(|_| !has_failed.load(Ordering::Relaxed))
            {
                let chunk = chunk?;
                for batch in chunk.batches {
                    self.options.go_on()?;
                    worker.add(batch?, intake(file))?;
                }
                progress(Progress::Read(chunk.bytes));
            }
            worker.finish()
        };
        let work = || work().inspect_err(|_| has_failed.store(true, Ordering::Relaxed));
        let outcomes: Vec<Result<Counts, BuildError>> = thread::scope(|scope| {
            let threads = (0..self.options.threads_within_memory()).map(|_| scope.spawn(work));
            let threads = Vec::from_iter(threads).into_iter();
            threads
                .map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
                .collect()
        });

        let (mut counts, mut errors) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            match outcome {
                Ok(own) => counts.push(own),
                Err(error) => errors.push(error),
            }
        }
        errors.into_iter().min_by_key(place_of).map_or(Ok(counts), Err)
    }

    pub fn finish(
        self,
        files: usize,
        counts: Vec<Counts>,
        sources: Sources,
    ) -> Result<Scanned, BuildError> {
        let Scan { options, reader, names, waiting, last_day, .. } = self;
        let Findings { columns, warnings } = reader.finish(options.base.is_some())?;
        let warnings =
            warnings.into_iter().map(Warning::OfInput).chain(sources.warning()).collect();
        let has_times = counts.iter().any(|own| own.has_times);
        let mut report = InputReport { files, columns, warnings, ..Default::default() };
        let mut seen = BTreeMap::<_, Seen>::new();
        counts
            .iter()
            .flat_map(|it| &it.seen)
            .for_each(|(&at, more)| seen.entry(at).or_default().add(more));
        sum_up(&mut report, counts, options, last_day);
        Ok(Scanned { report, names, waiting, sources, has_times, seen })
    }
}

/// Threads fail in any order; people expect to hear of the first bad row.
fn place_of(error: &BuildError) -> Option<(String, u64)> {
    let BuildError::Input(error) = error else { return None };
    error.place().map(|(file, row)| (file.to_owned(), row))
}

fn sum_up(report: &mut InputReport, counts: Vec<Counts>, options: &Options, last_day: Day) {
    let mut rows_by_day = BTreeMap::<Day, u64>::new();
    for own in counts {
        report.rows_read += own.rows_read;
        report.rows_skipped.add(own.skips.skipped);
        report.bad_rows.extend(own.skips.bad_rows);
        own.rows_by_day
            .into_iter()
            .for_each(|(day, rows)| *rows_by_day.entry(Day(day)).or_default() += rows);
    }
    report.bad_rows.sort();
    report.bad_rows.truncate(Skips::SHOWN);

    // With only later rows, the report can still say what became of them.
    let newest = rows_by_day.range(..=last_day).next_back().map(|(&newest, _)| newest);
    let base_as_of = options.base.as_ref().map(|base| base.manifest.summary.as_of);
    report.as_of =
        options.as_of.or(newest.max(base_as_of)).or(rows_by_day.keys().next().map(|_| last_day));
    if let Some(as_of) = report.as_of {
        let rows = |(_, rows): (&Day, &u64)| *rows;
        let first_day = as_of.window_start(options.horizon_days);
        report.rows_skipped.before_horizon = rows_by_day.range(..first_day).map(rows).sum();
        report.rows_skipped.after_as_of = rows_by_day.range(Day(as_of.0 + 1)..).map(rows).sum();
    }
    if options.as_of.is_none() && report.rows_skipped.after_as_of > 0 {
        report.warnings.push(Warning::FutureRows(report.rows_skipped.after_as_of));
    }
    if report.rows_skipped.total() - report.rows_skipped.other_items > report.rows_counted() {
        report.warnings.push(Warning::MostlySkipped(report.rows_skipped));
    }
}
