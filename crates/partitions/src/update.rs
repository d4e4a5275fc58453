//! Brings an index up to date with its lake. A build is the update of an empty index.

use std::{path::Path, time::Duration};

use foldhash::HashMap;
use jiff::Timestamp;

use crate::{
    Definition, Error, FileProblem, Lake, Report,
    file::{Contents, Header, Partition, WriteLock},
    key::KeyType,
    lake::{KeyColumn, Listed, list_partitions},
    report::KeyCounts,
    scan::Scan,
    segment::{self, Id, Segment},
    spread,
};

/// How many partitions are tried for a file that tells the key's type.
const PROBES: usize = 20;
/// Each segment is kept this many times as large as all later ones, so that there are few.
const SEGMENT_RATIO: usize = 4;

/// Which partitions a build takes to be complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sealing {
    /// Those whose files are old enough.
    WhenQuiet,
    /// All that it finds. Later changes wait as usual.
    AtOnce,
}

/// Indexes `lake`, which is where `definition` says, into the file `out`. `now` is no later than
/// the call.
pub fn build(
    definition: Definition,
    lake: &dyn Lake,
    out: &Path,
    sealing: Sealing,
    now: Timestamp,
) -> Result<Report, Error> {
    let listed = list_partitions(lake).map_err(|problem| definition.error(problem))?;
    let key_type = probe(&listed, &definition.key).map_err(|problem| definition.error(problem))?;
    // An unwritable place should not cost a whole scan.
    drop(WriteLock::wait_for(out)?);
    let quiet_since = now.as_millisecond() - i64::from(definition.seal_after_seconds) * 1000;
    let changed_at = |modified: i64| match sealing {
        Sealing::WhenQuiet => modified,
        Sealing::AtOnce => modified.min(quiet_since),
    };
    let partitions = Vec::new();
    let header =
        Header { definition, key_type, listed_at: now, next_id: 0, retired_ids: 0, partitions };
    let mut contents = Contents { header, segments: Vec::new() };
    let mut report = contents.catch_up(&listed, lake, now, changed_at)?;
    report.bytes = Some(contents.write(out, &WriteLock::wait_for(out)?)?);
    Ok(report)
}

/// An index that no one else can write until this is done.
pub struct Update<'a> {
    path: &'a Path,
    contents: Contents,
    lock: WriteLock,
}

impl<'a> Update<'a> {
    /// Waits for any other writer of the index at `path`, and reads it.
    pub fn begin(path: &'a Path) -> Result<Update<'a>, Error> {
        // A mistyped path should leave no lock file behind.
        path.metadata().map_err(|error| FileProblem::Read(error).at(path))?;
        let lock = WriteLock::wait_for(path)?;
        Ok(Update { path, contents: Contents::read(path)?, lock })
    }

    /// What the index is of.
    pub fn definition(&self) -> &Definition {
        &self.contents.header.definition
    }

    /// Reads the new and changed partitions of `lake`, and forgets those that are gone. If nothing
    /// has changed, the file is written only to record `now`, once its time is older than `slack`.
    pub fn finish(
        mut self,
        lake: &dyn Lake,
        now: Timestamp,
        slack: Duration,
    ) -> Result<Report, Error> {
        let age = now.duration_since(self.contents.header.listed_at).unsigned_abs();
        let listed = list_partitions(lake).map_err(|problem| self.definition().error(problem))?;
        // A file that was moved here may carry an old time, and more may be on their way.
        let changed_at = |modified: i64| modified.max(now.as_millisecond());
        let mut report = self.contents.catch_up(&listed, lake, now, changed_at)?;
        if report.has_changes() || age >= slack {
            report.bytes = Some(self.contents.write(self.path, &self.lock)?);
        }
        Ok(report)
    }
}

fn probe(listed: &[Listed], key: &str) -> Result<KeyType, String> {
    let mut problem = "it has no files in folders such as dt=2026-06-30; pass the folder just \
                       above the partitions of a Hive table"
        .to_owned();
    for file in listed.iter().rev().take(PROBES).filter_map(|partition| partition.files.first()) {
        match KeyColumn::open(file, key) {
            Ok(column) => return Ok(column.key_type),
            Err(cause) => problem = format!("{}: {cause}", file.path),
        }
    }
    Err(problem)
}

impl Contents {
    fn catch_up(
        &mut self,
        listed: &[Listed],
        lake: &dyn Lake,
        now: Timestamp,
        changed_at: impl Fn(i64) -> i64,
    ) -> Result<Report, Error> {
        let (mut report, settled_before) = (Report::default(), self.header.settled_ids());
        let unread = self.header.compare(listed, now, changed_at, &mut report)?;
        let Header { definition, key_type, partitions, .. } = &mut self.header;
        let scan = Scan { key: &definition.key, key_type: *key_type, threads: lake.parallelism() };
        let scanned = match lake.workers() {
            None => scan.run(&unread),
            Some(workers) => spread::scan(workers, &definition.lake, &scan, &unread)
                .map_err(|problem| definition.error(problem))?,
        };
        for partition in partitions.iter_mut() {
            partition
                .id
                .take_if(|id| scanned.failures.binary_search_by_key(id, |(id, _)| *id).is_ok());
        }
        report.read = unread.len() - scanned.failures.len();
        report.unreadable = scanned.failures.into_iter().map(|(_, cause)| cause).collect();
        report.keys = self.add(scanned.segments);

        let settled = self.header.settled_ids();
        (report.partitions, report.settled) = (listed.len(), settled.len());
        report.has_resettled = settled != settled_before;
        Ok(report)
    }

