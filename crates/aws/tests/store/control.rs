use serde_json::json;
use sparse_index_store::control::ControlState;
use sparse_index_testkit::aws::{Fault, POINTER};

use crate::{assert_fails, blue_slot, start};

fn revision(revision: u64) -> ControlState {
    ControlState { revision, ..ControlState::default() }
}

#[tokio::test]
async fn only_a_failed_condition_is_a_conflict() {
    let (aws, store) = start().await;
    assert!(store.control.replace(&revision(1)).await.unwrap());
    for stale in [0, 1, 3] {
        assert!(!store.control.replace(&revision(stale)).await.unwrap());
    }
    aws.inject("PutItem", [Fault::Error(400, "AccessDeniedException")]);
    assert_fails(store.control.replace(&revision(2)).await, "AccessDenied");
}

#[tokio::test]
async fn a_write_whose_answer_was_lost_is_stored_once_and_reports_a_conflict() {
    let (aws, store) = start().await;
    aws.inject("PutItem", [Fault::Ambiguous]);
    assert!(!store.control.replace(&revision(1)).await.unwrap());
    assert_eq!(store.control.read().await.unwrap(), revision(1));
}

#[tokio::test]
async fn a_damaged_item_or_a_failed_read_is_not_an_empty_index() {
    let (aws, store) = start().await;
    store.control.replace(&revision(1)).await.unwrap();
    for (name, value, expected) in
        [("Revision", json!({"N": "9"}), "set it to 1"), ("State", json!({"N": "1"}), "damaged")]
    {
        let change = |item: &mut serde_json::Value| item[name] = value.clone();
        aws.state().tables.get_mut("control-table").unwrap().values_mut().for_each(change);
        assert_fails(store.control.read().await, expected);
    }
    aws.inject("GetItem", [Fault::Error(400, "ResourceNotFoundException")]);
    assert_fails(store.control.read().await, "table control-table: ResourceNotFound");
}

#[tokio::test]
async fn the_pointer_names_the_real_table_first_despite_colliding_writers() {
    let (aws, store) = start().await;
    aws.inject("PutParameter", [Fault::Error(400, "TooManyUpdates"); 3]);
    store.control.publish(&blue_slot(4)).await.unwrap();
    assert!(aws.state().parameters[POINTER].starts_with(r#"{"table":"blue-table","slot":{"#));
    assert_eq!(store.control.published().await.unwrap(), Some(blue_slot(4)));

    aws.inject("PutParameter", [Fault::Error(400, "AccessDeniedException")]);
    assert_fails(store.control.publish(&blue_slot(5)).await, "AccessDenied");
}

#[tokio::test]
async fn a_pointer_that_is_not_a_slot_reads_as_none() {
    let (aws, store) = start().await;
    for value in ["none", "{}", r#"{"table":"blue-table","slot":7}"#] {
        aws.state().parameters.insert(POINTER.into(), value.into());
        assert_eq!(store.control.published().await.unwrap(), None);
    }
    aws.state().parameters.remove(POINTER);
    assert_eq!(store.control.published().await.unwrap(), None);

    aws.inject("GetParameter", [Fault::Error(400, "AccessDeniedException")]);
    assert_fails(store.control.published().await, "AccessDenied");
}
