//! Checksums for the blocks of a file, so that a part can be checked without reading the whole.

use std::ops::Range;

use sparse_index_core::manifest::DataFile;

/// Under a third of a usual row group, so that a look-up reads little more than it needs.
const BLOCK_BYTES: usize = 16 << 10;

/// The CRC-32 of each block of a file.
#[derive(Clone, Debug, Default)]
pub struct BlockChecksums {
    blocks: Vec<u32>,
    bytes: u64,
}

impl BlockChecksums {
    /// Those that the manifest has for `file`, if it has one for each block.
    pub fn listed(file: &DataFile) -> Option<BlockChecksums> {
        let bytes = hex::decode(file.blocks.as_ref()?).ok()?;
        let blocks = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_be_bytes));
        let is_whole = blocks.len() as u64 == file.bytes.div_ceil(BLOCK_BYTES as u64);
        is_whole.then_some(BlockChecksums { blocks, bytes: file.bytes })
    }

    /// Takes the next bytes of the file.
    pub fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let filled = self.bytes as usize % BLOCK_BYTES;
            let (taken, rest) = bytes.split_at(bytes.len().min(BLOCK_BYTES - filled));
            let so_far = self.blocks.pop_if(|_| filled > 0).unwrap_or(0);
            let mut checksum = crc32fast::Hasher::new_with_initial(so_far);
            checksum.update(taken);
            self.blocks.push(checksum.finalize());
            self.bytes += taken.len() as u64;
            bytes = rest;
        }
    }

    /// The whole blocks that hold `range`.
    pub fn widen(&self, range: &Range<u64>) -> Range<u64> {
        let block = BLOCK_BYTES as u64;
        range.start / block * block
            ..range.end.min(self.bytes).next_multiple_of(block).min(self.bytes)
    }

    /// Whether these bytes of a [widened](BlockChecksums::widen) range are as they were written.
    pub fn confirm(&self, start: u64, bytes: &[u8]) -> bool {
        let mut blocks = (start as usize / BLOCK_BYTES..).zip(bytes.chunks(BLOCK_BYTES));
        blocks.all(|(at, block)| self.blocks.get(at) == Some(&crc32fast::hash(block)))
    }

    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.blocks)
    }

    pub(crate) fn to_hex(&self) -> String {
        self.blocks.iter().map(|checksum| format!("{checksum:08x}")).collect()
    }
}
