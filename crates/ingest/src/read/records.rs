//! Files whose form is known, so that no column is looked for: an export's items, and the events
//! of a journal or of `waiting/`.

use std::{
    iter,
    sync::{Arc, LazyLock},
};

use arrow_array::{ArrayRef, Date32Array, StringViewArray, TimestampMicrosecondArray};
use serde::Deserialize;
use serde_json::Value;
use sparse_index_core::raw::{RawDetails, RawEvent};

use super::{
    Batch, Chunk, Chunks, Reader,
    batch::RowNumbers,
    text::{Piece, Text},
};
use crate::{BadRow, ByRole, Error, InvalidItem, Mapping, Role, Skipped, columns::Names};

/// What each line of a file is.
#[derive(Clone)]
pub(crate) enum Form {
    /// An item in DynamoDB's JSON, of which the export's manifest promises `count`.
    Item { mapping: Arc<Mapping>, count: u64 },
    /// A [`RawEvent`] of a journal.
    Streamed,
    /// One of a generation's `waiting/`.
    Waiting,
}

#[derive(Deserialize)]
struct Exported {
    #[serde(rename = "Item")]
    item: Value,
}

enum Record {
    Event(RawEvent),
    Other,
    Invalid(InvalidItem),
}

pub(super) fn open<'a>(reader: &'a Reader, form: Form, mut text: Text) -> Chunks<'a> {
    let settings = &reader.rules.settings;
    let names = Arc::new(ByRole::new(settings.properties().len(), |role| match (&form, role) {
        (_, Role::Value | Role::Order | Role::Id | Role::Property(_)) => {
            settings.columns(role).concat()
        }
        (Form::Item { mapping, .. }, _) => mapping.place(role).unwrap_or_default(),
        (Form::Streamed | Form::Waiting, _) => {
            ["tenant", "user_id", "event_name", "event_time"][role.position()].to_owned()
        }
    }));
    if let Form::Item { .. } = form {
        reader.survey().columns.insert(Names::clone(&names).into());
    }
    let mut records_read = 0;
    let mut next_chunk = move || {
        let piece = text.next_piece("copy it again", |text| Ok(text.end_of_lines()))?;
        let Some(piece) = piece else {
            return match form {
                Form::Item { count, .. } if count != records_read => Err(text.error(format!(
                    "it has {records_read} items, but the export's manifest says {count}; copy it again"
                ))),
                _ => Ok(None),
            };
        };
        records_read += lines(&piece).count() as u64;
        let (form, names) = (form.clone(), names.clone());
        Ok(Some(Chunk::of(piece, move |piece| decode(reader, &form, names, piece))))
    };
    Box::new(iter::from_fn(move || next_chunk().transpose()))
}

/// Those that are not blank, each with its number.
fn lines(piece: &Piece) -> impl Iterator<Item = (u64, &[u8])> {
    let ends = memchr::memchr_iter(b'\n', &piece.text).chain([piece.text.len()]);
    let lines = ends.scan(0, |start, end| piece.text.get(std::mem::replace(start, end + 1)..end));
    (piece.first_line..).zip(lines.map(<[u8]>::trim_ascii)).filter(|(_, line)| !line.is_empty())
}

impl Form {
    fn read(&self, line: &[u8]) -> serde_json::Result<Record> {
        let Form::Item { mapping, .. } = self else {
            return serde_json::from_slice(line).map(Record::Event);
        };
        Ok(match mapping.read_exported(&serde_json::from_slice::<Exported>(line)?.item) {
            Ok(Some(event)) => Record::Event(event),
            Ok(None) => Record::Other,
            Err(invalid) => Record::Invalid(invalid),
        })
    }
}

fn decode<'a>(
    reader: &'a Reader,
    form: &Form,
    names: Arc<Names>,
    piece: Piece,
) -> Result<Batch<'a>, Error> {
    let (mut events, mut numbers, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
    let mut skipped = Skipped::default();
    for (row, line) in lines(&piece) {
        let bad_row = |problem| BadRow::new(&piece.file, row, problem);
        match form.read(line) {
            Ok(Record::Event(event)) => {
                events.push(event);
                numbers.push(row);
            }
            Ok(Record::Other) => skipped.other_items += 1,
            Ok(Record::Invalid(invalid)) if invalid.needs_another_format() => {
                let problem = format!("{invalid}; give a time format, such as %d/%m/%Y");
                return Err(Error::Misread(bad_row(problem)));
            }
            Ok(Record::Invalid(invalid)) => match invalid.absent() {
                Some(role) => *skipped.without(role) += 1,
                None => unreadable.push(bad_row(invalid.to_string())),
            },
            Err(error) => unreadable.push(bad_row(format!("it is not a whole record ({error})"))),
        }
    }
    let (columns, numbers) = (columns(&events, reader), RowNumbers::Each(numbers));
    let (file, rules) = (piece.file, &reader.rules_for_stored);
    let identities = events.iter().map(|it| details(it).id).collect();
    let verbatim = Arc::default();
    Ok(Batch { columns, rules, verbatim, file, names, numbers, identities, unreadable, skipped })
}

fn details(event: &RawEvent) -> &RawDetails {
    static NONE: LazyLock<RawDetails> = LazyLock::new(RawDetails::default);
    event.details.as_ref().unwrap_or(&NONE)
}

fn columns(events: &[RawEvent], reader: &Reader) -> ByRole<ArrayRef> {
    let (calendar, properties) = (&reader.rules.times.calendar, reader.rules.settings.properties());
    let texts = |part: &dyn Fn(&RawEvent) -> Option<&String>| -> ArrayRef {
        let texts = events.iter().map(|it| part(it).map_or("", String::as_str));
        Arc::new(StringViewArray::from_iter_values(texts))
    };
    let times: ArrayRef = if !reader.orders_events || events.iter().any(|it| it.details.is_none()) {
        Arc::new(Date32Array::from_iter_values(events.iter().map(|it| calendar.day(it.time).0)))
    } else {
        let micros = events.iter().map(|it| calendar.moment(it.time, details(it).micros));
        Arc::new(TimestampMicrosecondArray::from_iter_values(micros).with_timezone_utc())
    };
    ByRole::new(properties.len(), |role| match role {
        Role::Tenant => texts(&|it| Some(&it.tenant)),
        Role::User => texts(&|it| Some(&it.user)),
        Role::Event => texts(&|it| Some(&it.name)),
        Role::Time => times.clone(),
        Role::Value if reader.rules.wanted.of_role(role) != 0 => {
            texts(&|it| details(it).value.as_ref())
        }
        Role::Order if reader.rules.wanted.of_role(role) != 0 => {
            texts(&|it| details(it).order.as_ref())
        }
        Role::Property(at) => texts(&|it| details(it).properties.get(properties[usize::from(at)])),
        _ => texts(&|_| None),
    })
}
