//! What cannot be trusted is not added, and the answer says why.

use bytes::Bytes;
use serde_json::json;
use sparse_index_store::ItemKey;
use sparse_index_testkit::{
    Build, Event, LiveContent, LiveIndex, ask, generation_id, random_events,
};

use crate::support::{TENANT, assert_exact, index_of, send};

async fn streamed_index() -> (LiveIndex, Vec<Event>, Vec<Event>) {
    let (built, streamed) = (random_events(1, &[TENANT], 20), random_events(2, &[TENANT], 30));
    let index = index_of(&built).await;
    let writer = index.writer(0);
    for batch in streamed.chunks(20) {
        send(&writer, batch).await;
    }
    (index, built, streamed)
}

fn first_of(family: &str, content: &LiveContent) -> ItemKey {
    let mut keys = content.items.keys();
    keys.find(|key| key.partition.split(':').nth(1) == Some(family)).unwrap().clone()
}

async fn assert_not_live(index: &LiveIndex, built: &[Event], because: &str) {
    let request = json!({"op": "sets", "tenant": TENANT, "days": [7, 30]});
    let mut response = ask(&index.reader(), &request).await;
    let reason = response.as_object_mut().unwrap().remove("not_live_reason").unwrap();
    assert!(reason.as_str().unwrap().contains(because), "{reason}");
    Build::new(generation_id(1), built.to_vec()).assert_answers(&request, &response);
}

#[tokio::test]
async fn a_damaged_delta_is_left_out_until_the_next_activation() {
    let flip: fn(&mut LiveContent, ItemKey) = |content, key| {
        let value = &mut content.items.get_mut(&key).unwrap().0.value;
        *value = value.iter().enumerate().map(|(at, byte)| byte ^ u8::from(at == 5)).collect();
    };
    let remove: fn(&mut LiveContent, ItemKey) = |content, key| drop(content.items.remove(&key));
    for (family, damage, because) in [
        ("Delta", flip, "its checksum does not match"),
        ("Delta", remove, "an entry is missing"),
        ("EventMapping", flip, "its checksum does not match"),
        ("EventMapping", remove, "names"),
    ] {
        let (index, built, streamed) = streamed_index().await;
        let key = first_of(family, &index.content.content());
        damage(&mut index.content.content(), key);
        assert_not_live(&index, &built, because).await;
        index.activate().await;
        assert_exact(&index.reader(), &[&built, &streamed]).await;
    }
}

#[tokio::test]
async fn an_item_in_a_later_format_is_refused() {
    let (index, built, _) = streamed_index().await;
    let key = first_of("Delta", &index.content.content());
    let format_2 = Bytes::from_static(&[2, 0, 0, 0x7c, 0x0d, 0xc5, 0xfc]);
    index.content.content().items.get_mut(&key).unwrap().0.value = format_2;
    assert_not_live(&index, &built, "not in format 1").await;
}

#[tokio::test]
async fn a_journal_that_cannot_be_read_leaves_the_generation_active_but_not_live() {
    for (key, batch, because) in [
        ("20260630T120000.000Z-0.v1.jsonl", "{\"tenant\":", "is damaged"),
        ("20260630T120000.000Z-0.v2.jsonl", "", "upgrade"),
    ] {
        let (index, built, _) = streamed_index().await;
        index.content.content().journal.insert(key.to_owned(), batch.into());
        index.activate().await;
        assert_not_live(&index, &built, because).await;
    }
}
