//! Reads partitions' keys into segments, on several threads.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    key::KeyType,
    lake::{KeyColumn, LakeFile, Listed},
    parallel,
    segment::{Id, Segment, Writer},
};

/// Roughly what all threads together hold before they pack it.
const UNPACKED_BYTES: usize = 512 << 20;
/// A map's slot, and the least that a key's text and list take.
const BYTES_PER_KEY: usize = 96;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Scanned {
    pub segments: Vec<Segment>,
    /// The partitions that have an unreadable file, each with the cause.
    pub failures: Vec<(Id, String)>,
}

impl Scanned {
    pub fn join(parts: impl IntoIterator<Item = Scanned>) -> Scanned {
        let mut all = Scanned::default();
        for part in parts {
            all.segments.extend(part.segments);
            all.failures.extend(part.failures);
        }
        all.failures.sort_unstable();
        all.failures.dedup_by_key(|(id, _)| *id);
        all
    }
}

pub(crate) struct Scan<'a> {
    pub key: &'a str,
    pub key_type: KeyType,
    pub threads: usize,
}

impl Scan<'_> {
    /// `partitions` must be in order of id.
    pub fn run(&self, partitions: &[(Id, &Listed)]) -> Scanned {
        let files = (partitions.iter())
            .flat_map(|(id, partition)| partition.files.iter().map(|file| (*id, file)));
        Scanned::join(parallel::share(files, self.threads, |files| self.work(files)))
    }

    pub fn work(&self, files: &mut dyn Iterator<Item = (Id, &LakeFile)>) -> Scanned {
        let (mut scanned, mut unpacked) = (Scanned::default(), Unpacked::default());
        for (id, file) in files {
            let read = self.read(file, |key| {
                unpacked.add(key, id);
                if unpacked.bytes > UNPACKED_BYTES / self.threads.max(1) {
                    scanned.segments.push(unpacked.pack());
                }
            });
            scanned
                .failures
                .extend(read.err().map(|cause| (id, format!("{}: {cause}", file.path))));
        }
        scanned.segments.push(unpacked.pack());
        scanned
    }

    fn read(&self, file: &LakeFile, found: impl FnMut(&[u8])) -> Result<(), String> {
        let column = KeyColumn::open(file, self.key)?;
        if column.key_type != self.key_type {
            let (found, expected) = (column.key_type, self.key_type);
            return Err(format!("its keys are {found}, and the index's {expected}; rewrite it"));
        }
        column.read(found)
    }
}

#[derive(Default)]
struct Unpacked {
    ids: HashMap<Box<[u8]>, Vec<Id>>,
    bytes: usize,
}

impl Unpacked {
    fn add(&mut self, key: &[u8], id: Id) {
        match self.ids.get_mut(key) {
            Some(ids) if ids.last() == Some(&id) => {}
            Some(ids) => {
                ids.push(id);
                self.bytes += size_of::<Id>();
            }
            None => {
                self.ids.insert(key.into(), vec![id]);
                self.bytes += BYTES_PER_KEY + key.len();
            }
        }
    }

    fn pack(&mut self) -> Segment {
        let mut entries = Vec::from_iter(self.ids.drain());
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let mut writer = Writer::default();
        entries.into_iter().for_each(|(key, ids)| writer.push(&key, &ids));
        self.bytes = 0;
        writer.finish()
    }
}
