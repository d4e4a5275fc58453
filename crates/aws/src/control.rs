//! The control state, as one item that changes only by conditional writes.

use std::{error::Error, sync::Arc};

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::{Client, operation::put_item::PutItemError};
use sparse_index_core::StoreError;
use sparse_index_store::{
    Control, Result,
    control::{ControlState, Slot},
};

use crate::{
    Config,
    attributes::{Attributes, Item, PK, number, text},
    error::explain,
    pointer::Pointer,
    retries::Retries,
};

const KEY: &str = "Control";
const REVISION: &str = "Revision";
const STATE: &str = "State";

pub(crate) struct ControlItem {
    dynamodb: Client,
    table: String,
    pointer: Pointer,
}

impl ControlItem {
    pub fn new(sdk: &SdkConfig, config: Arc<Config>, retries: Retries) -> ControlItem {
        ControlItem {
            dynamodb: retries.dynamodb(sdk),
            table: config.control_table.clone(),
            pointer: Pointer::new(sdk, config, retries),
        }
    }

    fn failure(&self, verb: &str, cause: impl ToString) -> StoreError {
        let cause = format!("item {KEY} of table {}: {}", self.table, cause.to_string());
        StoreError::new(format!("{verb} the control state"), cause)
    }
}

#[async_trait]
impl Control for ControlItem {
    async fn read(&self) -> Result<ControlState> {
        let get = self.dynamodb.get_item().table_name(&self.table).key(PK, text(KEY));
        let found = get.consistent_read(true).send().await;
        match found.map_err(|error| self.failure("read", explain(error)))?.item {
            None => Ok(ControlState::default()),
            Some(item) => decode(&item).map_err(|error| self.failure("read", error)),
        }
    }

    async fn replace(&self, state: &ControlState) -> Result<bool> {
        let json = state.to_json().map_err(|error| self.failure("write", error))?;
        let put = (self.dynamodb.put_item().table_name(&self.table))
            .item(PK, text(KEY))
            .item(REVISION, number(state.revision))
            .item(STATE, text(json))
            .expression_attribute_names("#revision", REVISION);
        let put = match state.revision.checked_sub(1) {
            None => return Ok(false),
            Some(0) => put.condition_expression("attribute_not_exists(#revision)"),
            Some(previous) => put
                .condition_expression("#revision = :previous")
                .expression_attribute_values(":previous", number(previous)),
        };
        let Err(error) = put.send().await else { return Ok(true) };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(_)) => Ok(false),
            _ => Err(self.failure("write", explain(error))),
        }
    }

    async fn publish(&self, active: &Slot) -> Result<()> {
        self.pointer.write(active).await
    }

    async fn published(&self) -> Result<Option<Slot>> {
        self.pointer.read().await
    }
}

fn decode(item: &Item) -> std::result::Result<ControlState, Box<dyn Error + Send + Sync>> {
    let state = ControlState::parse(item.text(STATE).unwrap_or_default().as_bytes())?;
    // Otherwise every write would report a conflict, and be tried again for ever.
    if item.number(REVISION) != Some(state.revision) {
        return Err(format!("its {REVISION} was changed; set it to {}", state.revision).into());
    }
    Ok(state)
}
