//! What increments have changed since the last generation that was written whole: its **floor**.
//!
//! A patched generation uses the floor's sets, users and directories as they are, and so the
//! floor's table too. Its patch file has a block for each changed tenant and layer, then their list.

use std::{io, ops::Range};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{GenerationId, layers::Layer, manifest::Totals, packing, page::TenantSummary};

/// Where the patch file is, in its generation's folder.
pub const PATH: &str = "patch/tenants.v1.bin";

/// Describes a generation's patch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    /// The generation that it is laid over.
    pub floor: GenerationId,
    /// The sums over the floor's sets and timelines.
    pub table_totals: Totals,
    /// The users whose state is in an overlay.
    pub users: u64,
    /// Where its [`PatchedTenant`]s are, in order.
    pub list: Piece,
}

/// Some bytes of the file: a value in postcard's format, compressed with zstd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    offset: u64,
    bytes: u32,
    checksum: u32,
}

/// A tenant that has changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PatchedTenant {
    /// Its size with the patch. It has no users if it has only waiting events.
    pub summary: TenantSummary,
    /// The [`Moves`](crate::Moves) to add to its sets.
    pub moves: Piece,
    /// The [`Directory`](crate::layers::timelines::Directory) that replaces the floor's.
    pub directory: Option<Piece>,
}

impl PatchedTenant {
    /// What it has for a layer.
    pub fn piece(&self, layer: Layer) -> Option<Piece> {
        match layer {
            Layer::Sets => Some(self.moves),
            Layer::Timelines => self.directory,
            Layer::Repeats | Layer::Paths => None,
        }
    }
}

impl Piece {
    /// Appends `value` to the `file` that is being made.
    pub fn write(value: &impl Serialize, file: &mut Vec<u8>) -> io::Result<Piece> {
        let plain = postcard::to_stdvec(value).map_err(io::Error::other)?;
        let (offset, packed) = (file.len() as u64, packing::pack(&plain)?);
        file.extend_from_slice(&packed);
        let bytes = packed.len().try_into().map_err(io::Error::other)?;
        Ok(Piece { offset, bytes, checksum: crc32fast::hash(&packed) })
    }

    /// Where it lies.
    pub fn range(self) -> Range<u64> {
        self.offset..self.offset + u64::from(self.bytes)
    }

    /// Checks and decodes it, given the file's bytes from `start` on.
    pub fn read<T: DeserializeOwned>(self, start: u64, bytes: &[u8]) -> io::Result<T> {
        let own = bytes.get((self.offset - start) as usize..(self.range().end - start) as usize);
        let own = own.filter(|own| crc32fast::hash(own) == self.checksum);
        let own = own.ok_or_else(|| io::Error::other("it is cut short or fails its checksum"))?;
        postcard::from_bytes(&packing::unpack(own)?).map_err(io::Error::other)
    }
}
