use sparse_index_aws::{S3Object, S3Objects, generation_of_manifest};
use sparse_index_testkit::{
    aws::{FakeAws, Fault},
    generation_id,
};

use crate::{assert_fails, start};

const CONTENT: &[u8] = b"0123456789";

fn add(aws: &FakeAws, keys: impl IntoIterator<Item = impl Into<String>>) {
    aws.state().objects.extend(keys.into_iter().map(|key| (key.into(), CONTENT.to_vec())));
}

fn key(generation: u32, path: &str) -> String {
    format!("generations/{}/{path}", generation_id(generation))
}

async fn inputs(aws: &FakeAws, prefix: &str) -> Vec<S3Object> {
    S3Objects::connect_with(aws.sdk()).await.unwrap().list("lake", prefix).await.unwrap()
}

#[test]
fn only_a_manifests_key_names_a_generation() {
    assert_eq!(generation_of_manifest(&key(1, "manifest.json")), Some(generation_id(1)));
    let nested = format!("copy/{}", key(1, "manifest.json"));
    for other in [key(1, "sets/manifest.json"), key(1, "old-manifest.json"), key(1, ""), nested] {
        assert_eq!(generation_of_manifest(&other), None, "{other}");
    }
}

#[tokio::test]
async fn generations_are_listed_across_pages_without_foreign_keys() {
    let (aws, store) = start().await;
    add(&aws, (1..=8).map(|n| key(n, "sets/part")));
    add(&aws, ["generations/0 notes/a", "generations/readme", "other/a"]);
    assert_eq!(store.generations.list().await.unwrap(), Vec::from_iter((1..=8).map(generation_id)));
}

#[tokio::test]
async fn a_delete_takes_the_manifest_first_and_reports_a_key_that_stays() {
    let (aws, store) = start().await;
    add(&aws, (0..7).map(|n| key(1, &format!("a/{n}"))).chain([key(1, "manifest.json")]));
    aws.inject("DeleteObjects", [Fault::Partial(1)]);
    assert_fails(store.generations.delete(&generation_id(1), &[]).await, "a/1: AccessDenied");
    assert!(!aws.state().objects.contains_key(&key(1, "manifest.json")));

    store.generations.delete(&generation_id(1), &[]).await.unwrap();
    assert!(aws.state().objects.is_empty());
}

#[tokio::test]
async fn only_no_such_key_means_that_a_file_is_missing() {
    let (aws, store) = start().await;
    assert_eq!(store.generations.read(&generation_id(1), "file").await.unwrap(), None);
    for (status, code) in [(403, "AccessDenied"), (404, "NoSuchBucket")] {
        aws.inject("GetObject", [Fault::Error(status, code)]);
        assert_fails(store.generations.read(&generation_id(1), "file").await, code);
    }
}

#[tokio::test]
async fn a_file_survives_slowdowns_and_broken_bodies() {
    let (aws, store) = start().await;
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, CONTENT).unwrap();
    aws.inject("PutObject", [Fault::Error(503, "SlowDown")]);
    store.generations.put(&generation_id(1), "file", source.path()).await.unwrap();

    aws.inject("GetObject", [Fault::BrokenBody, Fault::Error(503, "SlowDown"), Fault::BrokenBody]);
    assert_eq!(store.generations.read(&generation_id(1), "file").await.unwrap().unwrap(), CONTENT);
    aws.inject("GetObject", [Fault::BrokenBody; 50]);
    assert_fails(store.generations.read(&generation_id(1), "file").await, "read s3://bucket/");
}

#[tokio::test]
async fn inputs_are_listed_across_pages_even_in_another_region() {
    let aws = FakeAws::start().await;
    let keys = Vec::from_iter((0..7).map(|n| format!("events/dt=2026-06-30/part {n}+é.csv")));
    add(&aws, keys.iter().map(String::as_str).chain(["other.csv"]));
    aws.state().bucket_region = Some("eu-west-1");
    let objects = inputs(&aws, "events/").await;
    assert!(objects.iter().map(|object| &object.key).eq(&keys));
    assert_eq!(objects[6].read(0..objects[6].bytes).await.unwrap(), CONTENT);
}

#[tokio::test]
async fn an_input_gives_exactly_its_range_or_an_error() {
    let aws = FakeAws::start().await;
    add(&aws, ["a.csv"]);
    let object = inputs(&aws, "").await.remove(0);
    aws.inject("GetObject", [Fault::BrokenBody]);
    assert_eq!(object.read(2..6).await.unwrap(), "2345");
    assert_eq!(object.read(0..0).await.unwrap(), "");
    assert_fails(object.read(8..12).await, "came back as 2 bytes");

    aws.state().objects.insert("a.csv".into(), b"9876543210".into());
    assert_fails(object.read(2..6).await, "s3://lake/a.csv: it was overwritten");
    aws.state().objects.clear();
    assert_fails(object.read(2..6).await, "deleted");
}
