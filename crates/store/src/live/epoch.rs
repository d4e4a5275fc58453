//! The part of the control state that says which generations take streamed events.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sparse_index_core::{Day, GenerationId, erased::Erasure, manifest::Summary};

use crate::control::{Slot, is_zero};

/// How far the clocks of the source, the builder and the functions may be apart.
pub const CLOCK_MARGIN: SignedDuration = SignedDuration::from_mins(5);

/// How long an epoch still takes events after it is known to have been replaced.
pub const GRACE: SignedDuration = SignedDuration::from_mins(2);

/// A reader trusts a delta only if it saw the epoch serving less than this before the read ended.
/// The rest of the [`GRACE`] allows for the clocks of the functions.
pub const MAX_READER_AGE: SignedDuration = SignedDuration::from_mins(1);

/// How long before anything expires it is no longer relied on.
const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_hours(1);

/// One opening of one generation to streamed events. It is never opened again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Epoch {
    /// Begins the keys of its items. It has no colon.
    pub id: String,
    /// What its deltas are added to.
    pub generation: GenerationId,
    /// The [`Slot::load`] that it was opened for.
    pub load: u64,
    /// If it keeps deltas: the logs of each tenant.
    pub lanes: u8,
    /// If it keeps rows instead, as it does for timelines: the logs that all tenants share.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub logs: u8,
    /// The users whose events it leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erasure: Option<Erasure>,
    /// When it was opened.
    pub opened_at: Timestamp,
    /// The index's day at that time. Events that were waiting for it, or an earlier one, count.
    pub opened_on: Day,
    /// Events that reached the source before this are the build's business.
    pub replay_from: Option<Timestamp>,
    /// When its items may be removed.
    pub expires_at: Option<Timestamp>,
}

impl Epoch {
    /// Whether it was opened for `slot`.
    pub fn is_for(&self, slot: &Slot) -> bool {
        self.load == slot.load && self.generation == *slot.generation()
    }

    /// Whether its items are so close to their expiry that readers leave them alone.
    pub fn is_expiring(&self, now: Timestamp) -> bool {
        self.expires_within(EXPIRY_MARGIN, now)
    }

    fn expires_within(&self, margin: SignedDuration, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|expiry| expiry.duration_since(now) <= margin)
    }
}

/// The epochs of an index that has a journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Liveness {
    /// The [`Source::id`](crate::store::Source::id) that all of this holds for.
    pub source: String,
    /// `None` if the journal holds all that any build lacks.
    pub coverage: Option<Coverage>,
    /// The epoch that readers add.
    pub serving: Option<Epoch>,
    /// The epoch that the journal is being replayed into.
    pub opening: Option<Opening>,
    /// Epochs that a slow reader may still be adding.
    pub closing: Vec<Closing>,
    /// The last replay that had to be given up.
    pub failure: Option<Failure>,
}

/// How far back a journal reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// It has had every event that reached the source since this moment.
    pub since: Timestamp,
    /// It keeps them for this long.
    pub retention: SignedDuration,
}

/// An epoch that takes events, but is not served yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    /// Which one.
    pub epoch: Epoch,
    /// The job that waits for it, or `None` if it is for a slot that is active already.
    pub job: Option<u64>,
    /// The last checkpoint of its replay.
    pub replayed: Replayed,
}

/// How far a replay has come. Later stages are greater.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replayed {
    /// The generation's own waiting events come first.
    Nothing,
    /// Some of those.
    Waiting {
        /// The files of them that are done.
        files: usize,
        /// In the next file, the events up to this tenant and user are done too.
        user: Option<(String, String)>,
    },
    /// Some of the journal.
    Journal {
        /// The keys up to and including this one.
        through: String,
        /// The batches from this key on saw the epoch open. Without such an end, a busy stream
        /// could outrun its replay.
        end: Option<String>,
        /// What is done of the batches after `through`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        part: Option<ReplayedPart>,
    },
    /// All that was journalled before the epoch opened.
    Everything,
}

/// Some users' events in a stretch of the journal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReplayedPart {
    /// The last tenant and user.
    pub user: (String, String),
    /// The key of the last batch.
    pub batch: String,
}

/// An epoch that has been replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closing {
    /// Which one.
    pub epoch: Epoch,
    /// Set by a later write than the one that replaced it, since that one may have been delayed.
    pub close_at: Option<Timestamp>,
}

