//! Moves the batches of a version 1 journal, which is a redb file, into segments. Its deltas are
//! dropped, since the batches give them again.

use std::{fs, io, path::Path};

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, TableError};
use sparse_index_core::StoreError;
use sparse_index_store::Result;

use super::{SEGMENT_BYTES, SEGMENT_SUFFIX, frames, meta::Meta, write_whole};
use crate::files::{self, Context};

pub(crate) const OLD_FILE: &str = "live.redb";
/// Its fourth field says how many batches were acknowledged.
const OLD_RECORD: &str = "live.synced";
const REMEDY: &str = "restore it, or move it away to go on without the events in it";

const META: TableDefinition<&str, &str> = TableDefinition::new("meta");
const BATCHES: TableDefinition<&str, &[u8]> = TableDefinition::new("journal");

/// The new `folder` appears whole, and only then does the old file go.
pub(super) fn run(root: &Path, folder: &Path) -> Result<()> {
    let (path, draft) = (root.join(OLD_FILE), folder.with_extension("partial"));
    if !path.try_exists().context("read", &path)? {
        return Ok(());
    }
    let refuse = |cause: String| StoreError::new(format!("open {}", path.display()), cause);
    let _turn = files::lock(&root.join("migration.lock"))?;
    files::if_present(fs::remove_dir_all(&draft))
        .and_then(|_| files::create_folder(&draft))
        .context("create", &draft)?;
    let source = copy(root, &draft).map_err(|error| refuse(explain(&error)))?.map_err(refuse)?;
    match Meta::read(folder)? {
        None => {
            Meta { source, ..Meta::new() }.write(&draft)?;
            fs::rename(&draft, folder)
                .and_then(|()| files::sync_folder(root))
                .context("write", folder)?;
        }
        Some(meta) if meta.source == source => {
            fs::remove_dir_all(&draft).context("remove", &draft)?
        }
        Some(_) => {
            return Err(refuse(format!("{} is another journal; move one away", folder.display())));
        }
    }
    fs::remove_file(&path)
        .and_then(|()| files::if_present(fs::remove_file(root.join(OLD_RECORD))).map(drop))
        .context("remove", &path)
}

/// Gives the file's source, or why it is refused.
fn copy(
    root: &Path,
    draft: &Path,
) -> std::result::Result<std::result::Result<String, String>, redb::Error> {
    let database =
        Database::builder().set_check_integrity_on_open(true).open(root.join(OLD_FILE))?;
    let transaction = database.begin_read()?;
    let meta = transaction.open_table(META)?;
    let field = |name| {
        Ok::<_, redb::Error>(meta.get(name)?.map(|it| it.value().to_owned()).unwrap_or_default())
    };
    let (format, source, has) =
        (field("format")?, field("source")?, field("batches")?.parse().unwrap_or(0u64));
    if format != "1" {
        return Ok(Err(format!("it has format {format:?}, and this release reads 1; upgrade")));
    }
    let record = files::if_present(fs::read_to_string(root.join(OLD_RECORD)))?.unwrap_or_default();
    let had = record
        .split(' ')
        .nth(3)
        .filter(|_| record.contains(&source))
        .and_then(|it| it.parse().ok());
    if had > Some(has) {
        return Ok(Err(format!(
            "it is damaged or old, and lacks acknowledged events; restore it, or delete {OLD_RECORD} \
             beside it to go on without those"
        )));
    }
    let batches = match transaction.open_table(BATCHES) {
        Err(TableError::TableDoesNotExist(_)) => return Ok(Ok(source)),
        opened => opened?,
    };
    let mut batches = batches.iter()?.peekable();
    while batches.peek().is_some() {
        let (mut first, mut segment) = (None, Vec::new());
        while (segment.len() as u64) < SEGMENT_BYTES
            && let Some((key, content)) = batches.next().transpose()?
        {
            first.get_or_insert_with(|| format!("{}{SEGMENT_SUFFIX}", key.value()));
            segment.extend(frames::encode(key.value(), content.value())?);
        }
        write_whole(&draft.join(first.unwrap_or_default()), &segment)?;
    }
    Ok(Ok(source))
}

fn explain(error: &redb::Error) -> String {
    use io::ErrorKind::{InvalidData, UnexpectedEof};
    let damaged = || format!("it is damaged ({error}); {REMEDY}");
    match error {
        redb::Error::DatabaseAlreadyOpen => {
            "an earlier release's `serve --live` has it open; stop that".to_owned()
        }
        redb::Error::Corrupted(_) | redb::Error::TableDoesNotExist(_) => damaged(),
        redb::Error::Io(cause) if matches!(cause.kind(), InvalidData | UnexpectedEof) => damaged(),
        _ => error.to_string(),
    }
}
