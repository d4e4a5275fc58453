//! Splits records into cells. Unlike a CSV library, it tells how each cell was quoted, which is how
//! a stray quote that swallows rows is noticed.

use std::{borrow::Cow, ops::Range};

use memchr::{memchr, memchr2, memrchr2};

use crate::read::words::Finder;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub separator: u8,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    /// Its range is its text, whether or not quotes stood around that.
    Plain,
    /// Its range has doubled or escaped signs.
    Escaped,
    /// Text follows its closing quote, so its range is all of it, quotes included.
    Stray,
}

pub(super) type RawCell = (Range<usize>, Quoting);

#[derive(Default)]
pub(super) struct Record {
    pub cells: Vec<RawCell>,
    /// Whether a cell has a line break.
    pub spans_lines: bool,
    /// Whether each cell is [`Quoting::Plain`].
    pub is_plain: bool,
}

/// How a record ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    /// With a line break, after which the next begins at this offset.
    Line(usize),
    /// With the text.
    Text,
    /// With the text, inside quotes.
    Unclosed,
}

impl Dialect {
    /// Fills `record` with the one that begins at `start`.
    #[inline]
    pub fn split(&self, text: &[u8], mut start: usize, record: &mut Record) -> End {
        record.cells.clear();
        (record.spans_lines, record.is_plain) = (false, true);
        let ends = &mut Finder::new(text, [self.separator, b'\n', b'\r']);
        loop {
            let first = start + text[start..].iter().take_while(|&&byte| byte == b' ').count();
            let end = match self.quote.filter(|quote| text.get(first) == Some(quote)) {
                Some(quote) => match self.quoted(text, first, quote, record) {
                    Some((close, quoting)) => {
                        let end = ends.next(close + 1);
                        let cell = match text[close + 1..end].trim_ascii().is_empty() {
                            true => (first + 1..close, quoting),
                            false => (first..end, Quoting::Stray),
                        };
                        record.is_plain &= cell.1 == Quoting::Plain;
                        record.cells.push(cell);
                        end
                    }
                    None => return End::Unclosed,
                },
                None => self.unquoted(text, first, ends, record),
            };
            match text[end..] {
                [] => return End::Text,
                [b'\r', b'\n', ..] => return End::Line(end + 2),
                [b'\r' | b'\n', ..] => return End::Line(end + 1),
                _ => start = end + 1,
            }
        }
    }

    /// The end of the last whole record. Only lines that have a quote or an escape are split.
    pub fn end_of_records(&self, text: &[u8]) -> usize {
        let line_start = |text: &[u8]| memrchr2(b'\n', b'\r', text).map_or(0, |at| at + 1);
        let (mut done, mut record) = (0, Record::default());
        while let Some(sign) = self.quote.or(self.escape).and_then(|it| memchr(it, &text[done..])) {
            done += line_start(&text[done..done + sign]);
            match self.split(text, done, &mut record) {
                End::Line(next) => done = next,
                End::Text | End::Unclosed => return done,
            }
        }
        done + line_start(&text[done..])
    }

    /// A cell's text, perhaps with spaces around it.
    #[inline]
    pub fn content<'t>(&self, text: &'t [u8], (range, quoting): &RawCell) -> Cow<'t, [u8]> {
        let raw = &text[range.clone()];
        if *quoting != Quoting::Escaped {
            return raw.into();
        }
        let (mut plain, mut bytes) =
            (Vec::with_capacity(raw.len()), raw.iter().copied().peekable());
        while let Some(byte) = bytes.next() {
            let is_mark = [self.quote, self.escape].contains(&Some(byte));
            plain.push(bytes.next_if(|&next| is_mark && self.is_escapable(next)).unwrap_or(byte));
        }
        plain.into()
    }

    /// Writers that quote escape only within quotes. Those that do not escape what ends a cell.
    fn is_escapable(&self, byte: u8) -> bool {
        [self.quote, self.escape].contains(&Some(byte))
            || (self.quote.is_none() && [self.separator, b'\n', b'\r'].contains(&byte))
    }

    #[inline(always)]
    fn unquoted(
        &self,
        text: &[u8],
        start: usize,
        ends: &mut Finder<'_>,
        record: &mut Record,
    ) -> usize {
        let (mut end, mut quoting) = (ends.next(start), Quoting::Plain);
        if let (None, Some(escape)) = (self.quote, self.escape) {
            let escapes =
                |end: usize| text[start..end].iter().rev().take_while(|&&it| it == escape);
            while end < text.len() && escapes(end).count() % 2 == 1 {
                record.spans_lines |= text[end] != self.separator;
                end = ends.next(end + 1);
            }
            if text[start..end].contains(&escape) {
                (quoting, record.is_plain) = (Quoting::Escaped, false);
            }
        }
        record.cells.push((start..end, quoting));
        end
    }

    /// Where the quote closes.
    fn quoted(
        &self,
        text: &[u8],
        open: usize,
        quote: u8,
        record: &mut Record,
    ) -> Option<(usize, Quoting)> {
        let (mut close, mut quoting) = (open + 1, Quoting::Plain);
        loop {
            close += memchr2(quote, self.escape.unwrap_or(quote), &text[close..])?;
            match (text[close] == quote, text.get(close + 1)) {
                (true, next) if next != Some(&quote) => break,
                (false, next) if !next.is_some_and(|&it| self.is_escapable(it)) => close += 1,
                _ => (close, quoting) = (close + 2, Quoting::Escaped),
            }
        }
        record.spans_lines |= memchr2(b'\n', b'\r', &text[open..close]).is_some();
        Some((close, quoting))
    }
}
