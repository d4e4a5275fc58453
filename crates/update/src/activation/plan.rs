//! Decides which generation goes live next.

use sparse_index_core::{
    GenerationId, StoreError,
    manifest::{self, Manifest, Summary},
};
use sparse_index_store::{
    self as store, Store,
    control::{Cause, ControlState, Refusal, Slot},
};

use super::{
    Report, Run,
    state::{self, active_generation, is_from_the_future},
};

/// The usual value of [`Run::max_shrink_percent`].
pub const DEFAULT_MAX_SHRINK_PERCENT: u8 = 50;

const FORCE: &str = "run `sparse-index activate` with its name and --force";

/// Why a request to activate or roll back was not taken.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    /// No build has finished.
    #[error("there is no generation to activate; run `sparse-index build`")]
    NoGeneration,
    /// The generation has no manifest.
    #[error("there is no finished generation {0}; `sparse-index status` lists those that are kept")]
    UnknownGeneration(GenerationId),
    /// The history is empty.
    #[error("there is no earlier generation to roll back to")]
    NothingEarlier,
    /// The generation did not pass.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Storage failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// `None` while the generation is unfinished; the reason if its manifest cannot be used.
pub(crate) async fn read_manifest(
    store: &Store,
    generation: &GenerationId,
) -> store::Result<Option<Result<Manifest, String>>> {
    let json = store.generations.read(generation, manifest::FILE_NAME).await?;
    Ok(json.map(|json| match Manifest::parse(&json) {
        Ok(manifest) if manifest.summary.generation == *generation => Ok(manifest),
        Ok(other) => {
            Err(format!("its manifest is that of {}; build again", other.summary.generation))
        }
        Err(error) => Err(error.to_string()),
    }))
}

impl Run {
    /// Notes that a generation's manifest was written, ahead of [`Run::load`], which finds the
    /// newest generation by itself. One that was refused is tried again, since it may have been
    /// repaired; one that came too late is refused, so that `status` says why.
    pub async fn offer(&self, generation: &GenerationId) -> store::Result<Option<Refusal>> {
        if read_manifest(&self.store, generation).await?.is_none() {
            return Ok(None);
        }
        let reason =
            format!("it is older than the last activation or rollback; to use it, {FORCE}");
        let too_late = state::refusal(generation, &reason, self.clock.now());
        state::update(&*self.store.control, |state| {
            if state.high_water.as_ref() < Some(generation) {
                state.refusals.retain(|refusal| refusal.generation != *generation);
                return None;
            }
            if state::mentions(state, generation) {
                return None;
            }
            state::refuse(state, &too_late);
            Some(too_late.clone())
        })
        .await
    }

    /// Makes the activation of a generation, by default the newest, the job. The active one is
    /// loaded again, which repairs a damaged table.
    ///
    /// `force` allows one that is older or much smaller than the active one, never one that is
    /// damaged or dated in the future.
    pub async fn request(
        &self,
        generation: Option<GenerationId>,
        force: bool,
    ) -> Result<GenerationId, RequestError> {
        let generation = match generation {
            Some(generation) => generation,
            None => self.newest_finished(|_| true).await?.ok_or(RequestError::NoGeneration)?,
        };
        let manifest = read_manifest(&self.store, &generation).await?;
        let manifest =
            manifest.ok_or_else(|| RequestError::UnknownGeneration(generation.clone()))?;
        let summary = manifest.map(|manifest| manifest.summary);
        let passed_over = self.passed_over().await?.filter(|newest| *newest > generation);
        let now = self.clock.now();
        state::update(&*self.store.control, |state| {
            match summary.clone().and_then(|summary| self.vet(state, summary, force)) {
                Ok(summary) => {
                    state.high_water = state.high_water.take().max(passed_over.clone());
                    state::start_load(state, summary, Cause::Request);
                    Ok(generation.clone())
                }
                Err(reason) => {
                    let refusal = state::refusal(&generation, &reason, now);
                    state::refuse(state, &refusal);
                    Err(refusal.into())
                }
            }
        })
        .await?
    }

    /// Makes the return to the generation before the active one the job. No generation that
    /// exists now goes live by itself afterwards.
    pub async fn request_rollback(&self) -> Result<GenerationId, RequestError> {
        let ControlState { mut history, standby, .. } = self.store.control.read().await?;
        let generation = history.pop().ok_or(RequestError::NothingEarlier)?;
        let summary = match standby.filter(|standby| *standby.generation() == generation) {
            Some(standby) => standby.summary,
            None => {
                let manifest = read_manifest(&self.store, &generation).await?;
                let unknown = || RequestError::UnknownGeneration(generation.clone());
                let refused =
                    |reason: String| state::refusal(&generation, &reason, self.clock.now());
                manifest.ok_or_else(unknown)?.map_err(refused)?.summary
            }
        };
        let passed_over = self.passed_over().await?;
        state::update(&*self.store.control, |state| {
            if active_generation(state) != Some(&generation) {
                state.high_water = state.high_water.take().max(passed_over.clone());
                state::start_return(state, summary.clone(), Cause::Rollback);
            }
        })
        .await?;
        Ok(generation)
    }

