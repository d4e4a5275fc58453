//! Counts what happened, since a fault that never fires proves nothing.

use std::{fmt, ops::AddAssign};

macro_rules! sights {
    ($($name:ident: $meaning:literal,)*) => {
        /// Something that runs are meant to meet.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Seen {
            $(#[doc = $meaning] $name,)*
        }

        const ALL: &[(Seen, &str)] = &[$((Seen::$name, $meaning),)*];
    };
}

sights! {
    Call: "storage calls",
    Kill: "processes killed at a call",
    Timeout: "invocations that ran out of time",
    Stall: "calls that stalled",
    Throttle: "calls that were throttled",
    LostReply: "writes that succeeded and reported failure",
    LateWrite: "writes that landed after their caller had given up",
    FalseConflict: "conditional writes that lost to their own first attempt",
    Conflict: "commits that met another under way",
    LostRace: "commits whose condition failed",
    NameRace: "event ids that another writer took first",
    HalfSeen: "reads of a partition with half a transaction",
    TornRead: "reads that passed a position just before it was written",
    Duplicate: "batches delivered again",
    Reordered: "batches overtaken by later ones",
    PartialBatch: "batches acknowledged in part",
    Redrive: "batches given up and sent again at the end",
    ReadSaved: "reads that the bloom filter saved",
    WrongGuess: "users with a state whom the bloom filter had not seen",
    Waiting: "streamed events that waited for their day",
    CheckpointRead: "reads of a checkpoint",
    ItemExpired: "items removed by TTL",
    JournalExpired: "journal batches removed by expiry",
    Activation: "activations",
    Rollback: "rollbacks",
    Fold: "folds that stored a generation",
    Patch: "activations of a patch",
    Held: "folds that a rollback held back",
    Erasure: "erasures that took effect",
    EarlierRelease: "batches that an earlier release journalled",
    CatchUp: "epochs opened for a generation that was already active",
    StalePointer: "reads of a pointer that was out of date",
    ReplacedGeneration: "live answers from a generation that had been replaced",
    LiveAnswer: "live answers checked",
    InFlightAnswer: "live answers checked with events under way",
    AfterMidnight: "live answers on a later day than their build",
    StreamOnlyTenant: "live answers for a tenant that the build lacks",
    Dropped: "live answers that had to leave out a user whom the lake had dropped",
    Erased: "answers that had to leave out an erased user",
    LiveTimelines: "live answers from timelines checked",
    Bounded: "answers with bounds, for an event that both the lake and the stream had",
    Repeats: "answers from repeats checked",
    Paths: "answers from paths checked",
    Folded: "answers from a fold alone checked",
    Search: "searches of every stored byte for an erased id",
    BatchAnswer: "answers from the build alone checked",
    NoCompleteUntil: "answers not live because the build does not say where it ends",
    JournalTooShort: "answers not live because the journal does not reach the build",
    Expired: "answers not live because the epoch was about to expire",
    LacksDetails: "answers not live because an earlier release had read some events",
    Replaying: "answers not live because the stream came after the build",
}

/// How often each thing was [`Seen`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage([u64; ALL.len()]);

impl Coverage {
    /// What never happened.
    pub fn missing(&self) -> Vec<Seen> {
        ALL.iter().map(|&(seen, _)| seen).filter(|&seen| self.count(seen) == 0).collect()
    }

    /// How often it happened.
    pub fn count(&self, seen: Seen) -> u64 {
        self.0[seen as usize]
    }

    pub(crate) fn add(&mut self, seen: Seen, times: u64) {
        self.0[seen as usize] += times;
    }
}

impl Default for Coverage {
    fn default() -> Coverage {
        Coverage([0; ALL.len()])
    }
}

impl AddAssign for Coverage {
    fn add_assign(&mut self, other: Coverage) {
        ALL.iter().for_each(|&(seen, _)| self.add(seen, other.count(seen)));
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ALL.iter()
            .try_for_each(|&(seen, meaning)| writeln!(f, "{:>12}  {meaning}", self.count(seen)))
    }
}
