//! What the stream relies on. Each check takes a journal and a delta table that were never written.

use bytes::Bytes;
use futures::future::join_all;
use jiff::Timestamp;
use sparse_index_store::{Commit, Item, ItemKey, Live, MAX_WRITES_PER_COMMIT, Write};

use crate::awkward_tenants;

/// Far enough ahead that no store removes anything.
const EXPIRY: Option<Timestamp> = Some(Timestamp::constant(4_000_000_000, 0));

/// Makes a `#[tokio::test]` of every check of a [`Live`].
///
/// The argument names an `async fn(check: impl AsyncFnOnce(&Live))` that calls `check` with a fresh
/// one.
#[macro_export]
macro_rules! live_contract_tests {
    ($with_live:path) => {
        $crate::contract_tests!($with_live =>
            the_journal_lists_in_order_of_key
            items_read_back_for_awkward_keys
            partitions_read_in_order_of_position
            large_items_read_back
            a_commit_is_all_or_nothing
            contended_commits_lose_nothing
        );
    };
}

/// Batches are listed by key and not by arrival, from any point, and without what was set aside.
pub async fn the_journal_lists_in_order_of_key(Live { journal, source, .. }: &Live) {
    let key = |n: u8| format!("20260630T12000{n}.000Z-00.v1.jsonl");
    assert_eq!(journal.list("", 10).await.unwrap(), [""; 0]);
    // Only a stream has several writers.
    for n in if source.stream.is_some() { [3, 1, 4, 2] } else { [1, 2, 3, 4] } {
        journal.append(&key(n), vec![n].into()).await.unwrap();
    }
    journal.set_aside(&key(5), Bytes::from("bad")).await.unwrap();
    assert_eq!(journal.list("", 10).await.unwrap(), [1, 2, 3, 4].map(key));
    assert_eq!(journal.list(&key(1), 2).await.unwrap(), [2, 3].map(key));
    assert_eq!(journal.list("20260630T120003.000Z", 5_000).await.unwrap(), [3, 4].map(key));
    assert_eq!(journal.read(&key(4)).await.unwrap().unwrap()[..], [4]);
    assert_eq!(journal.read(&key(5)).await.unwrap(), None);
}

/// No two keys collide, the longest works, and more keys can be read than fit in one call.
pub async fn items_read_back_for_awkward_keys(Live { deltas, .. }: &Live) {
    let mut partitions = awkward_tenants();
    partitions.push("ж".repeat(1_023));
    partitions.extend((0..200).map(|n| format!("user {n}")));
    let mut items: Vec<_> = partitions.iter().map(|name| item(name, 0, 7, name)).collect();
    for some in items.chunks(MAX_WRITES_PER_COMMIT) {
        let writes = some.iter().map(|item| write(item, None)).collect();
        assert_eq!(deltas.commit(writes, EXPIRY).await.unwrap(), Commit::Stored);
    }
    let keys = items.iter().map(|item| item.key.clone()).chain([key("absent", 0), key("a", 1)]);
    let mut found = deltas.get(&Vec::from_iter(keys)).await.unwrap();
    for items in [&mut found, &mut items] {
        items.sort_by(|a, b| a.key.cmp(&b.key));
    }
    assert_eq!(found, items);
}

/// Positions sort as numbers, and a read stays within its partition.
pub async fn partitions_read_in_order_of_position(Live { deltas, .. }: &Live) {
    let logged = |position| item("log", position, position, "entry");
    let others = [item("lo", 500, 0, "before"), item("log2", 0, 0, "after")];
    for item in [100, 0, 9, 10].map(logged).iter().chain(&others) {
        assert_eq!(deltas.commit(vec![write(item, None)], None).await.unwrap(), Commit::Stored);
    }
    assert_eq!(deltas.read_from(&key("log", 0), 9).await.unwrap(), [0, 9, 10, 100].map(logged));
    assert_eq!(deltas.read_from(&key("log", 9), 2).await.unwrap(), [9, 10].map(logged));
    assert_eq!(deltas.read_from(&key("log", 101), 2).await.unwrap(), []);
    assert_eq!(deltas.last(&key("log", 0).partition).await.unwrap(), Some(logged(100)));
    assert_eq!(deltas.last(&key("log1", 0).partition).await.unwrap(), None);
}

