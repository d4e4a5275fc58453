//! Changes to the control state.

use jiff::{SignedDuration, Timestamp};
use sparse_index_core::{
    GenerationId,
    erased::Erasure,
    manifest::{Summary, Totals},
};
use sparse_index_store::{
    Control, Result,
    control::{Cause, ControlState, Job, Refusal, Slot, Stage, Table},
};

use super::epochs;

/// How many rollbacks can follow one another.
const HISTORY: usize = 2;
/// How many refusals are kept. Those of future-dated generations count apart from the rest, which
/// they would otherwise crowd out until their time came.
const MAX_REFUSALS: usize = 10;
/// A generation dated further ahead would outrank every build until its time came.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(15);
/// Keeps the control state small whatever a damaged file makes a library say.
const MAX_REASON_CHARS: usize = 500;

/// Applies `change` to the newest state until it is stored, or leaves the state as it is.
///
/// A write that reports a conflict may have been stored, so `change` must be safe to apply twice.
pub(crate) async fn update<T>(
    control: &dyn Control,
    mut change: impl FnMut(&mut ControlState) -> T,
) -> Result<T> {
    loop {
        let before = control.read().await?;
        let mut after = before.clone();
        let outcome = change(&mut after);
        if after == before {
            return Ok(outcome);
        }
        after.revision += 1;
        if control.replace(&after).await? {
            return Ok(outcome);
        }
    }
}

pub(crate) fn active_generation(state: &ControlState) -> Option<&GenerationId> {
    state.active.as_ref().map(Slot::generation)
}

pub(crate) fn has_job(state: &ControlState, job: &Job) -> bool {
    state.job.as_ref().is_some_and(|current| current.id == job.id)
}

/// Whether the generation is loaded, being loaded, in the history or refused.
pub(crate) fn mentions(state: &ControlState, generation: &GenerationId) -> bool {
    let slots =
        state.active.iter().chain(&state.standby).chain(state.job.iter().map(|job| &job.slot));
    let refused = state.refusals.iter().map(|refusal| &refusal.generation);
    slots
        .map(Slot::generation)
        .chain(&state.history)
        .chain(refused)
        .any(|known| known == generation)
}

/// Replaces the job, if any, with one that loads a generation into the inactive table. Another
/// patch of the active floor needs no load.
pub(crate) fn start_load(state: &mut ControlState, summary: Summary, cause: Cause) {
    let slot = match &state.active {
        Some(active @ Slot { summary: old, .. })
            if summary.patch.is_some()
                && old.floor() == summary.floor()
                && old.generation != summary.generation =>
        {
            Slot { summary, extra_list_pages: [0; 2], ..*active }
        }
        Some(active) => Slot::new(active.table.other(), state.revision + 1, summary),
        None => Slot::new(Table::Blue, state.revision + 1, summary),
    };
    start(state, slot, cause, Stage::Verifying { files: 0 });
}

/// Like [`start_load`], but only validates the inactive table if that still has the generation.
pub(crate) fn start_return(state: &mut ControlState, summary: Summary, cause: Cause) {
    match state.standby.clone().filter(|standby| standby.summary == summary) {
        Some(standby) => start(state, standby, cause, first_validation()),
        None => start_load(state, summary, cause),
    }
}

fn start(state: &mut ControlState, slot: Slot, cause: Cause, stage: Stage) {
    state.refusals.retain(|refusal| refusal.generation != *slot.generation());
    state.job = Some(Job { id: state.revision + 1, slot, cause, stage, claimed: false });
}

pub(crate) fn first_validation() -> Stage {
    Stage::Validating { list_page: 0, totals: Totals::default() }
}

/// Makes a validated job's slot the active one.
pub(crate) fn activate(state: &mut ControlState, job: &Job, now: Timestamp) {
    let generation = job.slot.generation();
    state.standby = state.active.replace(job.slot.clone());
    state.activated_at = Some(now);
    state.job = None;
    if let Some(live) = &mut state.live {
        epochs::serve_opened(live, &job.slot, Some(job.id));
    }
    if job.cause == Cause::Rollback {
        // It also leaves behind whatever went live while it was being requested.
        state.history.truncate(state.history.iter().take_while(|&g| g != generation).count());
    }
    state.history.retain(|earlier| earlier != generation);
    let replaced = state.standby.as_ref().map(Slot::generation);
    let worth_returning_to = |replaced: &_| job.cause != Cause::Rollback && *replaced != generation;
    if let Some(replaced) = replaced.filter(worth_returning_to) {
        // Or hourly folds would soon crowd out the build before theirs.
        state.history.retain(|earlier| earlier.family() != replaced.family());
        state.history.push(replaced.clone());
    }
    let is_backward = job.cause == Cause::Rollback || replaced > Some(generation);
    match next_erasure(state, &job.slot.summary) {
        None => state.held = is_backward,
        Some(erasure) => {
            // Only those that it wrote. Clocks differ, so a later start shows nothing.
            state.history.retain(|earlier| earlier.started() == erasure.at);
            (state.erasure, state.erased_at) = (Some(erasure.clone()), Some(now));
            (state.must_sweep, state.standby) = (true, None);
        }
    }
    state.history.drain(..state.history.len().saturating_sub(HISTORY));
    state.high_water = state.high_water.take().max(Some(generation.clone()));
    state.refusals.retain(|refusal| refusal.generation > *generation);
}

/// The list of erased users that activating a generation would make the index's.
pub(crate) fn next_erasure<'s>(state: &ControlState, summary: &'s Summary) -> Option<&'s Erasure> {
    let number = state.erasure.as_ref().map_or(1, |last| last.number + 1);
    summary.erasure.as_ref().filter(|own| own.number == number && own.home == summary.generation)
}

pub(crate) fn refusal(generation: &GenerationId, reason: &str, at: Timestamp) -> Refusal {
    Refusal { generation: generation.clone(), reason: shortened(reason), at }
}

pub(crate) fn shortened(reason: &str) -> String {
    reason.chars().take(MAX_REASON_CHARS).collect()
}

/// Records a refusal. The newest generations' are kept, as they are the ones not to try again.
pub(crate) fn refuse(state: &mut ControlState, refusal: &Refusal) {
    state.refusals.retain(|other| other.generation != refusal.generation);
    state.refusals.push(refusal.clone());
    state.refusals.sort_by(|a, b| a.generation.cmp(&b.generation));
    let all = state.refusals.clone();
    state.refusals.retain(|refusal| has_room(&all, &refusal.generation, refusal.at));
}

/// Whether a generation is unrefused, and a refusal of it would be kept. One that was not kept
/// would let the generation be loaded and refused for ever.
pub(crate) fn is_worth_trying(
    state: &ControlState,
    generation: &GenerationId,
    now: Timestamp,
) -> bool {
    state.refusals.iter().all(|refusal| refusal.generation != *generation)
        && has_room(&state.refusals, generation, now)
}

fn has_room(refusals: &[Refusal], generation: &GenerationId, at: Timestamp) -> bool {
    let rivals = refusals.iter().filter(|other| {
        other.generation > *generation
            && is_from_the_future(&other.generation, other.at) == is_from_the_future(generation, at)
    });
    rivals.count() < MAX_REFUSALS
}

pub(crate) fn is_from_the_future(generation: &GenerationId, now: Timestamp) -> bool {
    generation.started().duration_since(now) > MAX_CLOCK_SKEW
}
