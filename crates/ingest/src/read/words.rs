//! Searches many bytes at a time. Cells and strings are so short that `memchr` would take longer
//! to start than this takes to finish.

const EACH: u64 = u64::MAX / 255;

/// Finds three bytes in some text, from places that never go back. It marks 64 bytes at once, so that
/// one search need not wait for the one before.
pub(super) struct Finder<'t> {
    text: &'t [u8],
    wanted: [u8; 3],
    /// Where the marked bytes end.
    end: usize,
    marks: u64,
}

impl<'t> Finder<'t> {
    pub fn new(text: &'t [u8], wanted: [u8; 3]) -> Finder<'t> {
        Finder { text, wanted, end: 0, marks: 0 }
    }

    /// The offset of the first at or after `from`, or the text's length.
    #[inline(always)]
    pub fn next(&mut self, mut from: usize) -> usize {
        loop {
            if from >= self.end {
                let Some(block) = self.text[from..].first_chunk() else {
                    let rest = self.text[from..].iter();
                    return from + rest.take_while(|byte| !self.wanted.contains(byte)).count();
                };
                (self.marks, self.end) = (self.mark(block), from + 64);
            }
            match self.marks >> (from + 64 - self.end) {
                0 => from = self.end,
                marks => return from + marks.trailing_zeros() as usize,
            }
        }
    }

    /// A bit for each byte that is wanted.
    #[inline(always)]
    fn mark(&self, block: &[u8; 64]) -> u64 {
        // Gathers the lowest bit of each byte in the highest byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let [a, b, c] = self.wanted;
        let flags = block.map(|byte| u8::from((byte == a) | (byte == b) | (byte == c)));
        let bits = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56;
        flags.as_chunks().0.iter().rfold(0, |marks, word| marks << 8 | bits(word))
    }
}

/// The offset of the first quote, backslash or control character in `text`, or its length.
#[inline(always)]
pub(super) fn find_end_of_plain_string(text: &[u8]) -> usize {
    let mark = |word| equal_to(word, b'"') | equal_to(word, b'\\') | below(word, b' ');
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finder_agrees_with_a_plain_search() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let rarity = random.u8(4..);
            let text = Vec::from_iter((0..random.usize(..400)).map(|_| random.u8(..rarity)));
            let (mut finder, mut from) = (Finder::new(&text, [1, 2, 3]), 0);
            while from <= text.len() {
                let others = text[from..].iter().take_while(|byte| !(1..=3).contains(*byte));
                let expected = from + others.count();
                assert_eq!(finder.next(from), expected);
                from = expected + random.usize(1..4);
            }
        }
    }
}
