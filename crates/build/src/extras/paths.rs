//! Joins the paths of tenants that span several parts, and writes `paths/`.

use std::path::Path;

use sparse_index_core::{
    InvalidRows,
    limits::MAX_VALUE_SETS,
    manifest::Totals,
    paths::{Kind, PathTally},
};
use sparse_index_generation::{EventNames, PathsWriter};

use super::Written;
use crate::{BuildError, Options, PathReport, Warning};

pub(super) struct PathSink<'a> {
    writer: PathsWriter,
    options: &'a Options,
    /// The last tenant, of which the next part may have more.
    pending: Option<(&'a str, Vec<PathTally>)>,
    reports: Vec<PathReport>,
    has_any_value: bool,
    shortened_tenants: u64,
    /// The length, the window and the tenant of the paths that were cut the shortest.
    shortest: Option<(usize, u16, &'a str)>,
}

impl<'a> PathSink<'a> {
    pub fn new(folder: &Path, names: EventNames, options: &'a Options) -> PathSink<'a> {
        let report = |&days| PathReport { days, users: 0, paths: 0, cut_users: 0 };
        PathSink {
            writer: PathsWriter::new(folder, names),
            options,
            pending: None,
            reports: options.extras.path_windows.iter().map(report).collect(),
            has_any_value: false,
            shortened_tenants: 0,
            shortest: None,
        }
    }

    pub fn push(&mut self, tenant: &'a str, windows: Vec<PathTally>) -> Result<(), BuildError> {
        match &mut self.pending {
            Some((pending, earlier)) if *pending == tenant => {
                earlier.iter_mut().zip(windows).for_each(|(earlier, more)| earlier.merge(more));
                if earlier.iter().any(|window| window.sets() > MAX_VALUE_SETS) {
                    let (what, limit) = ("sets with values", MAX_VALUE_SETS as u64);
                    return Err(BuildError::of_tenant(tenant)(InvalidRows::TooLarge {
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

    pub fn finish(mut self) -> Result<(Written, Totals), BuildError> {
        self.write_pending()?;
        let (paths, totals) = self.writer.finish().map_err(BuildError::Write)?;
        let tenants = self.shortened_tenants;
        let shortened = self.shortest.map(|(length, days, worst)| Warning::PathsShortened {
            tenants,
            worst: worst.to_owned(),
            days,
            length,
        });
        let lacks_values = self.options.has_values() && !self.has_any_value;
        let warnings = shortened.into_iter().chain(lacks_values.then_some(Warning::NoValues));
        let (reports, warnings) = (self.reports, warnings.collect());
        Ok((Written { paths, reports, warnings, ..Written::default() }, totals))
    }

    fn write_pending(&mut self) -> Result<(), BuildError> {
        let Some((tenant, windows)) = self.pending.take() else { return Ok(()) };
        let (mut rows, mut is_shortened) = (Vec::new(), false);
        for (window, report) in windows.iter().zip(&mut self.reports) {
            for row @ (kind, _, group) in window.rows() {
                rows.push((report.days, row));
                self.has_any_value |= group.values.count > 0;
                if kind != Kind::Set {
                    report.paths += 1;
                    report.users += group.users;
                    report.cut_users += if kind == Kind::Cut { group.users } else { 0 };
                }
            }
            if window.length() < self.options.extras.max_path_length.into() {
                let own = (window.length(), report.days, tenant);
                self.shortest = Some(self.shortest.map_or(own, |other| other.min(own)));
                is_shortened = true;
            }
        }
        self.shortened_tenants += u64::from(is_shortened);
        if rows.is_empty() {
            return Ok(());
        }
        self.writer.push(tenant, rows.into_iter()).map_err(BuildError::Write)
    }
}
