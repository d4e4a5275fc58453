//! The bucket: generations and the journal.

use std::{ops::Range, path::Path};

use async_trait::async_trait;
use bytes::Bytes;
use sparse_index_core::GenerationId;
use sparse_index_store::{Generations, Journal, Result};

use crate::process::{LONGEST_STALL, Process};

#[async_trait]
impl Generations for Process {
    async fn list(&self) -> Result<Vec<GenerationId>> {
        Process::read(self, "the list of generations", self.world.memory.list()).await
    }

    async fn read(&self, generation: &GenerationId, path: &str) -> Result<Option<Bytes>> {
        let file = Process::read(self, path, self.world.memory.read(generation, path)).await;
        // A writer's own pause may end at this moment too. It goes before the loader's thread starts.
        tokio::task::yield_now().await;
        file
    }

    async fn read_range(
        &self,
        generation: &GenerationId,
        path: &str,
        range: Range<u64>,
    ) -> Result<Option<Bytes>> {
        Process::read(self, path, self.world.memory.read_range(generation, path, range)).await
    }

    async fn put(&self, generation: &GenerationId, path: &str, source: &Path) -> Result<()> {
        self.world.memory.put(generation, path, source).await
    }

    async fn delete(&self, generation: &GenerationId, spared: &[String]) -> Result<()> {
        let (memory, doomed, spared) =
            (self.world.memory.clone(), generation.clone(), spared.to_vec());
        let call = format!("the removal of {generation}");
        self.write(call, LONGEST_STALL, async move { memory.delete(&doomed, &spared).await }).await
    }
}

#[async_trait]
impl Journal for Process {
    async fn append(&self, key: &str, content: Bytes) -> Result<()> {
        let (world, owned) = (self.world.clone(), key.to_owned());
        let effect = async move {
            world.state().journalled.push((world.time.now(), owned.clone()));
            world.live.append(&owned, content).await
        };
        self.write(key, LONGEST_STALL, effect).await
    }

    async fn list(&self, after: &str, limit: usize) -> Result<Vec<String>> {
        Process::read(self, "the journal's keys", self.world.live.list(after, limit)).await
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>> {
        Process::read(self, key, self.world.live.read(key)).await
    }

    async fn set_aside(&self, key: &str, content: Bytes) -> Result<()> {
        let (live, owned) = (self.world.live.clone(), key.to_owned());
        self.write(key, LONGEST_STALL, async move { live.set_aside(&owned, content).await }).await
    }
}
