use std::{path::Path, time::Duration};

use sparse_index_store::{
    Store,
    control::{
        Cause, ControlState, Job, Lease, Refusal, Stage,
        Table::{Blue, Green},
    },
};

use super::slot;
use crate::{START, generation_id};

/// A new index has the default state, and every field of a stored one reads back.
pub async fn control_state_reads_back(store: &Store, _: &Path) {
    assert_eq!(store.control.read().await.unwrap(), ControlState::default());
    let stage = Stage::Sealing { cursor: Some("{\"key\": \"広告主:30\"}".to_owned()) };
    let reason = "a \"quoted\"\nreason".to_owned();
    let state = ControlState {
        erasure: None,
        erased_at: None,
        must_sweep: false,
        unknown_field: None,
        live: None,
        revision: 1,
        active: Some(slot(Green, u64::MAX, 2)),
        activated_at: Some(START),
        standby: Some(slot(Blue, 1, 1)),
        history: vec![generation_id(1)],
        held: true,
        high_water: Some(generation_id(2)),
        job: Some(Job {
            id: 7,
            slot: slot(Blue, 7, 3),
            cause: Cause::Request,
            stage,
            claimed: true,
        }),
        lease: Some(Lease { owner: "loader".to_owned(), until: START }),
        refusals: vec![Refusal { generation: generation_id(4), reason, at: START }],
    };
    assert!(store.control.replace(&state).await.unwrap());
    assert_eq!(store.control.read().await.unwrap(), state);
}

/// A state is stored only on top of the revision just before it.
pub async fn replacing_needs_the_next_revision(store: &Store, _: &Path) {
    let mut expected = ControlState::default();
    let attempts =
        [(2, false), (1, true), (1, false), (3, false), (2, true), (1, false), (2, false)];
    for (attempt, (revision, is_next)) in (0..).zip(attempts) {
        let high_water = Some(generation_id(attempt));
        let state = ControlState { revision, high_water, ..ControlState::default() };
        assert_eq!(store.control.replace(&state).await.unwrap(), is_next, "attempt {attempt}");
        if is_next {
            expected = state;
        }
        assert_eq!(store.control.read().await.unwrap(), expected);
    }
}

/// Writers who race, from the very first revision on, each get every change in exactly once.
pub async fn contended_replacements_lose_nothing(store: &Store, _: &Path) {
    const WRITERS: u32 = 4;
    const CHANGES: u32 = 5;
    let writers = (0..WRITERS).map(|writer| {
        let control = store.control.clone();
        tokio::spawn(async move {
            for change in 0..CHANGES {
                loop {
                    let mut state = control.read().await.unwrap();
                    state.revision += 1;
                    state.history.push(generation_id(writer * CHANGES + change));
                    tokio::task::yield_now().await;
                    if control.replace(&state).await.unwrap() {
                        break;
                    }
                }
            }
        })
    });
    futures::future::try_join_all(writers).await.unwrap();
    let ControlState { revision, mut history, .. } = store.control.read().await.unwrap();
    history.sort();
    assert_eq!(history, (0..WRITERS * CHANGES).map(generation_id).collect::<Vec<_>>());
    assert_eq!(revision, u64::from(WRITERS * CHANGES));
}

/// The pointer starts empty, and comes to name each slot that is made active and published.
pub async fn the_pointer_follows_the_active_slot(store: &Store, _: &Path) {
    let mut before = None;
    assert_eq!(store.control.published().await.unwrap(), before);
    for (revision, active) in (1..).zip([slot(Blue, 1, 1), slot(Green, 2, 2)]) {
        let state = ControlState { revision, active: Some(active.clone()), ..Default::default() };
        assert!(store.control.replace(&state).await.unwrap());
        store.control.publish(&active).await.unwrap();
        let mut polls = 0..500;
        while let seen = store.control.published().await.unwrap()
            && seen != state.active
        {
            assert_eq!(seen, before);
            assert!(polls.next().is_some(), "the pointer never caught up");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        before = state.active;
    }
}
