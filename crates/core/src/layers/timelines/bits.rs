//! Some of a shard's users, as a bit for each. The loops over words use the widest vector
//! instructions that the processor turns out to have.

use std::borrow::Cow;

use multiversion::multiversion;

use crate::event_set::bits;

/// Sorting so many users takes about as long as one pass over the words of a shard.
const MAX_LISTED: usize = 64;

#[derive(Clone, Debug)]
pub(crate) enum Bits {
    Words(Vec<u64>),
    /// Most groups of one day have only a few users. These are in order, and `of` so many.
    Listed {
        users: Vec<u32>,
        of: u32,
    },
}

impl Bits {
    /// None of so many users.
    pub fn none(users: u32) -> Bits {
        Bits::Words(vec![0; users.div_ceil(64) as usize])
    }

    pub fn all(users: u32) -> Bits {
        let last = (!users.is_multiple_of(64)).then(|| (1 << (users % 64)) - 1);
        Bits::Words(std::iter::repeat_n(u64::MAX, users as usize / 64).chain(last).collect())
    }

    /// These, which may repeat, `of` so many.
    pub fn with(users: &[u32], of: u32) -> Bits {
        if users.len() > MAX_LISTED {
            return Bits::Words(words_with(users, of));
        }
        let mut users = users.to_vec();
        users.sort_unstable();
        users.dedup();
        Bits::Listed { users, of }
    }

    fn words(&self) -> Cow<'_, [u64]> {
        match self {
            Bits::Words(words) => words.into(),
            Bits::Listed { users, of } => words_with(users, *of).into(),
        }
    }

    #[inline(always)]
    fn words_mut(&mut self) -> &mut [u64] {
        if let Bits::Listed { users, of } = self {
            *self = Bits::Words(words_with(users, *of));
        }
        if let Bits::Words(words) = self { words } else { &mut [] }
    }

    #[inline(always)]
    pub fn add(&mut self, user: u32) {
        self.words_mut()[user as usize / 64] |= 1 << (user % 64);
    }

    pub fn add_each(&mut self, users: &[u32]) {
        add_each(self.words_mut(), users);
    }

    #[inline(always)]
    pub fn has(&self, user: u32) -> bool {
        match self {
            Bits::Words(words) => has(words, user),
            Bits::Listed { users, .. } => users.binary_search(&user).is_ok(),
        }
    }

    /// `other` may be of fewer users.
    pub fn or(&mut self, other: &Bits) {
        combine(self.words_mut(), &other.words(), |own, other| own | other);
    }

    pub fn and(&mut self, other: &Bits) {
        match self {
            Bits::Words(words) => combine(words, &other.words(), |own, other| own & other),
            Bits::Listed { users, .. } => users.retain(|&user| other.has(user)),
        }
    }

    pub fn and_not(&mut self, other: &Bits) {
        match self {
            Bits::Words(words) => combine(words, &other.words(), |own, other| own & !other),
            Bits::Listed { users, .. } => users.retain(|&user| !other.has(user)),
        }
    }

    pub fn count(&self) -> u64 {
        match self {
            Bits::Words(words) => count_shared(words, words),
            Bits::Listed { users, .. } => users.len() as u64,
        }
    }

    /// How many `other` has too.
    pub fn count_shared(&self, other: &Bits) -> u64 {
        match (self, other) {
            (Bits::Words(own), Bits::Words(others)) => count_shared(own, others),
            (Bits::Listed { users, .. }, rest) | (rest, Bits::Listed { users, .. }) => {
                users.iter().filter(|&&user| rest.has(user)).count() as u64
            }
        }
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let (words, listed): (&[u64], &[u32]) = match self {
            Bits::Words(words) => (words, &[]),
            Bits::Listed { users, .. } => (&[], users),
        };
        let set = (0..).zip(words).flat_map(|(at, &word)| bits(word).map(move |bit| at * 64 + bit));
        set.chain(listed.iter().copied())
    }

    pub fn memory_bytes(&self) -> usize {
        match self {
            Bits::Words(words) => size_of_val(&**words),
            Bits::Listed { users, .. } => size_of_val(&**users),
        }
    }
}

fn words_with(users: &[u32], of: u32) -> Vec<u64> {
    let mut words = vec![0; of.div_ceil(64) as usize];
    add_each(&mut words, users);
    words
}

#[inline(always)]
fn has(words: &[u64], user: u32) -> bool {
    words[user as usize / 64] >> (user % 64) & 1 != 0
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
    words: Vec<u64>,
    /// How many come before each word, and after the last.
    before: Vec<u32>,
}

impl Ranked {
    pub fn new(users: &Bits) -> Ranked {
        let words = users.words().into_owned();
        Ranked { before: sums_before(&words), words }
    }

    pub fn count(&self) -> usize {
        self.before[self.words.len()] as usize
    }

    #[inline(always)]
    pub fn has(&self, user: u32) -> bool {
        has(&self.words, user)
    }

    /// The new number of one of them.
    #[inline(always)]
    pub fn rank(&self, user: u32) -> usize {
        let earlier = self.words[user as usize / 64] & ((1 << (user % 64)) - 1);
        (self.before[user as usize / 64] + earlier.count_ones()) as usize
    }

    /// Puts those in place of some of them.
    pub fn rank_each(&self, users: &mut [u32]) {
        rank_each(self, users);
    }
}

#[multiversion(targets("x86_64+avx2+bmi2+popcnt"))]
fn sums_before(words: &[u64]) -> Vec<u32> {
    let (mut sums, mut sum) = (vec![0; words.len() + 1], 0);
    for (word, after) in words.iter().zip(&mut sums[1..]) {
        sum += word.count_ones();
        *after = sum;
    }
    sums
}

#[multiversion(targets("x86_64+avx2+bmi2+popcnt"))]
fn rank_each(ranked: &Ranked, users: &mut [u32]) {
    for user in users {
        *user = ranked.rank(*user) as u32;
    }
}
