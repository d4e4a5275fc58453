//! The files that a Spark stream committed. Its folder also holds those of failed attempts, whose
//! rows were written again.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader},
    path::is_separator,
};

use foldhash::HashSet;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::InputFile;
use crate::Error;

pub(super) const LOG_FOLDER: &str = "_spark_metadata";

/// Their names alone, which are unique, since a copy is no longer at the paths that its log gives.
pub(super) struct Committed(HashSet<String>);

#[derive(Deserialize)]
struct Entry {
    path: String,
    action: Option<String>,
}

impl Committed {
    /// Reads the files of a log. Each has a line with its version, and then one for each entry.
    pub fn read(log: impl IntoIterator<Item = InputFile>) -> Result<Committed, Error> {
        let (mut added, mut deleted) = (HashSet::default(), HashSet::default());
        let is_batch = |name: &str| name.trim_end_matches(".compact").parse::<u64>().is_ok();
        for file in log.into_iter().filter(|file| is_batch(last_part(&file.name))) {
            let damaged = |cause: &dyn std::error::Error| {
                file.error(format!("Spark's log cannot be read ({cause}); copy the folder again"))
            };
            let stream = file.stream().map_err(|error| damaged(&error))?;
            for line in BufReader::new(stream).lines().skip(1) {
                let line = line.map_err(|error| damaged(&error))?;
                for entry in serde_json::Deserializer::from_str(&line).into_iter() {
                    let Entry { path, action } = entry.map_err(|error| damaged(&error))?;
                    let name = percent_decode_str(last_part(&path)).decode_utf8_lossy();
                    let is_deleted = action.as_deref() == Some("delete");
                    if is_deleted { &mut deleted } else { &mut added }.insert(name.into_owned());
                }
            }
        }
        Ok(Committed(&added - &deleted))
    }

    pub fn has(&self, file: &InputFile) -> bool {
        self.0.contains(last_part(&file.name))
    }
}

/// Each log in a listing, after the folder that it is of.
pub(super) fn logs_among(listing: &[InputFile]) -> Result<Vec<(String, Committed)>, Error> {
    let (marker, mut logs) = (format!("/{LOG_FOLDER}/"), BTreeMap::<_, Vec<_>>::new());
    for file in listing {
        if let Some((folder, _)) = file.name.split_once(&marker) {
            logs.entry(format!("{folder}/")).or_default().push(file.clone());
        }
    }
    logs.into_iter().map(|(folder, log)| Ok((folder, Committed::read(log)?))).collect()
}

fn last_part(path: &str) -> &str {
    path.rsplit(is_separator).next().unwrap_or(path)
}
