//! Sorted runs of user states, in memory while they fit and on disk after that.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
    sync::Mutex,
};

use foldhash::HashMap;
use sparse_index_core::{Day, lock};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Ranking, UserKey,
    record::{self, Word},
};

/// The merge holds one block of each run.
const BLOCK_BYTES: usize = 8 << 10;
/// One user in this many, chosen by a fixed hash, helps to cut the merge into even parts.
pub(super) const USERS_PER_SAMPLE: u64 = 1_024;

/// A tenant's id and a user's.
type OwnedKey = (u32, Box<[u8]>);

/// A user of the sample, with their newest day.
pub(crate) type Sampled = (OwnedKey, i32);

/// Writes one run.
pub(super) struct RunWriter {
    records: Vec<u8>,
    blocks: Vec<(OwnedKey, usize)>,
    sample: Vec<Sampled>,
}

impl RunWriter {
    pub fn with_capacity(bytes: usize) -> RunWriter {
        RunWriter { records: Vec::with_capacity(bytes), blocks: Vec::new(), sample: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        self.records.len()
    }

    /// Appends the next user in order.
    #[inline]
    pub fn push(&mut self, tenant: u32, user: &[u8], words: &[impl Word]) {
        let start = self.records.len();
        if self.blocks.last().is_none_or(|&(_, block)| start - block >= BLOCK_BYTES) {
            self.blocks.push(((tenant, user.into()), start));
        }
        if xxh3_64(user).is_multiple_of(USERS_PER_SAMPLE) {
            let newest = words.iter().map(|word| word.day()).max();
            self.sample.extend(newest.map(|newest| ((tenant, user.into()), newest.0)));
        }
        record::put(&mut self.records, tenant, user, words);
    }
}

/// Collects the runs of all threads.
pub(crate) struct RunStore {
    /// `None` if only the sample is wanted.
    folder: Option<PathBuf>,
    memory_bytes: u64,
    runs: Mutex<Runs>,
}

#[derive(Default)]
pub(super) struct Runs {
    pub runs: Vec<Run>,
    /// With the newest day of each.
    sample: HashMap<OwnedKey, Day>,
    bytes_in_memory: u64,
    spilled_bytes: u64,
    /// It has no name, so it is gone even after a kill.
    spill: Option<Mutex<File>>,
}

pub(super) struct Run {
    /// The first key and the offset of each.
    blocks: Vec<(OwnedKey, usize)>,
    length: usize,
    place: Place,
}

enum Place {
    Memory(Vec<u8>),
    Spilled { offset: u64 },
}

impl RunStore {
    pub fn new(folder: &Path, memory_bytes: u64) -> RunStore {
        RunStore { folder: Some(folder.to_owned()), memory_bytes, runs: Mutex::default() }
    }

    /// One that keeps only the sample of what it is given.
    pub fn sampling() -> RunStore {
        RunStore { folder: None, memory_bytes: 0, runs: Mutex::default() }
    }

    pub fn add_sample(&self, sample: impl IntoIterator<Item = Sampled>) {
        let all = &mut lock(&self.runs).sample;
        for (key, day) in sample {
            all.entry(key).and_modify(|newest| *newest = Day(day).max(*newest)).or_insert(Day(day));
        }
    }

    pub fn into_sample(self) -> Vec<Sampled> {
        self.finish().sample.into_iter().map(|(key, Day(day))| (key, day)).collect()
    }

    pub fn spilled_bytes(&self) -> u64 {
        lock(&self.runs).spilled_bytes
    }

    pub(super) fn add(&self, RunWriter { records, blocks, sample }: RunWriter) -> io::Result<()> {
        self.add_sample(sample);
        let Some(folder) = &self.folder else { return Ok(()) };
        let all = &mut *lock(&self.runs);
        let length = records.len();
        let place = if all.bytes_in_memory + records.capacity() as u64 <= self.memory_bytes {
            all.bytes_in_memory += records.capacity() as u64;
            Place::Memory(records)
        } else {
            let file = match &mut all.spill {
                Some(file) => file,
                none => none.insert(tempfile::tempfile_in(folder)?.into()),
            };
            lock(file).write_all(&records)?;
            all.spilled_bytes += length as u64;
            Place::Spilled { offset: all.spilled_bytes - length as u64 }
        };
        all.runs.push(Run { blocks, length, place });
        Ok(())
    }

    pub(super) fn finish(self) -> Runs {
        std::mem::take(&mut lock(&self.runs))
    }
}

impl Runs {
    /// The sampled users that have an event from `first_day` on, in order.
    pub fn sample(&self, tenants: &Ranking, first_day: Day) -> Vec<UserKey<'_>> {
        let current = self.sample.iter().filter(|&(_, &newest)| newest >= first_day);
        let mut sample: Vec<_> = current.map(|(key, _)| ranked(key, tenants)).collect();
        sample.sort_unstable();
        sample
    }

    pub fn read_block(&self, run: &Run, block: usize, into: &mut Vec<u8>) -> io::Result<()> {
        let start = run.blocks[block].1;
        let end = run.blocks.get(block + 1).map_or(run.length, |&(_, next)| next);
        into.resize(end - start, 0);
        match (&run.place, &self.spill) {
            (Place::Memory(records), _) => into.copy_from_slice(&records[start..end]),
            (Place::Spilled { offset }, Some(file)) => {
                let mut file = lock(file);
                file.seek(SeekFrom::Start(offset + start as u64))?;
                file.read_exact(into)?;
            }
            (Place::Spilled { .. }, None) => return Err(io::ErrorKind::NotFound.into()),
        }
        Ok(())
    }
}

impl Run {
    pub fn blocks(&self) -> Range<usize> {
        0..self.blocks.len()
    }

    /// The blocks that may have `key` or later ones.
    pub fn blocks_from(&self, key: UserKey<'_>, tenants: &Ranking) -> Range<usize> {
        let after = self.blocks.partition_point(|(first, _)| ranked(first, tenants) <= key);
        after.saturating_sub(1)..self.blocks.len()
    }
}

fn ranked<'a>((tenant, user): &'a OwnedKey, tenants: &Ranking) -> UserKey<'a> {
    (tenants.rank_of_id[*tenant as usize], user)
}
