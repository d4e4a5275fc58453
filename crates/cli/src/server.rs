//! What `serve` and `proxy` share: a port, limits on clients, and an orderly stop.

use std::{pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{BoxError, Router, body::Body, extract::Request, middleware, serve::Listener};
use futures::StreamExt;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, signal, sync::Semaphore, time::timeout};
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

/// Connections wait from now until [`run`].
pub async fn bind(address: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    let listener = listener
        .with_context(|| format!("could not listen on {address}; pass another --listen"))?;
    note(format_args!("listening on http://{}", listener.local_addr()?));
    Ok(listener)
}

pub async fn run(mut listener: TcpListener, router: Router, limits: &ClientLimits) -> Result<()> {
    let (patience, room) = (limits.client_timeout, Arc::new(Semaphore::new(MAX_ARRIVING_BYTES)));
    let router = router.layer(middleware::map_request(move |request: Request| {
        std::future::ready(request.map(|body| bounded(body, patience, room.clone())))
    }));
    let mut http = http1::Builder::new();
    // This also runs while a connection waits for its next request.
    http.timer(TokioTimer::new()).header_read_timeout(patience);

    let (places, open) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new());
    let mut stop = pin!(stop_signal());
    loop {
        let accept =
            async { (places.clone().acquire_owned().await, Listener::accept(&mut listener).await) };
        let (place, (socket, _)) = tokio::select! {
            accepted = accept => accepted,
            () = &mut stop => break,
        };
        // Nagle's algorithm would hold small answers back; without the option they are only slower.
        _ = socket.set_nodelay(true);
        let mut socket = TimeoutWriter::new(socket);
        socket.set_timeout(Some(patience));
        let service = TowerToHyperService::new(router.clone());
        let served = open.watch(http.serve_connection(TokioIo::new(Box::pin(socket)), service));
        tokio::spawn(async move { drop((served.await, place)) });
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
    let terminate = std::future::ready(None::<()>);
    tokio::select! {
        Ok(()) = signal::ctrl_c() => {}
        Some(()) = terminate => {}
        else => std::future::pending().await,
    }
}
