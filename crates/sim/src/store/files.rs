//! The bucket: generations and the journal.

use std::{fs, ops::Range, path::Path};

use async_trait::async_trait;
use bytes::Bytes;
use sparse_index_core::{
    GenerationId,
    manifest::{self, Manifest},
    raw,
};
use sparse_index_store::{Generations, Journal, Result};

use crate::{
    Plant, Seen,
    process::{LONGEST_STALL, Process},
};

#[async_trait]
impl Generations for Process {
    async fn list(&self) -> Result<Vec<GenerationId>> {
        Process::read(self, "the list of generations", self.world.memory.list()).await
    }

    async fn read(&self, generation: &GenerationId, path: &str) -> Result<Option<Bytes>> {
        let effect = self.world.memory.read(generation, path);
        if self.world.is_within_a_build() {
            return effect.await;
        }
        let file = Process::read(self, path, effect).await;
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
        let effect = self.world.memory.read_range(generation, path, range);
        match self.world.is_within_a_build() {
            true => effect.await,
            false => Process::read(self, path, effect).await,
        }
    }

    async fn put(&self, generation: &GenerationId, path: &str, source: &Path) -> Result<()> {
        let (world, id, name) = (self.world.clone(), generation.clone(), path.to_owned());
        // The sender's folder may be gone by the time that this lands.
        let content = Bytes::from(fs::read(source).unwrap());
        let effect = async move {
            if name == manifest::FILE_NAME {
                let summary = Manifest::parse(&content).unwrap().summary;
                let generations = &mut world.state().generations;
                let edition = generations[summary.origin.base.as_ref().unwrap()].1;
                generations.insert(id.clone(), (summary, edition));
            }
            world.memory.add_file(&id, &name, content);
            Ok(())
        };
        match self.world.is_within_a_build() {
            true => effect.await,
            false => self.write(path, LONGEST_STALL, effect).await,
        }
    }

    async fn delete(&self, generation: &GenerationId, spared: &[String]) -> Result<()> {
        if self.world.has_plant(Plant::KeepOldGenerations) {
            return Ok(());
        }
        let (memory, doomed, spared) =
            (self.world.memory.clone(), generation.clone(), spared.to_vec());
        let call = format!("the removal of {generation}");
        self.write(call, LONGEST_STALL, async move { memory.delete(&doomed, &spared).await }).await
    }
}

#[async_trait]
impl Journal for Process {
    async fn append(&self, key: &str, mut content: Bytes) -> Result<()> {
        let (world, mut owned) = (self.world.clone(), key.to_owned());
        if Some(world.time.now()) < world.story.upgraded() {
            world.saw(Seen::EarlierRelease);
            owned = key.replace(raw::BATCH_SUFFIX, raw::PLAIN_SUFFIX);
            content = raw::write(&owned, &raw::read(key, &content).unwrap()).unwrap().into();
        }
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
