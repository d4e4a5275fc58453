use std::time::Duration;

use futures::future::join_all;
use sparse_index_testkit::{Event, Latency, LiveIndex, Method, Usage, random_events};

use crate::support::{TENANT, assert_exact, index_of, send, stored};

fn newcomers(users: std::ops::Range<usize>) -> Vec<Event> {
    users.map(|user| Event::new(TENANT, format!("new {user}"), "View", 0)).collect()
}

#[tokio::test]
async fn an_event_that_changes_nothing_costs_no_write() {
    let (built, streamed) = (random_events(1, &[TENANT], 50), random_events(2, &[TENANT], 80));
    let index = index_of(&built).await;
    let warm = index.writer(0);
    // Enough for the bloom filter to be trusted.
    let others = newcomers(0..600);
    send(&warm, &others).await;
    send(&warm, &streamed).await;
    assert!(index.meter.take().write_units > 0);

    let earlier = |event: &Event| Event::new(TENANT, &event.user, &event.name, 30);
    let earlier: Vec<_> = streamed.iter().map(earlier).collect();
    for writer in [&warm, &index.writer(1)] {
        for events in [&built, &streamed, &earlier] {
            assert_eq!(send(writer, events).await.users_changed, 0);
            let Usage { write_units, journal_writes, .. } = index.meter.take();
            assert_eq!((write_units, journal_writes), (0, 1));
        }
    }
    assert_exact(&index.reader(), &[&built, &others, &streamed]).await;
}

#[tokio::test]
async fn a_commit_costs_two_units_a_user_and_two_for_its_entry() {
    let index = index_of(&random_events(1, &[TENANT], 5)).await;
    let writer = index.writer(0);
    send(&writer, &newcomers(0..1)).await;
    index.meter.take();
    send(&writer, &newcomers(1..100)).await;
    assert_eq!(index.meter.take().write_units, 2 * 99 + 2);
}

#[tokio::test]
async fn the_bloom_filter_saves_reads_until_it_is_wrong() {
    let built = random_events(1, &[TENANT], 5);
    let index = index_of(&built).await;
    let writer = index.writer(0);
    assert_eq!(send(&writer, &newcomers(0..500)).await.reads_saved, 0);
    assert_eq!(send(&writer, &newcomers(500..600)).await.reads_saved, 100);

    send(&index.writer(1), &newcomers(600..610)).await;
    assert_eq!(send(&writer, &newcomers(600..620)).await.wrong_guesses, 10);
    assert_eq!(send(&writer, &newcomers(620..700)).await.reads_saved, 0);
    assert_exact(&index.reader(), &[&built, &newcomers(0..700)]).await;
}

#[tokio::test]
async fn a_row_group_is_read_once() {
    let built = random_events(1, &[TENANT], 20_000);
    let index = index_of(&built).await;
    let (writer, streamed) = (index.writer(0), random_events(2, &[TENANT], 20_000));
    let streamed: Vec<_> = streamed.into_iter().step_by(40).collect();
    for batch in streamed.chunks(100) {
        send(&writer, batch).await;
    }
    let (manifest, footer, row_groups) = (1, 1, 20_000_usize.div_ceil(8_192));
    assert_eq!(index.calls.count(Method::ReadFile), manifest + footer + row_groups);
    assert_exact(&index.reader(), &[&built, &streamed]).await;
}

#[tokio::test(start_paused = true)]
async fn sixteen_writers_on_one_tenant_all_make_progress() {
    let built = random_events(0, &[TENANT], 100);
    let latency = Latency { read: Duration::from_millis(6), write: Duration::from_millis(20) };
    let index = LiveIndex::new(&stored(&built), 1, latency).await;
    let shards: Vec<_> = (1..=16).map(|seed| random_events(seed, &[TENANT], 150)).collect();
    let writers = shards.iter().zip(0..).map(async |(events, seed)| {
        let (writer, mut lost) = (index.writer(seed), 0);
        for batch in events.chunks(40) {
            lost += send(&writer, batch).await.commits_lost;
        }
        lost
    });
    let lost = join_all(writers).await;
    assert!(lost.iter().all(|&commits| commits > 0), "not all of them raced: {lost:?}");
    assert_exact(&index.reader(), &[&built, &shards.concat()]).await;
}

/// The benchmark does this with a million events of the reference workload.
#[tokio::test]
async fn a_cold_query_reads_no_more_as_the_log_grows() {
    let (built, streamed) = (random_events(1, &[TENANT], 50), random_events(2, &[TENANT], 7_000));
    let index = index_of(&built).await;
    let (writer, warm) = (index.writer(0), index.reader());
    for batch in streamed.chunks(10) {
        send(&writer, batch).await;
    }
    let whole_log: u64 = (index.content.content().items.iter())
        .filter(|(key, _)| key.partition.contains(":Delta:"))
        .map(|(key, (item, _))| (key.partition.len() + item.value.len()) as u64)
        .sum();

    index.meter.take();
    assert_exact(&warm, &[&built, &streamed]).await;
    let cold = index.meter.take().bytes_read;
    assert!(cold < whole_log / 8, "{cold} bytes of {whole_log}");

    assert_exact(&warm, &[&built, &streamed]).await;
    assert_eq!(index.meter.take(), Usage { read_units: 1, ..Usage::default() });
}
