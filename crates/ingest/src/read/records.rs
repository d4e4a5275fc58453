//! Files whose form is known, so that no column is looked for: an export's items, and the events
//! of a journal or of `waiting/`.

use std::{iter, sync::Arc};

use arrow_array::{ArrayRef, Date32Array, StringViewArray, TimestampMicrosecondArray};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use sparse_index_core::raw::RawEvent;

use super::{
    Batch, Chunk, Chunks, Reader,
    batch::RowNumbers,
    text::{Piece, Text},
};
use crate::{
    BadRow, ByRole, Error, InvalidItem, Mapping, Role, Skipped, columns::Names, mapping::ItemPath,
    time::Moment,
};

/// What each line of a file is.
#[derive(Clone)]
pub(crate) enum Form {
    /// An item in DynamoDB's JSON, of which the export's manifest promises `count`.
    Item { rules: Arc<ItemRules>, count: u64 },
    /// A [`RawEvent`]. One that reached the source before `arrived_from` is passed over.
    Event { arrived_from: Option<Timestamp> },
}

/// Where an export's items have their events.
pub(crate) struct ItemRules {
    pub mapping: Mapping,
    /// Those of the roles that the mapping does not have.
    pub details: Vec<(Role, ItemPath)>,
}

#[derive(Deserialize)]
struct Exported {
    #[serde(rename = "Item")]
    item: Value,
}

struct Event {
    raw: RawEvent,
    /// Only an item has it.
    moment: Option<Moment>,
    details: Vec<(Role, String)>,
}

enum Record {
    Event(Event),
    Other,
    Invalid(InvalidItem),
}

pub(super) fn open<'a>(reader: &'a Reader, form: Form, mut text: Text) -> Chunks<'a> {
    let settings = &reader.rules.settings;
    let names = Arc::new(ByRole::new(settings.properties().len(), |role| match (&form, role) {
        (_, Role::Value | Role::Order | Role::Id | Role::Property(_)) => {
            settings.columns(role).concat()
        }
        (Form::Item { rules, .. }, _) => rules.mapping.place(role).unwrap_or_default(),
        (Form::Event { .. }, _) => {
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
        Ok(match self {
            Form::Item { rules, .. } => rules.read(&serde_json::from_slice::<Exported>(line)?.item),
            Form::Event { arrived_from } => match serde_json::from_slice::<RawEvent>(line)? {
                raw if raw.arrived_before(*arrived_from) => Record::Other,
                raw => Record::Event(Event { raw, moment: None, details: Default::default() }),
            },
        })
    }
}

impl ItemRules {
    fn read(&self, item: &Value) -> Record {
        match self.mapping.read_timed(item) {
            Ok(Some((raw, moment))) => {
                let details =
                    self.details.iter().map(|(role, path)| (*role, path.text(item))).collect();
                Record::Event(Event { raw, moment: Some(moment), details })
            }
            Ok(None) => Record::Other,
            Err(invalid) => Record::Invalid(invalid),
        }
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
    Ok(Batch { columns, rules, file, names, numbers, unreadable, skipped })
}

fn columns(events: &[Event], reader: &Reader) -> ByRole<ArrayRef> {
    let (calendar, zone) = (&reader.rules.times.calendar, &reader.rules.times.zone);
    let texts = |part: &dyn Fn(&Event) -> &str| -> ArrayRef {
        Arc::new(StringViewArray::from_iter_values(events.iter().map(part)))
    };
    let times: ArrayRef = if !reader.orders_events || events.iter().any(|it| it.moment.is_none()) {
        Arc::new(Date32Array::from_iter_values(events.iter().map(|it| calendar.day(it.raw.time).0)))
    } else {
        let micros = events.iter().map(|it| Some(it.moment?.micros(zone)));
        Arc::new(TimestampMicrosecondArray::from_iter(micros).with_timezone_utc())
    };
    ByRole::new(reader.rules.settings.properties().len(), |role| match role {
        Role::Tenant => texts(&|it| &it.raw.tenant),
        Role::User => texts(&|it| &it.raw.user),
        Role::Event => texts(&|it| &it.raw.name),
        Role::Time => times.clone(),
        _ => texts(&|it| {
            it.details.iter().find(|(own, _)| *own == role).map_or("", |(_, text)| text)
        }),
    })
}
