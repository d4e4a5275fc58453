//! Brings a newly opened epoch up to date: its generation's waiting events, then the journal.

use std::{collections::BTreeMap, iter, sync::Arc};

use futures::{StreamExt, stream};
use sparse_index_core::raw::{self, RawEvent};
use sparse_index_generation::sha256;
use sparse_index_store::{
    Clock, Live, Store,
    live::{CLOCK_MARGIN, DeltaError, Epoch, Replayed, ReplayedPart},
};

use super::{
    Shared,
    applier::{Applier, Origin},
    journal,
};

/// A pass goes once through `users/`, in order. Its stretch of the journal ends at either limit.
const EVENTS_PER_PASS: usize = 100_000;
const BATCHES_PER_PASS: usize = 2_000;
/// A user takes two write units, so a step takes four seconds at the 1,000 a second of one key.
const USERS_PER_STEP: usize = 2_000;
const READS_AT_ONCE: usize = 32;
const CACHE_BYTES: u64 = 512 << 20;

/// The replay of one epoch. Several may run at once.
pub(crate) struct Replay {
    shared: Arc<Shared>,
    live: Live,
    applier: Applier,
    /// The checkpoint that the last step gave, and the rest of its pass.
    unfinished: Option<(Replayed, Pass)>,
    /// The key that the last pass through the journal ended with.
    through: Option<String>,
    /// How many events it has read from the journal.
    pub events: u64,
}

/// A tenant and one of its users.
type User = (String, String);

/// Events that were read together.
struct Pass {
    users: BTreeMap<User, Vec<RawEvent>>,
    /// The key of its last batch, unless it is of waiting events.
    through: Option<String>,
    /// The checkpoint after a given user.
    within: Box<dyn Fn(User) -> Replayed + Send + Sync>,
    /// The checkpoint after them all.
    after: Replayed,
}

impl Replay {
    /// The epoch must be open already, so that whatever the replay misses goes into it directly.
    pub async fn new(
        store: &Store,
        live: &Live,
        clock: Arc<dyn Clock>,
        epoch: Epoch,
    ) -> Result<Replay, DeltaError> {
        // Only the lengths of pauses are drawn from it.
        let seed = clock.now().as_nanosecond() as u64;
        let shared = Shared::new(store, live, clock, CACHE_BYTES, seed);
        let applier = Applier::open(shared.clone(), epoch).await?;
        Ok(Replay {
            shared,
            live: live.clone(),
            applier,
            unfinished: None,
            through: None,
            events: 0,
        })
    }

    /// For a journal that stores its batches in order: applies all that has come since the last call.
    pub async fn follow(&mut self) -> Result<(), DeltaError> {
        let resume = |through| Replayed::Journal { through, end: None, part: None };
        let mut done = self.through.clone().map_or(Replayed::Nothing, resume);
        while done != Replayed::Everything {
            done = self.step(&done).await?;
        }
        Ok(())
    }

    /// Applies some of what comes after `done`, and gives the next checkpoint.
    pub async fn step(&mut self, done: &Replayed) -> Result<Replayed, DeltaError> {
        let mut pass = match (self.unfinished.take(), done) {
            (Some((checkpoint, pass)), _) if checkpoint == *done => pass,
            (_, Replayed::Nothing) => self.read_waiting(0, None).await?,
            (_, Replayed::Waiting { files, user }) => {
                self.read_waiting(*files, user.as_ref()).await?
            }
            (_, Replayed::Journal { through, end, part }) => {
                self.read_journal(through, end, part.as_ref()).await?
            }
            (_, Replayed::Everything) => return Ok(Replayed::Everything),
        };
        let users = iter::from_fn(|| pass.users.pop_first()).take(USERS_PER_STEP);
        let events: Vec<_> = users.flat_map(|(_, events)| events).collect();
        let origin = if pass.through.is_some() { Origin::Journal } else { Origin::Waiting };
        self.applier.apply(&events, origin).await.map_err(|interrupted| interrupted.cause)?;
        self.events += pass.through.as_ref().map_or(0, |_| events.len() as u64);

        let Some(last) = events.last().filter(|_| !pass.users.is_empty()) else {
            self.through = pass.through;
            return Ok(pass.after);
        };
        let checkpoint = (pass.within)(user_of(last));
        self.unfinished = Some((checkpoint.clone(), pass));
        Ok(checkpoint)
    }

