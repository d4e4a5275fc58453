//! Stops at names that are spelled in two ways, which would split a count unnoticed.

use std::{borrow::Cow, io, iter};

use bytes::Bytes;
use foldhash::HashMap;
use sparse_index_core::{
    manifest::{DataFile, Manifest},
    similar,
};
use sparse_index_generation::read_users;
use sparse_index_ingest::quote;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::{Base, BuildError};

const MAX_EXAMPLES: usize = 3;
const OF_NAMES: &str = "case, spaces, Unicode form or a last full stop";

/// Gives a file of the generation that is being written.
pub(crate) type ReadOwn<'a> = &'a dyn Fn(&DataFile) -> io::Result<Bytes>;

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
pub(crate) fn check_users(
    manifest: &Manifest,
    base: Option<&Base>,
    read_own: ReadOwn<'_>,
) -> Result<(), BuildError> {
    let files = Users { manifest, base, read_own };
    let key =
        |tenant: &str, id: &str| xxh3_128_with_seed(id.as_bytes(), xxh3_64(tenant.as_bytes()));
    let (mut respelled, mut clash) = (HashMap::default(), None);
    files.each(|tenant, id| {
        let common = similar::user(id);
        // An overlay repeats users, so only another spelling is a clash.
        let spelling = || xxh3_64(id.as_bytes());
        if common != id
            && *respelled.entry(key(tenant, &common)).or_insert(spelling()) != spelling()
        {
            clash.get_or_insert_with(|| (tenant.to_owned(), common.into_owned()));
        }
    })?;
    files.each(|tenant, id| {
        if clash.is_none() && respelled.contains_key(&key(tenant, id)) {
            clash = Some((tenant.to_owned(), id.to_owned()));
        }
    })?;
    let Some((owner, common)) = clash else { return Ok(()) };
    let mut spellings = Vec::new();
    files.each(|tenant, id| {
        spellings.extend((tenant == owner && similar::user(id) == common).then(|| id.to_owned()));
    })?;
    spellings.sort();
    spellings.dedup();
    let pairs = spellings.windows(2).take(MAX_EXAMPLES).map(|pair| [&*pair[0], &*pair[1]]);
    let by = "spaces, Unicode form or a fraction of zero";
    refuse(format!("user ids of tenant {}", quote(&owner)), by, pairs.collect())
}

/// The users of a generation that is being written.
struct Users<'a> {
    manifest: &'a Manifest,
    base: Option<&'a Base>,
    read_own: ReadOwn<'a>,
}

impl Users<'_> {
    fn each(&self, mut visit: impl FnMut(&str, &str)) -> Result<(), BuildError> {
        let (Users { manifest, base, read_own }, floor) = (self, self.manifest.summary.floor());
        let homes = iter::repeat(base.filter(|_| manifest.summary.patch.is_some()));
        let overlays = manifest.overlays.iter().map(|file| (file, None));
        for (file, base) in manifest.users.iter().zip(homes).chain(overlays) {
            let content = match base {
                Some(base) => base.read_in(floor, file)?,
                None => read_own(file)?,
            };
            for rows in read_users(content).map_err(io::Error::other)? {
                let rows = rows.map_err(io::Error::other)?;
                (0..rows.len()).map(|row| rows.key(row)).for_each(|(tenant, id)| visit(tenant, id));
            }
        }
        Ok(())
    }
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
