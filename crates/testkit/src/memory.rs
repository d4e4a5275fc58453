//! A store in memory, with the habits of S3, DynamoDB and SSM.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::Range,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use bytes::Bytes;
use sparse_index_core::{
    GenerationId, StoreError, manifest,
    page::{Page, PageKey},
};
use sparse_index_store::{
    Control, Generations, Result, Store, Tables,
    control::{ControlState, Slot, Table},
};

use crate::Build;

/// How many reads of the pointer still see the old value after it is published.
const POINTER_LAG: u32 = 2;
/// The fewest pages that one step of sealing looks at.
const SEAL_STEP: usize = 6;

/// Pages are overwritten in place and come back in no useful order, sealing takes several steps,
/// and the pointer lags. Clones share their content.
///
/// It panics on what must never be asked of a store: a repeated key, or a write to the active table.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Content>>);

#[derive(Clone, Default)]
struct Content {
    files: BTreeMap<GenerationId, BTreeMap<String, Bytes>>,
    tables: [BTreeMap<PageKey, Stamped>; 2],
    control: ControlState,
    pointer: Option<Slot>,
    /// The pointer's old value, and how many more reads see it.
    lagging: (Option<Slot>, u32),
    writes: u64,
}

#[derive(Clone)]
struct Stamped {
    load: u64,
    generation: GenerationId,
    page: Page,
}

impl Stamped {
    fn is_for(&self, slot: &Slot) -> bool {
        self.load == slot.load && self.generation == *slot.summary.floor()
    }
}

impl Memory {
    /// The storage traits.
    pub fn store(&self) -> Store {
        let shared = Arc::new(self.clone());
        Store { generations: shared.clone(), tables: shared.clone(), control: shared, live: None }
    }

    /// Stores a generation all at once.
    pub fn add(&self, build: &Build) {
        let mut files = build.files.clone();
        files.insert(manifest::FILE_NAME.to_owned(), build.manifest.to_json().unwrap().into());
        self.change().files.insert(build.id().clone(), files);
    }

    /// Stores one file of a generation.
    pub fn add_file(&self, generation: &GenerationId, path: &str, content: Bytes) {
        self.change().files.entry(generation.clone()).or_default().insert(path.into(), content);
    }

    /// An independent copy, to try many futures from one past.
    pub fn fork(&self) -> Memory {
        Memory(Arc::new(Mutex::new(self.content().clone())))
    }

    /// Grows whenever the content may have changed.
    pub fn writes(&self) -> u64 {
        self.content().writes
    }

    /// Every file of every generation, with its path.
    pub fn files(&self) -> Vec<(String, Bytes)> {
        let content = self.content();
        let files =
            content.files.iter().flat_map(|(id, files)| files.iter().map(move |it| (id, it)));
        files.map(|(id, (path, bytes))| (format!("{id}/{path}"), bytes.clone())).collect()
    }

    /// The keys in a table, whatever their stamp.
    pub fn keys(&self, table: Table) -> Vec<PageKey> {
        self.content().tables[table as usize].keys().cloned().collect()
    }

    /// Lets `keep` change each page of a table, and removes those for which it says `false`.
    pub fn damage_pages(&self, table: Table, mut keep: impl FnMut(&mut Page) -> bool) {
        self.change().tables[table as usize].retain(|_, stamped| keep(&mut stamped.page));
    }

    /// Replaces a generation's file with what `damage` makes of it. `None` removes it.
    pub fn damage_file(
        &self,
        generation: &GenerationId,
        path: &str,
        damage: impl FnOnce(Vec<u8>) -> Option<Vec<u8>>,
    ) {
        let mut content = self.change();
        let files = content.files.get_mut(generation).unwrap();
        let damaged = damage(files.remove(path).unwrap().into());
        files.extend(damaged.map(|damaged| (path.to_owned(), damaged.into())));
    }

    /// Empties the pointer, as a redeploy can.
    pub fn reset_pointer(&self) {
        let mut content = self.change();
        (content.pointer, content.lagging) = Default::default();
    }

    fn content(&self) -> MutexGuard<'_, Content> {
        self.0.lock().unwrap()
    }

    fn change(&self) -> MutexGuard<'_, Content> {
        let mut content = self.content();
        content.writes += 1;
        content
    }
}

