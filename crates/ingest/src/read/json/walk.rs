//! Finds where the records of a JSON stream end, without parsing them or holding a whole document.

use memchr::{memchr, memchr2, memrchr_iter};

use super::scan::MAX_NESTING;
use crate::{Error, columns::same_name, quote, read::text::Text};

/// A list or an object that the records are inside.
#[derive(Clone, Copy)]
enum Level<'a> {
    /// Each element has its records at this path.
    List(&'a str),
    /// The records are at this path, which has or has not been met.
    Object(&'a str, bool),
}

/// Cuts the text after a record, and blanks all that is not part of one.
pub(super) struct Walk<'a> {
    /// What `--records` gave, or nothing.
    path: &'a str,
    levels: Vec<Level<'a>>,
}

impl<'a> Walk<'a> {
    pub fn new(path: &'a str) -> Walk<'a> {
        Walk { path, levels: Vec::new() }
    }

    /// The end of the buffer's last whole record.
    pub fn cut(&mut self, text: &mut Text) -> Result<usize, Error> {
        let is_plain = self.path.is_empty() && self.levels.is_empty();
        if is_plain && !text.buffer.trim_ascii_start().starts_with(b"[") {
            let end =
                if text.is_at_end { Some(text.buffer.len()) } else { between_lines(&text.buffer) };
            if let Some(end) = end {
                return Ok(end);
            }
        }
        let mut at = 0;
        loop {
            at += text.buffer[at..].iter().take_while(|&&byte| is_gap(byte)).count();
            match self.step(&mut text.buffer[at..]).map_err(|it| text.misread(at, it))? {
                Some(length) => at += length,
                None => break,
            }
        }
        match text.is_at_end {
            true if self.path.is_empty() && self.levels.is_empty() => Ok(text.buffer.len()),
            true if at < text.buffer.len() || !self.levels.is_empty() => Err(text.misread(
                at,
                "the file ends within a JSON list or object; if it is truncated, export it again",
            )),
            _ => Ok(at),
        }
    }

    /// Takes a bracket, a record or an entry. `None` if more text is needed for that.
    fn step(&mut self, text: &mut [u8]) -> Result<Option<usize>, String> {
        let Some(&first) = text.first() else { return Ok(None) };
        match (self.levels.last().copied(), first) {
            (Some(Level::List(_)), b']') | (Some(Level::Object(_, true)), b'}') => {
                self.levels.pop();
                Ok(Some(blank(&mut text[..1])))
            }
            (Some(Level::Object(..)), b'}') => Err(format!(
                "this document has no {}; check --records, or leave the file out with --exclude",
                quote(self.path)
            )),
            (Some(Level::Object(path, _)), _) => self.entry(text, path),
            (Some(Level::List(path)), _) => self.value(text, path),
            (None, _) => self.value(text, self.path),
        }
    }

    /// Takes a value that has records at `path`, or the bracket that opens it.
    fn value(&mut self, text: &mut [u8], path: &'a str) -> Result<Option<usize>, String> {
        self.levels.push(match text[0] {
            b'[' => Level::List(path),
            b'{' if !path.is_empty() => Level::Object(path, false),
            _ => return length_of_value(text),
        });
        if self.levels.len() > MAX_NESTING {
            Err(too_deep())
        } else {
            Ok(Some(blank(&mut text[..1])))
        }
    }

    fn entry(&mut self, text: &mut [u8], path: &'a str) -> Result<Option<usize>, String> {
        let Some(key_length) = length_of_value(text)? else { return Ok(None) };
        let key: String = serde_json::from_slice(&text[..key_length])
            .map_err(|_| "it is not JSON, since a key is missing here; export it again")?;
        let is_gap = |byte: &u8| byte.is_ascii_whitespace() || *byte == b':';
        let Some(gap) = text[key_length..].iter().position(|byte| !is_gap(byte)) else {
            return Ok(None);
        };
        let (start, depth) = (key_length + gap, self.levels.len());

        let mut ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]);
        let below = ends
            .find(|&end| same_name(&path[..end], &key))
            .map(|end| path.get(end + 1..).unwrap_or(""));
        let taken = match (below, text[start]) {
            (Some(below), b'[' | b'{') => self.value(&mut text[start..], below)?,
            (Some(_), first) if first != b'n' => {
                return Err(format!("{} is not a list of objects; check --records", quote(&key)));
            }
            _ => length_of_value(&text[start..])?.map(|length| blank(&mut text[start..][..length])),
        };
        let Some(length) = taken else { return Ok(None) };
        if below.is_some() {
            self.levels[depth - 1] = Level::Object(path, true);
        }
        Ok(Some(blank(&mut text[..start]) + length))
    }
}

