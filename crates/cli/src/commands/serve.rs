use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use axum::Router;
use sparse_index_core::Day;
use sparse_index_local::Folder;
use sparse_index_service::{
    http::{Api, Ingest, Scope},
    query::{QueryError, Reader},
};

use super::partitions::{CHECK_TIMEOUT, Trust};
use crate::{index::Location, live::LiveIndex, output::warn, rows::RowArgs, server};

const MAX_RESPONSE_BYTES: usize = 64 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A folder, or stack://NAME
    #[arg(required_unless_present = "partitions")]
    index: Option<Location>,
    /// A partition index, for GET /v1/partitions and POST /v1/rewrite; may be repeated
    #[arg(long, value_name = "FILE")]
    partitions: Vec<PathBuf>,
    #[command(flatten)]
    trust: Trust,
    /// The server has no authorisation, so keep it on loopback or behind a proxy that has
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    patience: server::Patience,
    /// Take events at POST /v1/ingest, and count them at once
    #[arg(long, requires = "index")]
    live: bool,
    /// The last day of every live window [default: the clock's day]
    #[arg(long, value_name = "DATE", requires = "live")]
    today: Option<Day>,
    #[command(flatten)]
    rows: RowArgs,
}

impl Args {
    /// The reader, and with `--live` what takes events.
    async fn open(&self, index: &Location) -> Result<(Arc<Reader>, Option<Arc<dyn Ingest>>)> {
        let wrong_call = |message: &str| Err(QueryError::Invalid(message.to_owned()).into());
        match (index, self.live) {
            (Location::Folder(path), true) => {
                let (index, rows) = (index.open_or_new().await?, self.rows.settings());
                let live = LiveIndex::open(&index, &Folder::new(path), rows, self.today).await?;
                Ok((live.reader.clone(), Some(Arc::new(live))))
            }
            (Location::Stack(_), true) => wrong_call(
                "--live is for a folder; a stack takes events from its source table, and is \
                 served live without the option",
            ),
            _ if self.rows != RowArgs::default() => {
                wrong_call("the options for rows apply to ingested events; add --live")
            }
            _ => Ok((Arc::new(index.open_or_new().await?.reader()), None)),
        }
    }
}

pub async fn run(args: Args) -> Result<()> {
    let opened = match &args.index {
        Some(index) => Some(args.open(index).await?),
        None => None,
    };
    let listener = server::bind(&args.listen).await?;
    let counts = match opened {
        Some((reader, ingest)) => {
            if let Err(error) = reader.view().await {
                warn(format_args!("{:#}", anyhow::Error::from(error)));
            }
            let scope = Box::new(|_: &_| Scope::Everything);
            Api { reader, max_response_bytes: MAX_RESPONSE_BYTES, scope, ingest }.into_router()
        }
        None => Router::new().fallback(async || {
            QueryError::NotBuilt("this server has only partition indexes; pass an INDEX".into())
        }),
    };
    let partitions = args.trust.indexes(args.partitions, CHECK_TIMEOUT, None);
    partitions.files().iter().for_each(|file| _ = file.current());
    server::run(listener, counts.merge(sparse_index_proxy::routes(partitions)), &args.patience)
        .await
}