    /// Merges `new` into one segment, and with it the earlier ones that are not much larger.
    /// Returns the counts of keys if that was all of them.
    fn add(&mut self, new: Vec<Segment>) -> Option<KeyCounts> {
        let mut live: Vec<Id> = self.header.partitions.iter().filter_map(|it| it.id).collect();
        live.sort_unstable();
        let is_littered = self.header.retired_ids as usize > live.len();
        let (mut merged, mut bytes) = (Vec::new(), new.iter().map(|it| it.0.len()).sum::<usize>());
        while let Some(last) =
            self.segments.pop_if(|last| is_littered || last.0.len() < bytes * SEGMENT_RATIO)
        {
            bytes += last.0.len();
            merged.push(last);
        }
        merged.extend(new);

        let writer = segment::merge(&merged, &live);
        let counts = KeyCounts { keys: writer.keys, pairs: writer.pairs };
        let is_everything = self.segments.is_empty();
        if is_everything {
            self.header.retired_ids = 0;
        }
        self.segments.extend((writer.keys > 0).then(|| writer.finish()));
        is_everything.then_some(counts)
    }
}

impl Header {
    fn settled_ids(&self) -> Vec<Id> {
        self.partitions.iter().filter(|it| self.is_settled(it)).filter_map(|it| it.id).collect()
    }

    /// Takes `listed` for its partitions, and returns those to read, under new ids. `changed_at`
    /// dates each of those by the time of its newest file.
    fn compare<'a>(
        &mut self,
        listed: &'a [Listed],
        now: Timestamp,
        changed_at: impl Fn(i64) -> i64,
        report: &mut Report,
    ) -> Result<Vec<(Id, &'a Listed)>, Error> {
        let before = std::mem::take(&mut self.partitions);
        let mut known: HashMap<_, _> = before.iter().map(|it| (it.path.as_str(), it)).collect();
        let (mut unread, mut retired) = (Vec::new(), 0);
        for partition in listed {
            let fingerprint = partition.fingerprint();
            let (id, changed_at) = match known.remove(partition.path.as_str()) {
                Some(old) if old.fingerprint == fingerprint => (old.id, old.changed_at),
                old => {
                    retired += usize::from(old.is_some_and(|old| old.id.is_some()));
                    (None, changed_at(partition.modified()))
                }
            };
            let id = Some(match id {
                Some(id) => id,
                None => {
                    unread.push((self.next_id, partition));
                    self.take_id()?
                }
            });
            self.partitions.push(Partition {
                path: partition.path.clone(),
                id,
                fingerprint,
                changed_at,
            });
        }
        report.dropped = known.len();
        self.retired_ids = self.retired_ids.saturating_add((retired + known.len()) as u32);
        self.listed_at = now;
        Ok(unread)
    }

    fn take_id(&mut self) -> Result<Id, Error> {
        let id = self.next_id;
        self.next_id = id.checked_add(1).ok_or_else(|| {
            self.definition.error("its index has used up its ids; build it again".into())
        })?;
        Ok(id)
    }
}
