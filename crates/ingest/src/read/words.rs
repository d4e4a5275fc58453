//! Searches eight bytes at a time. Cells and strings are so short that `memchr` would take longer
//! to start than this takes to finish.

const EACH: u64 = u64::MAX / 255;

/// The offset of the first of `wanted` in `text`, or its length.
#[inline(always)]
pub(super) fn find(text: &[u8], wanted: [u8; 3]) -> usize {
    first_marked(text, |word| wanted.iter().fold(0, |marks, &byte| marks | equal_to(word, byte)))
}

/// The offset of the first quote, backslash or control character in `text`, or its length.
#[inline(always)]
pub(super) fn find_end_of_plain_string(text: &[u8]) -> usize {
    first_marked(text, |word| equal_to(word, b'"') | equal_to(word, b'\\') | below(word, b' '))
}

#[inline(always)]
fn first_marked(text: &[u8], mark: impl Fn(u64) -> u64) -> usize {
    let offset_in =
        |word| (mark(u64::from_le_bytes(word)) & (EACH << 7)).trailing_zeros() as usize / 8;
    let (words, rest) = text.as_chunks();
    for (at, &word) in words.iter().enumerate() {
        let offset = offset_in(word);
        if offset < 8 {
            return 8 * at + offset;
        }
    }
    let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
    8 * words.len() + offset_in(last).min(rest.len())
}

/// Sets the top bit of the first byte that is below `limit`, and of none before it.
#[inline(always)]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(EACH * u64::from(limit)) & !word
}

#[inline(always)]
fn equal_to(word: u64, byte: u8) -> u64 {
    below(word ^ (EACH * u64::from(byte)), 1)
}
