//! Writes the ledger of a build's inputs.

use std::{collections::BTreeMap, io, path::Path};

use sparse_index_core::{
    input_columns::Attribute,
    ledger::{Entry, Ledger, PATH, Rows, Stamp},
};
use sparse_index_generation::write_whole;

use crate::{BuildError, Built, Options, seen::Seen};

/// `stamps` and `seen` are by the input's position.
pub(crate) fn write(
    stamps: &[Option<Stamp>],
    seen: &BTreeMap<usize, Seen>,
    options: &Options,
    folder: &Path,
    built: &mut Built,
) -> Result<(), BuildError> {
    let summary = &built.manifest.summary;
    let Some(columns) = &summary.input_columns else { return Ok(()) };
    let Some(earlier) = earlier(options)? else { return Ok(()) };
    // Rows with one id are one event, whoever their users are.
    let is_row_for_row = !summary.merges_similar_names
        && built.input.columns.iter().all(|it| {
            let names = (&it.tenant, &it.user, &it.event, &it.time);
            it.id.is_none()
                && names == (&columns.tenant, &columns.user, &columns.event, &columns.time)
        });
    let entry = |(position, stamp): (usize, &Option<Stamp>)| {
        let mut rows = seen.get(&position)?.rows.clone();
        // The columns of an Iceberg table can change under one snapshot.
        let is_of_no_table =
            stamp.is_none() && !matches!(&options.snapshots[..], [it] if it.is_delta);
        rows.altered.extend((is_of_no_table || !is_row_for_row).then_some(Attribute::Time));
        Some(Entry { file: stamp.clone(), taken_through: summary.as_of, rows })
    };
    // Inputs that prove nothing share an entry, since one may be named after an erased user.
    let mut unproven = Entry { file: None, taken_through: summary.as_of, rows: Rows::default() };
    let (mut files, mut frames) = (BTreeMap::new(), Vec::new());
    for entry in earlier.into_iter().chain(stamps.iter().enumerate().filter_map(entry)) {
        match entry.file.clone() {
            _ if entry.rows.altered.contains(&Attribute::Time) => unproven.rows.add(&entry.rows),
            Some(file) => _ = files.insert(file, entry),
            None => frames.push(entry),
        }
    }
    unproven.rows.by_day.retain(|&day, _| day >= summary.first_day().0);
    let mut ledger = Ledger::from_iter(files.into_values().chain(frames).chain([unproven]));
    ledger.retain(|it| it.rows.days().next_back() >= Some(summary.first_day()));
    let written = serde_json::to_vec(&ledger)
        .map_err(io::Error::from)
        .and_then(|json| write_whole(folder, PATH.to_owned(), String::new(), &json));
    built.manifest.ledger = vec![written.map_err(BuildError::Write)?];
    Ok(())
}

/// The entries to begin with, if they still tell what the base holds.
fn earlier(options: &Options) -> Result<Option<Ledger>, BuildError> {
    let Some(base) = &options.base else { return Ok(Some(Ledger::new())) };
    let file = base.manifest().ledger.first().filter(|_| options.to_scrub().is_none());
    let read =
        |file| serde_json::from_slice(&base.read(file)?).map_err(|it| base.damaged(file, it));
    file.map(read).transpose()
}
