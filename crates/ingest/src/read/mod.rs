//! Reads the wanted columns of any supported file as Arrow arrays.
//!
//! A file is handed out in chunks, so that several threads can share one large file.

mod archive;
mod batch;
mod delimited;
mod frame;
pub(crate) mod json;
pub(crate) mod parquet;
mod records;
mod survey;
mod text;
mod typed;
mod unpack;
mod words;
mod workbook;

use std::{
    io::Read,
    iter,
    sync::{Mutex, MutexGuard},
};

pub use batch::Batch;
pub use frame::{Batches, Frame};
pub(crate) use records::Form;
use serde_json::Value;
use sparse_index_core::lock;
pub use survey::{Findings, Survey};
use text::{Piece, Text};
use unpack::Allowance;

use crate::{Error, InputFile, Rules};

/// A part of a file that one thread decodes, while others take the next.
pub struct Chunk<'a> {
    /// Its share of the file's size.
    pub bytes: u64,
    /// Its rows.
    pub batches: Box<dyn Iterator<Item = Result<Batch<'a>, Error>> + 'a>,
}

impl<'a> Chunk<'a> {
    fn of(piece: Piece, decode: impl FnOnce(Piece) -> Result<Batch<'a>, Error> + 'a) -> Chunk<'a> {
        Chunk { bytes: piece.bytes, batches: Box::new(iter::once_with(|| decode(piece))) }
    }
}

/// An open file. It must not be read past an error.
pub type Chunks<'a> = Box<dyn Iterator<Item = Result<Chunk<'a>, Error>> + Send + 'a>;

/// Reads the files of one build, on any threads, and sees to it that they agree on their columns.
pub struct Reader {
    rules: Rules,
    rules_for_stored: Rules,
    /// Whether the time of day matters.
    orders_events: bool,
    survey: Mutex<Survey>,
}

impl Reader {
    /// `orders_events` says whether the events will be put in order.
    pub fn new(rules: Rules, orders_events: bool) -> Reader {
        let rules_for_stored = rules.for_stored_events();
        Reader { rules, rules_for_stored, orders_events, survey: Mutex::default() }
    }

    /// Opens a file by its content, since those of Athena and Firehose have no extension.
    pub fn open(&self, file: &InputFile) -> Result<Chunks<'_>, Error> {
        let (chunks, (own, of)) = (self.open_within(file, Allowance::of(file))?, file.share);
        // No share may pass an error by.
        let chunks = chunks.enumerate().filter(move |(at, it)| at % of == own || it.is_err());
        Ok(Box::new(chunks.map(|(_, chunk)| chunk)))
    }

    /// What the files so far showed, for the reader that will [absorb](Reader::absorb) it.
    pub fn into_survey(self) -> Survey {
        std::mem::take(&mut *self.survey())
    }

    /// Takes what other files of the build showed on another machine.
    pub fn absorb(&self, other: Survey) -> Result<(), Error> {
        self.survey().absorb(other)
    }

    /// What all files together showed. A fallback that none of them has is taken for a typing
    /// error, unless they are only a part of the index's events.
    pub fn finish(self, is_a_part: bool) -> Result<Findings, Error> {
        std::mem::take(&mut *self.survey()).conclude(&self.rules, is_a_part)
    }

    fn open_within(&self, file: &InputFile, allowance: Allowance) -> Result<Chunks<'_>, Error> {
        if let Some(frame) = &file.frame {
            return frame::open(self, file, &**frame);
        }
        let mut stream = file.stream().map_err(|error| file.error(error))?;
        let mut start = Vec::new();
        stream.by_ref().take(8).read_to_end(&mut start).map_err(|error| file.error(error))?;
        if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
            return archive::open(self, file, allowance);
        } else if start.starts_with(parquet::MAGIC)
            || file.name.to_lowercase().ends_with(".parquet")
        {
            return parquet::open(self, file);
        }
        let encoding = if file.form.is_some() { encoding_rs::UTF_8 } else { self.rules.encoding() };
        let stream = Box::new(std::io::Cursor::new(start).chain(stream));
        let text = Text::of_file(file, stream, encoding, &allowance)?;
        match &file.form {
            Some(form) => Ok(records::open(self, form.clone(), text)),
            None if text.is_at_end && text.buffer.trim_ascii().is_empty() => {
                self.survey().empty_files.insert(file.name.clone());
                Ok(Box::new(iter::empty()))
            }
            None if is_manifest(&text) => Ok(Box::new(iter::empty())),
            None if json::resembles(&text.buffer) && !self.rules.settings.no_header => {
                Ok(json::open(self, file, text))
            }
            None => delimited::open(self, file, text, delimited::Source::File),
        }
    }

    fn survey(&self) -> MutexGuard<'_, Survey> {
        lock(&self.survey)
    }
}

/// The list of an export's files, as PostHog and Redshift write it beside them.
fn is_manifest(text: &Text) -> bool {
    let name = text.file.rsplit(std::path::is_separator).next().unwrap_or_default();
    name.to_lowercase().contains("manifest")
        && serde_json::from_slice(&text.buffer)
            .is_ok_and(|json: Value| json["files"].is_array() || json["entries"].is_array())
}
