//! Opens or makes the file, and refuses one that has lost what was acknowledged.

use std::{fs, io, path::Path};

use redb::{Database, ReadableTable, TableHandle, WriteTransaction};

use super::{
    FILE_NAME, META, Outcome, deltas, journal,
    synced::{self, Progress},
};
use crate::files;

const FORMAT: &str = "1";
const REMEDY: &str = "restore it, or move it away to go on without the events in it";

pub(super) struct Opened {
    pub database: Database,
    pub source: String,
}

/// The error is the cause and the remedy.
pub(super) fn open(root: &Path, cache_bytes: u64) -> Result<Opened, String> {
    let _lock = files::lock(&root.join("live.lock")).map_err(|error| error.to_string())?;
    let database = open_database(root, cache_bytes).map_err(|error| explain(&error))?;
    let source = check(&database, root).map_err(|error| explain(&error))??;
    Ok(Opened { database, source })
}

fn open_database(root: &Path, cache_bytes: u64) -> Outcome<Database> {
    let path = root.join(FILE_NAME);
    if !path.try_exists()? {
        // It appears whole, so an empty or blank file is always a damaged one.
        let draft = path.with_extension("partial");
        files::if_present(fs::remove_file(&draft))?;
        let database = Database::create(&draft)?;
        let transaction = database.begin_write()?;
        let mut meta = transaction.open_table(META)?;
        meta.insert("format", FORMAT)?;
        meta.insert("source", format!("{:032x}", fastrand::u128(..)).as_str())?;
        drop(meta);
        transaction.commit()?;
        drop(database);
        files::commit(&draft, &path)?;
    }
    Ok(Database::builder()
        .set_cache_size(cache_bytes.try_into().unwrap_or(usize::MAX))
        .set_check_integrity_on_open(true)
        .open(path)?)
}

/// Gives the file's source, or why it is refused.
fn check(database: &Database, root: &Path) -> Outcome<Result<String, String>> {
    let transaction = database.begin_write()?;
    let (format, source) = (meta(&transaction, "format")?, meta(&transaction, "source")?);
    if format.is_empty() {
        return Ok(Err(format!("it is damaged (it has no format); {REMEDY}")));
    } else if format != FORMAT {
        return Ok(Err(format!(
            "it has format {format}, and this release reads {FORMAT}; upgrade"
        )));
    }
    let (has, had) = (progress(&transaction)?, synced::read(root, &source)?);
    if has.batches < had.batches {
        return Ok(Err(format!(
            "it is damaged or old, and lacks the last {} acknowledged bodies of events; restore it, \
             or delete {} beside it to go on without those",
            had.batches - has.batches,
            synced::FILE_NAME
        )));
    }
    if has.syncs < had.syncs {
        // The journal is whole, so the deltas can be made again from it.
        for table in Vec::from_iter(transaction.list_tables()?) {
            if table.name().starts_with(deltas::TABLE_PREFIX) {
                transaction.delete_table(table)?;
            }
        }
    }
    journal::create_tables(&transaction)?;
    transaction.commit()?;
    Ok(Ok(source))
}

fn meta(transaction: &WriteTransaction, name: &str) -> Outcome<String> {
    let meta = transaction.open_table(META)?;
    Ok(meta.get(name)?.map(|found| found.value().to_owned()).unwrap_or_default())
}

pub(super) fn progress(transaction: &WriteTransaction) -> Outcome<Progress> {
    let count = |name| Ok::<_, redb::Error>(meta(transaction, name)?.parse().unwrap_or(0));
    Ok(Progress { syncs: count("syncs")?, batches: count("batches")? })
}

/// Adds one to a count of [`progress`].
pub(super) fn count(transaction: &WriteTransaction, name: &str) -> Outcome<()> {
    let count = meta(transaction, name)?.parse().unwrap_or(0u64) + 1;
    transaction.open_table(META)?.insert(name, count.to_string().as_str())?;
    Ok(())
}

fn explain(error: &redb::Error) -> String {
    use io::ErrorKind::{InvalidData, UnexpectedEof};
    let damaged = || format!("it is damaged ({error}); {REMEDY}");
    match error {
        redb::Error::DatabaseAlreadyOpen => {
            "another `serve --live` has it open; stop that one, or serve without --live".to_owned()
        }
        redb::Error::Corrupted(_) => damaged(),
        redb::Error::Io(cause) if matches!(cause.kind(), InvalidData | UnexpectedEof) => damaged(),
        _ => error.to_string(),
    }
}
