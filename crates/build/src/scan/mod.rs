//! The first pass: every thread reads chunks of the input and gathers the users in them.

mod decoded;
mod files;
mod names;
mod steps;
mod worker;

use std::{
    collections::BTreeMap,
    panic::resume_unwind,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use files::SharedFiles;
use jiff::Timestamp;
pub(crate) use names::{Interner, Names};
use sparse_index_core::Day;
use sparse_index_ingest::{Findings, InputFile, Skips};
use worker::{Counts, Worker};

use crate::{
    BuildError, InputReport, Options, Progress, Warning, aggregate::RunStore, sources::Sources,
    waiting::Waiting,
};

/// Where a scan's runs go.
pub(crate) struct Sorts {
    pub visits: RunStore,
    /// Single events, for timelines, repeats and paths.
    pub steps: Option<RunStore>,
}

pub(crate) struct Scanned {
    pub report: InputReport,
    pub names: Names,
    pub waiting: Waiting,
    pub sources: Sources,
    /// Whether any single event has a time of day.
    pub has_times: bool,
}

/// Reads all of `inputs` into `runs`, or only counts their rows if there is none.
pub(crate) fn scan(
    inputs: &[InputFile],
    options: &Options,
    now: Timestamp,
    runs: Option<&Sorts>,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Scanned, BuildError> {
    options.check()?;
    let today = options.today.unwrap_or_else(|| options.timezone.to_datetime(now).date().into());
    let (mut inputs, mut last_day) = (inputs.to_vec(), today);
    if let Some(base) = &options.base {
        inputs.extend(base.waiting()?);
        last_day = last_day.max(base.manifest.summary.as_of);
    }
    let (last_day, waiting) = (options.as_of.unwrap_or(last_day), Waiting::new(options, today));
    let reader = options.reader()?;
    let (sources, properties) = match options.writes_timelines() {
        true if runs.is_none() => (Sources::default(), options.rows.properties()),
        true => {
            let until = waiting.until.map_or(last_day, |_| Day(i32::MAX));
            (Sources::read(&inputs, options, until)?, options.rows.properties())
        }
        false if runs.is_some() => (Sources::read(&[], options, last_day)?, Vec::new()),
        false => (Sources::default(), Vec::new()),
    };
    let (files, names, has_failed) =
        (SharedFiles::new(&inputs, &reader), Names::new(&properties), AtomicBool::new(false));
    let work = || {
        let mut worker = Worker::new(options, &names, runs, &waiting, last_day);
        for (file, chunk) in files.chunks().take_while(|_| !has_failed.load(Ordering::Relaxed)) {
            let chunk = chunk?;
            for batch in chunk.batches {
                worker.add(batch?, file, sources.intake(file))?;
            }
            progress(Progress::Read(chunk.bytes));
        }
        worker.finish()
    };
    let work = || work().inspect_err(|_| has_failed.store(true, Ordering::Relaxed));
    let outcomes: Vec<Result<Counts, BuildError>> = thread::scope(|scope| {
        let threads: Vec<_> =
            (0..options.threads_within_memory()).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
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
    if let Some(error) = errors.into_iter().min_by_key(place_of) {
        return Err(error);
    }
    drop(files);
    let Findings { columns, warnings } = reader.finish(options.base.is_some())?;
    let warnings = warnings.into_iter().map(Warning::OfInput).chain(sources.warning()).collect();
    let has_times = counts.iter().any(|own| own.has_times);
    let mut report = InputReport { files: inputs.len(), columns, warnings, ..Default::default() };
    sum_up(&mut report, counts, options, last_day);
    Ok(Scanned { report, names, waiting, sources, has_times })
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
            .for_each(|(day, rows)| *rows_by_day.entry(day).or_default() += rows);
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
