//! The users who were erased, known only by a keyed hash.

use std::hash::Hasher;

use foldhash::HashSet;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher24};

use crate::{GenerationId, TimestampSchema, raw::RawEvent, similar};

/// Where the list is, in the folder of [`Erasure::home`].
pub const PATH: &str = "erased.v1.bin";

const WORD: usize = size_of::<u128>();

/// One state of an index's list of erased users. Each has all the users of the one before.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Erasure {
    /// Counts the erasures, from 1.
    pub number: u32,
    /// When it began.
    #[schemars(with = "TimestampSchema")]
    pub at: Timestamp,
    /// The generation whose folder has the list.
    pub home: GenerationId,
}

/// Such a list.
#[derive(Clone, Debug)]
pub struct Erased {
    key: [u8; WORD],
    hashes: HashSet<u128>,
}

impl Erased {
    /// An empty one. `key` must be random.
    pub fn new(key: [u8; WORD]) -> Erased {
        Erased { key, hashes: HashSet::default() }
    }

    /// Adds a user of one tenant, or of every tenant.
    pub fn add(&mut self, tenant: Option<&str>, user: &str) {
        self.hashes.insert(self.hash(tenant.unwrap_or(""), user));
    }

    /// How many it has.
    pub fn count(&self) -> usize {
        self.hashes.len()
    }

    /// Whether it has a user who is spelled just so.
    pub fn has(&self, tenant: &str, user: &str) -> bool {
        [tenant, ""].iter().any(|tenant| self.hashes.contains(&self.hash(tenant, user)))
    }

    /// Whether it has an event's user, in an index that merges similar names or not.
    pub fn covers(&self, RawEvent { tenant, user, .. }: &RawEvent, merges: bool) -> bool {
        self.has(tenant, user) || (merges && self.has(&similar::name(tenant), &similar::user(user)))
    }

    /// The key, the hashes in order, and the CRC-32 of those. Numbers are little-endian.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut hashes = Vec::from_iter(self.hashes.iter().copied());
        hashes.sort_unstable();
        let mut bytes = self.key.to_vec();
        bytes.extend(hashes.into_iter().flat_map(u128::to_le_bytes));
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// `None` if the bytes are damaged.
    pub fn parse(bytes: &[u8]) -> Option<Erased> {
        let (content, checksum) = bytes.split_last_chunk()?;
        let ([key, hashes @ ..], []) = content.as_chunks::<WORD>() else { return None };
        let hashes = hashes.iter().copied().map(u128::from_le_bytes).collect();
        (crc32fast::hash(content).to_le_bytes() == *checksum)
            .then_some(Erased { key: *key, hashes })
    }

    /// No tenant's id is empty, so that stands for all. No text has the byte between the two.
    fn hash(&self, tenant: &str, user: &str) -> u128 {
        let mut hasher = SipHasher24::new_with_key(&self.key);
        [tenant.as_bytes(), &[0xff], user.as_bytes()].iter().for_each(|part| hasher.write(part));
        hasher.finish128().as_u128()
    }
}
