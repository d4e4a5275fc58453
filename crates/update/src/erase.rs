//! Erases users: adds them to the index's list, and writes its generations again without them.
//!
//! The erasure takes effect when the first of those is activated. From then on every build, fold and
//! epoch leaves the listed users out, and no generation that may have one can be activated.

use std::{collections::BTreeSet, fs, path::PathBuf, sync::Arc};

use sparse_index_build::{BuildError, Options};
use sparse_index_core::{
    GenerationId, StoreError,
    erased::{self, Erased, Erasure},
    limits::MAX_ERASED_USERS,
    manifest::Manifest,
    similar,
};
use sparse_index_store::{self as store, Clock, Generations, Store, control::ControlState};

use crate::{
    Error, Result,
    activation::{read_manifest, update_state, upload, upload_files},
    fold::{BaseError, base_of},
};

/// Some users of one tenant, or of every tenant.
#[derive(Clone, Debug)]
pub struct Users {
    /// `None` for every tenant.
    pub tenant: Option<String>,
    /// Their ids.
    pub ids: BTreeSet<String>,
}

impl Users {
    /// Whether text that could not be read as an event has one of their ids, as a whole word or
    /// between quotes.
    pub fn are_named_in(&self, text: &str) -> bool {
        let is_in_word = |it: char| it.is_alphanumeric() || "-_.@+".contains(it);
        let words = text.split(|it| !is_in_word(it));
        words.chain(text.split(['"', '\\', '#'])).any(|word| self.ids.contains(word))
    }
}

/// One erasure, with what it may use.
pub struct Erase {
    /// The index.
    pub store: Store,
    /// The time.
    pub clock: Arc<dyn Clock>,
    /// An empty folder with room for one generation.
    pub scratch: PathBuf,
    /// Random bytes, for the key of a first list.
    pub key: [u8; 16],
}

/// A generation without the users, which is yet to be stored and activated.
pub struct Scrubbed {
    /// What activating it makes the index's.
    pub erasure: Erasure,
    /// The list.
    pub erased: Arc<Erased>,
    /// Its files are in the scratch folder.
    pub manifest: Manifest,
    /// How many of the users it had.
    pub users_removed: u64,
}

impl Erase {
    /// Stores the generations that rollbacks return to, and writes the one that replaces the active.
    pub async fn prepare(&self, users: &Users) -> Result<Scrubbed> {
        let (state, now) = (self.store.control.read().await?, self.clock.now());
        let active = &state.active.as_ref().ok_or(BaseError::NoneActive)?.summary;
        let earlier = list_of(&self.store, &state).await?;
        let number = earlier.as_ref().map_or(1, |(erasure, _)| erasure.number + 1);
        let mut list =
            earlier.map_or_else(|| Erased::new(self.key), |it| Arc::unwrap_or_clone(it.1));
        for id in &users.ids {
            list.add(users.tenant.as_deref(), id);
            if active.merges_similar_names {
                list.add(users.tenant.as_deref().map(similar::name).as_deref(), &similar::user(id));
            }
        }
        if list.count() > MAX_ERASED_USERS {
            return Error::refused(format!(
                "an index keeps at most {MAX_ERASED_USERS} erased users; remove these from the lake, \
                 and build a new index"
            ));
        }
        // As for a fold: after a rollback, the high-water mark is above the active generation.
        let home = state.high_water.as_ref().unwrap_or(&active.generation).fold(now);
        let erasure = Erasure { number, at: home.started(), home: home.clone() };
        let erased = (erasure.clone(), Arc::new(list));

        let is_other_build = |it: &&GenerationId| {
            ![&home, &active.generation].iter().any(|own| own.family() == it.family())
        };
        for old in state.history.iter().rev().filter(is_other_build) {
            if !matches!(read_manifest(&self.store, old).await?, Some(Ok(_))) {
                continue;
            }
            let new = old.fold(now);
            let manifest = self.scrub(old, new.clone(), erased.clone()).await?;
            // Behind the others, which the activation removes, and before the loader can refuse it.
            let keep = |state: &mut ControlState| {
                state
                    .history
                    .splice(..0, Some(new.clone()).filter(|it| !state.history.contains(it)));
            };
            update_state(&*self.store.control, keep).await?;
            upload(&*self.store.generations, &manifest, &self.scratch).await?;
            let emptied =
                fs::remove_dir_all(&self.scratch).and_then(|()| fs::create_dir(&self.scratch));
            emptied.map_err(BuildError::Write)?;
        }
        let manifest = self.scrub(&active.generation, home, erased.clone()).await?;
        let users_removed = active.totals.users.saturating_sub(manifest.summary.totals.users);
        Ok(Scrubbed { erasure, erased: erased.1, manifest, users_removed })
    }

    /// Stores the list, and then the generation.
    pub async fn store(&self, scrubbed: &Scrubbed) -> Result<()> {
        let (generations, list) = (&*self.store.generations, scrubbed.erased.to_bytes());
        fs::write(self.scratch.join(erased::PATH), list).map_err(BuildError::Write)?;
        upload_files(generations, &scrubbed.erasure.home, &self.scratch, &[erased::PATH]).await?;
        Ok(upload(generations, &scrubbed.manifest, &self.scratch).await?)
    }

    async fn scrub(
        &self,
        old: &GenerationId,
        new: GenerationId,
        erased: (Erasure, Arc<Erased>),
    ) -> Result<Manifest> {
        let base = base_of(&self.store, old, || Ok(())).await?;
        let today = Some(base.manifest().summary.as_of);
        let (options, folder) =
            (Options { today, erased: Some(erased), ..base.options()? }, self.scratch.clone());
        let build = move || sparse_index_build::build(&[], &options, new, &folder, &drop);
        let built = tokio::task::spawn_blocking(build).await;
        Ok(built.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))?.manifest)
    }
}

/// An index's list, if anyone was ever erased.
pub(crate) async fn list_of(
    store: &Store,
    state: &ControlState,
) -> store::Result<Option<(Erasure, Arc<Erased>)>> {
    let Some(erasure) = &state.erasure else { return Ok(None) };
    Ok(Some((erasure.clone(), read_list(&*store.generations, erasure).await?)))
}

pub(crate) async fn read_list(
    generations: &dyn Generations,
    Erasure { home, .. }: &Erasure,
) -> store::Result<Arc<Erased>> {
    let content = generations.read(home, erased::PATH).await?;
    content.and_then(|content| Erased::parse(&content)).map(Arc::new).ok_or_else(|| {
        let cause = "it is missing or damaged; restore it, or erased users would count again";
        StoreError::new(format!("read the list of erased users, {home}/{}", erased::PATH), cause)
    })
}
