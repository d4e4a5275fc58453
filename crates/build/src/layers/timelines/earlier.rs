//! The timelines of the generation that an incremental build adds to.

use bytes::Bytes;
use foldhash::HashMap;
use sparse_index_core::{
    GenerationId,
    layers::timelines::format::{Block, Column, FileName, Place, Shard, read_directories},
    manifest::{DataFile, Summary},
};

use super::files::BlockFiles;
use crate::{
    Base, BuildError,
    aggregate::{Sorted, UserKey},
};

/// A shard, with its tenant.
pub(in crate::layers) type TenantShard = (String, Shard);

pub(in crate::layers) struct Earlier<'a> {
    base: &'a Base,
    /// In order, without the segments that have left the horizon.
    shards: Vec<TenantShard>,
    /// Each file that those use, and how many of its bytes they do.
    files: HashMap<FileName, (&'a GenerationId, &'a DataFile, u64)>,
}

impl<'a> Earlier<'a> {
    /// Reads the directories of `base`, for the generation that `summary` describes.
    pub fn read(base: &'a Base, summary: &Summary) -> Result<Earlier<'a>, BuildError> {
        let own = &base.manifest.summary;
        let own = own.timelines.as_ref().map_or(&own.generation, |it| &it.built_by);
        let listed =
            base.manifest.all_files().map(|(home, file)| ((home, &*file.path), (home, file, 0)));
        let (listed, first_day) = (HashMap::from_iter(listed), summary.first_day());
        let (mut shards, mut files) = (Vec::new(), HashMap::default());
        for file in &base.manifest.directories {
            let tenants =
                read_directories(&base.read(file)?, own).map_err(|it| base.damaged(file, it))?;
            for (tenant, directory) in tenants {
                shards.extend(directory.shards.into_iter().map(|shard| (tenant.clone(), shard)));
            }
        }
        for (_, shard) in &mut shards {
            shard.segments.retain(|segment| segment.window().through >= first_day);
            let mut used = vec![0; shard.files.len()];
            shard
                .places_mut()
                .for_each(|place| used[place.file as usize] += u64::from(place.bytes));
            for (name, used) in shard.files.iter().zip(used) {
                let path = name.path();
                let file = listed.get(&(name.home.as_ref().unwrap_or(own), &*path)).copied();
                let file =
                    file.ok_or_else(|| base.refuse(format_args!("its manifest lacks {path}")))?;
                files.entry(name.clone()).or_insert(file).2 += used;
            }
        }
        Ok(Earlier { base, shards, files })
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

    pub(super) fn files(&'a self) -> EarlierFiles<'a> {
        EarlierFiles { earlier: self, read: HashMap::default() }
    }
}

/// One part's way to the earlier blocks. Its shards share a few files, so it reads those whole.
pub(super) struct EarlierFiles<'a> {
    earlier: &'a Earlier<'a>,
    read: HashMap<FileName, Bytes>,
}

impl EarlierFiles<'_> {
    /// Whether the sets have events that the timelines lack.
    pub fn lack_folds(&self) -> bool {
        self.earlier.base.manifest.summary.timelines.as_ref().is_some_and(|it| it.lack_folds)
    }

    pub fn block(
        &mut self,
        shard: &Shard,
        column: Column,
        place: Place,
    ) -> Result<Block, BuildError> {
        let name = &shard.files[place.file as usize];
        let block = Block::decode(column, place, &self.bytes(name, place)?);
        block.map_err(|cause| self.earlier.base.damaged(self.earlier.files[name].1, cause))
    }

    /// Copies a shard's blocks out of the files that are mostly unused, so that those can be pruned,
    /// and forgets the files that it no longer uses.
    pub fn rescue(
        &mut self,
        shard: &mut Shard,
        output: &mut BlockFiles<'_>,
    ) -> Result<(), BuildError> {
        let (before, mut after) = (std::mem::take(&mut shard.files), Vec::new());
        let mut places = Vec::from_iter(shard.places_mut());
        places.sort_by_key(|place| (place.file, place.offset));
        for place in places {
            let name = &before[place.file as usize];
            if self.earlier.files.get(name).is_some_and(|&(_, file, used)| 2 * used < file.bytes) {
                *place = output
                    .put(&self.bytes(name, *place)?, &mut after)
                    .map_err(BuildError::Write)?;
            } else {
                place.file = name.clone().position_in(&mut after);
            }
        }
        shard.files = after;
        Ok(())
    }

    fn bytes(&mut self, name: &FileName, place: Place) -> Result<Bytes, BuildError> {
        let (base, (home, file, _)) = (self.earlier.base, self.earlier.files[name]);
        if !self.read.contains_key(name) {
            self.read.insert(name.clone(), base.read_in(home, file)?);
        }
        let (content, range) = (&self.read[name], place.range());
        let block = content.get(range.start as usize..range.end as usize);
        Ok(content.slice_ref(block.ok_or_else(|| base.damaged(file, "it lacks a block"))?))
    }
}
