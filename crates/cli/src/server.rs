//! What `serve` and `proxy` share: a port, who may call, limits on clients, and an orderly stop.

use std::{
    fs,
    future::{Ready, ready},
    io,
    path::PathBuf,
    pin::pin,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use axum::{BoxError, Router, body::Body, extract::Request, middleware, serve::Listener};
use futures::StreamExt;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use sparse_index_core::query::QueryError;
use sparse_index_service::http::Guard;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream, lookup_host},
    signal,
    sync::Semaphore,
    time::timeout,
};
use tokio_io_timeout::TimeoutWriter;
use tower_http::timeout::DeadlineBody;

use crate::{durations, output::note};

/// How long requests in flight get after a signal to stop.
const DRAIN: Duration = Duration::from_secs(5);
/// Further clients wait to be accepted.
const MAX_CONNECTIONS: usize = 4_096;
/// What all bodies that are still arriving may hold together.
const MAX_ARRIVING_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
pub struct ClientLimits {
    /// Close a connection that is idle, sends a body or leaves its answer unread for so long
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = durations::positive)]
    client_timeout: Duration,
}

#[derive(clap::Args)]
pub struct Access {
    /// Callers need a bearer token of this file, whose lines are like
    /// {"token": "...", "tenants": ["a"], "ingest": true}
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// Something in front of it decides who gets through, so it needs no tokens beyond loopback
    #[arg(long, conflicts_with = "tokens")]
    guarded_elsewhere: bool,
}

impl Access {
    /// The guard of a server at `address`, unless that would let anyone in.
    pub async fn guard(&self, address: &str) -> Result<Guard> {
        if let Some(file) = &self.tokens {
            let text = fs::read_to_string(file).map_err(|error| error.to_string());
            let tokens = text.and_then(|text| text.trim_start_matches('\u{feff}').parse());
            return tokens
                .map(Guard::Tokens)
                .map_err(|cause| anyhow!("--tokens {}: {cause}", file.display()));
        }
        let mut addresses = lookup_host(address).await.with_context(|| cannot_listen(address))?;
        match self.guarded_elsewhere {
            true => Ok(Guard::Elsewhere),
            false if addresses.all(|it| it.ip().to_canonical().is_loopback()) => Ok(Guard::Loopback),
            false => Err(QueryError::Invalid(format!(
                "on {address}, anyone who reaches this machine could call it; pass --tokens FILE, or \
                 --guarded-elsewhere if something in front of it decides who gets through"
            ))
            .into()),
        }
    }
}

fn cannot_listen(address: &str) -> String {
    format!("could not listen on {address}; pass another --listen")
}

/// Connections wait from now until [`run`].
pub async fn bind(address: &str, scheme: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await.with_context(|| cannot_listen(address))?;
    note(format_args!("listening on {scheme}://{}", listener.local_addr()?));
    Ok(listener)
}

/// A connection that needs no handshake.
pub fn plain(socket: TcpStream) -> Ready<io::Result<TcpStream>> {
    ready(Ok(socket))
}

/// After a signal to stop, it serves on until `drained`, or until a second signal.
pub async fn run<S, Shaken>(
    mut listener: TcpListener,
    router: Router,
    limits: &ClientLimits,
    handshake: impl Fn(TcpStream) -> Shaken,
    drained: impl Future<Output = ()>,
) -> Result<()>
where
    S: AsyncRead + AsyncWrite + Send + 'static,
    Shaken: Future<Output = io::Result<S>> + Send + 'static,
{
    let (patience, room) = (limits.client_timeout, Arc::new(Semaphore::new(MAX_ARRIVING_BYTES)));
    let router = router.layer(middleware::map_request(move |request: Request| {
        ready(request.map(|body| bounded(body, patience, room.clone())))
    }));
    let mut http = http1::Builder::new();
    // This also runs while a connection waits for its next request.
    http.timer(TokioTimer::new()).header_read_timeout(patience);

    let (places, open) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new());
    let mut stop = pin!(async {
        stop_signal().await;
        tokio::select! { () = drained => {}, () = stop_signal() => {} }
    });
    loop {
        let accept =
            async { (places.clone().acquire_owned().await, Listener::accept(&mut listener).await) };
        let (place, (socket, _)) = tokio::select! {
            accepted = accept => accepted,
            () = &mut stop => break,
        };
        // Nagle's algorithm would hold small answers back; without the option they are only slower.
        _ = socket.set_nodelay(true);
        let (shaken, http, watcher) =
            (timeout(patience, handshake(socket)), http.clone(), open.watcher());
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(async move {
            let Ok(Ok(socket)) = shaken.await else { return };
            let mut socket = TimeoutWriter::new(socket);
            socket.set_timeout(Some(patience));
            let served =
                watcher.watch(http.serve_connection(TokioIo::new(Box::pin(socket)), service));
            drop((served.await, place));
        });
    }
    drop(listener);
    _ = timeout(DRAIN, open.shutdown()).await;
    Ok(())
}

/// Fails a body that is too slow, or for which `room` has no more bytes.
fn bounded(body: Body, patience: Duration, room: Arc<Semaphore>) -> Body {
    let mut held = Vec::new();
    let chunks = Body::new(DeadlineBody::new(patience, body)).into_data_stream();
    Body::from_stream(chunks.map(move |chunk| {
        let chunk = chunk?;
        let taken = room.clone().try_acquire_many_owned(chunk.len().try_into()?);
        held.push(taken.map_err(|_| "the server is receiving too many others")?);
        Ok::<_, BoxError>(chunk)
    }))
}

/// Where a handler cannot be installed, the signal ends the process by itself.
async fn stop_signal() {
    #[cfg(unix)]
    let terminate =
        async { signal::unix::signal(signal::unix::SignalKind::terminate()).ok()?.recv().await };
    #[cfg(not(unix))]
    let terminate = ready(None::<()>);
    tokio::select! {
        Ok(()) = signal::ctrl_c() => {}
        Some(()) = terminate => {}
        else => std::future::pending().await,
    }
}
