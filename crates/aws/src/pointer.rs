//! The SSM parameter that names the active table.

use std::sync::Arc;

use aws_config::SdkConfig;
use aws_sdk_ssm::{
    Client,
    operation::{get_parameter::GetParameterError, put_parameter::PutParameterError},
    types::ParameterType,
};
use serde::{Deserialize, Serialize};
use sparse_index_core::StoreError;
use sparse_index_store::{Result, control::Slot};

use crate::{Config, error::explain, retries::Retries};

#[derive(Serialize, Deserialize)]
struct Published {
    /// For people and other programs; readers go by the slot.
    table: String,
    slot: Slot,
}

pub(crate) struct Pointer {
    ssm: Client,
    config: Arc<Config>,
    retries: Retries,
}

impl Pointer {
    pub fn new(sdk: &SdkConfig, config: Arc<Config>, retries: Retries) -> Pointer {
        Pointer { ssm: Client::new(&retries.apply(sdk)), config, retries }
    }

    /// `None` for anything but a published slot, such as the `none` that a new stack has.
    pub async fn read(&self) -> Result<Option<Slot>> {
        let value = read_parameter(&self.ssm, &self.config.pointer_parameter).await;
        let value = value.map_err(|cause| self.failure("read", cause))?;
        let published = value.and_then(|json| serde_json::from_str::<Published>(&json).ok());
        Ok(published.map(|published| published.slot))
    }

    pub async fn write(&self, slot: &Slot) -> Result<()> {
        let table = self.config.table_name(slot.table).to_owned();
        let json = serde_json::to_string(&Published { table, slot: slot.clone() })
            .map_err(|error| self.failure("write", error.to_string()))?;
        let put = (self.ssm.put_parameter().name(&self.config.pointer_parameter))
            .r#type(ParameterType::String)
            .value(json)
            .overwrite(true);
        let mut backoff = self.retries.backoff();
        while let Err(error) = put.clone().send().await {
            // Two writers collided, which the SDK does not retry.
            let collided =
                matches!(error.as_service_error(), Some(PutParameterError::TooManyUpdates(_)));
            let failure = self.failure("write", explain(error));
            if !collided {
                return Err(failure);
            }
            backoff.pause(failure).await?;
        }
        Ok(())
    }

    fn failure(&self, verb: &str, cause: String) -> StoreError {
        let cause = format!("parameter {}: {cause}", self.config.pointer_parameter);
        StoreError::new(format!("{verb} the pointer"), cause)
    }
}

/// `None` if there is no such parameter.
pub(crate) async fn read_parameter(
    ssm: &Client,
    name: &str,
) -> std::result::Result<Option<String>, String> {
    match ssm.get_parameter().name(name).send().await {
        Ok(found) => Ok(found.parameter.and_then(|parameter| parameter.value)),
        Err(error) => match error.as_service_error() {
            Some(GetParameterError::ParameterNotFound(_)) => Ok(None),
            _ => Err(explain(error)),
        },
    }
}
