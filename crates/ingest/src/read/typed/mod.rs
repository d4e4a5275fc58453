//! Columns that come as Arrow arrays with types of their own, from Parquet or from a frame.

mod nested;

use std::{collections::BTreeSet, iter, sync::Arc};

use arrow_array::{ArrayRef, NullArray, RecordBatch, StringViewArray, StructArray, cast::AsArray};
use arrow_cast::{cast, display::array_value_to_string};
use arrow_schema::{ArrowError, DataType, Field, Fields};

use super::{
    Batch, Reader,
    batch::{RowNumbers, with_printable_zone},
};
use crate::{
    ByRole, Error, InputFile, Role, Rules,
    columns::{Header, Layout, Place},
};

/// Small enough for a batch's columns to stay in the processor's cache.
pub(super) const BATCH_ROWS: usize = 8_192;

/// A column at the top, or a field of a struct.
pub(super) struct Column {
    /// The names that lead to it.
    pub route: Vec<String>,
    data_type: DataType,
}

impl Column {
    fn is_read_alike(&self, role: Role) -> bool {
        use DataType::{Date32, Timestamp, Utf8, Utf8View};
        self.route.len() == 1
            && match &self.data_type {
                kind if role == Role::Time => matches!(kind, Date32 | Timestamp(..)),
                kind => kind.is_signed_integer() || matches!(kind, Utf8 | Utf8View),
            }
    }
}

/// The columns of one file or frame, and the role of each.
pub(super) struct Typed<'a> {
    rules: &'a Rules,
    file: Arc<str>,
    pub columns: Vec<Column>,
    layout: Layout,
    verbatim: Arc<[Role]>,
    /// The positions of those whose times are in UTC, though their type has no zone.
    pub in_utc: BTreeSet<usize>,
}

impl<'a> Typed<'a> {
    pub fn locate(reader: &'a Reader, file: &InputFile, fields: &Fields) -> Result<Self, Error> {
        let (rules, columns) = (&reader.rules, columns(fields));
        let names = Vec::from_iter(columns.iter().map(|column| column.route.join(".")));
        let holds_more = |at: usize| {
            use DataType::{Binary, List, Map, Utf8, Utf8View};
            matches!(columns[at].data_type, Utf8 | Utf8View | Binary | List(_) | Map(..))
        };
        let folders = file.hive_columns();
        let header = Header { holds_more: &holds_more, ..Header::of_text(&names, &folders) };
        let layout = header
            .locate(&rules.wanted)
            .map_err(|it| it.of(&file.name, header, &rules.wanted, None))?;
        reader.note_table(&file.name, &layout)?;
        let is_verbatim = |&role: &Role| {
            // An engine takes a column by its exact name, and a folder before a column.
            let is_named = |name: &str| name.eq_ignore_ascii_case(&layout.names[role]);
            let is_renamed = matches!(role, Role::Property(_))
                && !rules.settings.columns(role).into_iter().all(is_named);
            let is_hidden = role != Role::Time && folders.iter().any(|(name, _)| is_named(name));
            match layout.places[role][..] {
                [Place::Column(at)] => columns[at].is_read_alike(role) && !is_renamed && !is_hidden,
                [Place::Constant(_)] => !is_renamed,
                _ => false,
            }
        };
        let (verbatim, file) =
            (layout.places.roles().filter(is_verbatim).collect(), file.name.clone());
        Ok(Typed { rules, file, columns, layout, verbatim, in_utc: BTreeSet::new() })
    }

    /// The positions of the columns to read.
    pub fn needed(&self) -> BTreeSet<usize> {
        self.layout.places.values().flatten().filter_map(Place::column).collect()
    }

    /// The one column at the top that has all times, if that is so.
    pub fn time_column(&self) -> Option<&str> {
        let [Place::Column(at)] = self.layout.places[Role::Time][..] else { return None };
        if let [name] = &self.columns[at].route[..] { Some(name) } else { None }
    }

