use serde::{Deserialize, Serialize};

/// What makes two rows of a user one event: a hash of 60 bits, its [`IdKind`], and two marks that
/// only a row on its way in has. The default is that of a row with no identity.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Identity(pub u64);

/// What was hashed. Identities of different kinds cannot tell whether their rows are one event.
#[derive(Clone, Copy, Debug)]
pub enum IdKind {
    /// The id column.
    Own = 1,
    /// A DynamoDB item's key.
    Key = 2,
    /// A record's place in its stream, or a line's in its body.
    Place = 3,
}

const KIND: u64 = 0b0011;
const MAY_MOVE: u64 = 0b0100;
const CAME_EARLY: u64 = 0b1000;

impl Identity {
    /// One with no marks.
    pub fn new(kind: IdKind, hash: u64) -> Identity {
        Identity(hash << 4 | kind as u64)
    }

    /// Marks a row that may replace one of another event or day.
    pub fn moving(self, may_move: bool) -> Identity {
        Identity(self.0 | (u64::from(may_move) * MAY_MOVE))
    }

    /// Marks a row that reached the stream before the build began, and so may be in its files too.
    pub fn early(self, came_early: bool) -> Identity {
        Identity(self.0 | (u64::from(came_early) * CAME_EARLY))
    }

    /// Without its marks, as it is stored and compared.
    #[inline]
    pub fn plain(self) -> Identity {
        Identity(self.0 & !(MAY_MOVE | CAME_EARLY))
    }

    /// Whether the row has one.
    #[inline]
    pub fn is_some(self) -> bool {
        self.0 != 0
    }

    pub(crate) fn may_move(self) -> bool {
        self.0 & MAY_MOVE != 0
    }

    pub(crate) fn came_early(self) -> bool {
        self.0 & CAME_EARLY != 0
    }

    /// The number of its kind, or 0.
    pub(crate) fn kind(self) -> usize {
        (self.0 & KIND) as usize
    }
}
