//! A lake's files, by partition.

use std::{borrow::Cow, collections::BTreeMap};

use sha2::{Digest, Sha256};
use sparse_index_core::hive::{self, is_hidden};

use super::{Lake, LakeFile};

pub(super) const DELTA_LOG: &str = "_delta_log";
const MAX_PARTITIONS: usize = 1_000_000;

/// A partition and its data files, in order of path.
pub(crate) struct Listed {
    pub path: String,
    pub files: Vec<LakeFile>,
}

impl Listed {
    pub fn fingerprint(&self) -> String {
        let mut hash = Sha256::new();
        for LakeFile { path, bytes, modified, .. } in &self.files {
            hash.update(format!("{path}\n{bytes}\n{}\n", modified.as_millisecond()));
        }
        hex::encode(&hash.finalize()[..8])
    }

    /// When its newest file was written, in milliseconds since 1970.
    pub fn modified(&self) -> i64 {
        self.files.iter().map(|file| file.modified.as_millisecond()).max().unwrap_or(0)
    }
}

/// The partitions that have data, in order of path. An error is a cause and a remedy.
pub(crate) fn list_partitions(lake: &dyn Lake) -> Result<Vec<Listed>, String> {
    let files =
        lake.list().map_err(|error| format!("it cannot be listed ({error}); check the path"))?;
    let mut partitions = BTreeMap::<String, Vec<LakeFile>>::new();
    for file in files {
        if file.path.split('/').next() == Some(DELTA_LOG) {
            return Err("this is a Delta table, whose own log says which files a query reads; \
                        the index is for Hive tables"
                .into());
        }
        if let Some(partition) = partition_of(&file.path).filter(|_| file.bytes > 0) {
            partitions.entry(partition.to_owned()).or_default().push(file);
        }
    }
    if partitions.len() > MAX_PARTITIONS {
        return Err(format!("it has over {MAX_PARTITIONS} partitions; use coarser ones"));
    }

    let columns = |path| partition_values(path).map(|(name, _)| name.to_lowercase());
    let mut paths = partitions.keys();
    if let Some(first) = paths.next()
        && let Some(other) = paths.find(|path| !columns(path).eq(columns(first)))
    {
        return Err(format!(
            "the partitions {first} and {other} have different columns; pass one table's folder"
        ));
    }
    let listed = partitions.into_iter().map(|(path, mut files)| {
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Listed { path, files }
    });
    Ok(listed.collect())
}

/// The `name=value` folders that the path of a data file begins with.
fn partition_of(path: &str) -> Option<&str> {
    let (folders, name) = path.rsplit_once('/')?;
    if name.starts_with(['.', '_']) || folders.split('/').any(is_hidden) {
        return None;
    }
    let named = folders.split('/').take_while(|folder| folder.contains('='));
    Some(&path[..named.map(|folder| folder.len() + 1).sum::<usize>().checked_sub(1)?])
}

/// The name and value of each column in a partition's path. A value that no SQL can name is `None`.
pub(crate) fn partition_values(
    path: &str,
) -> impl Iterator<Item = (Cow<'_, str>, Option<Cow<'_, str>>)> {
    path.split('/').filter_map(hive::column).map(|(name, value)| match value {
        hive::Value::Text(text) => (name, Some(text)),
        hive::Value::Undecodable(_) | hive::Value::Null => (name, None),
    })
}
