//! A text file as UTF-8, cut into pieces of whole records.

use std::{
    fmt,
    io::Read,
    str,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr_iter, memchr2, memrchr};

use super::unpack::{Allowance, Stream, Watched, read_error, unpack};
use crate::{BadRow, Error, InputFile, Rules, quote};

/// The start of a file, in which its header is looked for.
const SAMPLE_BYTES: usize = 1 << 20;
/// The longest record. A quote that is never closed runs into this, not out of memory.
const MAX_RECORD_BYTES: usize = 16 << 20;
/// How much text one thread takes at a time.
const PIECE_BYTES: usize = 512 << 10;

pub(super) struct Text {
    pub file: Arc<str>,
    /// What was read and not yet taken.
    pub buffer: Vec<u8>,
    pub is_at_end: bool,
    /// The line on which the buffer begins.
    line: u64,
    /// What lines are counted by. Old Macs end them with a carriage return alone.
    pub line_end: u8,
    rest: Stream,
    /// Bytes of the file itself, before decompression, that were read and not yet reported.
    unreported: Arc<AtomicU64>,
}

/// Some whole records.
pub(super) struct Piece {
    pub file: Arc<str>,
    pub text: Vec<u8>,
    pub first_line: u64,
    /// Its share of the file's size.
    pub bytes: u64,
}

impl Text {
    pub fn of_file(
        file: &InputFile,
        stream: Stream,
        encoding: &'static Encoding,
        allowance: &Allowance,
    ) -> Result<Text, Error> {
        let unreported = Arc::<AtomicU64>::default();
        let count = unreported.clone();
        let counted = Watched(stream, move |bytes| Ok(_ = count.fetch_add(bytes as u64, Relaxed)));
        // UTF-8 passes through unchecked, so that a bad byte is reported with its row.
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding).filter(|&encoding| encoding != UTF_8))
            .utf8_passthru(true)
            .strip_bom(true)
            .bom_override(true)
            .build(unpack(&file.name, Box::new(counted), allowance)?);
        Ok(Text { unreported, ..Text::new(file.name.clone(), Box::new(decoded))? })
    }

    /// Reads the start of `rest`, which is UTF-8.
    pub fn new(file: Arc<str>, rest: Stream) -> Result<Text, Error> {
        let (buffer, unreported) = Default::default();
        let mut text =
            Text { file, buffer, is_at_end: false, line: 1, line_end: b'\n', rest, unreported };
        text.read(SAMPLE_BYTES)?;
        let first_break = memchr2(b'\r', b'\n', &text.buffer).map(|at| &text.buffer[at..]);
        if let Some([b'\r', next, ..]) = first_break
            && !b"\r\n".contains(next)
        {
            text.line_end = b'\r';
        }
        Ok(text)
    }

    /// `cut` gives the end of the buffer's last whole record, or 0 if it needs more. At the end of
    /// the file it must take all. `advice` is for a record that is too long.
    pub fn next_piece(
        &mut self,
        advice: &str,
        mut cut: impl FnMut(&mut Text) -> Result<usize, Error>,
    ) -> Result<Option<Piece>, Error> {
        self.read(PIECE_BYTES.saturating_sub(self.buffer.len()))?;
        loop {
            let (end, length) = (cut(self)?, self.buffer.len());
            if end > 0 || self.is_at_end {
                return Ok((end > 0).then(|| self.take(end)));
            } else if length > MAX_RECORD_BYTES {
                let limit = MAX_RECORD_BYTES >> 20;
                return Err(self.misread(0, format!("it is longer than {limit} MiB; {advice}")));
            }
            self.read(length.min(MAX_RECORD_BYTES + 1 - length))?;
        }
    }

    /// The end of the buffer's last whole line.
    pub fn end_of_lines(&self) -> usize {
        match self.is_at_end {
            true => self.buffer.len(),
            false => memrchr(self.line_end, &self.buffer).map_or(0, |at| at + 1),
        }
    }

    pub fn take(&mut self, end: usize) -> Piece {
        let rest = self.buffer[end..].to_vec();
        let (first_line, bytes) = (self.line, self.unreported.swap(0, Relaxed));
        self.line = self.line_at(end);
        self.buffer.truncate(end);
        let text = std::mem::replace(&mut self.buffer, rest);
        Piece { file: self.file.clone(), text, first_line, bytes }
    }

    pub fn error(&self, problem: impl fmt::Display) -> Error {
        Error::of_file(&self.file, problem)
    }

    /// An error at an offset of the buffer.
    pub fn misread(&self, offset: usize, problem: impl fmt::Display) -> Error {
        Error::Misread(BadRow::new(&self.file, self.line_at(offset), problem))
    }

    fn line_at(&self, offset: usize) -> u64 {
        self.line + memchr_iter(self.line_end, &self.buffer[..offset]).count() as u64
    }

    fn read(&mut self, bytes: usize) -> Result<(), Error> {
        if !self.is_at_end {
            self.buffer.reserve_exact(bytes);
            let read = self.rest.by_ref().take(bytes as u64).read_to_end(&mut self.buffer);
            self.is_at_end = read.map_err(|error| read_error(&self.file, &error))? < bytes;
        }
        Ok(())
    }
}

/// Checks text that will be an id or a name: a lossy reading could merge two of them.
#[inline]
pub(super) fn utf8<'b>(bytes: &'b [u8], rules: &Rules) -> Result<&'b str, String> {
    let was_transcoded = rules.encoding() != UTF_8;
    let text = str::from_utf8(bytes).ok();
    text.filter(|text| !(was_transcoded && text.contains(char::REPLACEMENT_CHARACTER)))
        .ok_or_else(|| not_text(&String::from_utf8_lossy(bytes), rules))
}

pub(super) fn not_text(cell: &str, rules: &Rules) -> String {
    let (cell, encoding) = (quote(cell), rules.encoding().name());
    format!("{cell} is not {encoding} text (--encoding takes another, such as windows-1252)")
}
