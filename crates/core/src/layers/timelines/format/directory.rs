//! Says where a tenant's blocks are.

use std::{io, ops::Range};

use serde::{Deserialize, Serialize};

use super::Column;
use crate::{Day, EventId, GenerationId, manifest::Totals, query::Window};

/// All that is known of one tenant's timelines without reading a block.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Directory {
    /// In order of their users' ids.
    pub shards: Vec<Shard>,
}

/// The users of one tenant whose ids lie in one range. It numbers them, its events and the values
/// of each property from 0, and a number never changes until the next full build.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shard {
    /// Where the range begins.
    pub first_user: String,
    /// How many users it has numbered.
    pub users: u32,
    /// The names, by number.
    pub events: Vec<String>,
    /// Those that its blocks are in.
    pub files: Vec<FileName>,
    /// Lists of texts by number, each in some blocks: the users' ids, then each property's values.
    pub texts: Vec<Vec<Place>>,
    /// Those of one event are in order of day, and no two have the same day of it.
    pub segments: Vec<Segment>,
    /// The last day on which a user did two different events at one time.
    pub last_tie: Option<Day>,
    /// The numbers of the events, in order of name.
    #[serde(skip)]
    by_name: Vec<EventId>,
}

/// Some rows of a shard, sorted by event, day, user and time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Segment {
    /// No row is outside these days. Two segments have the same days, or none in common.
    pub days: (i32, i32),
    /// The first event and the last.
    pub events: (EventId, EventId),
    /// How many it has.
    pub visits: u32,
    /// How many it has.
    pub rows: u32,
    /// A column that is blank in every row has none.
    pub blocks: Vec<(Column, Place)>,
}

/// Where one block is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Place {
    /// A position in the shard's files.
    pub file: u32,
    /// Where it begins.
    pub offset: u64,
    /// Its size.
    pub bytes: u32,
    /// Its CRC-32.
    pub checksum: u32,
}

impl Place {
    /// That of `block` at `offset` in `file`, which it adds to a shard's `files`.
    pub fn new(
        file: FileName,
        files: &mut Vec<FileName>,
        offset: u64,
        block: &[u8],
    ) -> io::Result<Place> {
        let bytes = block.len().try_into().map_err(io::Error::other)?;
        Ok(Place { file: file.position_in(files), offset, bytes, checksum: crc32fast::hash(block) })
    }

    /// Whether `block` is what was written there.
    pub fn confirms(&self, block: &[u8]) -> bool {
        crc32fast::hash(block) == self.checksum
    }

    /// Where it lies in its file.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + u64::from(self.bytes)
    }
}

/// One file of blocks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileName {
    /// The generation whose folder has it. In a file of directories, `None` is that file's own.
    /// In a live directory, it is the reader's memory.
    pub home: Option<GenerationId>,
    /// The part of the build that wrote it, and its number within that.
    pub number: (u32, u32),
}

impl FileName {
    /// Its position in a shard's `files`, to which it is added if need be.
    pub fn position_in(self, files: &mut Vec<FileName>) -> u32 {
        let position = files.iter().position(|known| *known == self).unwrap_or(files.len());
        files.extend((position == files.len()).then_some(self));
        position as u32
    }

    /// Relative to its generation's folder.
    pub fn path(&self) -> String {
        format!("timelines/blocks-{:05}-{}.v1.bin", self.number.0, self.number.1)
    }
}

impl Directory {
    /// What it adds to a manifest's totals.
    pub fn totals(&self) -> Totals {
        let segments = || self.shards.iter().flat_map(|shard| &shard.segments);
        Totals {
            tenants: 1,
            users: self.shards.iter().map(|shard| u64::from(shard.users)).sum(),
            sets: segments().count() as u64,
            rows: segments().map(|segment| u64::from(segment.rows)).sum(),
        }
    }

    /// Makes it ready for queries.
    pub(crate) fn prepared(mut self) -> Directory {
        for Shard { events, by_name, .. } in &mut self.shards {
            *by_name = (0..events.len() as EventId).collect();
            by_name.sort_unstable_by_key(|&id| &events[id as usize]);
        }
        self
    }

    pub(crate) fn last_tie(&self) -> Option<Day> {
        self.shards.iter().filter_map(|shard| shard.last_tie).max()
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        let of_shard = |shard: &Shard| {
            let names = shard.events.iter().map(|name| 2 * size_of::<String>() + name.len());
            let segments =
                shard.segments.iter().map(|it| size_of_val(it) + size_of_val(&*it.blocks));
            size_of::<Shard>()
                + 2 * size_of_val(&*shard.files)
                + names.chain(segments).sum::<usize>()
        };
        self.shards.iter().map(of_shard).sum()
    }
}

impl Shard {
    pub(crate) fn event_id(&self, name: &str) -> Option<EventId> {
        let found =
            self.by_name.binary_search_by(|&id| self.events[id as usize].as_str().cmp(name));
        found.ok().map(|at| self.by_name[at])
    }

    /// The place of each of its blocks.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        let of_rows = self.segments.iter().flat_map(|it| &it.blocks).map(|(_, place)| place);
        self.texts.iter().flatten().chain(of_rows).copied()
    }

    /// The same, to be changed.
    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        let of_rows =
            self.segments.iter_mut().flat_map(|it| &mut it.blocks).map(|(_, place)| place);
        self.texts.iter_mut().flatten().chain(of_rows)
    }
}

impl Segment {
    /// Its days.
    pub fn window(&self) -> Window {
        Window { from: Day(self.days.0), through: Day(self.days.1) }
    }

    /// Where one of its columns is, unless that is blank.
    pub fn place(&self, wanted: Column) -> Option<Place> {
        self.blocks.iter().find(|(column, _)| *column == wanted).map(|&(_, place)| place)
    }
}

/// The content of a file with the directories of some tenants, in order.
pub fn write_directories(tenants: &[(String, Directory)]) -> io::Result<Vec<u8>> {
    zstd::encode_all(&*postcard::to_stdvec(tenants).map_err(io::Error::other)?, 0)
}

/// The directories in a file that the generation `own` wrote. Each of their files has a home.
pub fn read_directories(file: &[u8], own: &GenerationId) -> io::Result<Vec<(String, Directory)>> {
    let mut tenants: Vec<(String, Directory)> =
        postcard::from_bytes(&zstd::decode_all(file)?).map_err(io::Error::other)?;
    for shard in tenants.iter_mut().flat_map(|(_, directory)| &mut directory.shards) {
        shard.files.iter_mut().for_each(|file| _ = file.home.get_or_insert_with(|| own.clone()));
    }
    Ok(tenants)
}
