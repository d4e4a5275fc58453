use std::ops::Range;

use sqlparser::tokenizer::{Location, Span};

/// Turns the parser's lines and characters into byte offsets.
pub struct Source<'a> {
    /// All of it.
    pub text: &'a str,
    /// Where each character begins, and where the last one ends.
    offsets: Vec<usize>,
    /// In characters.
    line_starts: Vec<usize>,
}

impl<'a> Source<'a> {
    /// Finds its lines.
    pub fn new(text: &'a str) -> Source<'a> {
        let after_breaks =
            text.chars().zip(1..).filter_map(|(it, next)| (it == '\n').then_some(next));
        let offsets = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        Source { text, offsets, line_starts: [0].into_iter().chain(after_breaks).collect() }
    }

    /// The bytes of a span.
    pub fn range(&self, span: Span) -> Option<Range<usize>> {
        Some(self.offset(span.start)?..self.offset(span.end)?)
    }

    fn offset(&self, Location { line, column }: Location) -> Option<usize> {
        let start = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        self.offsets.get(start + (column as usize).checked_sub(1)?).copied()
    }
}