    /// Lets scheduled builds go live again after a rollback, and says whether they were held.
    pub async fn resume(&self) -> store::Result<bool> {
        let was_held = self.store.control.read().await?.held;
        state::update(&*self.store.control, |state| state.held = false).await?;
        Ok(was_held)
    }

    /// Starts a job for the newest acceptable generation above the high-water mark.
    ///
    /// A job in progress is left to finish, or frequent builds would starve each other. One whose
    /// run died gives way, or a generation that kills the loader would block all later ones. A
    /// rollback never does: its generation has loaded before, and the newer one may be refused.
    pub(crate) async fn plan(&self, report: &mut Report) -> store::Result<()> {
        let is_wanted = |state: &ControlState, generation: &GenerationId| {
            let job_gives_way = state.job.as_ref().is_none_or(|job| {
                job.claimed
                    && job.cause != Cause::Rollback
                    && !self.is_leased_to_another(state)
                    && job.slot.generation() < generation
            });
            job_gives_way
                && state.high_water.as_ref() < Some(generation)
                && state::is_worth_trying(state, generation, self.clock.now())
        };
        let seen = self.store.control.read().await?;
        let generations = self.store.generations.list().await?;
        for generation in generations.iter().rev().filter(|generation| is_wanted(&seen, generation))
        {
            let Some(manifest) = read_manifest(&self.store, generation).await? else { continue };
            let summary = manifest.map(|manifest| manifest.summary);
            let mut refused = None;
            let has_job = state::update(&*self.store.control, |state| {
                if is_wanted(state, generation) {
                    match summary.clone().and_then(|summary| self.vet_arrival(state, summary)) {
                        Ok(summary) => state::start_load(state, summary, Cause::Arrival),
                        Err(reason) => {
                            let refusal = state::refusal(generation, &reason, self.clock.now());
                            state::refuse(state, refused.insert(refusal));
                        }
                    }
                }
                state.job.as_ref().is_some_and(|job| job.slot.generation() >= generation)
            })
            .await?;
            report.refused.extend(refused);
            if has_job {
                break;
            }
        }
        Ok(())
    }

    fn vet_arrival(&self, state: &ControlState, new: Summary) -> Result<Summary, String> {
        if state.held && new.origin.scheduled {
            return Err(
                "scheduled builds are held since a rollback; to use it, run `sparse-index \
                        activate` with its name, or `sparse-index resume` for the later ones"
                    .to_owned(),
            );
        }
        self.vet(state, new, false)
    }

    /// The checks that need only the manifest.
    fn vet(&self, state: &ControlState, new: Summary, force: bool) -> Result<Summary, String> {
        if is_from_the_future(&new.generation, self.clock.now()) {
            return Err("it is dated in the future; correct the builder's clock".to_owned());
        }
        let Some(Slot { summary: old, .. }) = state.active.as_ref().filter(|_| !force) else {
            return Ok(new);
        };
        if new.generation < old.generation {
            return Err(format!(
                "it is older than the active {}; to use it, {FORCE}",
                old.generation
            ));
        }
        let is_active_family = |other: &GenerationId| other.family() == old.generation.family();
        if let Some(base) = &new.origin.base
            && !(is_active_family(base) || is_active_family(&new.generation))
        {
            return Err(format!(
                "it adds to {base}, and may lack events of the active {}; build again",
                old.generation
            ));
        }
        if old.timelines.is_some() && new.timelines.is_none() {
            return Err(format!(
                "it lacks the timelines that the active {} has, so most questions would fail; if \
                 that is meant, {FORCE}",
                old.generation
            ));
        }
        let limit = self.max_shrink_percent;
        for (what, before, after) in [
            ("users", old.totals.users, new.totals.users),
            ("tenants", old.totals.tenants, new.totals.tenants),
        ] {
            if u128::from(before.saturating_sub(after)) * 100
                > u128::from(before) * u128::from(limit)
            {
                return Err(format!(
                    "its {what} fell from {before} to {after}, by more than {limit}%; check the \
                     input, and if that is right, {FORCE}"
                ));
            }
        }
        Ok(new)
    }

    /// The newest generation that would go live by itself, and so undo the choice of an older one.
    async fn passed_over(&self) -> store::Result<Option<GenerationId>> {
        self.newest_finished(|generation| !is_from_the_future(generation, self.clock.now())).await
    }

    async fn newest_finished(
        &self,
        is_eligible: impl Fn(&GenerationId) -> bool,
    ) -> store::Result<Option<GenerationId>> {
        for generation in self.store.generations.list().await?.into_iter().rev() {
            if is_eligible(&generation) && read_manifest(&self.store, &generation).await?.is_some()
            {
                return Ok(Some(generation));
            }
        }
        Ok(None)
    }
}
