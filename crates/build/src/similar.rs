//! Stops at names that are spelled in two ways, which would split a count unnoticed.

use std::{borrow::Cow, fs, io, path::Path};

use foldhash::{HashMap, HashSet};
use sparse_index_core::{manifest::DataFile, similar};
use sparse_index_generation::read_users;
use sparse_index_ingest::quote;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::BuildError;

const MAX_EXAMPLES: usize = 3;
const OF_NAMES: &str = "case, spaces, Unicode form or a last full stop";

/// `tenants` is sorted.
pub(crate) fn check_tenants(tenants: &[String]) -> Result<(), BuildError> {
    refuse("tenants".to_owned(), OF_NAMES, pairs(tenants))
}

/// `events` is sorted.
pub(crate) fn check_events(tenant: &str, events: &[String]) -> Result<(), BuildError> {
    match pairs(events) {
        pairs if pairs.is_empty() => Ok(()),
        pairs => refuse(format!("event names of tenant {}", quote(tenant)), OF_NAMES, pairs),
    }
}

fn pairs(sorted: &[String]) -> Vec<[&str; 2]> {
    let mut first_spellings = HashMap::<Cow<'_, str>, &str>::default();
    let pairs = sorted.iter().filter_map(|name| {
        let common = Some(similar::name(name)).filter(|common| common != name)?;
        let plain = sorted.binary_search_by(|other| other.as_str().cmp(&common)).ok();
        let other =
            plain.map(|at| &*sorted[at]).or_else(|| first_spellings.insert(common, name))?;
        Some([name, other])
    });
    pairs.take(MAX_EXAMPLES).collect()
}

/// Reads a generation's users again, which is worth it only if some id is not plain. It keeps a
/// hash for each such id.
pub(crate) fn check_users(folder: &Path, files: &[DataFile]) -> Result<(), BuildError> {
    let key =
        |tenant: &str, id: &str| xxh3_128_with_seed(id.as_bytes(), xxh3_64(tenant.as_bytes()));
    let (mut respelled, mut clash) = (HashSet::default(), None);
    each_user(folder, files, |tenant, id| {
        let common = similar::user(id);
        if common != id && !respelled.insert(key(tenant, &common)) {
            clash.get_or_insert_with(|| (tenant.to_owned(), common.into_owned()));
        }
    })?;
    each_user(folder, files, |tenant, id| {
        if clash.is_none() && respelled.contains(&key(tenant, id)) {
            clash = Some((tenant.to_owned(), id.to_owned()));
        }
    })?;
    let Some((owner, common)) = clash else { return Ok(()) };
    let mut spellings = Vec::new();
    each_user(folder, files, |tenant, id| {
        spellings.extend((tenant == owner && similar::user(id) == common).then(|| id.to_owned()));
    })?;
    let pairs = spellings.windows(2).take(MAX_EXAMPLES).map(|pair| [&*pair[0], &*pair[1]]);
    let by = "spaces, Unicode form or a fraction of zero";
    refuse(format!("user ids of tenant {}", quote(&owner)), by, pairs.collect())
}

fn each_user(
    folder: &Path,
    files: &[DataFile],
    mut visit: impl FnMut(&str, &str),
) -> Result<(), BuildError> {
    let unreadable = |cause| BuildError::Write(io::Error::other(cause));
    for file in files {
        let content = fs::read(folder.join(&file.path)).map_err(BuildError::Write)?;
        for rows in read_users(content.into()).map_err(unreadable)? {
            let rows = rows.map_err(unreadable)?;
            (0..rows.len()).map(|row| rows.key(row)).for_each(|(tenant, id)| visit(tenant, id));
        }
    }
    Ok(())
}

fn refuse(what: String, by: &'static str, pairs: Vec<[&str; 2]>) -> Result<(), BuildError> {
    // Forms that look alike can be told apart only by their code points.
    let shown = |[a, b]: [&str; 2]| match a.is_ascii() && b.is_ascii() {
        true => format!("{} and {}", quote(a), quote(b)),
        false => format!(
            "{} ({}) and {} ({})",
            quote(a),
            a.escape_default(),
            quote(b),
            b.escape_default()
        ),
    };
    match pairs.is_empty() {
        true => Ok(()),
        false => {
            let examples = Vec::from_iter(pairs.into_iter().map(shown)).join("; ");
            Err(BuildError::SimilarNames { what, by, examples })
        }
    }
}
