//! What can happen only to an index in a folder.

use std::fs;

use jiff::SignedDuration;
use sparse_index_local::Folder;
use sparse_index_store::Store;
use sparse_index_testkit::{Fault, Faults, ManualClock};
use sparse_index_update::activation::{Run, check_active};

use crate::world::{TENANTS, ask, build, question, reader, responses};

/// Like one process of the command line. It says whether build `n` went live.
async fn activate(store: Store, n: u32) -> bool {
    let (clock, owner) = (ManualClock::new(), fastrand::u64(..).to_string());
    let run = Run { store, clock, owner, deadline: None, max_shrink_percent: 50 };
    run.request(Some(build(n).id().clone()), false).await.is_ok()
        && run.finish_job().await.is_ok_and(|report| report.activated.is_some())
}

/// How many tenants read as damaged. The others must be right for the active build.
async fn damaged_tenants(folder: &Folder) -> usize {
    let reader = reader(&folder.store(), &ManualClock::new(), 0, SignedDuration::ZERO);
    let active = reader.status().await.unwrap().active.unwrap().summary.generation;
    let build = (1..=2).map(build).find(|build| *build.id() == active).unwrap();
    let mut damaged = 0;
    for (tenant, response) in TENANTS.iter().zip(responses(&ask(&reader, &TENANTS).await.unwrap()))
    {
        match response["error"]["code"].as_str() {
            Some("index_damaged") => damaged += 1,
            _ => build.assert_answers(&question(tenant), &response),
        }
    }
    damaged
}

#[tokio::test]
async fn a_damaged_table_file_gives_no_wrong_answer_and_can_be_repaired() {
    let root = tempfile::tempdir().unwrap();
    let folder = Folder::new(root.path());
    build(1).upload(&folder.store()).await;
    assert!(activate(folder.store(), 1).await);
    let path = root.path().join("tables/blue.pages");
    let whole = fs::read(&path).unwrap();
    for offset in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[offset] ^= 1 << (offset % 8);
        for damaged in [&flipped, &whole[..offset]] {
            fs::write(&path, damaged).unwrap();
            assert!(damaged_tenants(&folder).await > 0, "unnoticed at {offset}");
        }
    }
    let active = folder.store().control.read().await.unwrap().active.unwrap();
    assert!(check_active(&folder.store(), &active).await.unwrap().is_some());
    assert!(activate(folder.store(), 1).await);
    assert_eq!(damaged_tenants(&folder).await, 0);
}

#[tokio::test]
async fn a_process_killed_at_any_call_harms_nothing() {
    for call in 0.. {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::new(root.path());
        build(1).upload(&folder.store()).await;
        assert!(activate(folder.store(), 1).await);
        build(2).upload(&folder.store()).await;
        if activate(Faults::at(call, Fault::Die).over(&folder.store()), 2).await {
            assert!(call > 20);
            break;
        }
        assert_eq!(damaged_tenants(&folder).await, 0);
        assert!(activate(folder.store(), 2).await, "after a death at call {call}");
        assert_eq!(damaged_tenants(&folder).await, 0);
    }
}
