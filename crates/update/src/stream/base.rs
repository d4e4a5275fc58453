//! Finds users in a generation's `users/` by ranged reads: a file's footer, then a row group.

use std::{collections::BTreeMap, fmt, ops::Range, sync::Arc};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, future::try_join, stream};
use sparse_index_core::{
    Day, GenerationId,
    manifest::{DataFile, Manifest},
};
use sparse_index_generation::{BlockChecksums, UserGroup, UsersFooter, sha256};
use sparse_index_service::cache::{ByteCache, MemoryBytes, byte_cache};
use sparse_index_store::live::DeltaError;
use tokio::sync::Semaphore;

use super::Shared;

const READS_AT_ONCE: usize = 16;
/// A file may have 256 MiB.
const WHOLE_READS_AT_ONCE: usize = 2;
/// Holds the footer of a usual file, so that one read finds its length and the footer too.
const TAIL_BYTES: u64 = 64 << 10;

/// The last day of each of a user's events in the generation.
pub(crate) type BaseState = Vec<(String, Day)>;

type Result<T> = std::result::Result<T, DeltaError>;

/// Decoded footers and row groups, by their file's checksum.
pub(crate) struct UsersCache {
    footers: ByteCache<String, Cached<OpenFile>>,
    groups: ByteCache<String, Cached<UserGroup>>,
    whole_reads: Semaphore,
}

impl UsersCache {
    pub fn new(bytes: u64) -> UsersCache {
        UsersCache {
            footers: byte_cache(bytes / 8),
            groups: byte_cache(bytes - bytes / 8),
            whole_reads: Semaphore::new(WHOLE_READS_AT_ONCE),
        }
    }
}

/// What it takes to read and check any row group of a file.
struct OpenFile {
    footer: UsersFooter,
    blocks: BlockChecksums,
}

struct Cached<T> {
    value: Arc<T>,
    bytes: usize,
}

impl<T> Clone for Cached<T> {
    fn clone(&self) -> Self {
        Cached { value: self.value.clone(), bytes: self.bytes }
    }
}

impl<T> MemoryBytes for Cached<T> {
    fn memory_bytes(&self) -> usize {
        self.bytes
    }
}

pub(crate) struct BaseUsers<'a> {
    pub shared: &'a Shared,
    pub manifest: &'a Manifest,
}

impl BaseUsers<'_> {
    /// The state of each tenant's user, which is empty for a new one. Each row group is read at
    /// most once, and in order.
    pub async fn states(&self, users: &[(&str, &str)]) -> Result<Vec<BaseState>> {
        let Manifest { summary, overlays, .. } = self.manifest;
        let floor =
            Files { shared: self.shared, home: summary.floor(), files: &self.manifest.users };
        let overlays = Files { home: &summary.generation, files: overlays, ..floor };
        let (floor, overlaid) = try_join(floor.states(users), overlays.states(users)).await?;
        Ok(overlaid
            .into_iter()
            .zip(floor)
            .map(|(new, old)| new.or(old).unwrap_or_default())
            .collect())
    }
}

/// The files of `users/`, or the overlays on them.
struct Files<'a> {
    shared: &'a Shared,
    home: &'a GenerationId,
    files: &'a [DataFile],
}

