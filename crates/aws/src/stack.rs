use std::{env, sync::Arc};

use aws_config::SdkConfig;
use aws_sdk_lambda::{primitives::Blob, types::InvocationType};
use sparse_index_core::StoreError;
use sparse_index_store::{self as store, Control, Deltas, Generations, Live, Store, Tables};

use crate::{
    Backlog, Config, OpenError, control::ControlItem, deltas::DeltaTable, error::explain,
    generations::Bucket, journal::S3Journal, pointer, requests, retries::Retries, sdk, sockets,
    tables::IndexTables,
};

const CONFIG_VARIABLE: &str = "SPARSE_INDEX_CONFIG";

/// A deployed index.
///
/// Each method makes only the clients that it needs, so a binary links only the services it calls.
/// They all share one budget of sockets, so a process should open its stack once.
#[derive(Clone, Debug)]
pub struct Stack {
    config: Arc<Config>,
    sdk: SdkConfig,
}

impl Stack {
    /// `stack://NAME`, in the account and region that the environment names.
    pub async fn open(name: &str) -> Result<Stack, OpenError> {
        Stack::open_with(name, sdk::load().await).await
    }

    /// `stack://NAME`, in the account and region of `sdk`.
    pub async fn open_with(name: &str, sdk: SdkConfig) -> Result<Stack, OpenError> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            return Err(OpenError::InvalidName(name.to_owned()));
        }
        let region = sdk::region(&sdk)?.to_string();
        sdk::check_credentials(&sdk).await?;
        let sdk = sockets::within_budget(sdk)?;
        let ssm = aws_sdk_ssm::Client::new(&Retries::BRIEF.apply(&sdk));
        let json = pointer::read_parameter(&ssm, &format!("/sparse-index/{name}/config"))
            .await
            .map_err(|cause| StoreError::new(format!("open stack://{name}"), cause))?
            .ok_or_else(|| OpenError::NoSuchStack { name: name.to_owned(), region })?;
        Ok(Stack { config: Arc::new(json.parse()?), sdk })
    }

    /// The stack that this function belongs to, from `SPARSE_INDEX_CONFIG`. It calls no service.
    pub async fn from_env() -> Result<Stack, OpenError> {
        let json =
            env::var(CONFIG_VARIABLE).map_err(|_| OpenError::NotConfigured(CONFIG_VARIABLE))?;
        let config = Arc::new(json.parse()?);
        let sdk = sockets::within_budget(sdk::load().await)?;
        sdk::region(&sdk)?;
        Ok(Stack { config, sdk })
    }

    /// Where its parts are.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// All of its storage, for loads and commands: a throttled call keeps trying for minutes.
    pub fn store(&self) -> Store {
        Store {
            generations: self.generations(),
            tables: Arc::new(IndexTables::new(&self.sdk, self.config.clone(), Retries::LONG)),
            control: Arc::new(ControlItem::new(&self.sdk, self.config.clone(), Retries::LONG)),
            live: self.config.stream.as_ref().map(|stream| Live {
                journal: Arc::new(S3Journal::new(&self.sdk, &self.config.bucket)),
                deltas: Arc::new(DeltaTable::new(&self.sdk, &stream.delta_table, Retries::LONG)),
                source: stream.source(),
            }),
        }
    }

    /// The generations alone.
    pub fn generations(&self) -> Arc<dyn Generations> {
        Arc::new(Bucket::new(&self.sdk, &self.config.bucket))
    }

    /// The index tables alone, for queries: a throttled call fails within seconds.
    pub fn tables(&self) -> Arc<dyn Tables> {
        Arc::new(IndexTables::new(&self.sdk, self.config.clone(), Retries::BRIEF))
    }

    /// The control state alone, for queries: a throttled call fails within seconds.
    pub fn control(&self) -> Arc<dyn Control> {
        Arc::new(ControlItem::new(&self.sdk, self.config.clone(), Retries::BRIEF))
    }

    /// The delta table alone, if there is one, for queries: a throttled call fails within seconds.
    pub fn deltas(&self) -> Option<Arc<dyn Deltas>> {
        let table = &self.config.stream.as_ref()?.delta_table;
        Some(Arc::new(DeltaTable::new(&self.sdk, table, Retries::BRIEF)))
    }

    /// The records that its stream has left behind, if it has a stream.
    pub fn backlog(&self) -> Option<Backlog> {
        Some(Backlog::new(&self.sdk, &self.config.bucket, self.config.stream.as_ref()?))
    }

    /// Starts the loader, and does not wait for it.
    pub async fn wake_loader(&self) -> store::Result<()> {
        self.wake(&self.config.loader_function, r#"{"action":"continue"}"#).await
    }

    /// Starts swap, and does not wait for it.
    pub async fn wake_swap(&self) -> store::Result<()> {
        self.wake(&self.config.swap_function, r#"{"action":"reconcile"}"#).await
    }

    /// The load that was active when a request was first delivered, given the one active `now`.
    /// It lets a request that Lambda delivers again tell that the index has moved on.
    pub async fn load_at_first_delivery(&self, request_id: &str, now: u64) -> store::Result<u64> {
        let dynamodb = Retries::LONG.dynamodb(&self.sdk);
        requests::first_load(&dynamodb, &self.config.control_table, request_id, now)
            .await
            .map_err(|cause| StoreError::new("record the request", cause))
    }

    async fn wake(&self, function: &str, payload: &str) -> store::Result<()> {
        aws_sdk_lambda::Client::new(&Retries::LONG.apply(&self.sdk))
            .invoke()
            .function_name(function)
            .invocation_type(InvocationType::Event)
            .payload(Blob::new(payload))
            .send()
            .await
            .map_err(|error| StoreError::new(format!("start {function}"), explain(error)))?;
        Ok(())
    }
}
