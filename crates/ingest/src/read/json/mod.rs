//! JSON: any sequence of objects or of lists of them, however it is broken into lines.
//!
//! No schema is guessed. Each record is searched for the wanted keys, and only at the end is it
//! known whether a file had them.

mod extract;
mod row;
mod scan;
mod walk;

use std::{borrow::Cow, iter, sync::Arc};

pub(crate) use extract::Extractor;
pub(super) use extract::is_typed_value;
use foldhash::{HashMap, HashSet};
pub(crate) use row::{Rows, leaves};
use serde_json::{Map, Value};
use walk::{Walk, is_gap, length_of_broken};

use super::{
    Batch, Chunk, Chunks, Reader,
    batch::TextBatch,
    survey::{Choice, KeysFound},
    text::{Piece, Text, not_text},
};
use crate::{
    BadRow, Error, InputFile, Role,
    columns::{Names, Slots, each_slot, finer::SAMPLE_ROWS},
};

/// A comment or a title may stand above the first record.
const FIRST_LINES: usize = 10;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Whether text that begins with `sample` is JSON.
pub(super) fn resembles(sample: &[u8]) -> bool {
    let mut signs = sample.iter().filter(|&&byte| !is_gap(byte) && byte != b'[');
    let is_list = sample.trim_ascii_start().starts_with(b"[");
    let has_keys = |line| serde_json::from_slice(line).is_ok_and(|it: Map<_, _>| !it.is_empty());
    match signs.next() {
        Some(b'{') if !sample.starts_with(b",") => true,
        Some(b']') | None if is_list => true,
        _ => sample.split(|&byte| byte == b'\n').take(FIRST_LINES).any(has_keys),
    }
}

pub(super) fn open<'a>(reader: &'a Reader, file: &InputFile, mut text: Text) -> Chunks<'a> {
    let mut walk = Walk::new(reader.rules.settings.records.as_deref().unwrap_or(""));
    let (folders, mut is_first) = (Arc::new(file.hive_columns()), true);
    let advice = "if it is a document with a list of rows, pass --records with that list's key";
    Box::new(iter::from_fn(move || {
        let piece = text.next_piece(advice, |text| walk.cut(text)).transpose()?;
        let (folders, is_first, line_end) =
            (folders.clone(), std::mem::take(&mut is_first), text.line_end);
        let decoder = Decoder { reader, folders, is_first, line_end };
        Some(piece.map(|piece| Chunk::of(piece, move |piece| decoder.decode(&piece))))
    }))
}

struct Decoder<'a> {
    reader: &'a Reader,
    folders: Arc<Vec<(String, String)>>,
    /// Whether the piece begins its file.
    is_first: bool,
    line_end: u8,
}

/// What the records of a piece had.
#[derive(Default)]
struct Seen<'t> {
    chosen: Slots,
    names: Names,
    /// The first few, each with its time.
    records: Vec<(&'t str, String)>,
}

