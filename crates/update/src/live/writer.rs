//! The one thread that writes the journal and the deltas.
//!
//! Queries never wait for its disk, and a caller who hangs up cannot stop it halfway. It syncs
//! between bodies only, once for all that were queued, so a crash keeps each whole or not at all.

use std::{sync::Arc, thread, time::Duration};

use sparse_index_core::{GenerationId, StoreError, error_chain};
use sparse_index_local::LiveFile;
use sparse_index_store::{
    Clock, Live, Result, Store,
    control::ControlState,
    live::{DeltaError, Epoch, Liveness, NotLive},
};
use tokio::{
    runtime,
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::Body;
use crate::{
    activation::{DEFAULT_MAX_SHRINK_PERCENT, Run},
    stream::{Stream, StreamOptions},
};

const QUEUE: usize = 64;
/// How often an idle server looks for a new generation, and for epochs to close.
const TICK: Duration = Duration::from_secs(1);
/// How many activations in a row may overtake their replay.
const MAX_CATCH_UPS: usize = 10;

type Reply<T> = oneshot::Sender<Result<T>>;

enum Task {
    Store(Body, Reply<()>),
    CatchUp(Reply<ControlState>),
}

/// The way to the thread, which ends when the last clone is dropped.
#[derive(Clone)]
pub(super) struct Writer {
    tasks: mpsc::Sender<Task>,
    source: String,
    clock: Arc<dyn Clock>,
}

impl Writer {
    /// `store` is attached to `file`.
    pub async fn start(
        file: Arc<LiveFile>,
        store: Store,
        clock: Arc<dyn Clock>,
        cache_bytes: u64,
    ) -> Result<Writer> {
        let live = file.live();
        let run = Run {
            store,
            clock: clock.clone(),
            owner: "serve".to_owned(),
            deadline: None,
            max_shrink_percent: DEFAULT_MAX_SHRINK_PERCENT,
        };
        let (source, stream) = (live.source.id.clone(), new_stream(&run, &live, cache_bytes));
        let worker = Worker { file, source, stream, run, cache_bytes, trimmed_for: None };
        worker.retire_stale_epochs().await?;

        let (tasks, queue) = mpsc::channel(QUEUE);
        let failed = |error| StoreError::new("start the writer", error);
        let runtime =
            runtime::Builder::new_current_thread().enable_time().build().map_err(failed)?;
        let thread = thread::Builder::new().name("writer".to_owned());
        thread.spawn(move || runtime.block_on(worker.work(queue))).map_err(failed)?;
        Ok(Writer { tasks, source: live.source.id, clock })
    }

    /// Returns once the body is durable, and its events count.
    pub async fn store(&self, body: Body) -> Result<()> {
        self.ask(|reply| Task::Store(body, reply)).await
    }

    /// `state`, or, if its active generation lacks its streamed events, a later one that does not.
    pub async fn caught_up(&self, state: ControlState) -> Result<ControlState> {
        match is_caught_up(&state, &self.source, &*self.clock) {
            true => Ok(state),
            false => self.ask(Task::CatchUp).await,
        }
    }

    async fn ask<T>(&self, task: impl FnOnce(Reply<T>) -> Task) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        // A task that cannot be sent is dropped, and its reply with it.
        _ = self.tasks.send(task(reply)).await;
        let stopped =
            |_| StoreError::new("reach the writer", "it has stopped; start the server again");
        outcome.await.map_err(stopped)?
    }
}

struct Worker {
    file: Arc<LiveFile>,
    source: String,
    stream: Stream,
    run: Run,
    cache_bytes: u64,
    /// The active generation when the journal was last trimmed.
    trimmed_for: Option<GenerationId>,
}

fn new_stream(run: &Run, live: &Live, cache_bytes: u64) -> Stream {
    let options = StreamOptions::new(cache_bytes, fastrand::u64(..));
    Stream::new(&run.store, live, run.clock.clone(), options)
}

impl Worker {
    /// On another day, other events are waiting. And an epoch with no items either is cheap to
    /// replay, or has lost them to a file that was restored from a backup.
    async fn retire_stale_epochs(&self) -> Result<()> {
        let Some(active) = self.run.store.control.read().await?.active else { return Ok(()) };
        let today = active.summary.zone().ok().map(|zone| self.run.clock.today(&zone));
        let stored = self.file.epochs()?;
        self.run.retire(|epoch| Some(epoch.opened_on) != today || !stored.contains(&epoch.id)).await
    }

