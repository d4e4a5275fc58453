use std::{fs, path::Path};

use sparse_index_core::manifest::FILE_NAME as MANIFEST;
use sparse_index_store::Store;

use crate::generation_id;

const DATA: &str = "sets/part-00000.parquet";

/// A file reads back whole, the last one stored counts, and an absent one is no error.
pub async fn files_read_back(store: &Store, scratch: &Path) {
    assert_eq!(read(store, 1, DATA).await, None);
    let mut large = vec![0; 3 << 20];
    fastrand::Rng::with_seed(1).fill(&mut large);
    for content in [&large[..], b"", b"again"] {
        put(store, scratch, 1, DATA, content).await;
        assert!(read(store, 1, DATA).await.as_deref() == Some(content), "{} bytes", content.len());
    }
    assert_eq!(read(store, 1, MANIFEST).await, None);
    assert_eq!(read(store, 2, DATA).await, None);
}

/// A range has exactly its bytes, and one that the file does not reach is no error.
pub async fn ranges_read_back(store: &Store, scratch: &Path) {
    let range = async |range| store.generations.read_range(&generation_id(1), DATA, range).await;
    assert_eq!(range(0..1).await.unwrap(), None);
    put(store, scratch, 1, DATA, b"0123456789").await;
    assert_eq!(range(2..5).await.unwrap().unwrap(), "234");
    assert_eq!(range(0..10).await.unwrap().unwrap(), "0123456789");
    assert_eq!(range(8..11).await.unwrap(), None);
    assert_eq!(range(10..11).await.unwrap(), None);
}

/// Each generation is listed once, finished or not, in order of age and not of arrival.
pub async fn generations_list_oldest_first(store: &Store, scratch: &Path) {
    assert_eq!(store.generations.list().await.unwrap(), []);
    for (generation, path) in [(3, DATA), (1, DATA), (1, MANIFEST), (2, MANIFEST)] {
        put(store, scratch, generation, path, b"content").await;
    }
    assert_eq!(store.generations.list().await.unwrap(), [1, 2, 3].map(generation_id));
}

/// Deleting takes all of one generation that is not spared and nothing of another, and can be repeated.
pub async fn deleting_removes_one_generation(store: &Store, scratch: &Path) {
    let paths = [DATA, "users/part-00000.parquet", MANIFEST];
    for path in paths {
        put(store, scratch, 1, path, b"one").await;
        put(store, scratch, 2, path, b"two").await;
    }
    for _ in 0..2 {
        store.generations.delete(&generation_id(1), &[DATA.to_owned()]).await.unwrap();
    }
    for path in paths {
        assert_eq!(read(store, 1, path).await.is_some(), path == DATA, "{path}");
    }
    for generation in [1, 1, 9] {
        store.generations.delete(&generation_id(generation), &[]).await.unwrap();
    }
    assert_eq!(store.generations.list().await.unwrap(), [generation_id(2)]);
    for path in paths {
        assert_eq!(read(store, 1, path).await, None);
        assert_eq!(read(store, 2, path).await.unwrap(), b"two");
    }
}

async fn put(store: &Store, scratch: &Path, generation: u32, path: &str, content: &[u8]) {
    let source = scratch.join("source");
    fs::write(&source, content).unwrap();
    store.generations.put(&generation_id(generation), path, &source).await.unwrap();
}

async fn read(store: &Store, generation: u32, path: &str) -> Option<Vec<u8>> {
    store.generations.read(&generation_id(generation), path).await.unwrap().map(Vec::from)
}