    async fn read_waiting(&self, files: usize, done: Option<&User>) -> Result<Pass, DeltaError> {
        let manifest = &self.applier.manifest;
        let mut events = Vec::new();
        if let Some(file) = manifest.waiting.get(files) {
            let lines =
                self.shared.generations.read(&manifest.summary.generation, &file.path).await?;
            let lines = lines.filter(|lines| sha256(lines) == file.sha256).ok_or_else(|| {
                DeltaError::Damaged(format!("{} is missing or fails its checksum", file.path))
            })?;
            events = raw::read(&file.path, &lines).map_err(DeltaError::Damaged)?;
        }
        Ok(Pass {
            users: users_after(done, events),
            through: None,
            within: Box::new(move |user| Replayed::Waiting { files, user: Some(user) }),
            after: match files + 1 < manifest.waiting.len() {
                true => Replayed::Waiting { files: files + 1, user: None },
                false => self.start_of_journal(),
            },
        })
    }

    fn start_of_journal(&self) -> Replayed {
        let (summary, epoch) = (&self.applier.manifest.summary, &self.applier.items.epoch);
        // Not from `opened_at`, since the write that opened it may have been delayed.
        let end = self.shared.clock.now().checked_add(CLOCK_MARGIN).ok();
        Replayed::Journal {
            through: journal::start(summary, &self.live.source, epoch.replay_from),
            end: self.live.source.stream.and(end).map(journal::prefix),
            part: None,
        }
    }

    /// A batch that has appeared within `done` since it was listed saw the epoch open.
    async fn read_journal(
        &self,
        through: &str,
        end: &Option<String>,
        done: Option<&ReplayedPart>,
    ) -> Result<Pass, DeltaError> {
        let mut keys = self.live.journal.list(through, BATCHES_PER_PASS).await?;
        keys.retain(|key| {
            end.as_ref().is_none_or(|end| key < end) && done.is_none_or(|part| *key <= part.batch)
        });
        let reads: Vec<_> = keys.iter().map(|key| self.read_batch(key)).collect();
        let mut reads = stream::iter(reads).buffered(READS_AT_ONCE);
        let (mut events, mut batches) = (Vec::new(), 0);
        while events.len() < EVENTS_PER_PASS
            && let Some(batch) = reads.next().await
        {
            events.extend(batch?);
            batches += 1;
        }

        let is_last = done.is_none() && batches == keys.len() && batches < BATCHES_PER_PASS;
        let batch = keys[..batches].last().or(done.map(|part| &part.batch));
        let batch = batch.map_or(through, String::as_str).to_owned();
        let (through, end) = (through.to_owned(), end.clone());
        Ok(Pass {
            users: users_after(done.map(|part| &part.user), events),
            through: Some(batch.clone()),
            after: match is_last {
                true => Replayed::Everything,
                false => Replayed::Journal { through: batch.clone(), end: end.clone(), part: None },
            },
            within: Box::new(move |user| Replayed::Journal {
                through: through.clone(),
                end: end.clone(),
                part: Some(ReplayedPart { user, batch: batch.clone() }),
            }),
        })
    }

    async fn read_batch(&self, key: &str) -> Result<Vec<RawEvent>, DeltaError> {
        let lines = self.live.journal.read(key).await?;
        let lines = lines.ok_or_else(|| format!("{key} has been deleted"));
        let events = lines.and_then(|lines| raw::read(key, &lines));
        events.map_err(|fault| DeltaError::Damaged(format!("the journal's {fault}")))
    }
}

fn user_of(event: &RawEvent) -> User {
    (event.tenant.clone(), event.user.clone())
}

/// The events of each user who comes after `done`.
fn users_after(done: Option<&User>, events: Vec<RawEvent>) -> BTreeMap<User, Vec<RawEvent>> {
    let mut users = BTreeMap::<User, Vec<RawEvent>>::new();
    for event in events {
        users.entry(user_of(&event)).or_default().push(event);
    }
    users.retain(|user, _| Some(user) > done);
    users
}
