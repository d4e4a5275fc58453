//! A build's scan as tasks for other machines.

use serde::{Deserialize, Serialize};

use crate::{
    Lake, LakeFile,
    key::KeyType,
    lake::Listed,
    scan::{Scan, Scanned},
    segment::Id,
};

/// Only the key's column is read of these.
const TASK_BYTES: u64 = 2 << 30;
/// Opening a file costs about as much as that column of so many bytes.
const LEAST_FILE_BYTES: u64 = 8 << 20;

/// Has [`read_keys`] run on each task, and gives the outputs. A failure is a cause and a remedy.
pub type Workers<'a> = &'a (dyn Fn(Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, String> + Sync);

#[derive(Serialize, Deserialize)]
struct Task {
    lake: String,
    key: String,
    key_type: KeyType,
    /// Each with its partition's id and folder.
    files: Vec<(Id, String, String)>,
}

pub(crate) fn scan(
    workers: Workers<'_>,
    lake: &str,
    scan: &Scan<'_>,
    partitions: &[(Id, &Listed)],
) -> Result<Scanned, String> {
    let (mut tasks, mut bytes) = (Vec::<Vec<_>>::new(), TASK_BYTES);
    for (id, Listed { path, files }) in partitions {
        for file in files {
            if bytes >= TASK_BYTES {
                bytes = 0;
                tasks.push(Vec::new());
            }
            bytes += file.bytes.max(LEAST_FILE_BYTES);
            tasks
                .last_mut()
                .into_iter()
                .for_each(|it| it.push((*id, path.clone(), file.path.clone())));
        }
    }
    let task = |files| {
        encode(&Task { lake: lake.into(), key: scan.key.into(), key_type: scan.key_type, files })
    };
    let outputs = workers(tasks.into_iter().map(task).collect::<Result<_, _>>()?)?;
    let outputs = outputs.iter().map(|it| postcard::from_bytes(it).map_err(|it| it.to_string()));
    Ok(Scanned::join(outputs.collect::<Result<Vec<_>, _>>()?))
}

/// Does one task. `open` gives a folder of the lake by its whole path.
pub fn read_keys(
    task: &[u8],
    open: impl Fn(&str) -> Result<Box<dyn Lake>, String>,
) -> Result<Vec<u8>, String> {
    let Task { lake, key, key_type, files } =
        postcard::from_bytes(task).map_err(|it| it.to_string())?;
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for same in files.chunk_by(|a, b| a.0 == b.0) {
        let (id, folder, _) = &same[0];
        let listed =
            open(&format!("{lake}/{folder}"))?.list().map_err(|it| format!("{folder}: {it}"))?;
        let listed =
            listed.into_iter().map(|it| LakeFile { path: format!("{folder}/{}", it.path), ..it });
        let before = found.len();
        found.extend(
            listed.filter(|it| same.iter().any(|(.., path)| *path == it.path)).map(|it| (*id, it)),
        );
        if found.len() - before < same.len() {
            failures.push((
                *id,
                format!("{folder}: a file of it went away while it was read; build again"),
            ));
        }
    }
    let scanned =
        Scan { key: &key, key_type, threads: 1 }.work(&mut found.iter().map(|(id, it)| (*id, it)));
    encode(&Scanned::join([scanned, Scanned { segments: Vec::new(), failures }]))
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, String> {
    postcard::to_stdvec(value).map_err(|error| error.to_string())
}