/// What may stand between records. The last is that of RFC 7464.
pub(super) fn is_gap(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | 0x1e)
}

/// The last place where one line ends an object and the next begins one. With no comma between
/// them, they cannot be inside another value.
fn between_lines(text: &[u8]) -> Option<usize> {
    let mut starts = memrchr_iter(b'\n', text).map(|at| at + 1);
    starts.find(|&at| text.get(at) == Some(&b'{') && text[..at].trim_ascii_end().ends_with(b"}"))
}

/// Keeps line breaks, and so the rows' numbers. Gives the length.
fn blank(text: &mut [u8]) -> usize {
    text.iter_mut().filter(|byte| !b"\r\n".contains(byte)).for_each(|byte| *byte = b' ');
    text.len()
}

/// That of the value with which `text` begins, if all of it is there. It need not be valid.
fn length_of_value(text: &[u8]) -> Result<Option<usize>, String> {
    if !matches!(text.first(), Some(b'{' | b'[' | b'"')) {
        let mut ends = text.iter().skip(1).map(|byte| b",]}\r\n".contains(byte));
        return Ok(ends.position(|is_end| is_end).map(|at| at + 1));
    }
    let (mut at, mut depth) = (0, 0);
    while let Some(byte) = text.get(at) {
        match byte {
            b'"' => match end_of_string(text, at + 1) {
                Some(end) => at = end,
                None => return Ok(None),
            },
            b'{' | b'[' if depth == MAX_NESTING => return Err(too_deep()),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

/// The offset of the closing quote.
#[inline]
fn end_of_string(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}

fn too_deep() -> String {
    format!("it is nested over {MAX_NESTING} levels deep; export it without that part")
}

/// The length of the broken record at `start`, or `None` if others would be lost with it.
pub(super) fn length_of_broken(text: &[u8], start: usize) -> Result<Option<usize>, String> {
    let (rest, begins_line) = (&text[start..], start == 0 || text[start - 1] == b'\n');
    let line = memchr(b'\n', rest).unwrap_or(rest.len());
    // A line that is indented further belongs to this record.
    let indent = text[..start].iter().rev().take_while(|byte| b" \t".contains(byte)).count();
    let is_record = |line: &[u8]| {
        line.iter().take(indent + 1).find(|byte| !b" \t".contains(byte)) == Some(&b'{')
    };
    let next_line = rest[line..].iter().position(|byte| !b"\r\n".contains(byte));
    let is_one_line = rest[0] != b'{' || next_line.is_none_or(|at| is_record(&rest[line + at..]));
    let length = match length_of_value(if is_one_line { &rest[..line] } else { rest })? {
        Some(length) if rest[0] == b'{' || !begins_line => length,
        _ if is_one_line => line,
        _ => memchr::memchr_iter(b'\n', rest)
            .find(|at| is_record(&rest[at + 1..]))
            .unwrap_or(rest.len()),
    };
    let has = |mark: &[u8]| memchr::memmem::find(&rest[..length], mark).is_some();
    Ok((!has(b"}{") && (begins_line || !has(b"},"))).then_some(length))
}
