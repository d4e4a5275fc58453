//! Checks JSON's syntax while passing over it. Most of a record is not wanted, and a parser that could
//! also build values takes much longer to skip it.

use crate::read::words;

pub(super) const MAX_NESTING: usize = 512;

/// A position in some text. Each method gives `None` where that is not JSON, or is nested too deep.
pub(super) struct Scanner<'j> {
    text: &'j str,
    pub at: usize,
    depth: usize,
    /// Whether it has passed a line break.
    pub spans_lines: bool,
}

/// A string with its quotes, and whether it has escapes.
pub(super) type Quoted<'j> = (&'j str, bool);

impl<'j> Scanner<'j> {
    pub fn new(text: &'j str) -> Scanner<'j> {
        Scanner { text, at: 0, depth: 0, spans_lines: false }
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                byte @ b'!'.. => return Some(byte),
                b' ' | b'\t' => self.at += 1,
                b'\r' | b'\n' => (self.at, self.spans_lines) = (self.at + 1, true),
                byte => return Some(byte),
            }
        }
    }

    /// Passes over an object. `entry` is given each key, and must pass over its value.
    #[inline(always)]
    pub fn object(
        &mut self,
        mut entry: impl FnMut(&mut Self, Quoted<'j>) -> Option<()>,
    ) -> Option<()> {
        self.sequence([b'{', b'}'], |scanner| {
            let key = scanner.string()?;
            scanner.expect(b':')?;
            entry(scanner, key)
        })
    }

    /// Passes over a list, whose elements `element` must pass over.
    #[inline(always)]
    pub fn list(&mut self, element: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.sequence([b'[', b']'], element)
    }

    /// Passes over any value, and gives its text.
    #[inline(always)]
    pub fn value(&mut self) -> Option<&'j str> {
        self.peek()?;
        let start = self.at;
        self.skip()?;
        self.text.get(start..self.at)
    }

    #[inline(always)]
    pub fn skip(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' => self.skip_string().map(drop),
            _ => self.skip_other(),
        }
    }

    fn skip_other(&mut self) -> Option<()> {
        match self.text.as_bytes()[self.at..] {
            [b'{', ..] => self.object(|scanner, _| scanner.skip())?,
            [b'[', ..] => self.list(Scanner::skip)?,
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => self.at += 4,
            [b'f', b'a', b'l', b's', b'e', ..] => self.at += 5,
            _ => self.skip_number()?,
        }
        Some(())
    }

    #[inline(always)]
    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.expect(open).filter(|()| self.depth < MAX_NESTING)?;
        self.depth += 1;
        if self.peek()? != close {
            loop {
                item(self)?;
                if self.expect(b',').is_none() {
                    break;
                }
            }
        }
        self.depth -= 1;
        self.expect(close)
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Option<()> {
        let is_next = self.text.as_bytes().get(self.at) == Some(&byte) || self.peek()? == byte;
        is_next.then(|| self.at += 1)
    }

    #[inline(always)]
    fn string(&mut self) -> Option<Quoted<'j>> {
        self.peek().filter(|&first| first == b'"')?;
        let start = self.at;
        let has_escapes = self.skip_string()?;
        Some((self.text.get(start..self.at)?, has_escapes))
    }

    /// From its opening quote. Says whether it has escapes, which are checked when it is read.
    #[inline(always)]
    fn skip_string(&mut self) -> Option<bool> {
        let (bytes, mut at, mut has_escapes) = (self.text.as_bytes(), self.at + 1, false);
        loop {
            at += words::find_end_of_plain_string(bytes.get(at..)?);
            match *bytes.get(at)? {
                b'"' => break,
                b'\\' => (at, has_escapes) = (at + 2, true),
                _ => return None,
            }
        }
        self.at = at + 1;
        Some(has_escapes)
    }

    fn skip_number(&mut self) -> Option<()> {
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.skip_digits()?;
        }
        if self.skip_one_of(b".") {
            self.skip_digits()?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.skip_digits()?;
        }
        Some(())
    }

    #[inline(always)]
    fn skip_one_of<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        let is_next = self.text.as_bytes().get(self.at).is_some_and(|next| bytes.contains(next));
        self.at += usize::from(is_next);
        is_next
    }

    #[inline(always)]
    fn skip_digits(&mut self) -> Option<()> {
        let rest = self.text.as_bytes()[self.at..].iter();
        let digits = rest.take_while(|byte| byte.is_ascii_digit()).count();
        (digits > 0).then(|| self.at += digits)
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::*;

    #[test]
    fn it_agrees_with_a_parser_on_what_is_json() {
        let sample = r#"{"a": [1, -0.5e+3, true, false, null, {}, []], "long é key": "x\"y\\", "z": {"k": 10}}"#;
        let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut signs = Vec::from_iter(sample.chars());
            let at = random.usize(..signs.len());
            let other = random.choice(Vec::from_iter("{}[],:\" \n0-.en".chars()));
            signs.splice(at..at + random.usize(..2), other.filter(|_| random.bool()));
            let text = String::from_iter(signs);
            let expected = serde_json::from_str::<IgnoredAny>(&text).map_err(|it| it.to_string());
            if !expected.as_ref().is_err_and(|error| error.contains("escape")) {
                assert_eq!(
                    Scanner::new(&text).value() == Some(text.trim()),
                    expected.is_ok(),
                    "{text}"
                );
                valid += usize::from(expected.is_ok());
            }
        }
        assert!((2_000..18_000).contains(&valid));
    }
}
