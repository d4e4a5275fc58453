use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use sparse_index_store::Clock;

/// Where a [`ManualClock`] starts: noon on 2026-06-30, UTC.
pub const START: Timestamp = Timestamp::constant(1_782_820_800, 0);

/// A clock that moves only when told.
#[derive(Debug)]
pub struct ManualClock(Mutex<Timestamp>);

impl ManualClock {
    /// A clock at [`START`].
    pub fn new() -> Arc<ManualClock> {
        Arc::new(ManualClock(Mutex::new(START)))
    }

    /// Moves the time on, or back.
    pub fn advance(&self, by: SignedDuration) {
        *self.0.lock().unwrap() += by;
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        *self.0.lock().unwrap()
    }
}
