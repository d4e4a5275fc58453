//! The one thread that writes the journal.
//!
//! Queries never wait for its disk, and a caller who hangs up cannot stop it halfway. All bodies that
//! are queued become one batch, so they share a sync, and a crash keeps each whole or not at all.

use std::{fs::File, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use sparse_index_core::{StoreError, error_chain, raw};
use sparse_index_local::MemoryDeltas;
use sparse_index_service::{http::Ingested, query::Reader};
use sparse_index_store::{Journal, Result};
use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot},
};

use super::{Body, keeper::Keeper, on_own_thread};
use crate::stream::{Gate, journal, rejected_lines};

const QUEUE: usize = 64;

type Task = (Body, oneshot::Sender<Result<Ingested>>);

/// The way to the thread, which ends when this is dropped.
pub(super) struct Writer {
    tasks: mpsc::Sender<Task>,
    /// For other work that must not hold up queries.
    pub runtime: Handle,
}

impl Writer {
    /// `sole` keeps other servers out of the journal.
    pub fn start(keeper: Arc<Keeper>, reader: Arc<Reader>, sole: File) -> Result<Writer> {
        let (store, clock) = (&keeper.follower.store, keeper.follower.clock.clone());
        let gate = Gate::new(store, Arc::<MemoryDeltas>::default(), clock, SignedDuration::ZERO);
        let last = keeper.journal.last_key()?.and_then(|key| journal::time_of(&key));
        let worker = Worker {
            keeper,
            reader,
            gate,
            last: last.unwrap_or(Timestamp::UNIX_EPOCH),
            _sole: sole,
        };
        let (tasks, queue) = mpsc::channel(QUEUE);
        on_own_thread("writer", worker.work(queue)).map(|runtime| Writer { tasks, runtime })
    }

    /// Returns once the body is durable, and its events count.
    pub async fn store(&self, body: Body) -> Result<Ingested> {
        let (reply, outcome) = oneshot::channel();
        // A task that cannot be sent is dropped, and its reply with it.
        _ = self.tasks.send((body, reply)).await;
        let stopped =
            |_| StoreError::new("reach the writer", "it has stopped; start the server again");
        outcome.await.map_err(stopped)?
    }
}

struct Worker {
    keeper: Arc<Keeper>,
    reader: Arc<Reader>,
    gate: Gate,
    /// The time in the last key.
    last: Timestamp,
    _sole: File,
}

impl Worker {
    async fn work(mut self, mut queue: mpsc::Receiver<Task>) {
        let mut tasks = Vec::new();
        while queue.recv_many(&mut tasks, QUEUE).await > 0 {
            let (mut bodies, replies): (Vec<_>, Vec<_>) = tasks.drain(..).unzip();
            let outcome = self.store(&mut bodies).await.map_err(|error| error_chain(&error));
            for (body, reply) in bodies.into_iter().zip(replies) {
                let outcome = outcome.clone().map(|()| body.reply);
                _ = reply.send(outcome.map_err(|cause| StoreError::new("store the events", cause)));
            }
        }
    }

    async fn store(&mut self, bodies: &mut [Body]) -> Result<()> {
        let Keeper { journal, follower, .. } = &*self.keeper;
        // An erasure holds this from its sweep of the journal until the gate can know of it.
        let lock = journal.lock()?;
        let (now, mut events, mut rejected) = (follower.clock.now(), Vec::new(), Vec::new());
        for body in bodies {
            let verdicts = self.gate.judge(&body.events).await?;
            events.extend(
                body.take(verdicts)
                    .into_iter()
                    .map(|it| raw::RawEvent { arrived: Some(now), ..it }),
            );
            rejected.append(&mut body.rejected);
        }
        self.last = now.max(self.last + SignedDuration::from_millis(1));
        let key = |suffix| journal::key(self.last, fastrand::u64(..), suffix);
        if !rejected.is_empty() {
            journal.set_aside(&key(raw::PLAIN_SUFFIX), rejected_lines(&rejected)?.into()).await?;
        }
        if !events.is_empty() {
            let batch =
                raw::to_batch(&events).map_err(|it| StoreError::new("write a batch", it))?;
            journal.append(&key(raw::BATCH_SUFFIX), batch.into()).await?;
        }
        drop((lock, events));
        follower.advance().await?;
        self.reader.tell().await
    }
}