    pub fn arrange(&self, read: RecordBatch, first_row: u64) -> Result<Batch<'a>, Error> {
        let (rows, read): (_, ArrayRef) = (read.num_rows(), Arc::new(StructArray::from(read)));
        let mut batch = Batch {
            identities: Vec::new(),
            columns: ByRole::new(self.rules.settings.properties().len(), |_| {
                Arc::new(NullArray::new(0)) as ArrayRef
            }),
            rules: self.rules,
            verbatim: self.verbatim.clone(),
            file: self.file.clone(),
            names: self.layout.names.clone(),
            numbers: RowNumbers::From(first_row),
            unreadable: Vec::new(),
            skipped: Default::default(),
        };
        for (role, places) in self.layout.places.roles().zip(self.layout.places.values()) {
            let cells = places.iter().map(|place| self.cells(&read, place, role));
            let cells =
                cells.collect::<Result<Vec<_>, _>>().and_then(|mut cells| match cells.len() {
                    0 | 1 => Ok(cells.pop()),
                    _ => nested::first_with_a_value(cells, rows, role, self.rules).map(Some),
                });
            if let Some(cells) = cells.map_err(batch.unusable(role))? {
                batch.columns[role] = cells;
            }
        }
        Ok(batch)
    }

    /// `read` is a struct of the columns that were read.
    fn cells(&self, read: &ArrayRef, place: &Place, role: Role) -> Result<ArrayRef, ArrowError> {
        let (at, path) = match place {
            Place::Column(at) => (*at, None),
            Place::Within(at, path, _) => (*at, Some(&**path)),
            Place::Constant(value) => {
                return Ok(Arc::new(StringViewArray::from_iter_values(iter::repeat_n(
                    value,
                    read.len(),
                ))));
            }
        };
        let column = (self.columns[at].route.iter())
            .try_fold(read.clone(), |parent, name| {
                nested::plain(&parent).ok()?.as_struct_opt()?.column_by_name(name).cloned()
            })
            .ok_or_else(|| ArrowError::SchemaError("it has no cells".to_owned()))?;
        let cells = nested::cells(&column, path, role, self.rules)?;
        match cells.data_type() {
            &DataType::Timestamp(unit, None)
                if self.in_utc.contains(&at) && self.rules.settings.input_timezone.is_none() =>
            {
                cast(&cells, &DataType::Timestamp(unit, Some("+00:00".into())))
            }
            _ => Ok(cells),
        }
    }

    /// To spare reads, only a column's type and name say whether to look at its first cells.
    /// `sample` gives the first rows of the columns at some positions.
    pub fn look_for_finer_times(
        &self,
        reader: &Reader,
        sample: impl FnOnce(BTreeSet<usize>) -> Result<Option<RecordBatch>, Error>,
    ) -> Result<(), Error> {
        let name = &self.layout.names[Role::Time];
        let says =
            |name: &str, words: &[&str]| words.iter().any(|it| name.to_lowercase().contains(it));
        let Some(place) = self.layout.places[Role::Time].first() else { return Ok(()) };
        let is_date =
            |at: usize| matches!(self.columns[at].data_type, DataType::Date32 | DataType::UInt16);
        let may_have_times = |&at: &usize| {
            let Column { route, data_type } = &self.columns[at];
            let is_plain = !data_type.is_nested() && !is_date(at) && Some(at) != place.column();
            matches!(data_type, DataType::Timestamp(..))
                || (is_plain
                    && says(
                        &route.join("."),
                        &["time", "ts", "_at", "date", "created", "occurred"],
                    ))
        };
        let others = Vec::from_iter((0..self.columns.len()).filter(may_have_times));
        let may_be_dates = place.column().is_none_or(is_date) || says(name, &["date", "dt"]);
        if others.is_empty() || !may_be_dates || !self.rules.settings.time_column.is_empty() {
            return Ok(());
        }
        let first = sample(others.iter().copied().chain(place.column()).collect())?;
        let Some(first) = first.map(|it| Arc::new(StructArray::from(it)) as ArrayRef) else {
            return Ok(());
        };
        let spelled = |place: &Place| {
            let cells =
                self.cells(&first, place, Role::Time).and_then(|cells| match cells.data_type() {
                    DataType::UInt16 => cast(&cast(&cells, &DataType::Int32)?, &DataType::Date32),
                    _ => with_printable_zone(&cells),
                });
            let cell = |row| cells.as_ref().ok().and_then(|it| array_value_to_string(it, row).ok());
            Vec::from_iter((0..first.len()).map(|row| cell(row).unwrap_or_default()))
        };
        let other = |&at: &usize| (self.columns[at].route.join("."), spelled(&Place::Column(at)));
        reader
            .look_for_finer_times((&self.file, name), &spelled(place), || others.iter().map(other))
    }
}

/// Those at the top come first, and one that has dots in its name hides a field with that path.
fn columns(fields: &Fields) -> Vec<Column> {
    let of = |above: &[String], field: &Field| Column {
        route: above.iter().chain([field.name()]).cloned().collect(),
        data_type: nested::plain_type(field.data_type()),
    };
    let (mut columns, mut done) = (Vec::from_iter(fields.iter().map(|it| of(&[], it))), 0);
    while let Some(Column { route, data_type }) = columns.get(done) {
        if let DataType::Struct(inner) = data_type {
            let inner = inner.iter().map(|field| of(route, field));
            let shown = inner.filter(|it| fields.find(&it.route.join(".")).is_none());
            columns.extend(Vec::from_iter(shown));
        }
        done += 1;
    }
    columns
}
