//! Some rows of one file, as a column for each role.

use std::sync::Arc;

use arrow_array::{ArrayRef, builder::StringViewBuilder};
use arrow_cast::{cast, display::array_value_to_string};
use arrow_schema::{ArrowError, DataType};
use sparse_index_core::Identity;

use crate::{BadRow, ByRole, Error, Role, Rules, Skipped, cells::IdColumn, columns::Names, quote};

/// Some rows of one file.
pub struct Batch<'a> {
    /// One for each [`Role`]. Those that are not needed are empty.
    pub columns: ByRole<ArrayRef>,
    /// What its cells mean.
    pub rules: &'a Rules,
    /// The roles whose cells are those of one column, of a type that every engine reads alike.
    pub verbatim: Arc<[Role]>,
    pub(crate) file: Arc<str>,
    pub(crate) names: Arc<Names>,
    pub(crate) numbers: RowNumbers,
    /// Those of rows that have no id of their own. Empty for a plain file.
    pub(crate) identities: Vec<Identity>,
    /// Rows that could not even be split into cells, and so are not in `columns`.
    pub(crate) unreadable: Vec<BadRow>,
    /// Other rows that the reader has left out.
    pub(crate) skipped: Skipped,
}

pub(crate) enum RowNumbers {
    From(u64),
    Each(Vec<u64>),
}

impl Batch<'_> {
    /// A role's column as text.
    pub fn ids(&self, role: Role) -> Result<IdColumn<'_>, Error> {
        IdColumn::new(&self.columns[role], role, self.rules).map_err(self.unusable(role))
    }

    /// The error for a column whose type does not suit its role.
    pub fn unusable(&self, role: Role) -> impl Fn(ArrowError) -> Error {
        move |cause| {
            let name = quote(self.name(role));
            let problem =
                format!("column {name} cannot be the {role} ({cause}); pass {}", role.flag());
            Error::of_file(&self.file, problem)
        }
    }

    pub(crate) fn name(&self, role: Role) -> &str {
        &self.names[role]
    }

    /// A cell as the file has it, for people to read.
    pub(crate) fn raw_cell(&self, role: Role, position: usize) -> String {
        let cell = with_printable_zone(&self.columns[role].slice(position, 1));
        cell.and_then(|cell| array_value_to_string(&cell, 0)).unwrap_or_default()
    }

    /// The number in its file of the row at a position.
    pub fn row_number(&self, position: usize) -> u64 {
        match &self.numbers {
            RowNumbers::From(first) => first + position as u64,
            RowNumbers::Each(numbers) => numbers[position],
        }
    }

    pub(crate) fn bad_row(&self, position: usize, problem: String) -> BadRow {
        BadRow::new(&self.file, self.row_number(position), problem)
    }
}

/// Arrow prints only zones that are offsets, and Parquet has no zone but UTC.
pub(super) fn with_printable_zone(column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match column.data_type() {
        DataType::Timestamp(unit, Some(_)) => {
            cast(column, &DataType::Timestamp(*unit, Some("+00:00".into())))
        }
        _ => Ok(column.clone()),
    }
}

const USUAL_ROWS: usize = 8_192;

/// Gathers the rows of a text file into a [`Batch`].
pub(super) struct TextBatch<'a> {
    rules: &'a Rules,
    file: Arc<str>,
    /// Only those of the roles that are needed.
    columns: ByRole<Option<StringViewBuilder>>,
    numbers: Vec<u64>,
    unreadable: Vec<BadRow>,
}

impl<'a> TextBatch<'a> {
    pub fn new(rules: &'a Rules, file: Arc<str>) -> TextBatch<'a> {
        let is_needed = |role| role == Role::Tenant || rules.wanted.of_role(role) != 0;
        let columns = ByRole::new(rules.settings.properties().len(), |role| {
            is_needed(role).then(|| StringViewBuilder::with_capacity(USUAL_ROWS))
        });
        TextBatch {
            rules,
            file,
            columns,
            numbers: Vec::with_capacity(USUAL_ROWS),
            unreadable: Vec::new(),
        }
    }

    /// `cell` gives the text of each role that is needed, from what `cells` has for it.
    #[inline(always)]
    pub fn push<'c, T>(&mut self, row: u64, cells: &'c ByRole<T>, cell: impl Fn(&'c T) -> &'c str) {
        self.columns.zip_mut(
            cells,
            #[inline(always)]
            |column, it| {
                column.iter_mut().for_each(|column| column.append_value(cell(it)));
            },
        );
        self.numbers.push(row);
    }

    pub fn push_unreadable(&mut self, row: u64, problem: String) {
        self.unreadable.push(BadRow::new(&self.file, row, problem));
    }

    pub fn finish(self, names: Arc<Names>) -> Batch<'a> {
        let array = |column: Option<StringViewBuilder>| column.unwrap_or_default().finish();
        Batch {
            columns: self.columns.map(|column| Arc::new(array(column)) as ArrayRef),
            rules: self.rules,
            verbatim: Arc::default(),
            file: self.file,
            names,
            numbers: RowNumbers::Each(self.numbers),
            identities: Vec::new(),
            unreadable: self.unreadable,
            skipped: Skipped::default(),
        }
    }
}