impl Files<'_> {
    async fn states(&self, users: &[(&str, &str)]) -> Result<Vec<Option<BaseState>>> {
        let files = self.files;
        let mut by_file = BTreeMap::<usize, Vec<usize>>::new();
        for (position, &user) in users.iter().enumerate() {
            let file = files.partition_point(|file| file.first_key() <= user).checked_sub(1);
            file.into_iter().for_each(|file| by_file.entry(file).or_default().push(position));
        }
        let opened: Vec<_> = by_file.keys().map(|&file| self.open(&files[file])).collect();
        let opened: Vec<_> = stream::iter(opened).buffered(READS_AT_ONCE).try_collect().await?;

        let mut reads = Vec::new();
        for ((file, wanted), open) in by_file.into_iter().zip(&opened) {
            let mut by_group = BTreeMap::<usize, Vec<usize>>::new();
            for position in wanted {
                let (tenant, user) = users[position];
                for group in open.footer.groups_for(tenant, user) {
                    by_group.entry(group).or_default().push(position);
                }
            }
            for (group, wanted) in by_group {
                reads.push(async move { (self.group(&files[file], open, group).await, wanted) });
            }
        }
        let mut states = vec![None; users.len()];
        let mut reads = stream::iter(reads).buffer_unordered(READS_AT_ONCE);
        while let Some((group, wanted)) = reads.next().await {
            let group = group?;
            for position in wanted {
                if let Some(found) = group.state(users[position].0, users[position].1) {
                    states[position] =
                        Some(found.map(|(name, day)| (name.to_owned(), day)).collect());
                }
            }
        }
        Ok(states)
    }

    async fn open(&self, file: &DataFile) -> Result<Arc<OpenFile>> {
        let cache = &self.shared.users.footers;
        if let Some(cached) = cache.get(&file.sha256) {
            return Ok(cached.value);
        }
        let blocks = self.blocks(file).await?;
        let mut start = file.bytes.saturating_sub(TAIL_BYTES);
        let mut tail = self.read(file, &blocks, start..file.bytes).await?;
        let length = UsersFooter::length(&tail).map_err(|error| self.damaged(file, error))?;
        if length > tail.len() as u64 {
            start = file.bytes.saturating_sub(length);
            tail = self.read(file, &blocks, start..file.bytes).await?;
        }
        let footer = UsersFooter::parse(start, tail).map_err(|error| self.damaged(file, error))?;
        let bytes = footer.memory_bytes() + blocks.memory_bytes();
        let value = Arc::new(OpenFile { footer, blocks });
        cache.insert(file.sha256.clone(), Cached { bytes, value: value.clone() });
        Ok(value)
    }

    /// The manifest's, or else those of the whole file once that has passed its own checksum.
    async fn blocks(&self, file: &DataFile) -> Result<BlockChecksums> {
        if let Some(listed) = BlockChecksums::listed(file) {
            return Ok(listed);
        }
        let _turn = self.shared.users.whole_reads.acquire().await;
        let whole = self.shared.generations.read(self.home, &file.path);
        let whole = whole.await?.filter(|whole| sha256(whole) == file.sha256);
        let mut blocks = BlockChecksums::default();
        blocks.update(&whole.ok_or_else(|| self.damaged(file, "it is missing or has changed"))?);
        Ok(blocks)
    }

    async fn group(
        &self,
        file: &DataFile,
        OpenFile { footer, blocks }: &OpenFile,
        group: usize,
    ) -> Result<Arc<UserGroup>> {
        let (cache, key) = (&self.shared.users.groups, format!("{}/{group}", file.sha256));
        if let Some(cached) = cache.get(&key) {
            return Ok(cached.value);
        }
        let range = footer.range(group).map_err(|error| self.damaged(file, error))?;
        let decoded = footer.decode(group, self.read(file, blocks, range).await?);
        let value = Arc::new(decoded.map_err(|error| self.damaged(file, error))?);
        cache.insert(key, Cached { bytes: value.memory_bytes(), value: value.clone() });
        Ok(value)
    }

    async fn read(
        &self,
        file: &DataFile,
        blocks: &BlockChecksums,
        range: Range<u64>,
    ) -> Result<Bytes> {
        let (generation, wide) = (self.home, blocks.widen(&range));
        if range.is_empty() || range.end > wide.end {
            return Err(self.damaged(file, "it points past its end"));
        }
        let bytes =
            self.shared.generations.read_range(generation, &file.path, wide.clone()).await?;
        let bytes = bytes.ok_or_else(|| self.damaged(file, "it is missing or cut off"))?;
        if !blocks.confirm(wide.start, &bytes) {
            return Err(self.damaged(file, "it fails its checksum"));
        }
        Ok(bytes.slice((range.start - wide.start) as usize..(range.end - wide.start) as usize))
    }

    fn damaged(&self, file: &DataFile, cause: impl fmt::Display) -> DeltaError {
        let generation = self.home;
        DeltaError::Damaged(format!(
            "{} of generation {generation} cannot be read ({cause})",
            file.path
        ))
    }
}
