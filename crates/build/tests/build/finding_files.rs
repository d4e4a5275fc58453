use std::sync::Arc;

use bytes::Bytes;
use sparse_index_ingest::{Error, Excluded, InputFile, find_local, select_remote};

use crate::{parquet_files::InMemory, support::folder_of};

const LAKE: [&str; 14] = [
    "lake/dt=1/a.parquet",
    "lake/dt=2/20260630_00001_bucket-0",
    "lake/dt=2/.a.parquet.crc",
    "lake/_SUCCESS",
    "lake/_temporary/0/b.parquet",
    "lake/_day=3/c.parquet",
    "lake/README.md",
    "lake-old/d.parquet",
    "odd [1]/e.csv",
    "delta/_delta_log/0.json",
    "delta/dt=1/a.parquet",
    "iceberg/metadata/v1.metadata.json",
    "iceberg/data/a.parquet",
    "empty/_SUCCESS",
];

fn names(found: Result<Vec<InputFile>, Error>, root: &str) -> Result<Vec<String>, String> {
    let found = found.map_err(|error| error.to_string())?;
    let mut names: Vec<_> =
        found.iter().map(|file| format!("{file:?}").replace(root, "")).collect();
    names.sort();
    Ok(names)
}

/// What a path finds in a folder, which must also be what it finds in a bucket.
fn find(path: &str) -> Result<Vec<String>, String> {
    let folder = folder_of(&LAKE.map(|name| (name, "")));
    let root = format!("{}/", folder.path().display());
    let local = names(find_local(&[folder.path().join(path)], None, &Excluded::default()), &root);

    let prefix = path.split(['*', '?', '[']).next().unwrap();
    let listing = LAKE.iter().filter(|name| name.starts_with(prefix));
    let listing = listing
        .map(|name| InputFile::remote(format!("s3://b/{name}"), 0, Arc::new(InMemory::default())));
    let remote = names(
        select_remote(&format!("s3://b/{path}"), listing.collect(), &Excluded::default()),
        "s3://b/",
    );
    assert_eq!(local.as_ref().ok(), remote.as_ref().ok(), "{path}");
    local
}

#[test]
fn folders_and_globs_give_the_data_files() {
    let all = [LAKE[5], LAKE[0], LAKE[1]];
    for path in ["lake", "lake/", "lake/*"] {
        assert_eq!(find(path).unwrap(), all, "{path}");
    }
    assert_eq!(find("lake/dt=*").unwrap(), LAKE[..2]);
    assert_eq!(find("lake/*/*.parquet").unwrap(), all[..2]);
    assert_eq!(find("lake/**/*.parquet").unwrap(), all[..2]);
    assert_eq!(find("odd [1]").unwrap(), [LAKE[8]]);
    assert_eq!(find(LAKE[4]).unwrap(), [LAKE[4]]);
}

#[test]
fn tables_and_empty_places_are_refused() {
    for (path, fragment) in [
        ("delta", "Delta"),
        ("delta/*/*.parquet", "Delta"),
        ("iceberg", "Iceberg"),
        ("empty", "no event files"),
        ("lake/*.csv", "no event files"),
        ("nowhere", "check the path"),
    ] {
        assert!(find(path).unwrap_err().contains(fragment), "{path}");
    }
}

#[test]
fn a_file_is_read_once_and_the_index_never() {
    let folder = folder_of(&[("a.csv", ""), ("index/control.json", "")]);
    let paths = [folder.path().to_owned(), folder.path().join("./a.csv")];
    assert_eq!(
        find_local(&paths, Some(&folder.path().join("index")), &Excluded::default()).unwrap().len(),
        1
    );
}

#[test]
fn excluded_files_and_those_that_spark_never_committed_are_left_out() {
    let log = "v1\n{\"path\": \"s3://old/a%20b\"}\n{\"path\": \"s3://old/lake/c\"}";
    let files = [
        ("lake/_spark_metadata/9.compact", log),
        ("lake/a b", ""),
        ("lake/lake/c", ""),
        ("lake/d", ""),
    ];
    let (folder, excluded) = (folder_of(&files), Excluded::new(&["lake".to_owned()]).unwrap());
    let remote = |(name, content): (&str, &'static str)| {
        InputFile::remote(
            format!("s3://b/{name}"),
            content.len() as u64,
            Arc::new(Bytes::from(content)),
        )
    };
    let local = find_local(&[folder.path().join("lake")], None, &excluded);
    let on_s3 = select_remote("s3://b/lake", files.map(remote).into(), &excluded);
    assert_eq!(names(local, &format!("{}/", folder.path().display())).unwrap(), ["lake/a b"]);
    assert_eq!(names(on_s3, "s3://b/").unwrap(), ["lake/a b"]);
}
