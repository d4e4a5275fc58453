//! What a journal keeps beside its segments.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};
use sparse_index_core::Day;
use sparse_index_store::Result;

use crate::files::{self, Context};

const FILE_NAME: &str = "journal.json";
const FORMAT: u32 = 2;
/// Has the key of the last batch that was acknowledged. A damaged last batch looks like one that a
/// crash cut short, and only this can tell the two apart.
pub(super) const ACKNOWLEDGED: &str = "acknowledged";

#[derive(Serialize, Deserialize)]
pub(super) struct Meta {
    pub format: u32,
    /// Drawn when the journal was made, so that a new one never passes for the old.
    pub source: String,
    pub today: Option<Day>,
}

impl Meta {
    pub fn new() -> Meta {
        Meta { format: FORMAT, source: format!("{:032x}", fastrand::u128(..)), today: None }
    }

    pub fn read(folder: &Path) -> Result<Option<Meta>> {
        let path = folder.join(FILE_NAME);
        let parse = |json: Vec<u8>| match serde_json::from_slice(&json) {
            Ok(meta @ Meta { format: FORMAT, .. }) => Ok(meta),
            Ok(Meta { format, .. }) => Err(io::Error::other(format!(
                "it has format {format}, and this release reads {FORMAT}; upgrade"
            ))),
            Err(error) => Err(io::Error::other(format!(
                "it is damaged ({error}); delete it, and start `serve --live`"
            ))),
        };
        files::if_present(fs::read(&path).and_then(parse)).context("read", &path)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let (path, draft) = (folder.join(FILE_NAME), folder.join("journal.partial"));
        let write = || {
            files::create_folder(folder)?;
            fs::write(&draft, serde_json::to_vec(self)?)?;
            files::commit(&draft, &path)
        };
        write().context("write", &path)
    }
}

/// `None` without a readable record.
pub(super) fn acknowledged(folder: &Path) -> Result<Option<String>> {
    let path = folder.join(ACKNOWLEDGED);
    let bytes = files::if_present(fs::read(&path)).context("read", &path)?.unwrap_or_default();
    Ok(super::frames::decode(&bytes).map(|(key, ..)| key.to_owned()))
}

/// In place and unsynced: a power cut can only leave it behind the segments, which refuses nothing.
pub(super) fn acknowledge(folder: &Path, key: &str) -> Result<()> {
    let path = folder.join(ACKNOWLEDGED);
    let file = File::options().create(true).write(true).truncate(false).open(&path);
    file.and_then(|mut file| file.write_all(&super::frames::encode(key, &[])?))
        .context("write", &path)
}