impl Content {
    fn inactive_table(&mut self, slot: &Slot) -> &mut BTreeMap<PageKey, Stamped> {
        let active = self.control.active.as_ref().map(|active| active.table);
        assert_ne!(active, Some(slot.table), "a write to the active table");
        &mut self.tables[slot.table as usize]
    }
}

fn assert_distinct<'a>(keys: impl Iterator<Item = &'a PageKey>) {
    let mut seen = BTreeSet::new();
    keys.for_each(|key| assert!(seen.insert(key), "{key:?} is twice in one call"));
}

#[async_trait]
impl Generations for Memory {
    async fn list(&self) -> Result<Vec<GenerationId>> {
        Ok(self.content().files.keys().cloned().collect())
    }

    async fn read(&self, generation: &GenerationId, path: &str) -> Result<Option<Bytes>> {
        Ok(self.content().files.get(generation).and_then(|files| files.get(path)).cloned())
    }

    async fn read_range(
        &self,
        generation: &GenerationId,
        path: &str,
        range: Range<u64>,
    ) -> Result<Option<Bytes>> {
        let file = Generations::read(self, generation, path).await?;
        let range = range.start as usize..range.end as usize;
        Ok(file.filter(|file| range.end <= file.len()).map(|file| file.slice(range)))
    }

    async fn put(&self, generation: &GenerationId, path: &str, source: &Path) -> Result<()> {
        let file = fs::read(source).map_err(|error| StoreError::new("read the source", error))?;
        self.add_file(generation, path, file.into());
        Ok(())
    }

    async fn delete(&self, generation: &GenerationId, spared: &[String]) -> Result<()> {
        let mut content = self.change();
        let mut files = content.files.remove(generation).unwrap_or_default();
        files.retain(|path, _| spared.contains(path));
        content.files.extend((!files.is_empty()).then(|| (generation.clone(), files)));
        Ok(())
    }
}

#[async_trait]
impl Tables for Memory {
    async fn put(&self, slot: &Slot, pages: Vec<Page>) -> Result<()> {
        assert_distinct(pages.iter().map(|page| &page.key));
        let stamp =
            |page| Stamped { load: slot.load, generation: slot.summary.floor().clone(), page };
        let stamped = pages.into_iter().map(|page| (page.key.clone(), stamp(page)));
        self.change().inactive_table(slot).extend(stamped);
        Ok(())
    }

    async fn seal(&self, slot: &Slot, cursor: Option<String>) -> Result<Option<String>> {
        let from: Option<PageKey> = cursor.map(|cursor| serde_json::from_str(&cursor).unwrap());
        let mut content = self.change();
        let table = content.inactive_table(slot);
        let mut ahead = table.keys().filter(|&key| Some(key) >= from.as_ref()).cloned();
        let step: Vec<_> = ahead.by_ref().take(SEAL_STEP.max(table.len() / 3)).collect();
        let next = ahead.next();
        for key in step {
            if !table[&key].is_for(slot) {
                table.remove(&key);
            }
        }
        Ok(next.map(|key| serde_json::to_string(&key).unwrap()))
    }

    async fn get(&self, slot: &Slot, keys: &[PageKey]) -> Result<Vec<Page>> {
        assert_distinct(keys.iter());
        let table = &self.content().tables[slot.table as usize];
        let found = keys.iter().rev().filter_map(|key| table.get(key));
        Ok(found.filter(|found| found.is_for(slot)).map(|found| found.page.clone()).collect())
    }
}

#[async_trait]
impl Control for Memory {
    async fn read(&self) -> Result<ControlState> {
        Ok(self.content().control.clone())
    }

    async fn replace(&self, state: &ControlState) -> Result<bool> {
        let mut content = self.change();
        let follows = content.control.revision + 1 == state.revision;
        if follows {
            content.control = state.clone();
        }
        Ok(follows)
    }

    async fn publish(&self, active: &Slot) -> Result<()> {
        let mut content = self.change();
        content.lagging = (content.pointer.replace(active.clone()), POINTER_LAG);
        Ok(())
    }

    async fn published(&self) -> Result<Option<Slot>> {
        let Content { pointer, lagging: (old, reads_left), .. } = &mut *self.content();
        let seen = if *reads_left > 0 { old } else { pointer };
        *reads_left = reads_left.saturating_sub(1);
        Ok(seen.clone())
    }
}