/// Why a load has no epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The [`Slot::load`].
    pub load: u64,
    /// What could not be read.
    pub cause: String,
}

/// Why an answer that should be live is not.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotLive {
    /// Nothing says where the build ends and the journal must begin.
    #[error("the generation does not say until when it is complete; build with --complete-until")]
    NoCompleteUntil,
    /// Events may lie between the build and the journal.
    #[error(
        "the generation is complete until {complete_until:.0}, but the journal only reaches back \
         to {reach:.0}; build again from newer events"
    )]
    JournalTooShort {
        /// Where the build ends.
        complete_until: Timestamp,
        /// Where the journal begins.
        reach: Timestamp,
    },
    /// The epoch is on its way.
    #[error("the journal has not been replayed onto the generation yet; this passes by itself")]
    Replaying,
    /// The epoch is about to lose items.
    #[error("the streamed events since the generation are about to expire; build again")]
    Expired,
    /// The journal or the delta is not what was written, or is past a limit.
    #[error("the streamed events cannot be trusted: {0}; build again, or activate again")]
    Untrusted(String),
    /// The reader cannot hold what it takes.
    #[error(
        "the streamed events need more memory than the reader has; this passes with the next fold \
         or build, and a stack's queryMemoryMb raises the limit"
    )]
    TooLarge,
    /// Of all but plain counts.
    #[error(
        "only plain counts of windows that end today are live without timelines; build in full, \
         without --sets-only"
    )]
    NoTimelines,
    /// Of the same.
    #[error(
        "the timelines lack streamed events, which an earlier release read or which were read \
         without a property, value or order that the index keeps; map those in the stream, and \
         build in full with a later --complete-until"
    )]
    LacksDetails,
}

impl Liveness {
    /// With no epoch yet.
    pub fn new(source: String, coverage: Option<Coverage>) -> Liveness {
        Liveness {
            source,
            coverage,
            serving: None,
            opening: None,
            closing: Vec::new(),
            failure: None,
        }
    }

    /// The epoch whose deltas complete `slot`.
    pub fn epoch_for(&self, slot: &Slot, now: Timestamp) -> Result<&Epoch, NotLive> {
        match self.serving.as_ref().filter(|epoch| epoch.is_for(slot)) {
            Some(epoch) if epoch.is_expiring(now) => Err(NotLive::Expired),
            Some(epoch) => Ok(epoch),
            None => match self.failure.as_ref().filter(|failure| failure.load == slot.load) {
                Some(failure) => Err(NotLive::Untrusted(failure.cause.clone())),
                None => self.replay_start(&slot.summary, now).and(Err(NotLive::Replaying)),
            },
        }
    }

    /// The [`Epoch::replay_from`] of a generation, if the journal has all that the generation lacks.
    pub fn replay_start(
        &self,
        summary: &Summary,
        now: Timestamp,
    ) -> Result<Option<Timestamp>, NotLive> {
        let complete_until = summary.vouched_until();
        if let Some(Coverage { since, retention }) = self.coverage {
            let built_until = complete_until.ok_or(NotLive::NoCompleteUntil)?;
            let complete_until =
                built_until.max(summary.folded_until(&self.source).unwrap_or(built_until));
            let kept_since = now.checked_sub(retention - EXPIRY_MARGIN).unwrap_or(Timestamp::MIN);
            let reach = since.max(kept_since);
            if complete_until < reach {
                return Err(NotLive::JournalTooShort { complete_until, reach });
            }
        }
        Ok(complete_until.and_then(|until| until.checked_sub(CLOCK_MARGIN).ok()))
    }

    /// Every epoch that is not closed, whether or not it still takes events.
    pub fn epochs(&self) -> impl Iterator<Item = &Epoch> {
        let opening = self.opening.iter().map(|opening| &opening.epoch);
        self.serving.iter().chain(opening).chain(self.closing.iter().map(|closing| &closing.epoch))
    }

    /// The epochs that a batch of events must go into.
    pub fn open_epochs(&self, now: Timestamp) -> impl Iterator<Item = &Epoch> {
        let has_closed = move |epoch: &Epoch| {
            let closing = self.closing.iter().find(|closing| closing.epoch.id == epoch.id);
            closing.and_then(|closing| closing.close_at).is_some_and(|at| at <= now)
        };
        self.epochs().filter(move |epoch| {
            !has_closed(epoch) && !epoch.expires_within(EXPIRY_MARGIN / 2, now)
        })
    }
}
