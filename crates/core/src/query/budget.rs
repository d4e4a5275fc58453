//! What answering may cost, in work and in memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::QueryError;

/// The steps that some requests may still take. A step is one look at a set or at a node of the
/// paths, and takes a few nanoseconds at most.
#[derive(Debug)]
pub struct Budget(AtomicUsize);

impl Budget {
    /// Allows so many steps.
    pub fn new(steps: usize) -> Budget {
        Budget(steps.into())
    }

    /// For a caller who is the only one to wait.
    pub fn unlimited() -> Budget {
        Budget::new(usize::MAX)
    }

    /// Ends the work, from any thread.
    pub fn cancel(&self) {
        self.0.store(0, Relaxed);
    }

    /// Takes the steps ahead, or refuses them.
    pub fn spend(&self, steps: usize) -> Result<(), QueryError> {
        let left = self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(steps));
        left.map(drop).map_err(|_| QueryError::TooMuchWork)
    }
}
