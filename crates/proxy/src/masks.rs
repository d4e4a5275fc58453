//! Asks Trino whether a query's user sees a table's columns as they are stored.
//!
//! Under a mask, `key = 7` finds rows that an index has under other keys. SQL cannot tell that a
//! column is masked, but Trino's record of a query does.

use serde::Deserialize;
use serde_json::{Map, Value};
use sparse_index_partitions::TableName;

use crate::caller::{Caller, NoRows};

/// What is done about users from whom a column is masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Masks {
    /// Trino is asked before each query that an index would serve.
    LookFor,
    /// The operator has stated that there are none.
    RuledOut,
}

/// Why an index is not known to be right for a user.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Doubt {
    #[error("its column {0:?} is masked")]
    Masked(String),
    #[error("Trino refused to read its key and partition columns, with {0:?}")]
    Refused(String),
    #[error("its catalog is not known; build the index with --table CATALOG.SCHEMA.TABLE")]
    NoCatalog,
    #[error("Trino takes the query's name for another table")]
    OtherTable,
    #[error(
        "Trino could not be asked about masks ({0}); if no column that the index has is masked or \
         denied, pass --trust-unmasked"
    )]
    Unanswered(String),
}

impl From<NoRows> for Doubt {
    fn from(cause: NoRows) -> Doubt {
        match cause {
            NoRows::Refused(name) => Doubt::Refused(name),
            NoRows::Unanswered(cause) => Doubt::Unanswered(cause),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    referenced_tables: Vec<Table>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Table {
    catalog: String,
    schema: String,
    table: String,
    directly_referenced: bool,
    #[serde(default)]
    filters: Vec<Value>,
    columns: Vec<Column>,
}

#[derive(Deserialize)]
struct Column {
    column: String,
    /// Trino has called it `masks` and `mask`, so a field of any name counts as one.
    #[serde(flatten)]
    masks: Map<String, Value>,
}

/// Whether the query with this id read `table`, with no mask on a column that `is_relied_on`.
/// If so, it gives the number of the table's row filters.
pub(crate) async fn rule_out(
    caller: &Caller<'_>,
    id: &str,
    table: &TableName,
    is_relied_on: impl Fn(&str) -> bool,
) -> Result<usize, Doubt> {
    let record: Record = caller.get(&format!("/v1/query/{id}")).await?;
    let is_indexed =
        |it: &Table| format!("{}.{}.{}", it.catalog, it.schema, it.table) == table.to_string();
    let tables = record.referenced_tables.into_iter();
    let tables = Vec::from_iter(tables.filter(|it| it.directly_referenced && is_indexed(it)));
    let columns = Vec::from_iter(tables.iter().flat_map(|table| &table.columns));
    let is_none = |mask: &Value| mask.is_null() || mask.as_array().is_some_and(Vec::is_empty);
    // The record has the masks of all columns, whether or not the query reads them.
    let mut relied_on = columns.iter().filter(|it| is_relied_on(&it.column));
    match relied_on.find(|column| !column.masks.values().all(is_none)) {
        Some(masked) => Err(Doubt::Masked(masked.column.clone())),
        None if columns.is_empty() => Err(Doubt::OtherTable),
        None => Ok(tables.iter().map(|table| table.filters.len()).sum()),
    }
}
