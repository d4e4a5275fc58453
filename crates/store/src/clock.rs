use jiff::{Timestamp, tz::TimeZone};
use sparse_index_core::Day;

/// The time, passed in so that tests can drive it.
pub trait Clock: Send + Sync {
    /// The current time.
    fn now(&self) -> Timestamp;

    /// The current day in `zone`.
    fn today(&self, zone: &TimeZone) -> Day {
        zone.to_datetime(self.now()).date().into()
    }
}

/// The operating system's clock.
#[derive(Clone, Copy, Debug)]
pub struct SystemClock;

impl Clock for SystemClock {
    #[expect(clippy::disallowed_methods, reason = "the one place that reads the real clock")]
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}
