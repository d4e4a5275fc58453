//! Replays that are longer than one step, which no simulated story's is.

use jiff::SignedDuration;
use sparse_index_core::{Day, manifest::Summary, raw};
use sparse_index_store::{Clock, control::Stage, live::Replayed};
use sparse_index_testkit::{Build, Event, LiveIndex, generation_id, random_events};
use sparse_index_update::activation::{Next, Run};

use crate::support::{TENANT, assert_exact, index_of, send};

fn journal(index: &LiveIndex, number: usize, batch: &[Event]) {
    let lines = raw::to_lines(&Vec::from_iter(batch.iter().map(Event::to_raw))).unwrap();
    let key = format!("20260630T110000.000Z-{number:016x}.v1.jsonl");
    index.content.content().journal.insert(key, lines.into());
}

/// Activates the newest generation in runs that have no time to spare, and so stop after every
/// step. `between` is called after each. Gives the replay's checkpoints.
async fn activate_in_a_hurry(index: &LiveIndex, mut between: impl AsyncFnMut()) -> Vec<Replayed> {
    let hurried = || Run { deadline: Some(index.clock.now()), ..index.run() };
    let mut checkpoints = Vec::new();
    hurried().request(None, false).await.unwrap();
    let mut next = Next::Load;
    while next != Next::Idle {
        let report =
            if next == Next::Load { hurried().load().await } else { hurried().swap().await };
        next = report.unwrap().next;
        let opening = index.run().store.control.read().await.unwrap().live.unwrap().opening;
        checkpoints.extend(opening.map(|opening| opening.replayed));
        assert!(checkpoints.is_sorted_by(|a, b| a < b), "no progress: {checkpoints:?}");
        index.clock.advance(SignedDuration::from_secs(1));
        between().await;
    }
    checkpoints
}

#[tokio::test]
async fn a_long_replay_goes_on_from_its_checkpoints_while_events_come() {
    let built = random_events(1, &[TENANT], 20);
    let index = index_of(&built).await;
    let (writer, reader) = (index.writer(0), index.reader());
    // Each batch is another user, so that none can be passed over unnoticed.
    let mut streamed = Vec::from_iter((0..4_100).map(|user| Event::new(TENANT, user, "Lead", 0)));
    streamed.chunks(1).enumerate().for_each(|(number, batch)| journal(&index, number, batch));

    let checkpoints = activate_in_a_hurry(&index, async || {
        streamed.push(Event::new(TENANT, streamed.len(), "Buy", 0));
        send(&writer, &streamed[streamed.len() - 1..]).await;
    })
    .await;

    assert_eq!(checkpoints.len(), 3, "{checkpoints:?}");
    assert!(!checkpoints.contains(&Replayed::Everything));
    assert_exact(&reader, &[&built, &streamed]).await;
}

#[tokio::test]
async fn no_run_writes_more_of_one_large_tenant_than_its_reserve_allows() {
    let users = |name: &str, count| {
        Vec::from_iter((0..count).map(|user| Event::new(TENANT, format!("u{user}"), name, 0)))
    };
    let built = random_events(1, &[TENANT], 20);
    let (waiting, streamed) = (users("Early", 4_500), users("Lead", 7_000));
    let index = index_of(&built).await;
    let usual = Build::new(generation_id(2), Vec::new()).manifest.summary;
    let yesterday = Summary { as_of: Day(usual.as_of.0 - 1), ..usual };
    Build::covering(yesterday, [&*built, &waiting].concat()).upload(&index.run().store).await;
    // The first batch matters to no answer. It is trimmed while its pass is half done.
    journal(&index, 0, &[Event::new(TENANT, "a", "Old", 400)]);
    streamed.chunks(1_000).zip(1..).for_each(|(batch, number)| journal(&index, number, batch));

    let mut write_units = Vec::new();
    let checkpoints = activate_in_a_hurry(&index, async || {
        write_units.push(index.meter.take().write_units);
        let opening = index.run().store.control.read().await.unwrap().live.unwrap().opening;
        if let Some(Replayed::Journal { part: Some(_), .. }) = opening.map(|it| it.replayed) {
            index.content.content().journal.retain(|key, _| !key.contains("-0000000000000000"));
        }
    })
    .await;

    assert!(write_units.iter().all(|&units| units < 5_000), "{write_units:?}");
    assert!(matches!(checkpoints[0], Replayed::Waiting { .. }), "{checkpoints:?}");
    assert_exact(&index.reader(), &[&built, &waiting, &streamed]).await;
}

#[test]
fn checkpoints_between_tenants_are_stored_as_in_version_1() {
    let replayed = r#"{"journal":{"through":"a","end":null}}"#;
    let parsed: Replayed = serde_json::from_str(replayed).unwrap();
    assert_eq!(parsed, Replayed::Journal { through: "a".into(), end: None, part: None });
    assert_eq!(serde_json::to_string(&parsed).unwrap(), replayed);

    let stage = r#"{"filling":{"file":1,"tenants":2}}"#;
    let parsed: Stage = serde_json::from_str(stage).unwrap();
    assert_eq!(parsed, Stage::Filling { file: 1, tenants: 2, pages: 0 });
    assert_eq!(serde_json::to_string(&parsed).unwrap(), stage);
}
