//! `proxy`: Trino's address, with the indexes behind it.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use sparse_index_partitions::TableName;
use sparse_index_proxy::{Counts, IndexedTable, Masks, Settings, Upstream};
use sparse_index_service::http::only_for_all_tenants;
use sparse_index_store::SystemClock;
use sparse_index_update::index::Location;
use tokio::time::timeout;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use super::partitions::{CHECK_TIMEOUT, Trust, refresh};
use crate::{
    durations,
    metrics::{self, Requests},
    output::{note, warn},
    server,
};

const DEFAULT_MAX_AGE: Duration = Duration::from_mins(10);

#[derive(clap::Args)]
pub struct Args {
    /// Trino's coordinator, such as http://trino:8080
    #[arg(long, value_name = "TRINO_URL")]
    upstream: String,
    /// Beyond loopback, the proxy's own routes need --tokens or --guarded-elsewhere
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8081")]
    listen: String,
    #[command(flatten)]
    tls: Tls,
    #[command(flatten)]
    access: server::Access,
    /// No user has a column of an index masked or denied, nor a row filter on an --index table, so do not ask Trino
    #[arg(long)]
    trust_unmasked: bool,
    /// A query passes through once it has waited so long for a listing of files, or for Trino's word on masks [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = durations::any)]
    check_timeout: Option<Duration>,
    /// After a signal to stop, running queries get so long to finish
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = durations::any)]
    drain_timeout: Duration,
    #[command(flatten)]
    limits: server::ClientLimits,
    #[command(flatten, next_help_heading = "Counts")]
    counts: CountArgs,
    /// The partition indexes
    #[arg(long, value_name = "FILE", required_unless_present = "index", num_args = 1.., help_heading = "Partitions")]
    partitions: Vec<PathBuf>,
    /// The pause between updates of each index; 0s if another job updates them
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = durations::any, help_heading = "Partitions")]
    refresh: Duration,
    /// An index that was last updated longer ago is not used [default: 10m, or 10 refreshes if longer]
    #[arg(long, value_name = "DURATION", value_parser = durations::any, help_heading = "Partitions")]
    max_age: Option<Duration>,
    #[command(flatten, next_help_heading = "Partitions")]
    trust: Trust,
}

#[derive(clap::Args)]
struct CountArgs {
    /// Answer counts on CATALOG.SCHEMA.TABLE from a folder or stack://NAME; may be repeated
    #[arg(long, value_name = "TABLE=INDEX", value_parser = table_and_index, requires = "index_user")]
    index: Vec<(TableName, Location)>,
    /// A user of Trino's whose counts are answered, or * for all; may be repeated
    #[arg(long, value_name = "NAME", requires = "index")]
    index_user: Vec<String>,
    /// Answer approx_distinct too, which makes its figure exact
    #[arg(long, requires = "index")]
    exact_approx_distinct: bool,
    /// An answer may lack the files that were added to the table so lately
    #[arg(long, value_name = "DURATION", value_parser = durations::positive, requires = "index")]
    max_staleness: Option<Duration>,
    /// Let Trino answer, and report where the index would have given other rows
    #[arg(long, requires = "index")]
    shadow: bool,
}

fn table_and_index(given: &str) -> Result<(TableName, Location), String> {
    let both = given.split_once('=').filter(|(_, index)| !index.is_empty());
    let named = both.and_then(|(table, index)| {
        Some((table.parse().ok().filter(TableName::has_catalog)?, index))
    });
    let (table, index) = named.ok_or("write it as CATALOG.SCHEMA.TABLE=INDEX")?;
    Ok((table, index.parse()?))
}

impl CountArgs {
    async fn open(self) -> Result<Counts> {
        let mut tables = Vec::new();
        for (name, location) in self.index {
            let reader = location.open_or_new().await?.reader_without_stream();
            if let Err(error) = reader.view().await {
                warn(format_args!(
                    "{location}: {error}. Until then, queries on {name} pass through"
                ));
            }
            tables.push(IndexedTable::new(name, reader));
        }
        Ok(Counts {
            tables,
            users: self.index_user,
            makes_approximations_exact: self.exact_approx_distinct,
            max_staleness: self.max_staleness,
            is_shadow: self.shadow,
            clock: Arc::new(SystemClock),
        })
    }
}

#[derive(clap::Args)]
struct Tls {
    /// Speak HTTPS, with the chain of certificates in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl Tls {
    fn acceptor(&self) -> Result<Option<TlsAcceptor>> {
        let (Some(chain), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        let chain = CertificateDer::pem_file_iter(chain)
            .and_then(Iterator::collect)
            .with_context(|| format!("--tls-cert {} cannot be read as PEM", chain.display()))?;
        let key = PrivateKeyDer::from_pem_file(key).with_context(|| {
            format!("--tls-key {} cannot be read as PEM, with no password", key.display())
        })?;
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .context("--tls-cert must begin with the certificate of --tls-key")?;
        Ok(Some(Arc::new(config).into()))
    }
}

pub async fn run(args: Args) -> Result<()> {
    let (upstream, tls) = (Upstream::new(&args.upstream)?, args.tls.acceptor()?);
    let (guard, counts) = (args.access.guard(&args.listen).await?, args.counts.open().await?);
    let listener = server::bind(&args.listen, if tls.is_some() { "https" } else { "http" }).await?;
    let max_age = args.max_age.unwrap_or(DEFAULT_MAX_AGE.max(args.refresh * 10));
    let patience = args.check_timeout.unwrap_or(CHECK_TIMEOUT);
    let partitions = args.trust.indexes(args.partitions, patience, Some(max_age));
    refresh::keep_current(&partitions, args.refresh, max_age);

    let (requests, mut registry) = Requests::new();
    let own = only_for_all_tenants(sparse_index_proxy::routes(partitions.clone()));
    let masks = if args.trust_unmasked { Masks::RuledOut } else { Masks::LookFor };
    let settings =
        Settings { upstream, partitions, counts, masks, patience, ends_tls: tls.is_some() };
    let (others, running) = sparse_index_proxy::proxy(settings, &mut registry);
    let routes = requests.measure(others.merge(guard.before(own.merge(metrics::route(registry)))));
    let drained = async {
        note("stopping once the running queries have finished");
        if timeout(args.drain_timeout, running.drain()).await.is_err() {
            warn("some queries were still running at --drain-timeout");
        }
    };
    match tls {
        Some(tls) => {
            server::run(listener, routes, &args.limits, |it| tls.accept(it), drained).await
        }
        None => server::run(listener, routes, &args.limits, server::plain, drained).await,
    }
}
