//! CSV and its relatives, as people save them.

mod header;
mod split;

use std::{borrow::Cow, iter, sync::Arc};

use encoding_rs::UTF_8;
use header::Found;
use memchr::memmem;
use split::{Dialect, End, Quoting, Record};

use super::{
    Batch, Chunk, Chunks, Reader,
    batch::TextBatch,
    json::Extractor,
    text::{Piece, Text, utf8},
};
use crate::{
    BadRow, ByRole, Error, InputFile, Role, Rules,
    columns::{Layout, Place, finer::SAMPLE_ROWS},
    quote,
};

const QUOTES_ARE_TEXT: &str = "if quotes are plain text in this file, pass --quote none";

/// What some text was made from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    File,
    /// A workbook's sheet, whose quotes are sound and whose rows end with their last cell.
    Sheet,
}

struct Table<'a> {
    rules: &'a Rules,
    source: Source,
    dialect: Dialect,
    names: Vec<String>,
    layout: Layout,
    has_header: bool,
    line_end: u8,
}

/// Why a record is no row.
enum Fault {
    Unreadable(String),
    /// Other rows are lost or misread with it.
    Misread(String),
}

pub(super) fn open<'a>(
    reader: &'a Reader,
    file: &InputFile,
    mut text: Text,
    source: Source,
) -> Result<Chunks<'a>, Error> {
    let rules = &reader.rules;
    let Found { dialect, names, layout, end } =
        header::find(&text, &file.hive_columns(), rules, source)?;
    text.take(end);
    reader.note_table(&text.file, &layout)?;
    let (has_header, line_end) = (end > 0, text.line_end);
    let table = Arc::new(Table { rules, source, dialect, names, layout, has_header, line_end });
    table.look_for_finer_times(reader, &text)?;

    let advice = format!("it may open a quote that is never closed, and {QUOTES_ARE_TEXT}");
    let cut = move |text: &mut Text| match text.is_at_end {
        true => Ok(text.buffer.len()),
        false => Ok(dialect.end_of_records(&text.buffer)),
    };
    Ok(Box::new(iter::from_fn(move || {
        let (piece, table) = (text.next_piece(&advice, cut).transpose()?, table.clone());
        Some(piece.map(|piece| Chunk::of(piece, move |piece| table.decode(piece))))
    })))
}

impl<'a> Table<'a> {
    fn look_for_finer_times(&self, reader: &Reader, text: &Text) -> Result<(), Error> {
        let rows = Vec::from_iter(header::rows(text, self.dialect).take(SAMPLE_ROWS));
        let column = |at: usize| {
            Vec::from_iter(rows.iter().map(|row| row.cells.get(at).cloned().unwrap_or_default()))
        };
        let cells = match self.layout.places[Role::Time].first() {
            Some(&Place::Column(at)) => column(at),
            Some(Place::Constant(value)) => vec![value.clone(); rows.len()],
            _ => return Ok(()),
        };
        let others = || self.names.iter().cloned().zip((0..).map(column));
        reader.look_for_finer_times((&text.file, &self.layout.names[Role::Time]), &cells, others)
    }

