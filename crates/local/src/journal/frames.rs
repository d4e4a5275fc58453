//! The batches of one segment, end to end.
//!
//! ```text
//! length of the rest (4 bytes) | its CRC-32 (4) | key | line feed | content
//! ```

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::Path,
};

const HEAD_BYTES: usize = 8;

/// Where the whole batches of a segment are, as far as it has been read.
#[derive(Default)]
pub(super) struct Frames(pub Vec<(String, Range<u64>)>);

pub(super) fn encode(key: &str, content: &[u8]) -> io::Result<Vec<u8>> {
    let rest = [key.as_bytes(), b"\n", content].concat();
    let length = u32::try_from(rest.len()).map_err(io::Error::other)?;
    Ok([&length.to_le_bytes(), &crc32fast::hash(&rest).to_le_bytes(), &rest[..]].concat())
}

/// The key, the content and the length of the frame that `bytes` begin with, if it is whole.
pub(super) fn decode(bytes: &[u8]) -> Option<(&str, &[u8], usize)> {
    let (length, (checksum, rest)) = (bytes.first_chunk()?, bytes.get(4..)?.split_first_chunk()?);
    let rest = rest.get(..u32::from_le_bytes(*length) as usize)?;
    let end = rest.iter().position(|&byte| byte == b'\n')?;
    let key = str::from_utf8(&rest[..end]).ok()?;
    (crc32fast::hash(rest).to_le_bytes() == *checksum)
        .then(|| (key, &rest[end + 1..], HEAD_BYTES + rest.len()))
}

pub(super) fn read_range(path: &Path, range: Range<u64>) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(range.start))?;
    file.take(range.end - range.start).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Frames {
    /// Where the last whole one ends.
    pub fn end(&self) -> u64 {
        self.0.last().map_or(0, |(_, range)| range.end)
    }

    /// Reads what has been appended since, and says whether the file ends with a whole frame.
    pub fn read_on(&mut self, path: &Path) -> io::Result<bool> {
        // An erasure writes the file again, with its frames in other places.
        if let Some((key, Range { start, end })) = self.0.last() {
            let head = read_range(path, *start..start + (HEAD_BYTES + key.len()) as u64)?;
            let length = (end - start) as u32 - HEAD_BYTES as u32;
            if !(head.starts_with(&length.to_le_bytes()) && head.ends_with(key.as_bytes())) {
                self.0.clear();
            }
        }
        let bytes = read_range(path, self.end()..u64::MAX)?;
        let mut rest = &bytes[..];
        while let Some((key, _, length)) = decode(rest) {
            self.0.push((key.to_owned(), self.end()..self.end() + length as u64));
            rest = &rest[length..];
        }
        Ok(rest.is_empty())
    }
}
