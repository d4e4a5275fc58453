use std::{fs, ops::Bound};

use async_trait::async_trait;
use bytes::Bytes;
use redb::{ReadableTable, TableDefinition, WriteTransaction};
use sparse_index_store::{Journal, Result};

use super::{LiveFile, Outcome, open};
use crate::files::{self, Context};

const BATCHES: TableDefinition<&str, &[u8]> = TableDefinition::new("journal");
/// redb checks its own only when the file is opened. A batch may have none.
const CHECKSUMS: TableDefinition<&str, u32> = TableDefinition::new("journal_checksums");

pub(super) fn create_tables(transaction: &WriteTransaction) -> Outcome<()> {
    transaction.open_table(BATCHES)?;
    transaction.open_table(CHECKSUMS)?;
    Ok(())
}

impl LiveFile {
    /// Removes the batches whose keys are before `key`. Later writes take their space.
    pub fn trim_journal(&self, key: &str) -> Result<()> {
        self.change(|transaction| {
            transaction.open_table(BATCHES)?.retain_in(..key, |_, _| false)?;
            Ok(transaction.open_table(CHECKSUMS)?.retain_in(..key, |_, _| false)?)
        })
    }
}

#[async_trait]
impl Journal for LiveFile {
    async fn append(&self, key: &str, content: Bytes) -> Result<()> {
        self.change(|transaction| {
            transaction.open_table(BATCHES)?.insert(key, &content[..])?;
            transaction.open_table(CHECKSUMS)?.insert(key, crc32fast::hash(&content))?;
            open::count(transaction, "batches")
        })
    }

    async fn list(&self, after: &str, limit: usize) -> Result<Vec<String>> {
        self.query(|transaction| {
            let batches = transaction.open_table(BATCHES)?;
            let later = batches.range((Bound::Excluded(after), Bound::Unbounded))?;
            later.take(limit).map(|batch| Ok(batch?.0.value().to_owned())).collect()
        })
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>> {
        self.query(|transaction| {
            let (batches, checksums) =
                (transaction.open_table(BATCHES)?, transaction.open_table(CHECKSUMS)?);
            let Some(batch) = batches.get(key)? else { return Ok(None) };
            match checksums.get(key)? {
                Some(checksum) if checksum.value() != crc32fast::hash(batch.value()) => {
                    Err(redb::Error::Corrupted(format!("the batch {key} fails its checksum")))
                }
                _ => Ok(Some(Bytes::copy_from_slice(batch.value()))),
            }
        })
    }

    /// These are plain files, since no one else can open the database while the server runs.
    async fn set_aside(&self, key: &str, content: Bytes) -> Result<()> {
        let (draft, target) =
            (self.root.join(format!("{key}.partial")), self.root.join("rejected").join(key));
        let written = fs::write(&draft, content).and_then(|()| files::commit(&draft, &target));
        written.inspect_err(|_| _ = fs::remove_file(&draft)).context("write", &target)
    }
}
