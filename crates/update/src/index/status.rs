//! The state of an index, and waiting for a stack to settle.

use std::time::{Duration, Instant};

use serde::Serialize;
use sparse_index_core::{
    GenerationId,
    manifest::{self, Manifest, Recipe},
};
use sparse_index_service::Status;
use sparse_index_store::{Clock, Store, SystemClock, control::ControlState};

use super::{Index, STACK_POINTER_TTL, STACK_POLL};
use crate::{Result, activation::check_active};

/// All that `status` shows.
#[derive(Serialize)]
pub struct StatusReport {
    /// What the API shows too.
    #[serde(flatten)]
    pub status: Status,
    /// How the active generation was built.
    #[serde(flatten)]
    pub recipe: Option<Recipe>,
    /// Every finished generation that is kept, oldest first.
    pub generations: Vec<GenerationId>,
    /// What is wrong with a folder's active generation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<String>,
}

impl Index {
    /// In a folder, this also reads the whole active generation back.
    pub async fn status(&self) -> Result<StatusReport> {
        // Keeps a build from replacing what is being checked.
        let _lock = self.folder().and_then(|folder| folder.lock().ok());
        let mut state = self.store.control.read().await?;
        if self.store.live.is_none() {
            state.live = self.follower()?.map(|follower| follower.liveness(&state));
        }
        let damage = match &state.active {
            Some(active) if self.folder().is_some() => check_active(&self.store, active).await?,
            _ => None,
        };
        let manifest = match &state.active {
            Some(slot) => {
                self.store.generations.read(slot.generation(), manifest::FILE_NAME).await?
            }
            None => None,
        };
        Ok(StatusReport {
            recipe: manifest.and_then(|json| Manifest::parse(&json).ok()?.recipe),
            status: Status::new(state, SystemClock.now()),
            generations: finished(&self.store).await?,
            damage,
        })
    }

    /// Waits until a stack serves or has refused its newest generation, and says whether that was
    /// in time. A folder's loads run under its lock instead.
    pub async fn wait(&self, timeout: Duration) -> Result<bool> {
        let started = Instant::now();
        while self.folder().is_none() && !is_settled(&self.store).await? {
            if started.elapsed() >= timeout {
                return Ok(false);
            }
            tokio::time::sleep(STACK_POLL).await;
        }
        Ok(true)
    }
}

async fn is_settled(store: &Store) -> Result<bool> {
    let generations = finished(store).await?;
    let ControlState { job, high_water, refusals, active, activated_at, .. } =
        store.control.read().await?;
    let is_decided = |generation: &GenerationId| {
        Some(generation) <= high_water.as_ref()
            || refusals.iter().any(|refusal| refusal.generation == *generation)
    };
    // A clock that is behind must not make this wait for longer than readers do.
    let age = activated_at.map(|at| SystemClock.now().duration_since(at));
    let readers_know =
        age.is_none_or(|age| age.abs() > STACK_POINTER_TTL + jiff::SignedDuration::from_secs(1));
    Ok(job.is_none()
        && generations.last().is_none_or(is_decided)
        && readers_know
        && store.control.published().await? == active)
}

async fn finished(store: &Store) -> Result<Vec<GenerationId>> {
    let mut finished = Vec::new();
    for generation in store.generations.list().await? {
        let manifest = store.generations.read(&generation, manifest::FILE_NAME).await?;
        finished.extend(manifest.map(|_| generation));
    }
    Ok(finished)
}
