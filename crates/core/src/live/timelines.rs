//! One tenant's streamed events, merged into its timelines in memory.

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use foldhash::HashMap;

use super::{Entry, Logged, Rest, WholeRow, entry::visitors};
use crate::{
    Day,
    layers::timelines::{
        BlockKey, Directory,
        format::{Block, Column, Details, Encoder, FileName, Place, Shard},
        write::{Draft, Earlier, Output, Setting, States},
    },
    manifest::TimelineSummary,
    query::Window,
    raw::Versions,
};

/// Stands in for the offset of a block in memory, so that no two have one key.
static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);

type Blocks = HashMap<BlockKey, Arc<Block>>;
type Users<'a> = BTreeMap<&'a str, Vec<(&'a Logged<'a>, &'a WholeRow<'a>)>>;

/// A tenant's directory, some of whose blocks are only here.
#[derive(Clone, Debug, Default)]
pub struct LiveTimelines {
    /// In place of the generation's.
    pub directory: Arc<Directory>,
    /// Those that no file has.
    pub blocks: Blocks,
    /// Whether any streamed event has a time of day.
    pub has_times: bool,
    /// Whether any may be a copy of a row of the generation.
    pub has_copies: bool,
    versions: Versions,
}

/// A block of the generation, with its shard's position in the directory.
pub type Missing = (usize, Column, Place);

/// Why nothing was merged.
#[derive(Debug, thiserror::Error)]
pub enum Unmerged {
    /// Try again with these.
    #[error("it needs more blocks")]
    Needs(Vec<Missing>),
    /// An entry cannot be read.
    #[error(transparent)]
    Damaged(#[from] io::Error),
}

impl LiveTimelines {
    /// Those of the generation alone.
    pub fn new(directory: Arc<Directory>) -> LiveTimelines {
        LiveTimelines { directory, ..LiveTimelines::default() }
    }

    /// These with the tenant's events in the log's next `entries`, and the states that its sets
    /// must take. `stored` gives the generation's blocks that are at hand.
    pub fn with(
        &self,
        (tenant, entries): (&str, &[Arc<Entry>]),
        (built, today): (&TimelineSummary, Day),
        stored: &dyn Fn(BlockKey) -> Option<Arc<Block>>,
    ) -> Result<(LiveTimelines, States), Unmerged> {
        let plain = entries.iter().map(|entry| entry.unpack()).collect::<io::Result<Vec<_>>>()?;
        let mut all = Vec::new();
        for entry in &plain {
            all.extend(visitors(entry, tenant)?);
        }
        let (mut merged, mut users) = (self.clone(), Users::new());
        for visitor in &all {
            for event in visitor
                .events
                .iter()
                .filter(|event| event.is_newest(visitor.user, &mut merged.versions))
            {
                if let Rest::Whole(row) = &event.rest {
                    merged.has_times |= row.has_time;
                    users.entry(visitor.user).or_default().push((event, row));
                }
            }
        }
        let setting = Setting {
            horizon: Window::ending(today, built.horizon_days),
            open_from: built.as_of,
            has_times: built.has_times,
        };
        let mut shards = self.directory.shards.clone();
        shards.resize_with(shards.len().max(1), Shard::default);
        let held = |shard| Held { shard, own: &self.blocks, stored };
        let starts = first_users(&shards, held)?;

        let mut output = InMemory { encoder: Encoder::new()?, blocks: &mut merged.blocks };
        let (mut states, mut missing) = (States::new(), Vec::new());
        for (at, shard) in shards.iter_mut().enumerate().rev() {
            let draft = draft(users.split_off(&*starts[at]), built.properties.len());
            match draft.write(shard, &mut held(at), &mut output, setting) {
                Ok(written) => {
                    states.extend(written.corrected);
                    merged.has_copies |= written.possible_copies > 0;
                }
                Err(Unmerged::Needs(blocks)) => missing.extend(blocks),
                Err(damage) => return Err(damage),
            }
        }
        if !missing.is_empty() {
            return Err(Unmerged::Needs(missing));
        }
        shards.retain(|shard| shard.users > 0);
        let keys = shards.iter().flat_map(|it| it.places().map(|place| BlockKey::new(it, place)));
        merged.blocks = keys.filter_map(|key| merged.blocks.remove_entry(&key)).collect();
        merged.directory = Arc::new(Directory { shards }.prepared());
        Ok((merged, states))
    }

    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        let blocks: usize = self.blocks.values().map(|block| block.memory_bytes()).sum();
        blocks + self.directory.memory_bytes() + self.versions.memory_bytes()
    }
}

