//! Keys in order, each with the ids of its partitions. `docs/internals/formats.md` gives the bytes.
//!
//! A segment never changes, so an update costs only the keys of the partitions that it reads.

use std::{cmp::Reverse, collections::BinaryHeap, iter, ops::Range};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::key::Key;

/// Names one reading of one partition. A partition that is read again gets a new id, which retires
/// all that was stored under the old one.
pub(crate) type Id = u32;

/// A key in so many is stored whole, so that a search can start there.
const WHOLE_KEY_EVERY: u64 = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<u8>", into = "Vec<u8>")]
pub(crate) struct Segment(pub Bytes);

impl From<Vec<u8>> for Segment {
    fn from(bytes: Vec<u8>) -> Segment {
        Segment(bytes.into())
    }
}

impl From<Segment> for Vec<u8> {
    fn from(Segment(bytes): Segment) -> Vec<u8> {
        bytes.into()
    }
}

struct Entry<'a> {
    /// How many bytes the key shares with the one before.
    shared: usize,
    suffix: &'a [u8],
    ids: &'a [u8],
}

impl<'a> Entry<'a> {
    fn take(bytes: &mut &'a [u8]) -> Option<Entry<'a>> {
        let (shared, suffix, ids);
        ((shared, suffix, ids), *bytes) = postcard::take_from_bytes(bytes).ok()?;
        Some(Entry { shared, suffix, ids })
    }

    /// Turns the key before into this one.
    fn advance(&self, key: &mut Key) {
        key.truncate(self.shared);
        key.extend_from_slice(self.suffix);
    }
}

/// The runs of consecutive ids in an entry.
fn runs(mut ids: &[u8]) -> impl Iterator<Item = Range<Id>> {
    let mut number = move || {
        let number: u64;
        (number, ids) = postcard::take_from_bytes(ids).ok()?;
        Some(number)
    };
    let mut end: Id = 0;
    iter::from_fn(move || {
        let head = number()?;
        let length = if head & 1 == 1 { number()? } else { 1 };
        let start = end.checked_add(Id::try_from(head >> 1).ok()?)?;
        end = start.checked_add(Id::try_from(length).ok()?)?;
        Some(start..end)
    })
}

/// Where the ids of `run` are among the ascending ids `live`.
pub(crate) fn positions(live: &[Id], run: &Range<Id>) -> Range<usize> {
    let start = live.partition_point(|&id| id < run.start);
    start..start + live[start..].iter().take_while(|&&id| id < run.end).count()
}

#[derive(Default)]
pub(crate) struct Writer {
    bytes: Vec<u8>,
    last_key: Key,
    list: Vec<u8>,
    pub keys: u64,
    /// Pairs of a key and a partition.
    pub pairs: u64,
}

impl Writer {
    /// Keys must come in order, and each one's ids too.
    pub fn push(&mut self, key: &[u8], ids: &[Id]) {
        self.list.clear();
        let mut end = 0;
        for run in ids.chunk_by(|id, next| id + 1 == *next) {
            let is_long = run.len() > 1;
            append(&mut self.list, &(u64::from(run[0] - end) << 1 | u64::from(is_long)));
            if is_long {
                append(&mut self.list, &run.len());
            }
            end = run[run.len() - 1] + 1;
        }
        if self.keys.is_multiple_of(WHOLE_KEY_EVERY) {
            self.last_key.clear();
        }
        let shared = iter::zip(key, &self.last_key).take_while(|(a, b)| a == b).count();
        append(&mut self.bytes, &(shared, &key[shared..], &self.list));
        key.clone_into(&mut self.last_key);
        self.keys += 1;
        self.pairs += ids.len() as u64;
    }

    pub fn finish(self) -> Segment {
        Segment(self.bytes.into())
    }
}

fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    // Neither a vector nor these types can fail.
    _ = postcard::to_io(value, bytes);
}

/// All of `segments` as one, with only the ascending ids `live`.
pub(crate) fn merge(segments: &[Segment], live: &[Id]) -> Writer {
    // Each segment's next key, that key's ids, and the entries after it.
    type Head<'a> = Reverse<(Key, &'a [u8], &'a [u8])>;
    fn head(mut key: Key, mut rest: &[u8]) -> Option<Head<'_>> {
        let entry = Entry::take(&mut rest)?;
        entry.advance(&mut key);
        Some(Reverse((key, entry.ids, rest)))
    }

    let mut heads: BinaryHeap<_> =
        segments.iter().filter_map(|segment| head(Key::new(), &segment.0)).collect();
    let (mut writer, mut key, mut ids) = (Writer::default(), Key::new(), Vec::new());
    while let Some(Reverse((smallest, list, rest))) = heads.pop() {
        runs(list).for_each(|run| ids.extend_from_slice(&live[positions(live, &run)]));
        key.clone_from(&smallest);
        heads.extend(head(smallest, rest));
        let is_complete = heads.peek().is_none_or(|Reverse((next, ..))| *next != key);
        if is_complete && !ids.is_empty() {
            ids.sort_unstable();
            ids.dedup();
            writer.push(&key, &ids);
            ids.clear();
        }
    }
    writer
}

/// A segment that is ready for look-ups.
#[derive(Debug)]
pub(crate) struct Searchable {
    bytes: Bytes,
    /// The offsets of the entries whose key is whole.
    starts: Vec<usize>,
}

impl Searchable {
    /// `None` if an entry is cut short.
    pub fn new(Segment(bytes): Segment) -> Option<Searchable> {
        let (mut rest, mut starts) = (&bytes[..], Vec::new());
        while !rest.is_empty() {
            let offset = bytes.len() - rest.len();
            if Entry::take(&mut rest)?.shared == 0 {
                starts.push(offset);
            }
        }
        Some(Searchable { bytes, starts })
    }

    /// The runs of ids that are stored for `wanted`.
    pub fn get<'a>(&'a self, wanted: &[u8]) -> impl Iterator<Item = Range<Id>> + use<'a> {
        runs(self.find(wanted).unwrap_or_default())
    }

    fn find(&self, wanted: &[u8]) -> Option<&[u8]> {
        let after = self.starts.partition_point(|&start| {
            Entry::take(&mut &self.bytes[start..]).is_some_and(|entry| entry.suffix <= wanted)
        });
        let mut rest = &self.bytes[self.starts[after.checked_sub(1)?]..];
        let mut key = Key::with_capacity(wanted.len());
        loop {
            let entry = Entry::take(&mut rest)?;
            entry.advance(&mut key);
            if key.as_slice() >= wanted {
                return (key == wanted).then_some(entry.ids);
            }
        }
    }
}
