use std::ops::Range;

use sqlparser::tokenizer::{Location, Span};

/// Turns the parser's lines and characters into byte offsets.
pub struct Source<'a> {
    /// All of it.
    pub text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Source<'a> {
    /// Finds its lines.
    pub fn new(text: &'a str) -> Source<'a> {
        let after_breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        Source { text, line_starts: [0].into_iter().chain(after_breaks).collect() }
    }

    /// The bytes of a span.
    pub fn range(&self, span: Span) -> Option<Range<usize>> {
        Some(self.offset(span.start)?..self.offset(span.end)?)
    }

    fn offset(&self, Location { line, column }: Location) -> Option<usize> {
        let start = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        let characters = self.text[start..].char_indices().map(|(at, _)| start + at);
        characters.chain([self.text.len()]).nth((column as usize).checked_sub(1)?)
    }
}
