//! Some of a shard's users, as a bit for each. The loops over words use the widest vector
//! instructions that the processor turns out to have.

use multiversion::multiversion;

use crate::event_set::bits;

#[derive(Clone, Debug)]
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    /// None of so many users.
    pub fn none(users: u32) -> Bits {
        Bits(vec![0; users.div_ceil(64) as usize])
    }

    pub fn all(users: u32) -> Bits {
        let last = (!users.is_multiple_of(64)).then(|| (1 << (users % 64)) - 1);
        Bits(std::iter::repeat_n(u64::MAX, users as usize / 64).chain(last).collect())
    }

    #[inline(always)]
    pub fn add(&mut self, user: u32) {
        self.0[user as usize / 64] |= 1 << (user % 64);
    }

    pub fn add_each(&mut self, users: &[u32]) {
        add_each(&mut self.0, users);
    }

    #[inline(always)]
    pub fn has(&self, user: u32) -> bool {
        self.0[user as usize / 64] >> (user % 64) & 1 != 0
    }

    /// `other` may be of fewer users.
    pub fn or(&mut self, other: &Bits) {
        combine(&mut self.0, &other.0, |own, other| own | other);
    }

    pub fn and(&mut self, other: &Bits) {
        combine(&mut self.0, &other.0, |own, other| own & other);
    }

    pub fn and_not(&mut self, other: &Bits) {
        combine(&mut self.0, &other.0, |own, other| own & !other);
    }

    pub fn count(&self) -> u64 {
        self.count_shared(self)
    }

    /// How many `other` has too.
    pub fn count_shared(&self, other: &Bits) -> u64 {
        count_shared(&self.0, &other.0)
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.0).flat_map(|(at, &word)| bits(word).map(move |bit| at * 64 + bit))
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}

#[multiversion(targets("x86_64+avx2+bmi2+popcnt"))]
fn add_each(words: &mut [u64], users: &[u32]) {
    for user in users {
        words[*user as usize / 64] |= 1 << (user % 64);
    }
}

#[multiversion(targets("x86_64+avx2+bmi2+popcnt"))]
fn combine<F: Fn(u64, u64) -> u64>(words: &mut [u64], others: &[u64], operator: F) {
    for (word, other) in words.iter_mut().zip(others) {
        *word = operator(*word, *other);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2+bmi2+popcnt"))]
fn count_shared(words: &[u64], others: &[u64]) -> u64 {
    let mut count = 0;
    for (word, other) in words.iter().zip(others) {
        count += u64::from((word & other).count_ones());
    }
    count
}

/// Some users, numbered anew from 0, so that a list with an entry for each is short.
pub(super) struct Ranked {
    pub users: Bits,
    /// How many come before each word, and after the last.
    before: Vec<u32>,
}

impl Ranked {
    pub fn new(users: Bits) -> Ranked {
        let sums = users.0.iter().scan(0, |sum, word| {
            *sum += word.count_ones();
            Some(*sum)
        });
        Ranked { before: [0].into_iter().chain(sums).collect(), users }
    }

    pub fn count(&self) -> usize {
        self.before[self.before.len() - 1] as usize
    }

    /// The new number of one of them.
    #[inline(always)]
    pub fn rank(&self, user: u32) -> usize {
        let earlier = self.users.0[user as usize / 64] & ((1 << (user % 64)) - 1);
        (self.before[user as usize / 64] + earlier.count_ones()) as usize
    }
}