impl<'a> Decoder<'a> {
    fn decode(&self, piece: &Piece) -> Result<Batch<'a>, Error> {
        let rules = &self.reader.rules;
        let text = str::from_utf8(&piece.text)
            .map_or_else(|_| String::from_utf8_lossy(&piece.text), Cow::from);
        let is_lossy = matches!(text, Cow::Owned(_))
            || rules.settings.encoding.is_some_and(|it| it != encoding_rs::UTF_8);
        let (bytes, mut rows) = (text.as_bytes(), Rows::new(rules, &self.folders));
        let (mut batch, mut seen) = (TextBatch::new(rules, piece.file.clone()), Seen::default());
        seen.names = rules.wanted.by_role.blank();
        let (mut counted, mut end, mut line) = (0, 0, piece.first_line);
        // Where lines are lists, their brackets are still there.
        while let Some(gap) =
            bytes[end..].iter().position(|&it| !is_gap(it) && !b"[]".contains(&it))
        {
            let start = end + gap;
            line +=
                bytes[counted..start].iter().filter(|&&byte| byte == self.line_end).count() as u64;
            counted = start;
            let misread = |problem| Error::Misread(BadRow::new(&piece.file, line, problem));
            if text[start..].starts_with(BYTE_ORDER_MARK) {
                end = start + BYTE_ORDER_MARK.len();
                continue;
            }
            match rows.read(&text[start..]) {
                Ok(length) => end = start + length,
                Err(problem) => {
                    let lost = || {
                        misread(format!(
                            "{problem}, and others follow on its line; export it again"
                        ))
                    };
                    end = start
                        + length_of_broken(bytes, start).map_err(misread)?.ok_or_else(lost)?;
                    batch.push_unreadable(line, problem);
                    continue;
                }
            }
            counted = if rows.spans_lines() { start } else { end };
            let (record, chosen) = (&text[start..end], rows.chosen());
            if chosen & !seen.chosen != 0 {
                self.note_slots(&rows, chosen, &mut seen, (&piece.file, line))?;
            }
            match rows.cells(chosen) {
                Ok(cells) => {
                    if seen.records.len() < SAMPLE_ROWS {
                        seen.records.push((record, cells[Role::Time].to_string()));
                    }
                    let is_garbled =
                        |cell: &&Cow<'_, str>| cell.contains(char::REPLACEMENT_CHARACTER);
                    match is_lossy.then(|| cells.values().find(is_garbled)).flatten() {
                        Some(cell) => batch.push_unreadable(line, not_text(cell, rules)),
                        None => batch.push(line, &cells, |it| it),
                    }
                }
                Err(problem) => batch.push_unreadable(line, problem),
            }
        }
        self.report(&piece.file, &seen)?;
        Ok(batch.finish(seen.names.into()))
    }

    #[cold]
    fn note_slots(
        &self,
        rows: &Rows<'_>,
        chosen: Slots,
        seen: &mut Seen<'_>,
        (file, line): (&Arc<str>, u64),
    ) -> Result<(), Error> {
        let wanted = &self.reader.rules.wanted;
        let new = chosen & !seen.chosen;
        seen.chosen |= chosen;
        for slot in each_slot(new) {
            let (role, name) = (wanted.slots[slot].role, rows.name(slot).to_owned());
            let names = &mut seen.names[role];
            *names = if names.is_empty() { name.clone() } else { format!("{names} or {name}") };
            if wanted.usual & (1 << slot) != 0 {
                let choice = Choice { file: file.clone(), row: Some(line), slot, name };
                self.reader.survey().note_choice(role, choice)?;
            }
        }
        Ok(())
    }

    fn report(&self, file: &Arc<str>, seen: &Seen<'_>) -> Result<(), Error> {
        if seen.records.is_empty() && seen.chosen == 0 {
            return Ok(());
        }
        let lacks = |role| self.reader.rules.wanted.lacks(role, seen.chosen);
        let keys = (self.is_first && Role::NEEDED.into_iter().any(lacks)).then(|| seen.keys());
        self.reader.survey().note_json(file, (seen.chosen, &seen.names), keys);
        if !self.is_first {
            return Ok(());
        }
        let times = Vec::from_iter(seen.records.iter().map(|(_, time)| time.clone()));
        let name = &seen.names[Role::Time];
        self.reader.look_for_finer_times((file, name), &times, || seen.columns())
    }
}

impl Seen<'_> {
    fn keys(&self) -> KeysFound {
        let (mut found, mut known) = (KeysFound::default(), HashSet::default());
        for (name, value) in self.records.iter().flat_map(|(record, _)| leaves(record)) {
            if value.get(0).is_some_and(Value::is_object) {
                found.list.get_or_insert_with(|| name.clone());
            }
            found.names.extend(known.insert(name.clone()).then_some(name));
        }
        found
    }

    fn columns(&self) -> Vec<(String, Vec<String>)> {
        let mut columns = HashMap::<String, Vec<String>>::default();
        for (row, (record, _)) in self.records.iter().enumerate() {
            for (name, value) in leaves(record) {
                let cells = columns.entry(name).or_insert_with(|| vec![String::new(); SAMPLE_ROWS]);
                cells[row] = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            }
        }
        let mut columns = Vec::from_iter(columns);
        columns.sort();
        columns
    }
}
