//! One budget of sockets for all of a process's clients, however many calls its work starts.

use aws_config::SdkConfig;
use aws_smithy_http_client::{
    pool::{Client, ConnectionPool, DriverSpawner, Partition, PartitionId},
    proxy::ProxyConfig,
    tls::{Provider, rustls_provider::CryptoMode},
};

use crate::OpenError;

/// Idle ones count too. A function calls at most five hosts, and Lambda gives it 1,024 file
/// descriptors.
const SOCKETS_PER_HOST: usize = 128;

/// `sdk` with one bounded pool, in which a call waits its turn. Left alone, every client would
/// have a pool of its own, with no limit.
pub(crate) fn within_budget(sdk: SdkConfig) -> Result<SdkConfig, OpenError> {
    let id = PartitionId::from_index(0);
    let spawner = DriverSpawner::from_fn(|connection| drop(tokio::spawn(connection)));
    let pool = ConnectionPool::builder()
        .max_connections_per_host(SOCKETS_PER_HOST)
        .partitions([Partition::new(id, spawner)])
        .proxy_config(ProxyConfig::from_env())
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .build_https()
        .map_err(|error| OpenError::NoClient(error.into()))?;
    let client =
        Client::from_partition(&pool, id).map_err(|error| OpenError::NoClient(error.into()))?;
    Ok(sdk.into_builder().http_client(client).build())
}