    fn decode(&self, Piece { file, text, first_line, .. }: Piece) -> Result<Batch<'a>, Error> {
        let mut batch = TextBatch::new(self.rules, file.clone());
        let (mut record, mut extractor) = (Record::default(), Extractor::default());
        let (mut start, mut line) = (0, first_line);
        let is_direct = |places: &Vec<Place>| {
            matches!(places[..], [] | [Place::Column(_) | Place::Constant(_)])
        };
        let is_simple = self.rules.encoding() == UTF_8
            && !self.rules.settings.decimal_comma
            && self.layout.places.values().all(is_direct);
        let valid = str::from_utf8(&text).ok().filter(|_| is_simple);
        while start < text.len() {
            let end = self.dialect.split(&text, start, &mut record);
            let next = if let End::Line(next) = end { next } else { text.len() };
            let raw = &text[start..next];
            let is_whole_line = end != End::Unclosed && !record.spans_lines;
            if let Some(text) = valid.filter(|_| is_whole_line)
                && self.push_plain(text, &record, (&mut batch, line))
            {
                (start, line) = (next, line + u64::from(raw.last() == Some(&self.line_end)));
                continue;
            }
            let row = self.check_quotes(raw, &record, end).and_then(|()| {
                let is_data = self.is_data(&text, &record);
                is_data.then(|| self.cells(&text, raw, &record, &mut extractor)).transpose()
            });
            match row {
                Ok(Some(cells)) => batch.push(line, &cells, |it| it),
                Ok(None) => {}
                Err(Fault::Unreadable(problem)) => batch.push_unreadable(line, problem),
                Err(Fault::Misread(problem)) => {
                    return Err(Error::Misread(BadRow::new(&file, line, problem)));
                }
            }
            let ends = if record.spans_lines { raw } else { &raw[raw.len() - 1..] };
            line += ends.iter().filter(|&&byte| byte == self.line_end).count() as u64;
            start = next;
        }
        Ok(batch.finish(self.layout.names.clone()))
    }

    /// Takes a usual row, which has nothing to unescape, to look into or to doubt.
    #[inline(always)]
    fn push_plain(
        &self,
        text: &str,
        record: &Record,
        (batch, line): (&mut TextBatch<'_>, u64),
    ) -> bool {
        let cell = |at: usize| {
            let cell = &text[record.cells[at].0.clone()];
            match cell.as_bytes() {
                [b'!'..=b'~', .., b'!'..=b'~'] => cell,
                _ => cell.trim(),
            }
        };
        let is_data = |first: &str| {
            !(first.is_empty() || first == self.names[0] || first.starts_with('\u{feff}'))
        };
        let is_usual =
            record.is_plain && record.cells.len() == self.names.len() && is_data(cell(0));
        if is_usual {
            batch.push(line, &self.layout.places, |places| match &places[..] {
                [Place::Column(at)] => cell(*at),
                [Place::Constant(value)] => value,
                _ => "",
            });
        }
        is_usual
    }

    /// Refuses a record in which a quote may have swallowed rows.
    fn check_quotes(&self, raw: &[u8], record: &Record, end: End) -> Result<(), Fault> {
        if self.source == Source::Sheet || !(record.spans_lines || end == End::Unclosed) {
            return Ok(());
        }
        let is_vouched_for = self.rules.settings.quote.is_some();
        let problem = if end == End::Unclosed {
            "it opens a quote that is never closed; if the file is truncated, export it again"
        } else if record.cells.iter().any(|(_, quoting)| *quoting == Quoting::Stray) {
            "it opens a quote that is closed within a cell of a later line"
        } else if !is_vouched_for && self.has_rows_inside(raw) {
            "it opens a quote that takes in later lines, which look like rows; if they really \
             belong to one cell, pass --quote '\"'"
        } else {
            return Ok(());
        };
        Err(Fault::Misread(format!("{problem}; {}", self.advice_on_quotes(raw))))
    }

    fn has_rows_inside(&self, raw: &[u8]) -> bool {
        let time = self.layout.places[Role::Time].iter().find_map(Place::column);
        let is_row = |line: &[u8]| {
            let cells = Vec::from_iter(line.split(|&byte| byte == self.dialect.separator));
            let is_time = |at: usize| {
                let cell = String::from_utf8_lossy(cells[at]);
                self.rules.times.parse(cell.trim_matches(['"', ' '])).is_ok()
            };
            match time {
                Some(at) => cells.len() >= self.names.len() && is_time(at),
                None => cells.len() == self.names.len(),
            }
        };
        raw.split(|byte| b"\r\n".contains(byte)).filter(|line| is_row(line)).count() > 1
    }

    fn needs_escape(&self, raw: &[u8]) -> bool {
        let is_escaped = |quote| memmem::find(raw, &[b'\\', quote]).is_some();
        self.dialect.escape.is_none() && self.dialect.quote.is_some_and(is_escaped)
    }

    fn advice_on_quotes(&self, raw: &[u8]) -> &'static str {
        match self.needs_escape(raw) {
            true => {
                "if a backslash escapes quotes in this file, as Spark's does, pass --escape '\\'"
            }
            false => QUOTES_ARE_TEXT,
        }
    }

    /// Rows of bare separators are not data, nor is the header again, as in files that were joined.
    fn is_data(&self, text: &[u8], record: &Record) -> bool {
        let cells = || record.cells.iter().map(|(range, _)| text[range.clone()].trim_ascii());
        let is_header = || {
            let mut cells = cells().map(|it| it.strip_prefix("\u{feff}".as_bytes()).unwrap_or(it));
            self.names.iter().all(|name| cells.next() == Some(name.as_bytes()))
        };
        !(cells().all(<[u8]>::is_empty) || (self.has_header && is_header()))
    }

    fn cells<'t>(
        &'t self,
        text: &'t [u8],
        raw: &[u8],
        record: &Record,
        extractor: &mut Extractor,
    ) -> Result<ByRole<Cow<'t, str>>, Fault> {
        if record.cells.len() != self.names.len() {
            self.check_width(text, raw, record)?;
        }
        let mut cells: ByRole<Cow<'t, str>> = self.layout.places.blank();
        for role in cells.roles() {
            let (cell, places) = (&mut cells[role], &self.layout.places[role]);
            for place in places {
                *cell = match place {
                    Place::Column(at)
                        if role == Role::Value && self.rules.settings.decimal_comma =>
                    {
                        self.with_decimal_point(&self.cell(text, record, *at)?, *at)?.into()
                    }
                    Place::Column(at) => self.cell(text, record, *at)?,
                    Place::Within(at, _, keys) => {
                        let found = extractor.within(&self.cell(text, record, *at)?, keys, role);
                        found.map_err(|problem| self.unreadable(*at, problem))?.into()
                    }
                    Place::Constant(value) => value.into(),
                };
                if places.len() == 1 || !self.rules.is_null(cell) {
                    break;
                }
            }
        }
        Ok(cells)
    }

    #[cold]
    fn check_width(&self, text: &[u8], raw: &[u8], record: &Record) -> Result<(), Fault> {
        let (cells, width) = (record.cells.len(), self.names.len());
        let mut extra = record.cells.iter().skip(width);
        let has_extra = extra.any(|(range, _)| !text[range.clone()].trim_ascii().is_empty());
        if self.source == Source::Sheet || (cells > width && !has_extra) {
            return Ok(());
        }
        let row = quote(String::from_utf8_lossy(&raw[..raw.len().min(400)]).trim_end());
        let first = if self.has_header { "the header" } else { "the first row" };
        let problem = format!("{row} has {cells} cell(s), but {first} has {width}");
        Err(match self.dialect.quote.is_some_and(|quote| raw.contains(&quote)) {
            true if self.needs_escape(raw) => {
                Fault::Misread(format!("{problem}; {}", self.advice_on_quotes(raw)))
            }
            true => Fault::Unreadable(format!("{problem} ({QUOTES_ARE_TEXT})")),
            false => Fault::Unreadable(problem),
        })
    }

    fn cell<'t>(&self, text: &'t [u8], record: &Record, at: usize) -> Result<Cow<'t, str>, Fault> {
        let Some(cell) = record.cells.get(at) else { return Ok("".into()) };
        let unreadable = |problem| self.unreadable(at, problem);
        match self.dialect.content(text, cell) {
            raw if cell.1 == Quoting::Stray && self.needs_escape(&raw) => {
                let (name, advice) = (quote(&self.names[at]), self.advice_on_quotes(&raw));
                Err(Fault::Misread(format!("column {name} has text after its quotes; {advice}")))
            }
            Cow::Borrowed(bytes) => Ok(utf8(bytes, self.rules).map_err(unreadable)?.trim().into()),
            Cow::Owned(bytes) => {
                Ok(utf8(&bytes, self.rules).map_err(unreadable)?.trim().to_owned().into())
            }
        }
    }

    /// `1.234,5` as `1234.5`. A point or a space may only set off thousands.
    fn with_decimal_point(&self, cell: &str, at: usize) -> Result<String, Fault> {
        let (whole, fraction) = cell.split_once(',').unwrap_or((cell, ""));
        let groups = || whole.split(['.', ' ', '\u{a0}', '\u{202f}']);
        if self.rules.is_null(cell) {
            Ok(String::new())
        } else if groups().skip(1).all(|group| group.len() == 3) {
            Ok(groups().chain(cell.contains(',').then_some(".")).chain([fraction]).collect())
        } else {
            let problem =
                format!("{} is not a number such as -1.234,5; check --decimal-comma", quote(cell));
            Err(self.unreadable(at, problem))
        }
    }

    fn unreadable(&self, at: usize, problem: String) -> Fault {
        Fault::Unreadable(format!("column {}: {problem}", quote(&self.names[at])))
    }
}
