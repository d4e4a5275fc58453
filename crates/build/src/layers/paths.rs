//! Sums users by their path in each window, and writes `paths/`.

use std::path::Path;

use sparse_index_core::{
    Day, EventId, InvalidRows, Values,
    layers::paths::{Kind, PathTally},
    limits::{MAX_PATH_EVENTS, MAX_VALUE_SETS},
    manifest::Totals,
};
use sparse_index_generation::{EventNames, PathsWriter};

use crate::{BuildError, Built, Options, PathReport, Warning, aggregate::Steps};

/// One for each window, with events by rank.
pub(super) type Summed = Vec<PathTally>;

pub(super) struct Tally<'a> {
    as_of: Day,
    options: &'a Options,
    windows: Summed,
    /// The last user's, kept for its memory.
    path: Vec<EventId>,
}

impl<'a> Tally<'a> {
    pub fn new(as_of: Day, options: &'a Options) -> Tally<'a> {
        let window = |_| PathTally::new(options.layers.max_path_length.into(), MAX_PATH_EVENTS);
        let windows = options.layers.path_windows.iter().map(window).collect();
        Tally { as_of, options, windows, path: Vec::new() }
    }

    pub fn finish(self) -> Summed {
        self.windows
    }

    pub fn add_user(&mut self, steps: &Steps<'_, '_>) {
        let Tally { as_of, options, windows, path } = self;
        for (&days, window) in options.layers.path_windows.iter().zip(windows) {
            let (start, mut values) = (as_of.window_start(days), Values::default());
            path.clear();
            for step in steps.list.iter().filter(|step| step.day >= start) {
                path.push(step.event);
                steps.details(step).value.into_iter().for_each(|value| values += value.into());
            }
            if !path.is_empty() {
                window.add_path(path, values);
                if options.has_values() {
                    window.add_set(path, options.layers.count_up_to, values);
                }
            }
        }
    }
}

pub(super) struct Sink<'a> {
    writer: PathsWriter,
    options: &'a Options,
    /// The last tenant, of which the next part may have more.
    pending: Option<(String, Summed)>,
    reports: Vec<PathReport>,
    shortened_tenants: u64,
    /// The length, the window and the tenant of the paths that were cut the shortest.
    shortest: Option<(usize, u16, String)>,
}

impl<'a> Sink<'a> {
    pub fn new(folder: &Path, names: EventNames, options: &'a Options) -> Sink<'a> {
        let report = |&days| PathReport { days, users: 0, paths: 0, cut_users: 0 };
        Sink {
            writer: PathsWriter::new(folder, names),
            options,
            pending: None,
            reports: options.layers.path_windows.iter().map(report).collect(),
            shortened_tenants: 0,
            shortest: None,
        }
    }

    pub fn push(&mut self, tenant: String, windows: Summed) -> Result<(), BuildError> {
        match &mut self.pending {
            Some((pending, earlier)) if *pending == tenant => {
                earlier.iter_mut().zip(windows).for_each(|(earlier, more)| earlier.merge(more));
                if earlier.iter().any(|window| window.sets() > MAX_VALUE_SETS) {
                    let (what, limit) = ("sets with values", MAX_VALUE_SETS as u64);
                    return Err(BuildError::of_tenant(&tenant)(InvalidRows::TooLarge {
                        what,
                        limit,
                    }));
                }
            }
            _ => {
                self.write_pending()?;
                self.pending = Some((tenant, windows));
            }
        }
        Ok(())
    }

    pub fn finish(mut self, built: &mut Built) -> Result<Totals, BuildError> {
        self.write_pending()?;
        let (paths, totals) = self.writer.finish().map_err(BuildError::Write)?;
        let tenants = self.shortened_tenants;
        let shortened = self.shortest.map(|(length, days, worst)| Warning::PathsShortened {
            tenants,
            worst,
            days,
            length,
        });
        built.input.warnings.extend(shortened);
        (built.manifest.paths, built.paths) = (paths, self.reports);
        Ok(totals)
    }

    fn write_pending(&mut self) -> Result<(), BuildError> {
        let Some((tenant, windows)) = self.pending.take() else { return Ok(()) };
        let (mut rows, mut is_shortened) = (Vec::new(), false);
        for (window, report) in windows.iter().zip(&mut self.reports) {
            for row @ (kind, _, group) in window.rows() {
                rows.push((report.days, row));
                if kind != Kind::Set {
                    report.paths += 1;
                    report.users += group.users;
                    report.cut_users += if kind == Kind::Cut { group.users } else { 0 };
                }
            }
            if window.length() < self.options.layers.max_path_length.into() {
                let own = (window.length(), report.days, tenant.clone());
                self.shortest = self.shortest.take().into_iter().chain([own]).min();
                is_shortened = true;
            }
        }
        self.shortened_tenants += u64::from(is_shortened);
        if rows.is_empty() {
            return Ok(());
        }
        self.writer.push(&tenant, rows.into_iter()).map_err(BuildError::Write)
    }
}
