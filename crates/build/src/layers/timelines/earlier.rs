//! The timelines of the generation that an incremental build adds to.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use sparse_index_core::{
    Day, GenerationId,
    layers::timelines::{
        format::{Block, Column, Directory, FileName, Place, Shard, read_directories},
        write::{self, Output},
    },
    manifest::DataFile,
};

use super::files::BlockFiles;
use crate::{
    Base, BuildError,
    aggregate::{Sorted, UserKey},
};

/// Blocks are read in such stretches, since neighbouring shards mostly want the same ones.
const STRETCH_BYTES: u64 = 1 << 20;
const MAX_STRETCHES: usize = 32;
/// A smaller file is not worth sharing, which bounds the number of files.
const MIN_SHARED_BYTES: u64 = 1 << 20;

/// A shard, with its tenant.
pub(crate) type TenantShard = (String, Shard);

pub(crate) struct Earlier<'a> {
    base: &'a Base,
    /// In order, without the segments that have left the horizon.
    pub shards: Vec<TenantShard>,
    /// The tenants whose directory is in the base's patch.
    pub patched: HashSet<String>,
    /// Each file that those use.
    files: HashMap<FileName, UsedFile<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct UsedFile<'a> {
    listed: (&'a GenerationId, &'a DataFile),
    used_bytes: u64,
}

impl UsedFile<'_> {
    pub fn is_wasteful(&self) -> bool {
        let bytes = self.listed.1.bytes;
        bytes < MIN_SHARED_BYTES || 2 * self.used_bytes < bytes
    }
}

impl<'a> Earlier<'a> {
    /// Reads the directories of `base`, for a generation whose horizon begins on `first_day`.
    pub fn read(base: &'a Base, first_day: Day) -> Result<Earlier<'a>, BuildError> {
        let own = base.manifest.summary.floor();
        let unused = |listed| UsedFile { listed, used_bytes: 0 };
        let listed = base.manifest.all_files().map(|it| ((it.0, &*it.1.path), unused(it)));
        let (listed, mut tenants) = (HashMap::from_iter(listed), BTreeMap::new());
        for file in &base.manifest.directories {
            let read = read_directories(&base.read(file)?, own);
            tenants.extend(read.map_err(|cause| base.damaged(file, cause))?);
        }
        let changed = base.patched::<Directory>(|tenant| tenant.directory)?;
        let patched = changed.iter().map(|(tenant, _)| tenant.clone()).collect();
        tenants.extend(changed);
        let (mut shards, mut files) = (Vec::new(), HashMap::default());
        for (tenant, directory) in tenants {
            shards.extend(directory.shards.into_iter().map(|shard| (tenant.clone(), shard)));
        }
        for (_, shard) in &mut shards {
            shard.segments.retain(|segment| segment.window().through >= first_day);
            let mut used = vec![0; shard.files.len()];
            shard.places().for_each(|place| used[place.file as usize] += u64::from(place.bytes));
            for (name, used) in shard.files.iter().zip(used) {
                let path = name.path();
                let file = listed.get(&(name.home.as_ref().unwrap_or(own), &*path)).copied();
                let file =
                    file.ok_or_else(|| base.refuse(format_args!("its manifest lacks {path}")))?;
                files.entry(name.clone()).or_insert(file).used_bytes += used;
            }
        }
        Ok(Earlier { base, shards, patched, files })
    }

    /// The first key and the shards of each of some even parts.
    pub fn parts(
        &self,
        sorted: &Sorted,
        users_per_part: usize,
    ) -> Vec<(UserKey<'_>, &[TenantShard])> {
        let (mut parts, mut rest) = (Vec::new(), &self.shards[..]);
        while parts.is_empty() || !rest.is_empty() {
            let start = rest.first().filter(|_| !parts.is_empty());
            let start =
                start.map_or((0, &[][..]), |(tenant, it)| sorted.key((tenant, &it.first_user)));
            let mut users = 0;
            let length = rest.iter().take_while(|(_, shard)| {
                let before = users;
                users += shard.users as usize;
                before < users_per_part
            });
            let own;
            (own, rest) = rest.split_at(length.count());
            parts.push((start, own));
        }
        parts
    }
}

/// One part's way to the earlier blocks. In a full build, no shard has any.
pub(super) struct EarlierFiles<'a> {
    earlier: Option<&'a Earlier<'a>>,
    /// By file and number.
    stretches: HashMap<(FileName, u64), Bytes>,
}

