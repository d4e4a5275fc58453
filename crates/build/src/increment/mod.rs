//! Merges the runs into a base generation, instead of starting afresh.
//!
//! Few users change, so the others are copied in stretches and never counted again: the new rows
//! are the base's, plus each changed user's move, less the days that have left the horizon. A row
//! depends on no day before its own, so those can simply be dropped.

mod sets;
mod users;

use std::path::Path;

use sparse_index_core::Day;
use sparse_index_generation::SetsWriter;

use crate::{
    Base, BuildError, Progress,
    aggregate::{self, Sorted},
    layers::sets::{TenantSink, Written},
};

/// Writes the data files of the next generation, leaving out days before `first_day`.
pub(crate) fn write(
    base: &Base,
    sorted: &Sorted,
    first_day: Day,
    folder: &Path,
    threads: usize,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Written, BuildError> {
    let of = base.manifest.users.len().max(1);
    let write_part = |number| users::write_part(base, number, sorted, first_day, folder);
    let mut sink = TenantSink::new(SetsWriter::new(folder), sorted.stops_at_similar_names);
    let (mut files, mut users) = (Vec::new(), 0);
    aggregate::in_order(of, threads, write_part, |parts| {
        let moves = (1..).zip(parts).flat_map(|(parts, part)| match part {
            Ok(part) => {
                progress(Progress::Written { parts, of });
                files.extend(part.files);
                users += part.users;
                part.moves.into_iter().map(Ok).collect()
            }
            Err(error) => vec![Err(error)],
        });
        sets::write(base, moves, first_day, &mut sink)
    })?;
    let written = sink.finish(files)?;
    match written.totals.users {
        counted if counted == users => Ok(written),
        counted => Err(base.refuse(format!("its sets lead to {counted} users, not {users}"))),
    }
}
