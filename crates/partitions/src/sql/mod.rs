//! Adds partition filters to a query, and changes nothing else in its text.
//!
//! A table whose keys are known becomes `(table alias JOIN (SELECT 1) ON filter)`, which selects no
//! column that its user may be denied. A `SELECT *` would show the joined column, but reads all the
//! others anyway, so there it becomes `(SELECT * FROM table WHERE filter) alias`. Both are right
//! wherever the table stands, even on the outer side of a join.

mod joins;
mod predicate;
mod projection;
mod scans;

use std::collections::BTreeMap;

use scans::{Analysis, Scan};
use schemars::JsonSchema;
use serde::Serialize;
use sparse_index_sql::syntax::{self, MAX_SQL_BYTES, Source, Unread, quoted};
use sqlparser::ast::Statement;

use crate::{PartitionIndex, Session, TableName};

const MAX_SCANS: usize = 64;

/// A query that gives the same rows as the original, from fewer partitions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rewritten {
    /// Its text.
    pub sql: String,
    /// Each filter that was added.
    pub pruned: Vec<Pruned>,
}

/// What one filter saves.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Pruned {
    /// The index's table.
    #[schemars(with = "String")]
    pub table: TableName,
    /// The index's key column.
    pub key: String,
    /// How many keys the query asks for.
    pub keys: usize,
    /// How many of the known partitions are still read.
    pub scanned: usize,
    /// How many partitions the index knows.
    pub partitions: usize,
    /// A query for no rows of the columns that the filter relies on, from the table as it was named.
    /// The filter is right only for a user who may run this, and from whom none of them is masked.
    #[serde(skip)]
    pub probe: String,
}

impl Pruned {
    /// Whether the filter may rely on this column. Engines differ on the case of other letters.
    pub fn may_rely_on(&self, column: &str) -> bool {
        !column.is_ascii() || self.probe.to_lowercase().contains(&quoted(&column.to_lowercase()))
    }
}

/// Why a query should run as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Untouched {
    #[error(transparent)]
    Unread(#[from] Unread),
    #[error("it reads no indexed table; its catalog, schema and table must be those of --table")]
    NoTable,
    #[error("no = or IN with literals limits the key")]
    NoKeys,
    #[error(
        "no partition is both sealed and without its keys; `partitions lookup --json` lists them"
    )]
    NothingToPrune,
    #[error("it names a column by schema and table; give the table an alias")]
    QualifiedColumn,
    #[error("it reads too many tables, or would be too long with the filter")]
    TooLarge,
}

/// Adds to `sql` the filters that `indexes` prove safe.
pub fn rewrite(
    sql: &str,
    session: &Session,
    indexes: &[&PartitionIndex],
) -> Result<Rewritten, Untouched> {
    let mut tokens = syntax::read(sql)?;
    let scans = tokens.parse(|statement| {
        let Ok(Statement::Query(query)) = statement else { return Err(Unread::Syntax) };
        let analysis = Analysis::of(&query, indexes, session);
        if analysis.is_doubtful { Err(Unread::Syntax) } else { Ok(analysis.scans) }
    })?;

    let loses_its_schema = |scan: &Scan| {
        let table = scan.index.definition().table.last_part();
        let names_a_table = |at| scans.iter().any(|it| (it.name.start..it.name.end).contains(at));
        let mut qualifiers = tokens.inner_qualifiers.iter();
        !scan.has_alias() && qualifiers.any(|(name, at)| name == table && !names_a_table(at))
    };
    match &scans[..] {
        [] => Err(Untouched::NoTable),
        scans if scans.len() > MAX_SCANS => Err(Untouched::TooLarge),
        scans if scans.iter().all(|scan| scan.keys.is_none()) => Err(Untouched::NoKeys),
        scans if scans.iter().any(loses_its_schema) => Err(Untouched::QualifiedColumn),
        scans => splice(&Source::new(sql), scans),
    }
}

fn splice(source: &Source, scans: &[Scan]) -> Result<Rewritten, Untouched> {
    let range = |span| source.range(span).ok_or(Unread::Syntax);
    let (mut filters, mut pruned) = (BTreeMap::new(), Vec::new());
    for scan @ Scan { index, name, keys, .. } in scans {
        if let Some(keys) = keys
            && let Some(filter) = index.filter(keys)
        {
            filters.entry(name).or_insert((scan, Vec::new())).1.push(filter.sql);
            let (definition, partitions) = (index.definition(), index.partition_count());
            let table = &source.text[range(*name)?];
            pruned.push(Pruned {
                table: definition.table.clone(),
                key: definition.key.clone(),
                keys: keys.len(),
                scanned: filter.scanned,
                partitions,
                probe: format!("SELECT {} FROM {table} LIMIT 0", index.columns()),
            });
        }
    }

    let (mut sql, mut copied) = (String::new(), 0);
    for (scan, filters) in filters.into_values() {
        let (name, called) = (range(scan.name)?, range(scan.called)?);
        sql += &source.text[copied..name.start];
        copied = if scan.is_starred { name.end } else { called.end };
        let (table, filter) = (&source.text[name.start..copied], filters.join(") AND ("));
        sql += &match (scan.is_starred, scan.has_alias()) {
            (false, _) => format!("({table} JOIN (SELECT 1) ON ({filter}))"),
            (true, true) => format!("(SELECT * FROM {table} WHERE ({filter}))"),
            (true, false) => {
                format!("(SELECT * FROM {table} WHERE ({filter})) AS {}", &source.text[called])
            }
        };
    }
    sql += &source.text[copied..];
    match sql.len() {
        _ if pruned.is_empty() => Err(Untouched::NothingToPrune),
        ..=MAX_SQL_BYTES => Ok(Rewritten { sql, pruned }),
        _ => Err(Untouched::TooLarge),
    }
}
