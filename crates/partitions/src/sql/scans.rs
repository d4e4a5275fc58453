//! Finds where a query reads an indexed table, and which keys it can use there.
//!
//! Each relation gives back its [`KeyColumn`]s, and each condition above it narrows their scans.
//! Whatever is not understood gives back none, so it is left as it is.

use std::{collections::BTreeSet, mem, ops::ControlFlow};

use foldhash::HashMap;
use sqlparser::{
    ast::{
        Expr, Ident, ObjectName, Query, Select, SelectItem, SetExpr, TableAlias, TableFactor,
        Visit, Visitor, visit_relations,
    },
    tokenizer::Span,
};

use super::{
    predicate::{KeyColumn, Keys, both, lower},
    projection,
};
use crate::{Definition, PartitionIndex, Session};

/// Bounds the work on a query that names its keys over and over. Dropping one only prunes less.
const MAX_COLUMNS: usize = 128;

pub(super) type Columns = BTreeSet<KeyColumn>;

/// One mention of a table, for one of its indexes.
pub(super) struct Scan<'a> {
    pub index: &'a PartitionIndex,
    /// The table's whole name.
    pub name: Span,
    /// What the query calls it: its alias, or else its name's last part.
    pub called: Span,
    /// Whether it stands in the `FROM` of a `SELECT *`.
    pub is_starred: bool,
    /// The only keys whose rows matter, if that is known.
    pub keys: Option<Keys>,
}

impl Scan<'_> {
    pub fn has_alias(&self) -> bool {
        self.called.end != self.name.end
    }
}

pub(super) struct Analysis<'a> {
    indexes: &'a [&'a PartitionIndex],
    session: &'a Session,
    /// The `WITH` queries in scope, the innermost last.
    named: Vec<(String, Columns)>,
    /// How often the statement reads each name of one part.
    mentions: HashMap<String, usize>,
    /// Whether the innermost `SELECT` has a `*`.
    is_starred: bool,
    pub scans: Vec<Scan<'a>>,
    /// Whether the parser may have read the query otherwise than the engine will.
    pub is_doubtful: bool,
}

impl<'a> Analysis<'a> {
    pub fn of(query: &Query, indexes: &'a [&PartitionIndex], session: &'a Session) -> Self {
        let mut mentions = HashMap::default();
        _ = visit_relations(query, |name| {
            if let Some([only]) = identifiers(name).as_deref() {
                *mentions.entry(lower(only)).or_default() += 1;
            }
            ControlFlow::<()>::Continue(())
        });
        let (named, scans) = (Vec::new(), Vec::new());
        let mut analysis = Analysis {
            indexes,
            session,
            named,
            mentions,
            is_starred: false,
            scans,
            is_doubtful: false,
        };
        analysis.query(query);
        analysis
    }

    fn query(&mut self, query: &Query) -> Columns {
        let outer = self.named.len();
        if let Some(with) = &query.with {
            self.is_doubtful |= with.recursive;
            for cte in &with.cte_tables {
                let (name, mut columns) = (lower(&cte.alias.name), self.query(&cte.query));
                // Read twice, it must keep the rows that either reader wants.
                if !cte.alias.columns.is_empty() || self.mentions.get(&name) != Some(&1) {
                    columns.clear();
                }
                self.named.push((name, columns));
            }
        }
        let columns = self.body(&query.body);
        self.named.truncate(outer);
        // Which rows a limit takes depends on the others.
        if query.limit_clause.is_some() || query.fetch.is_some() { Columns::new() } else { columns }
    }

    fn body(&mut self, body: &SetExpr) -> Columns {
        match body {
            SetExpr::Select(select) => return self.select(select),
            SetExpr::Query(query) => return self.query(query),
            // Its column may have a wider type than the key, and compare otherwise.
            SetExpr::SetOperation { left, right, .. } => _ = (self.body(left), self.body(right)),
            SetExpr::Values(_) => {}
            _ => self.is_doubtful = true,
        }
        Columns::new()
    }