    async fn work(mut self, mut queue: mpsc::Receiver<Task>) {
        let mut tasks = Vec::new();
        while timeout(TICK, queue.recv_many(&mut tasks, QUEUE)).await != Ok(0) {
            let (mut stored, mut readers) = (Vec::new(), Vec::new());
            for task in tasks.drain(..) {
                match task {
                    Task::Store(body, reply) => match self.store_whole(body).await {
                        Ok(()) => stored.push(reply),
                        Err(error) => _ = reply.send(Err(error)),
                    },
                    Task::CatchUp(reply) => readers.push(reply),
                }
            }
            reply_to_all(stored, "store the events", self.file.sync());
            // A failure that no one is waiting for is met again by the next reader.
            reply_to_all(readers, "replay the journal", self.catch_up().await);
            if let Err(error) = self.trim_journal().await {
                tracing::warn!("the journal was not trimmed: {}", error_chain(&error));
            }
        }
    }

    /// Leaves nothing of a body that it refuses.
    async fn store_whole(&mut self, body: Body) -> Result<()> {
        let mark = self.file.mark()?;
        let stored = self.store(body).await;
        if stored.is_err() {
            // The stream remembers what it wrote.
            self.stream = new_stream(&self.run, &self.file.live(), self.cache_bytes);
            self.file.undo(mark)?;
        }
        stored
    }

    /// Tries once for each active generation, since only an activation removes older ones.
    async fn trim_journal(&mut self) -> Result<()> {
        let Ok(state) = self.run.store.control.read().await else { return Ok(()) };
        let active = state.active.map(|slot| slot.summary.generation);
        if std::mem::replace(&mut self.trimmed_for, active) == self.trimmed_for {
            return Ok(());
        }
        self.run.give_up_old_batches().await?.map_or(Ok(()), |key| self.file.trim_journal(&key))
    }

    async fn store(&self, Body { mut events, rejected }: Body) -> Result<()> {
        let now = self.run.clock.now();
        events.iter_mut().for_each(|event| event.arrived = Some(now));
        self.stream.set_aside(&rejected).await?;
        match self.stream.ingest(&events).await.map_err(|interrupted| interrupted.cause) {
            Ok(_) => Ok(()),
            Err(DeltaError::Store(error)) => Err(error),
            Err(DeltaError::Damaged(cause)) => {
                Err(StoreError::new(format!("add the events: {cause}; build again"), cause))
            }
        }
    }

    async fn catch_up(&self) -> Result<ControlState> {
        let control = &self.run.store.control;
        let is_done = |state: &_| is_caught_up(state, &self.source, &*self.run.clock);
        let state = control.read().await?;
        if is_done(&state) && state.live.as_ref().is_none_or(|live| live.closing.is_empty()) {
            return self.remove_closed_epochs(state);
        }
        for _ in 0..MAX_CATCH_UPS {
            self.run.catch_up().await?;
            let state = control.read().await?;
            if is_done(&state) {
                return self.remove_closed_epochs(state);
            }
        }
        Err(StoreError::new("catch up", "the active generation kept changing"))
    }

    /// Only this thread opens epochs, so `state` has all that are open, however old it is.
    fn remove_closed_epochs(&self, state: ControlState) -> Result<ControlState> {
        let open: Vec<&Epoch> = state.live.iter().flat_map(Liveness::epochs).collect();
        for id in self.file.epochs()? {
            if open.iter().all(|epoch| epoch.id != id) {
                self.file.remove_epoch(&id)?;
            }
        }
        Ok(state)
    }
}

/// Whether the active generation is live, or has a lasting reason not to be.
fn is_caught_up(state: &ControlState, source: &str, clock: &dyn Clock) -> bool {
    let live = state.live.as_ref().filter(|live| live.source == source);
    state.active.as_ref().is_none_or(|slot| {
        live.is_some_and(|live| live.epoch_for(slot, clock.now()) != Err(NotLive::Replaying))
    })
}

fn reply_to_all<T: Clone>(replies: Vec<Reply<T>>, action: &str, outcome: Result<T>) {
    let outcome = outcome.map_err(|error| error_chain(&error));
    for reply in replies {
        _ = reply.send(outcome.clone().map_err(|cause| StoreError::new(action, cause)));
    }
}
