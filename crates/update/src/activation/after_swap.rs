//! What follows an activation: telling readers, and removing old generations.

use sparse_index_store::{Control, Result, Store, live::Liveness};

use super::state::active_generation;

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

/// Removes the generations that no rollback, load or open epoch can want.
pub(crate) async fn prune(store: &Store) -> Result<()> {
    let generations = store.generations.list().await?;
    let state = store.control.read().await?;
    let Some(active) = active_generation(&state) else { return Ok(()) };
    let decided: Vec<_> = generations
        .iter()
        .filter(|&generation| Some(generation) <= state.high_water.as_ref())
        .collect();
    let rolled_back = decided.iter().copied().rev().take(KEPT_ROLLED_BACK).filter(|&g| g > active);
    let kept: Vec<_> = (rolled_back.chain([active]).chain(&state.history))
        .chain(state.job.iter().map(|job| job.slot.generation()))
        .chain(state.live.iter().flat_map(Liveness::epochs).map(|epoch| &epoch.generation))
        .collect();
    for generation in decided {
        if !kept.contains(&generation) {
            store.generations.delete(generation).await?;
        }
    }
    Ok(())
}
