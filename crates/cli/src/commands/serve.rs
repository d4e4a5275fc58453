use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use sparse_index_core::{Day, error_chain, query::QueryError};
use sparse_index_local::Folder;
use sparse_index_service::{
    http::{Api, Failure, Grant, Ingest, OpenApi},
    query::Reader,
};
use sparse_index_update::{
    index::Location,
    live::{DEFAULT_FOLD_AFTER, LiveIndex, LiveOptions},
};

use crate::{
    explorer,
    metrics::{self, Requests},
    output::warn,
    rows::RowArgs,
    server,
};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
const MAX_RESPONSE_BYTES: usize = 64 << 20;

#[derive(clap::Parser)]
pub struct Args {
    /// A folder, or stack://NAME
    #[cfg_attr(feature = "partitions", arg(required_unless_present = "partitions"))]
    #[cfg_attr(not(feature = "partitions"), arg(required = true))]
    index: Option<Location>,
    #[cfg(feature = "partitions")]
    #[command(flatten)]
    partitions: super::partitions::Served,
    /// Beyond loopback, it needs --tokens or --guarded-elsewhere
    #[arg(long, value_name = "ADDRESS", default_value = DEFAULT_ADDRESS)]
    listen: String,
    #[command(flatten)]
    access: server::Access,
    #[command(flatten)]
    limits: server::ClientLimits,
    /// Answer `users`, the one request that shows users' ids
    #[arg(long)]
    allow_user_ids: bool,
    /// Take events at POST /v1/ingest, and count them at once
    #[arg(long, requires = "index")]
    live: bool,
    /// The last day of every live window [default: the clock's day]
    #[arg(long, value_name = "DATE", requires = "live")]
    today: Option<Day>,
    /// Fold the streamed events into a new generation whenever there are this many
    #[arg(long, value_name = "EVENTS", default_value_t = DEFAULT_FOLD_AFTER, requires = "live")]
    #[arg(value_parser = clap::value_parser!(u64).range(1_000..))]
    fold_after: u64,
    #[command(flatten)]
    rows: RowArgs,
}

impl Args {
    /// The reader, and with `--live` what takes events.
    async fn open(&self, index: &Location) -> Result<(Arc<Reader>, Option<Arc<dyn Ingest>>)> {
        let wrong_call = |message: &str| Err(QueryError::Invalid(message.to_owned()).into());
        match (index, self.live) {
            (Location::Folder(path), true) => {
                let (rows, today, fold_after) = (self.rows.settings(), self.today, self.fold_after);
                let (index, options) =
                    (index.open_or_new().await?, LiveOptions { rows, today, fold_after });
                let live = LiveIndex::open(&index, &Folder::new(path), options).await?;
                Ok((live.reader.clone(), Some(Arc::new(live))))
            }
            (Location::Stack(_), true) => wrong_call(
                "--live is for a folder; a stack takes events from its source, and is \
                 served live without the option",
            ),
            _ if self.rows != RowArgs::default() => {
                wrong_call("the options for rows apply to ingested events; add --live")
            }
            _ => Ok((Arc::new(index.open_or_new().await?.reader()?), None)),
        }
    }
}

pub async fn run(args: Args) -> Result<()> {
    let guard = args.access.guard(&args.listen).await?;
    let opened = match &args.index {
        Some(index) => Some(args.open(index).await?),
        None => None,
    };
    let listener = server::bind(&args.listen, "http").await?;
    let document: fn(&mut OpenApi) = cfg_select! {
        feature = "partitions" => sparse_index_proxy::document,
        _ => |_| (),
    };
    let routes = match opened {
        Some((reader, ingest)) => {
            if let Err(error) = reader.view().await {
                warn(error_chain(&error));
            }
            Api {
                reader,
                max_response_bytes: MAX_RESPONSE_BYTES,
                grant: Box::new(Grant::of),
                location: args.index.as_ref().map(Location::to_string),
                allows_user_ids: args.allow_user_ids,
                ingest,
            }
            .into_router(document)
        }
        None => Router::new().fallback(async || {
            Failure(QueryError::NotBuilt(
                "this server has only partition indexes; pass an INDEX".into(),
            ))
        }),
    };
    #[cfg(feature = "partitions")]
    let routes =
        routes.merge(sparse_index_service::http::only_for_all_tenants(args.partitions.routes()));
    let (requests, registry) = Requests::new();
    let routes = guard.before(routes.merge(metrics::route(registry))).merge(explorer::routes());
    server::run(listener, requests.measure(routes), &args.limits, server::plain, async {}).await
}
