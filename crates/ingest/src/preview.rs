//! The first rows as the build reads them, for a dry run.

use serde::Serialize;
use sparse_index_core::Day;

use crate::{
    Batch, Error, InputFile, Reader, Role,
    cells::{self, IdColumn},
};

const SAMPLE_ROWS: usize = 5;

/// One row as read. `None` is a cell that is null or unreadable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SampleRow {
    /// The tenant's id.
    pub tenant: Option<String>,
    /// The user's id.
    pub user: Option<String>,
    /// The event's name.
    pub event: Option<String>,
    /// The time as the file has it.
    pub time: String,
    /// The day that it counts on.
    pub day: Option<Day>,
    /// The value of each property, in the order that they were given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<Option<String>>,
}

/// The first few rows of the first file that has any.
pub fn first_rows(
    inputs: &[InputFile],
    reader: &Reader,
    properties: usize,
) -> Result<Vec<SampleRow>, Error> {
    for file in inputs {
        for chunk in reader.open(file)? {
            if let Some(batch) = chunk?.batches.next() {
                return sample(&batch?, properties);
            }
        }
    }
    Ok(Vec::new())
}

fn sample(batch: &Batch<'_>, properties: usize) -> Result<Vec<SampleRow>, Error> {
    let (tenants, users, events) =
        (batch.ids(Role::Tenant)?, batch.ids(Role::User)?, batch.ids(Role::Event)?);
    let properties = (0..u8::MAX).take(properties).map(|at| batch.ids(Role::Property(at)));
    let properties: Vec<_> = properties.collect::<Result<_, _>>()?;
    let days = cells::days(&batch.columns[Role::Time], batch.rules);
    let days = days.map_err(batch.unusable(Role::Time))?.into_iter().take(SAMPLE_ROWS);
    let rows = days.enumerate().map(|(row, day)| {
        let text = |column: &IdColumn<'_>| column.get(row).ok().map(str::to_owned);
        let time = batch.raw_cell(Role::Time, row);
        SampleRow {
            tenant: text(&tenants),
            user: text(&users),
            event: text(&events),
            time,
            day: day.ok(),
            properties: properties.iter().map(text).collect(),
        }
    });
    Ok(rows.collect())
}
