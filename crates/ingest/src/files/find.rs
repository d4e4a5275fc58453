//! Expands files, folders and globs into the event files to read.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use glob::{MatchOptions, Pattern};
use sparse_index_core::hive;
use walkdir::WalkDir;

use super::{
    Excluded, InputFile, TableFormat,
    committed::{self, Committed},
};
use crate::Error;

const LIKE_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// The event files at local `paths`, each once. Nothing inside `index` is taken from a folder.
pub fn find_local(
    paths: &[PathBuf],
    index: Option<&Path>,
    excluded: &Excluded,
) -> Result<Vec<InputFile>, Error> {
    let index = index.and_then(|index| index.canonicalize().ok());
    let (mut files, mut seen, mut logs) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    for given in paths {
        let problem = |problem: String| Error::of_file(&given.display().to_string(), problem);
        let mut found = Vec::new();
        for root in expand(given).map_err(problem)? {
            walk(&root, index.as_deref(), &mut found).map_err(problem)?;
        }
        if found.is_empty() {
            return Err(problem(NO_FILES.to_owned()));
        }
        for (path, bytes) in found {
            let real = path.canonicalize().map_err(|error| problem(error.to_string()))?;
            let file = InputFile::local(path, bytes);
            let mut is_wanted = !excluded.has(&file.name, &given.to_string_lossy());
            for folder in real.ancestors().skip(1) {
                if !logs.contains_key(folder) {
                    TableFormat::refuse_within(folder, given)?;
                    logs.insert(folder.to_owned(), sparks_log(folder)?);
                }
                is_wanted &= logs[folder].as_ref().is_none_or(|log| log.has(&file));
            }
            files.extend((is_wanted && seen.insert(real)).then_some(file));
        }
    }
    match paths.first().filter(|_| files.is_empty()) {
        Some(first) => Err(Error::of_file(&first.display().to_string(), NO_FILES)),
        None => Ok(files),
    }
}

fn sparks_log(folder: &Path) -> Result<Option<Committed>, Error> {
    let (log, mut parts) = (folder.join(committed::LOG_FOLDER), Vec::new());
    if !log.is_dir() {
        return Ok(None);
    }
    walk(&log, None, &mut parts).map_err(|cause| Error::of_file(&log.to_string_lossy(), cause))?;
    Committed::read(parts.into_iter().map(|(path, bytes)| InputFile::local(path, bytes))).map(Some)
}

/// The event files that `url` (a file, a folder or a glob) means, out of a `listing` of everything
/// that starts with its part before any wildcard.
pub fn select_remote(
    url: &str,
    mut listing: Vec<InputFile>,
    excluded: &Excluded,
) -> Result<Vec<InputFile>, Error> {
    let problem = |problem: String| Error::of_file(url, problem);
    if let Some(file) = listing.iter().find(|file| *file.name == *url && !url.ends_with('/')) {
        return match TableFormat::of_url(url) {
            Some((format, table)) => Err(format.met_at(url, table, false)),
            None => Ok(vec![file.clone()]),
        };
    }
    let root = url.trim_end_matches('/');
    let pattern = Pattern::new(root).map_err(|error| problem(error.to_string()))?;
    // A file is wanted if it, or a folder above it, matches.
    let is_wanted = |name: &str| {
        let mut paths = name.match_indices('/').map(|(end, _)| &name[..end]).chain([name]);
        paths.any(|path| path == root || pattern.matches_with(path, LIKE_A_SHELL))
    };
    // A glob such as `table/*/*.parquet` passes a table's log by, so look at its neighbours too.
    let literal = &root[..root.find(['*', '?', '[']).unwrap_or(root.len())];
    let is_near =
        |name: &str| is_wanted(name) || (literal.ends_with('/') && name.starts_with(literal));
    let mut near = listing.iter().filter(|file| is_near(&file.name));
    if let Some((format, table)) = near.find_map(|file| TableFormat::of_url(&file.name)) {
        return Err(format.met_at(url, table, table == root));
    }
    let first_searched = literal.matches('/').count() + usize::from(literal == root);
    let logs = committed::logs_among(&listing)?;
    listing.retain(|file| {
        is_wanted(&file.name)
            && !file.name.split('/').skip(first_searched).any(is_bookkeeping)
            && !excluded.has(&file.name, url)
            && logs.iter().all(|(folder, log)| !file.name.starts_with(folder) || log.has(file))
    });
    if listing.is_empty() { Err(problem(NO_FILES.to_owned())) } else { Ok(listing) }
}

const NO_FILES: &str = "there are no event files there; check the path, and any --exclude";

/// A path that exists is itself, even if it has a wildcard in its name.
fn expand(given: &Path) -> Result<Vec<PathBuf>, String> {
    let pattern = match (fs::metadata(given), given.to_str()) {
        (Ok(_), _) => return Ok(vec![given.to_owned()]),
        (Err(_), Some(pattern)) if pattern.contains(['*', '?', '[']) => pattern,
        (Err(error), _) => return Err(format!("{error}; check the path")),
    };
    let matches = glob::glob_with(pattern, LIKE_A_SHELL).map_err(|error| error.to_string())?;
    let mut matches = matches.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    let depth = given.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[']));
    let depth = depth.count();
    matches.retain(|path| {
        !path.iter().skip(depth).any(|part| is_bookkeeping(&part.to_string_lossy()))
    });
    Ok(matches)
}

fn walk(root: &Path, index: Option<&Path>, found: &mut Vec<(PathBuf, u64)>) -> Result<(), String> {
    let is_index = |path: &Path| index.is_some() && path.canonicalize().ok().as_deref() == index;
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        let is_skipped = entry.depth() > 0 && is_bookkeeping(&entry.file_name().to_string_lossy());
        !(is_skipped || (entry.file_type().is_dir() && is_index(entry.path())))
    });
    for entry in entries {
        let entry = entry.map_err(|error| error.to_string())?;
        let metadata = entry.metadata().map_err(|error| error.to_string())?;
        if metadata.is_file() {
            found.push((entry.into_path(), metadata.len()));
        } else if !metadata.is_dir() {
            return Err(format!(
                "{} is a pipe or a device; save it as a file",
                entry.path().display()
            ));
        }
    }
    Ok(())
}

/// What Hadoop, Spark, Athena and people leave beside data files. Any other file must be readable,
/// so that no events are passed over in silence.
pub(crate) fn is_bookkeeping(name: &str) -> bool {
    let name = name.to_lowercase();
    let endings = [".crc", ".metadata", "-manifest.csv", "_$folder$", ".md"];
    name.is_empty()
        || hive::is_hidden(&name)
        || name.starts_with("readme")
        || endings.iter().any(|ending| name.ends_with(ending))
}