    fn select(&mut self, select: &Select) -> Columns {
        let has_star = select.projection.iter().any(|it| matches!(it, SelectItem::Wildcard(_)));
        let outer = mem::replace(&mut self.is_starred, has_star);
        let columns = bounded(select.from.iter().flat_map(|tables| self.joined(tables)));
        self.is_starred = outer;
        for condition in select.selection.iter().chain(&select.having) {
            self.narrow(&columns, condition);
            self.subqueries(condition);
        }
        self.subqueries(&select.projection);
        bounded(projection::outputs(select, &columns))
    }

    pub fn relation(&mut self, relation: &TableFactor) -> Columns {
        match relation {
            TableFactor::Table { name, alias, args: None, version: None, sample: None, .. } => {
                self.table(name, alias.as_ref())
            }
            TableFactor::Derived { subquery, alias, sample: None, .. } => {
                renamed(self.query(subquery), alias.as_ref(), None)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                // Its alias would take in the column that a filter's join adds.
                self.is_doubtful |= alias.is_some();
                self.joined(table_with_joins)
            }
            _ => Columns::new(),
        }
    }

    fn table(&mut self, name: &ObjectName, alias: Option<&TableAlias>) -> Columns {
        let parts = identifiers(name).unwrap_or_default();
        let (Some(&first), Some(&last)) = (parts.first(), parts.last()) else {
            return Columns::new();
        };
        let written = Vec::from_iter(parts.into_iter().map(lower));
        if let [only] = &written[..]
            && let Some((_, columns)) = self.named.iter().rfind(|(name, _)| name == only)
        {
            return renamed(columns.clone(), alias, Some(last));
        }

        let mut columns = Columns::new();
        for &index in self.indexes {
            let Definition { table, key, .. } = index.definition();
            if table.is_meant_by(&written, self.session) {
                let scan = self.scans.len();
                columns.insert(KeyColumn { relation: None, name: key.to_lowercase(), scan });
                let called = alias.map_or(last.span, |alias| alias.name.span);
                let (name, is_starred) = (first.span.union(&last.span), self.is_starred);
                self.scans.push(Scan { index, name, called, is_starred, keys: None });
            }
        }
        renamed(columns, alias, Some(last))
    }

    /// Takes it that only rows for which `condition` is true matter.
    pub fn narrow(&mut self, columns: &Columns, condition: &Expr) {
        for column in columns {
            let scan = &mut self.scans[column.scan];
            scan.keys = both(scan.keys.take(), column.keys_in(condition, scan.index.key_type()));
        }
    }

    /// Looks into the queries inside expressions, each by itself.
    pub fn subqueries(&mut self, expressions: &impl Visit) {
        _ = expressions.visit(&mut Outermost { analysis: self, depth: 0 });
    }
}

struct Outermost<'a, 'b> {
    analysis: &'b mut Analysis<'a>,
    depth: usize,
}

impl Visitor for Outermost<'_, '_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if self.depth == 0 {
            self.analysis.query(query);
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}

pub(super) fn identifiers(name: &ObjectName) -> Option<Vec<&Ident>> {
    name.0.iter().map(|part| part.as_ident()).collect()
}

pub(super) fn bounded(columns: impl IntoIterator<Item = KeyColumn>) -> Columns {
    Columns::from_iter(columns).into_iter().take(MAX_COLUMNS).collect()
}

/// `columns` as those of a relation that is called `alias`, or else `name`.
fn renamed(columns: Columns, alias: Option<&TableAlias>, name: Option<&Ident>) -> Columns {
    // Columns are renamed by position, which only the catalog knows.
    if alias.is_some_and(|alias| !alias.columns.is_empty()) {
        return Columns::new();
    }
    let relation = alias.map(|alias| &alias.name).or(name).map(lower);
    columns.into_iter().map(|column| KeyColumn { relation: relation.clone(), ..column }).collect()
}
