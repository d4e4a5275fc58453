//! What follows an activation: telling readers, and removing old generations.

use std::collections::BTreeMap;

use sparse_index_core::{GenerationId, erased};
use sparse_index_store::{Control, Result, Store, control::ControlState, live::Liveness};

use super::{
    erased::{may_have_any, names_the_list},
    plan::read_manifest,
    state::{self, active_generation},
};

/// How many of the generations that a rollback left behind can still be activated again.
const KEPT_ROLLED_BACK: usize = 3;

/// Makes the pointer name the active slot.
pub(crate) async fn publish(control: &dyn Control) -> Result<()> {
    let mut published = control.published().await?;
    // The pointer has no compare-and-swap, so look again in case this put overwrote a newer one.
    while let Some(active) = control.read().await?.active
        && published.as_ref() != Some(&active)
    {
        control.publish(&active).await?;
        published = Some(active);
    }
    Ok(())
}

/// Removes the generations that no rollback, load or open epoch can want, but for their files that
/// the others share.
pub(crate) async fn prune(store: &Store) -> Result<()> {
    let generations = store.generations.list().await?;
    let state = store.control.read().await?;
    let Some(active) = active_generation(&state) else { return Ok(()) };
    let decided: Vec<_> = generations
        .iter()
        .filter(|&generation| Some(generation) <= state.high_water.as_ref())
        .collect();
    let rolled_back = decided.iter().copied().rev().take(KEPT_ROLLED_BACK).filter(|&g| g > active);
    let pinned: Vec<_> = (state.job.iter().map(|job| job.slot.generation()).chain([active]))
        .chain(state.live.iter().flat_map(Liveness::epochs).map(|epoch| &epoch.generation))
        .collect();
    let mut kept = Vec::from_iter(&state.history);
    for generation in rolled_back {
        // One that was passed over has never been searched for erased users.
        if state.erasure.is_none() || names_the_list(store, &state, generation).await? {
            kept.push(generation);
        }
    }
    let is_tainted = |it: &GenerationId| it != active && may_have_any(&state, it);
    let (doomed, staying): (Vec<_>, Vec<_>) = generations.iter().partition(|&it| {
        !pinned.contains(&it) && (is_tainted(it) || (decided.contains(&it) && !kept.contains(&it)))
    });
    let is_swept = !staying.iter().any(|it| is_tainted(it));
    if !doomed.is_empty() {
        remove(store, &state, doomed, staying).await?;
    }
    if state.must_sweep && is_swept {
        state::update(&*store.control, |now| now.must_sweep &= now.erasure != state.erasure)
            .await?;
    }
    Ok(())
}

async fn remove(
    store: &Store,
    state: &ControlState,
    doomed: Vec<&GenerationId>,
    staying: Vec<&GenerationId>,
) -> Result<()> {
    let mut spared = BTreeMap::<GenerationId, Vec<String>>::new();
    for generation in staying {
        // One whose manifest cannot be read can never be activated again.
        let Some(Ok(manifest)) = read_manifest(store, generation).await? else { continue };
        for (home, file) in manifest.all_files() {
            spared.entry(home.clone()).or_default().push(file.path.clone());
        }
    }
    let epochs = state.live.iter().flat_map(Liveness::epochs);
    for erasure in state.erasure.iter().chain(epochs.filter_map(|epoch| epoch.erasure.as_ref())) {
        spared.entry(erasure.home.clone()).or_default().push(erased::PATH.to_owned());
    }
    for generation in doomed {
        store
            .generations
            .delete(generation, &spared.remove(generation).unwrap_or_default())
            .await?;
    }
    Ok(())
}
