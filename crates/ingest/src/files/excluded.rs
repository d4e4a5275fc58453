//! The files that `--exclude` leaves out.

use std::path::is_separator;

use glob::{MatchOptions, Pattern};

use crate::{Error, quote};

/// Globs, each of which may match a file's name, a folder above it, or several parts of its path.
#[derive(Clone, Default)]
pub struct Excluded(Vec<Pattern>);

impl Excluded {
    /// Fails on a malformed glob.
    pub fn new(globs: &[String]) -> Result<Excluded, Error> {
        let pattern = |glob: &String| {
            Pattern::new(glob.trim_start_matches("./").trim_end_matches('/'))
                .map_err(|error| Error::Options(format!("--exclude {}: {error}", quote(glob))))
        };
        globs.iter().map(pattern).collect::<Result<_, _>>().map(Excluded)
    }

    /// Whether it has the file at `path`, which was found at `given`. A match must end below the
    /// folder that was given, so that `tmp` does not match all that is in `/tmp/events`.
    pub(crate) fn has(&self, path: &str, given: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let parts = Vec::from_iter(path.split(is_separator));
        let shared = parts.iter().zip(given.split(is_separator)).take_while(|(a, b)| *a == b);
        let ends = shared.count().min(parts.len() - 1)..parts.len();
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let parts = &parts;
        let mut runs =
            ends.flat_map(|end| (0..=end).map(move |start| parts[start..=end].join("/")));
        runs.any(|run| self.0.iter().any(|glob| glob.matches_with(&run, options)))
    }
}
