//! The blue and green tables, on DynamoDB.

mod item;
mod sweep;

use std::sync::Arc;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::{
    Client,
    error::BuildError,
    types::{DeleteRequest, PutRequest, WriteRequest},
};
use sparse_index_core::{
    StoreError,
    page::{Page, PageKey},
};
use sparse_index_store::{self as store, Tables, control::Slot};

use crate::{Config, attributes::Item, batch::Batches, retries::Retries};

pub(crate) struct IndexTables {
    dynamodb: Client,
    config: Arc<Config>,
    retries: Retries,
}

impl IndexTables {
    pub fn new(sdk: &SdkConfig, config: Arc<Config>, retries: Retries) -> IndexTables {
        IndexTables { dynamodb: retries.dynamodb(sdk), config, retries }
    }

    fn name(&self, slot: &Slot) -> &str {
        self.config.table_name(slot.table)
    }

    fn batches(&self, slot: &Slot) -> Batches<'_> {
        Batches { dynamodb: &self.dynamodb, table: self.name(slot), retries: self.retries }
    }

    fn failure(&self, verb: &str, slot: &Slot, cause: impl ToString) -> StoreError {
        let cause = format!("table {}: {}", self.name(slot), cause.to_string());
        StoreError::new(format!("{verb} the {} table", slot.table), cause)
    }

    async fn write(
        &self,
        slot: &Slot,
        writes: impl Iterator<Item = Result<WriteRequest, BuildError>>,
    ) -> store::Result<()> {
        let writes = writes.collect::<Result<_, _>>();
        let writes = writes.map_err(|error| self.failure("write to", slot, error))?;
        self.batches(slot)
            .write(writes)
            .await
            .map_err(|cause| self.failure("write to", slot, cause))
    }
}

#[async_trait]
impl Tables for IndexTables {
    async fn put(&self, slot: &Slot, pages: Vec<Page>) -> store::Result<()> {
        self.write(slot, pages.into_iter().map(|page| put(item::encode(slot, page)))).await
    }

    async fn seal(&self, slot: &Slot, cursor: Option<String>) -> store::Result<Option<String>> {
        let swept = sweep::scan_page(&self.dynamodb, self.name(slot), slot, cursor.as_deref())
            .await
            .map_err(|cause| self.failure("scan", slot, cause))?;
        self.write(slot, swept.stale_keys.into_iter().map(delete)).await?;
        Ok(swept.cursor)
    }

    async fn get(&self, slot: &Slot, keys: &[PageKey]) -> store::Result<Vec<Page>> {
        let items = self.batches(slot).read(keys.iter().map(item::key).collect()).await;
        let items = items.map_err(|cause| self.failure("read", slot, cause))?;
        Ok(items.into_iter().filter_map(|found| item::decode(slot, found)).collect())
    }
}

fn put(item: Item) -> Result<WriteRequest, BuildError> {
    let request = PutRequest::builder().set_item(Some(item)).build()?;
    Ok(WriteRequest::builder().put_request(request).build())
}

fn delete(key: Item) -> Result<WriteRequest, BuildError> {
    let request = DeleteRequest::builder().set_key(Some(key)).build()?;
    Ok(WriteRequest::builder().delete_request(request).build())
}