/// The largest item and the largest commit are stored, and a read is not cut short by its size.
pub async fn large_items_read_back(Live { deltas, .. }: &Live) {
    let sized = |position, bytes| item("large", position, 0, &"x".repeat(bytes));
    let many: Vec<_> = (0..MAX_WRITES_PER_COMMIT as u64).map(|n| sized(n, 24 << 10)).collect();
    let one = vec![sized(many.len() as u64, 256 << 10)];
    for items in [&many, &one] {
        let writes = items.iter().map(|item| write(item, None)).collect();
        assert_eq!(deltas.commit(writes, EXPIRY).await.unwrap(), Commit::Stored);
    }
    assert!(deltas.read_from(&key("large", 0), 1_000).await.unwrap() == [many, one].concat());
}

/// A failed condition stops every write, and brings back the items that were in the way.
pub async fn a_commit_is_all_or_nothing(Live { deltas, .. }: &Live) {
    let (old, new) = (item("user", 0, 0, "old"), item("user", 0, 1, "new"));
    let entry = item("log", 0, 0, "entry");
    let commit = async |writes: &[Write]| deltas.commit(writes.to_vec(), EXPIRY).await.unwrap();
    let lost_to = |item: &Item| Commit::Lost { current: vec![item.clone()] };

    assert_eq!(commit(&[write(&old, Some(0))]).await, Commit::Lost { current: Vec::new() });
    assert_eq!(commit(&[write(&old, None)]).await, Commit::Stored);
    assert_eq!(commit(&[write(&new, None)]).await, lost_to(&old));
    for wrong in [None, Some(5)] {
        assert_eq!(commit(&[write(&entry, None), write(&new, wrong)]).await, lost_to(&old));
    }
    let keys = [old.key.clone(), entry.key.clone()];
    assert_eq!(deltas.get(&keys).await.unwrap(), std::slice::from_ref(&old));
    assert_eq!(commit(&[write(&entry, None), write(&new, Some(0))]).await, Commit::Stored);
    assert_eq!(deltas.get(&keys[..1]).await.unwrap(), [new]);
}

/// Of writers who race for a log's next position, one wins, and no loser's write lands.
pub async fn contended_commits_lose_nothing(Live { deltas, .. }: &Live) {
    let writers = (0..8).map(|writer| {
        let deltas = deltas.clone();
        tokio::spawn(async move {
            loop {
                let last = deltas.last(&key("log", 0).partition).await.unwrap();
                let next = last.map_or(0, |last| last.key.position + 1);
                let name = format!("writer {writer}");
                let items = [item("log", next, 0, &name), item(&name, next, 0, "state")];
                let writes = items.iter().map(|item| write(item, None)).collect();
                if deltas.commit(writes, EXPIRY).await.unwrap() == Commit::Stored {
                    return (next, items);
                }
            }
        })
    });
    let mut won: Vec<_> = join_all(writers).await.into_iter().map(|it| it.unwrap()).collect();
    won.sort_by_key(|(position, _)| *position);
    let entries: Vec<_> = won.iter().map(|(_, [entry, _])| entry.clone()).collect();
    assert_eq!(deltas.read_from(&key("log", 0), 100).await.unwrap(), entries);
    for (_, [_, state]) in won {
        let start = ItemKey { position: 0, ..state.key.clone() };
        assert_eq!(deltas.read_from(&start, 100).await.unwrap(), [state]);
    }
}

fn key(name: &str, position: u64) -> ItemKey {
    ItemKey { partition: format!("1:{name}"), position }
}

fn item(name: &str, position: u64, version: u64, value: &str) -> Item {
    Item { key: key(name, position), version, value: value.to_owned().into() }
}

fn write(item: &Item, replaces: Option<u64>) -> Write {
    Write { item: item.clone(), replaces }
}
