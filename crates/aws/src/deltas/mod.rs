//! The delta table, on DynamoDB.

mod commit;
mod item;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::{Client, operation::query::builders::QueryFluentBuilder};
use jiff::Timestamp;
use sparse_index_core::StoreError;
use sparse_index_store::{self as store, Commit, Deltas, Item, ItemKey, Write};

use crate::{
    attributes::{PK, number, text},
    batch::{Batches, throttling},
    retries::Retries,
};

pub(crate) struct DeltaTable {
    dynamodb: Client,
    name: String,
    retries: Retries,
}

impl DeltaTable {
    pub fn new(sdk: &SdkConfig, name: &str, retries: Retries) -> DeltaTable {
        DeltaTable { dynamodb: retries.dynamodb(sdk), name: name.to_owned(), retries }
    }

    fn failure(&self, verb: &str, cause: impl ToString) -> StoreError {
        let cause = format!("table {}: {}", self.name, cause.to_string());
        StoreError::new(format!("{verb} the delta table"), cause)
    }

    fn query_from(&self, partition: &str, start: u64) -> QueryFluentBuilder {
        (self.dynamodb.query().table_name(&self.name).consistent_read(true))
            .key_condition_expression("#key = :partition AND #position >= :start")
            .expression_attribute_names("#key", PK)
            .expression_attribute_names("#position", item::POSITION)
            .expression_attribute_values(":partition", text(partition))
            .expression_attribute_values(":start", number(start))
    }

    /// A page ends at 1 MB whatever its limit, and only one without a last key is the last.
    async fn first_items(
        &self,
        mut query: QueryFluentBuilder,
        limit: usize,
    ) -> Result<Vec<Item>, String> {
        let (mut items, mut backoff) = (Vec::new(), self.retries.backoff());
        while items.len() < limit {
            let wanted = i32::try_from(limit - items.len()).unwrap_or(i32::MAX);
            match query.clone().limit(wanted).send().await {
                Ok(page) => {
                    items.extend(page.items.unwrap_or_default());
                    let Some(last) = page.last_evaluated_key.filter(|key| !key.is_empty()) else {
                        break;
                    };
                    query = query.set_exclusive_start_key(Some(last));
                }
                Err(error) => backoff.pause(throttling(error)?).await?,
            }
        }
        items.into_iter().map(item::decode).collect()
    }
}

#[async_trait]
impl Deltas for DeltaTable {
    async fn get(&self, keys: &[ItemKey]) -> store::Result<Vec<Item>> {
        let table = Batches { dynamodb: &self.dynamodb, table: &self.name, retries: self.retries };
        let found = table.read(keys.iter().map(item::key).collect()).await;
        let items = found.and_then(|found| found.into_iter().map(item::decode).collect());
        items.map_err(|cause| self.failure("read", cause))
    }

    async fn read_from(&self, start: &ItemKey, limit: usize) -> store::Result<Vec<Item>> {
        let items = self.first_items(self.query_from(&start.partition, start.position), limit);
        items.await.map_err(|cause| self.failure("read", cause))
    }

    async fn last(&self, partition: &str) -> store::Result<Option<Item>> {
        let items = self.first_items(self.query_from(partition, 0).scan_index_forward(false), 1);
        Ok(items.await.map_err(|cause| self.failure("read", cause))?.pop())
    }

    async fn commit(
        &self,
        writes: Vec<Write>,
        expires: Option<Timestamp>,
    ) -> store::Result<Commit> {
        let expires = expires.map(|time| time.as_second().max(0).unsigned_abs());
        let puts = writes.into_iter().map(|it| commit::conditional_put(&self.name, it, expires));
        let puts = puts.collect::<Result<Vec<_>, _>>();
        let mut puts = puts.map_err(|error| self.failure("write to", error))?;
        let outcome = match puts.len() {
            0 => Ok(Commit::Stored),
            1 => commit::put_one(&self.dynamodb, puts.remove(0)).await,
            _ => commit::put_all(&self.dynamodb, puts).await,
        };
        outcome.map_err(|cause| self.failure("write to", cause))
    }
}
