//! Mistakes made on purpose, to show that the simulation would notice them. Each is made around the
//! product, in its storage or its input, so the product has no switch for any.

mod storage;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Mutex,
};

use sparse_index_core::{
    GenerationId, IdKind, Identity,
    raw::{RawDetails, RawEvent},
};
use sparse_index_store::control::ControlState;
use sparse_index_testkit::Build;
pub use storage::Planted;

use crate::world::World;

/// A breach of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plant {
    /// A user whose state was not read is written without a condition.
    TrustBloomFilter,
    /// A writer reads which epochs are open, and then journals its batch.
    ReadControlFirst,
    /// An activation replays nothing.
    SkipReplay,
    /// Users' states are one write, and their delta the next.
    SplitCommit,
    /// A build is taken to be complete until it began.
    GuessCompleteUntil,
    /// The journal is taken to reach back before the stream was turned on.
    OverstateJournal,
    /// A writer counts an event that is dated after today.
    CountFutureEvents,
    /// A build drops the events after its as-of day.
    DropWaitingEvents,
    /// The journal keeps days instead of times.
    JournalDays,
    /// A writer is not told when a record reached the source.
    IgnoreArrival,
    /// A close is aimed at a generation, and so also hits it after a rollback has reopened it.
    CloseByGeneration,
    /// Writers leave an epoch as soon as it has been replaced.
    SkipGracePeriod,
    /// Users' states expire before the rest of their epoch.
    ExpireStatesEarly,
    /// Readers take the epoch from the pointer.
    FollowPointer,
    /// A checkpoint removes the entries before it.
    TrimLog,
    /// An entry of a shared log is written without a condition.
    OverwriteEntry,
    /// An event gets a new identity at each delivery.
    ForgetIdentity,
    /// An event that an earlier release read is taken to have no properties.
    InventDetails,
    /// A fold misses some batches.
    SkipBatches,
    /// Nothing holds folds back after a rollback.
    IgnoreHold,
    /// Writers do not look at the list of erased users.
    IgnoreErasure,
    /// No generation is ever removed.
    KeepOldGenerations,
}

/// A run's plant.
pub struct Planting {
    pub plant: Plant,
    /// What a pointer to each load would say, if it held the whole control state.
    pointers: Mutex<BTreeMap<u64, ControlState>>,
    /// The generations that writers have seen closing.
    closed: Mutex<BTreeSet<GenerationId>>,
}

impl Planting {
    pub fn new(plant: Plant) -> Planting {
        Planting { plant, pointers: Mutex::default(), closed: Mutex::default() }
    }
}

/// The generation that the builder uploads.
pub fn in_build(world: &World, mut build: Build) -> Build {
    if world.has_plant(Plant::GuessCompleteUntil) {
        build.manifest.summary.complete_until = Some(build.id().started());
    }
    if world.has_plant(Plant::DropWaitingEvents) {
        build.manifest.waiting.clear();
    }
    build
}

/// The event that a writer is given.
pub fn in_event(world: &World, mut event: RawEvent) -> RawEvent {
    event.arrived.take_if(|_| world.has_plant(Plant::IgnoreArrival));
    if let Some(details) = event.details.as_mut().filter(|_| world.has_plant(Plant::ForgetIdentity))
    {
        details.id = Identity::new(IdKind::Place, world.dice.seed());
    }
    if world.has_plant(Plant::InventDetails) {
        let properties = [("record".to_owned(), String::new())].into();
        event.details.get_or_insert(RawDetails { properties, ..RawDetails::default() });
    }
    event
}
