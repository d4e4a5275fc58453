//! Keeps a generation that has an erased user from going live, and from staying stored.

use sparse_index_core::{GenerationId, manifest::Manifest, raw};
use sparse_index_generation::read_users;
use sparse_index_store::{self as store, Store, control::ControlState};

use super::{fill::with_file, plan::read_manifest, run::Stop, state};
use crate::erase::read_list;

const LACKS_THE_LIST: &str =
    "it was not built with the index's list of erased users, so it is removed; build again";
const HAS_ERASED_USERS: &str = "it has users who were erased, so it is removed; take their rows \
    out of its input, or build with `sparse-index build`, which leaves them out";

/// No other generation can be activated while this one's job stands, so the list cannot change.
pub(super) async fn require_none(
    store: &Store,
    state: &ControlState,
    manifest: &Manifest,
) -> Result<(), Stop> {
    let Manifest { summary, .. } = manifest;
    if summary.erasure == state.erasure || state::next_erasure(state, summary).is_some() {
        return Ok(());
    }
    let (Some(erasure), None, None) = (&state.erasure, &summary.erasure, &summary.origin.base)
    else {
        return Err(Stop::Refused(LACKS_THE_LIST.to_owned()));
    };
    // Spark does not read the list, but its input should lack those users by now.
    let (list, home) = (read_list(&*store.generations, erasure).await?, manifest.summary.floor());
    let mut has_any = false;
    for file in &manifest.users {
        let list = list.clone();
        has_any |= with_file(store, (home, file), move |content| {
            read_users(content)?.try_fold(false, |found, rows| {
                let rows = rows?;
                Ok(found || (0..rows.len()).map(|row| rows.key(row)).any(|it| list.has(it.0, it.1)))
            })
        })
        .await?;
    }
    for file in &manifest.waiting {
        let (list, name) = (list.clone(), file.path.clone());
        let search = move |it: bytes::Bytes| {
            Ok(raw::read(&name, &it)?.iter().any(|it| list.covers(it, false)))
        };
        has_any |= with_file(store, (home, file), search).await?;
    }
    if has_any { Err(Stop::Refused(HAS_ERASED_USERS.to_owned())) } else { Ok(()) }
}

/// Whether a generation may have an erased user, and so must not stay in storage.
pub(super) fn may_have_any(state: &ControlState, generation: &GenerationId) -> bool {
    let Some(erasure) = &state.erasure else { return false };
    let began = generation.started();
    let mut refusals = state.refusals.iter().filter(|it| it.generation == *generation);
    // Those that the erasure wrote began with it.
    (Some(began) < state.erased_at && began != erasure.at && !state.history.contains(generation))
        || refusals.any(|it| [LACKS_THE_LIST, HAS_ERASED_USERS].contains(&&*it.reason))
}

pub(super) async fn names_the_list(
    store: &Store,
    state: &ControlState,
    generation: &GenerationId,
) -> store::Result<bool> {
    let manifest = read_manifest(store, generation).await?;
    Ok(matches!(manifest, Some(Ok(it)) if it.summary.erasure == state.erasure))
}
