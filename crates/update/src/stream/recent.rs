//! A rotating bloom filter of the users that this process has seen.
//!
//! It proves nothing, as other processes see users too. It only lets a writer guess that a user has
//! no state yet, and skip reading it: the write is conditional, and fails if the guess was wrong.
//! A failed write costs more than many reads, so guesses are acted on only after a long run of them
//! would have been right.

use fastbloom::BloomFilter;

const FALSE_POSITIVES: f64 = 0.01;

pub(crate) struct RecentUsers {
    /// The one that is being filled, and the one before.
    filters: [BloomFilter; 2],
    users_per_filter: usize,
    users_in_first: usize,
    right_in_a_row: u64,
    trust_after: u64,
}

impl RecentUsers {
    pub fn new(users_per_filter: usize, trust_after: u64, seed: u64) -> RecentUsers {
        let filter = BloomFilter::with_false_pos(FALSE_POSITIVES)
            .seed(&seed.into())
            .expected_items(users_per_filter.max(1));
        RecentUsers {
            filters: [filter.clone(), filter],
            users_per_filter,
            users_in_first: 0,
            right_in_a_row: 0,
            trust_after,
        }
    }

    /// Remembers a user, and says whether they were certainly not remembered before.
    pub fn insert(&mut self, tenant: &str, user: &str) -> bool {
        let was_in_second = self.filters[1].contains(&(tenant, user));
        if self.filters[0].insert(&(tenant, user)) {
            return false;
        }
        self.users_in_first += 1;
        if self.users_in_first >= self.users_per_filter {
            self.filters.swap(0, 1);
            self.filters[0].clear();
            self.users_in_first = 0;
        }
        !was_in_second
    }

    /// Whether to skip the read for a user who was not remembered.
    pub fn is_trusted(&self) -> bool {
        self.right_in_a_row >= self.trust_after
    }

    /// Learns how many users who were not remembered had no state, and how many had one.
    pub fn score(&mut self, right: u64, wrong: u64) {
        self.right_in_a_row = if wrong > 0 { 0 } else { self.right_in_a_row + right };
    }
}