impl<'a> EarlierFiles<'a> {
    pub fn new(earlier: Option<&'a Earlier<'a>>) -> EarlierFiles<'a> {
        EarlierFiles { earlier, stretches: HashMap::default() }
    }

    /// Whether the sets have events that the timelines lack.
    pub fn lack_folds(&self) -> bool {
        let timelines = self.earlier.and_then(|it| it.base.manifest.summary.timelines.as_ref());
        timelines.is_some_and(|it| it.lack_folds)
    }

    /// Copies a shard's blocks out of the files that are to go, so that those can be pruned, and
    /// forgets the files that it no longer uses.
    pub fn rescue(
        &mut self,
        shard: &mut Shard,
        output: &mut BlockFiles<'_>,
        is_to_go: impl Fn(&UsedFile<'_>) -> bool,
    ) -> Result<(), BuildError> {
        let Some(earlier) = self.earlier else { return Ok(()) };
        let (before, mut after) = (std::mem::take(&mut shard.files), Vec::new());
        let mut places = Vec::from_iter(shard.places_mut());
        places.sort_by_key(|place| (place.file, place.offset));
        for place in places {
            let name = &before[place.file as usize];
            if earlier.files.get(name).is_some_and(&is_to_go) {
                *place =
                    output.put(Column::TEXTS, &self.bytes(earlier, name, *place)?, &mut after)?;
            } else {
                place.file = name.clone().position_in(&mut after);
            }
        }
        shard.files = after;
        Ok(())
    }

    fn bytes(
        &mut self,
        Earlier { base, files, .. }: &Earlier<'_>,
        name: &FileName,
        place: Place,
    ) -> Result<Vec<u8>, BuildError> {
        let (listed @ (_, file), range, mut block) =
            (files[name].listed, place.range(), Vec::new());
        if self.stretches.len() > MAX_STRETCHES {
            self.stretches.clear();
        }
        for number in range.start / STRETCH_BYTES..range.end.min(file.bytes).div_ceil(STRETCH_BYTES)
        {
            let (key, start) = ((name.clone(), number), number * STRETCH_BYTES);
            if !self.stretches.contains_key(&key) {
                let stretch =
                    base.read_range(listed, start..file.bytes.min(start + STRETCH_BYTES))?;
                self.stretches.insert(key.clone(), stretch);
            }
            let stretch = &self.stretches[&key];
            let within = |at: u64| stretch.len().min(at.saturating_sub(start) as usize);
            block.extend_from_slice(&stretch[within(range.start)..within(range.end)]);
        }
        match place.confirms(&block) {
            true => Ok(block),
            false => Err(base.damaged(file, "a block fails its checksum")),
        }
    }
}

impl write::Earlier for EarlierFiles<'_> {
    type Error = BuildError;

    fn read(
        &mut self,
        shard: &Shard,
        wanted: &[(Column, Place)],
    ) -> Result<Vec<Arc<Block>>, BuildError> {
        let Some(earlier) = self.earlier else { return Ok(Vec::new()) };
        let read = |&(column, place): &(Column, Place)| {
            let name = &shard.files[place.file as usize];
            let block = Block::decode(column, place, &self.bytes(earlier, name, place)?);
            block.map(Arc::new).map_err(|it| earlier.base.damaged(earlier.files[name].listed.1, it))
        };
        wanted.iter().map(read).collect()
    }
}