/// Where each shard's range begins. The tables hold no id, so this reads each one's first. It asks
/// for all of their texts at once, which saves the merge a round of reads.
fn first_users<'h>(
    shards: &[Shard],
    held: impl Fn(usize) -> Held<'h>,
) -> Result<Vec<String>, Unmerged> {
    let (mut starts, mut missing) = (Vec::new(), Vec::new());
    for (at, shard) in shards.iter().enumerate() {
        let texts = shard.texts.iter().flatten().map(|&place| (Column::TEXTS, place));
        match held(at).read(shard, &Vec::from_iter(texts)) {
            Ok(blocks) => {
                let first = blocks.first().filter(|_| at > 0).and_then(|ids| ids.texts().next());
                starts.push(first.unwrap_or("").to_owned());
            }
            Err(Unmerged::Needs(blocks)) => missing.extend(blocks),
            Err(damage) => return Err(damage),
        }
    }
    if missing.is_empty() { Ok(starts) } else { Err(Unmerged::Needs(missing)) }
}

fn draft(users: Users<'_>, properties: usize) -> Draft {
    let (mut draft, mut texts) = (Draft::new(properties), vec![""]);
    let mut keys = HashMap::from_iter([("", 0)]);
    for (user, mut rows) in users {
        // Of the rows with one identity, the last stays.
        rows.reverse();
        rows.sort_by_key(|(_, row)| row.id.plain());
        let mut has_moved_a_row = false;
        rows.dedup_by(|(old, a), (new, b)| {
            let is_same = a.id.plain() == b.id.plain();
            has_moved_a_row |= is_same && (old.name, old.day) != (new.name, new.day);
            is_same
        });
        rows.sort_by_key(|(_, row)| (row.time, row.order));
        draft.begin_user(user, has_moved_a_row);
        for (event, &WholeRow { time, id, value, order, ref properties, .. }) in rows {
            let mut key = |text| {
                *keys.entry(text).or_insert_with(|| {
                    texts.push(text);
                    texts.len() as u32 - 1
                })
            };
            let properties = std::array::from_fn(|at| properties.get(at).map_or(0, |it| key(it)));
            let details = Details { order, value, properties, id, may_be_a_copy: false };
            let step = (key(event.name), Day(event.day), time);
            draft.push(step, details, |_, key| texts[key as usize]);
        }
    }
    draft
}

/// The blocks that are at hand, for the shard at one position.
struct Held<'a> {
    shard: usize,
    own: &'a Blocks,
    stored: &'a dyn Fn(BlockKey) -> Option<Arc<Block>>,
}

impl Earlier for Held<'_> {
    type Error = Unmerged;

    fn read(
        &mut self,
        shard: &Shard,
        wanted: &[(Column, Place)],
    ) -> Result<Vec<Arc<Block>>, Unmerged> {
        let (mut found, mut missing) = (Vec::new(), Vec::new());
        for &(column, place) in wanted {
            let key = BlockKey::new(shard, place);
            match self.own.get(&key).cloned().or_else(|| (self.stored)(key)) {
                Some(block) => found.push(block),
                None => missing.push((self.shard, column, place)),
            }
        }
        if missing.is_empty() { Ok(found) } else { Err(Unmerged::Needs(missing)) }
    }
}

struct InMemory<'a> {
    encoder: Encoder,
    blocks: &'a mut Blocks,
}

impl Output for InMemory<'_> {
    fn encoder(&mut self) -> &mut Encoder {
        &mut self.encoder
    }

    fn put(
        &mut self,
        column: Column,
        block: &[u8],
        files: &mut Vec<FileName>,
    ) -> io::Result<Place> {
        let file = FileName { home: None, number: (0, 0) };
        let place = Place::new(file.clone(), files, NEXT_BLOCK.fetch_add(1, Relaxed), block)?;
        self.blocks
            .insert(BlockKey::within(&file, place), Block::decode(column, place, block)?.into());
        Ok(place)
    }
}
