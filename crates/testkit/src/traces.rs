//! Looks for a text in stored bytes, however they are packed. It goes by content, not by any
//! manifest, so it also finds what nothing points to any more.

use std::{fs, io::Read, path::Path};

use bytes::Bytes;
use sparse_index_core::{
    guarded,
    layers::timelines::format::{Block, Column, FileName, Place},
};
use sparse_index_generation::read_users;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// A block's lists, each with its length, base, unit and planes.
type Lists<'a> = Vec<(usize, i64, u64, Vec<&'a [u8]>)>;

/// Whether `bytes` have it as they are, in a zstd frame, in a file of users or in a block of texts.
pub fn has_trace(bytes: &[u8], text: &str) -> bool {
    let is_in = |bytes: &[u8]| bytes.windows(text.len()).any(|it| it == text.as_bytes());
    let is_in_frame = |at: usize| {
        let (frame, mut plain) = (zstd::Decoder::new(&bytes[at..]).unwrap(), Vec::new());
        _ = frame.single_frame().read_to_end(&mut plain);
        is_in(&plain)
    };
    is_in(bytes)
        || (0..bytes.len()).filter(|&at| bytes[at..].starts_with(&ZSTD_MAGIC)).any(is_in_frame)
        || is_in_users(bytes, text)
        || is_in_blocks(bytes, text)
}

/// The files below `folder` that have it, in their content or their name.
pub fn files_with_trace(folder: &Path, text: &str) -> Vec<String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| match (path.is_dir(), path.display().to_string()) {
        (true, _) => files_with_trace(&path, text),
        (false, name) if name.contains(text) || has_trace(&fs::read(&path).unwrap(), text) => {
            vec![name]
        }
        _ => Vec::new(),
    });
    found.collect()
}

fn is_in_users(bytes: &[u8], text: &str) -> bool {
    let groups = bytes.starts_with(b"PAR1").then(|| read_users(Bytes::copy_from_slice(bytes)).ok());
    let mut groups = groups.flatten().into_iter().flatten().flatten();
    groups.any(|rows| (0..rows.len()).any(|row| rows.key(row).1.contains(text)))
}

fn is_in_blocks(mut rest: &[u8], text: &str) -> bool {
    while let Ok((lists, after)) = postcard::take_from_bytes::<Lists<'_>>(rest) {
        let block = rest.split_off(..rest.len() - after.len()).unwrap();
        // Values have three lists too, all of one length.
        let [kept, added, bytes] = &lists[..] else { continue };
        if kept.0 != added.0 || added.0 == bytes.0 || bytes.0 > 1 << 26 {
            continue;
        }
        let place = Place::new(FileName { home: None, number: (0, 0) }, &mut Vec::new(), 0, block);
        let block = guarded(|| Block::decode(Column::TEXTS, place?, block));
        if block.is_ok_and(|block| block.texts().any(|it| it.contains(text))) {
            return true;
        }
    }
    false
}
