//! Loading and reading a generation that has repeats and paths.

use jiff::SignedDuration;
use serde_json::{Value, json};
use sparse_index_core::{
    page::Page,
    query::{QueryError, Request},
};
use sparse_index_testkit::{Build, Event, Faults, generation_id, many_page_events};
use sparse_index_update::activation::Next;

use crate::world::{SCANT, World, build, reader};

async fn answer(world: &World, request: Value) -> Result<Value, QueryError> {
    let reader = reader(&world.memory.store(), &world.clock, 0, SignedDuration::ZERO);
    let request = Request::parse(request.to_string().as_bytes(), None)?;
    let snapshot = reader.fetch(&[&request]).await?;
    Ok(json!(snapshot.answer(&request)?)["results"][0].take())
}

#[tokio::test]
async fn a_load_goes_on_from_a_checkpoint_in_any_layer() {
    let mut events = many_page_events("a");
    events.extend([0, 1].map(|day| Event::new("b", 1, "View", day)));
    let world = World::after([]).await;
    world.upload(&Build::new(generation_id(1), events).with_extras(256)).await;
    assert_eq!(world.reconcile(&Faults::default(), SCANT).await, Some(Next::Idle));

    let values = answer(&world, json!({"op": "values", "tenant": "a", "days": 30})).await.unwrap();
    assert_eq!((&values["users"], &values["count"]), (&json!(51), &json!(51 * 300)));
    for (tenant, users) in [("a", 0), ("b", 1), ("unknown", 0)] {
        let twice = json!({"tenant": tenant, "days": 7, "where": {"event": "View", "at_least": 2}});
        assert_eq!(answer(&world, twice).await.unwrap()["users"], users);
    }
}

#[tokio::test]
async fn a_lost_page_is_damage_and_never_a_zero() {
    let world = World::after([]).await;
    world.upload(&build(1).with_extras(9)).await;
    world.assert_settles_on(1).await;
    let is_kept = |page: &mut Page| !["Paths:a:30", "Repeats:a"].contains(&&*page.key.partition);
    world.memory.damage_pages(world.state().await.active.unwrap().table, is_kept);
    for request in [
        json!({"op": "next", "tenant": "a", "days": 30}),
        json!({"tenant": "a", "days": 30, "where": {"event": "View", "at_least": 2}}),
    ] {
        let outcome = answer(&world, request).await;
        assert!(matches!(outcome, Err(QueryError::Damaged(_))), "{outcome:?}");
    }
}

#[tokio::test]
async fn extras_that_differ_from_their_manifest_are_refused() {
    type Change = fn(&mut sparse_index_core::manifest::Extras);
    let changes: [(Change, &str); 4] = [
        (|extras| extras.totals.rows += 1, "its manifest says"),
        (|extras| extras.path_windows = vec![7], "unlisted window of 30 days"),
        (|extras| extras.has_values = false, "has_values"),
        (|extras| extras.count_up_to = 1, "do not fit their settings"),
    ];
    for (change, reason) in changes {
        let (world, mut falsified) = (World::after([1]).await, build(2).with_extras(9));
        change(falsified.manifest.summary.extras.as_mut().unwrap());
        world.upload_invalid(&falsified).await;
        world.assert_settles_on(1).await;
        world.assert_refused(2, reason).await;
    }
}
