//! From a statement to a [`Plan`], or to the clause that the index cannot answer.

mod conditions;
mod counts;
mod days;
mod expressions;

use std::{cmp::Ordering, fmt, mem};

use expressions::{bare, literal, number};
use jiff::tz::TimeZone;
use sparse_index_core::{
    Day,
    input_columns::{Attribute, InputColumns},
    manifest::Summary,
    query::{Every, QueryError, ValueType},
};
use sqlparser::ast::{
    Expr, GroupByExpr, LimitClause, OrderByExpr, OrderByKind, OrderBySort, Query, SelectItem,
    SetExpr, Statement, TableFactor, TableWithJoins,
};

use crate::{
    Filter, Output, Plan,
    filter::Logic,
    plan::{Key, Order, Term, Written},
    syntax,
};

const SHOWN_CHARACTERS: usize = 120;

/// Why the index cannot answer a query.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

impl From<Refusal> for QueryError {
    fn from(Refusal(cause): Refusal) -> QueryError {
        QueryError::Invalid(cause)
    }
}

type Result<T> = std::result::Result<T, Refusal>;

fn refuse<T>(clause: &impl fmt::Display, cause: impl fmt::Display) -> Result<T> {
    let clause = clause.to_string();
    let shown = clause
        .char_indices()
        .nth(SHOWN_CHARACTERS)
        .map_or(clause.clone(), |(end, _)| format!("{}…", &clause[..end]));
    Err(Refusal(format!("cannot answer `{shown}`: {cause}")))
}

fn unreadable(cause: impl fmt::Display) -> Refusal {
    Refusal(format!("cannot read the query: {cause}"))
}

/// Plans one query on a generation. `today` is what `current_date` means, if that is known.
pub fn compile(sql: &str, summary: &Summary, today: Option<Day>) -> Result<Plan> {
    syntax::read(sql).map_err(unreadable)?.parse(|statement| {
        let statement = statement.map_err(unreadable)?;
        let whole = statement.to_string();
        let (query, is_explain) = match statement {
            Statement::Query(query) => (query, false),
            Statement::Explain { statement, .. } => match *statement {
                Statement::Query(query) if whole == format!("EXPLAIN {query}") => (query, true),
                _ => return refuse(&whole, "EXPLAIN takes a query, and no options"),
            },
            _ => return refuse(&whole, "only SELECT is answered"),
        };
        Compiler::new(summary, today, is_explain)?.query(*query)
    })
}

struct Compiler<'a> {
    summary: &'a Summary,
    zone: TimeZone,
    today: Option<Day>,
    /// The parts of what may stand before a column's name.
    qualifier: Vec<String>,
    /// How many there have been so far.
    conditions: usize,
    plan: Plan,
}

impl<'a> Compiler<'a> {
    fn new(summary: &'a Summary, today: Option<Day>, is_explain: bool) -> Result<Compiler<'a>> {
        let columns: InputColumns = summary.input_columns.clone().ok_or_else(|| {
            Refusal(
                "the index does not record the names of its columns; build it again in full".into(),
            )
        })?;
        let plan = Plan {
            is_explain,
            columns,
            filter: Filter::everything(),
            outputs: Vec::new(),
            keys: Vec::new(),
            counts: Vec::new(),
            having: Logic::And(Vec::new()),
            order: Vec::new(),
            offset: 0,
            limit: usize::MAX,
            is_approximate: false,
            written: Written::default(),
        };
        let zone = summary.zone().map_err(|cause| Refusal(cause.to_string()))?;
        Ok(Compiler { summary, zone, today, qualifier: Vec::new(), conditions: 0, plan })
    }

    /// It takes out each clause that it knows, so that any other is what remains.
    fn query(mut self, mut query: Query) -> Result<Plan> {
        let SetExpr::Select(select) = &mut *query.body else {
            return refuse(&query.body, "only one plain SELECT is answered");
        };
        let (items, from) = (mem::take(&mut select.projection), mem::take(&mut select.from));
        let (selection, having) = (select.selection.take(), select.having.take());
        let groups = match &mut select.group_by {
            GroupByExpr::Expressions(groups, modifiers) if modifiers.is_empty() => {
                mem::take(groups)
            }
            _ => Vec::new(),
        };
        let order = query.order_by.take_if(|it| it.interpolate.is_none()).map(|it| it.kind);
        let limits = query.limit_clause.take();
        if query.to_string().trim() != "SELECT" {
            let rest = query.to_string().replacen("SELECT ", "", 1);
            return refuse(
                &rest,
                "a query has only SELECT, FROM, WHERE, GROUP BY, HAVING, ORDER BY, OFFSET and LIMIT",
            );
        }

        self.table(&from)?;
        let mut filter = Filter::everything();
        selection.iter().try_for_each(|it| self.narrow(&mut filter, it))?;
        self.plan.filter = filter;
        self.plan.written.limits.iter_mut().for_each(|it| it.is_for_all = true);
        let items = items.iter().map(named).collect::<Result<Vec<_>>>()?;
        self.group(&groups, &items)?;
        for (expr, name) in items {
            let term = self.term(expr)?;
            self.plan.outputs.push(Output { name, r#type: self.type_of(term), term });
        }
        self.plan.having = having.map_or(Ok(Logic::And(Vec::new())), |it| self.having(&it))?;
        match order {
            Some(OrderByKind::Expressions(each)) => {
                each.iter().try_for_each(|it| self.order(it))?
            }
            Some(OrderByKind::All(_)) => return refuse(&"ORDER BY ALL", "name each column"),
            None => {}
        }
        limits.map_or(Ok(()), |it| self.limits(&it))?;
        self.check_tenants().map(|()| self.plan)
    }

    fn table(&mut self, from: &[TableWithJoins]) -> Result<()> {
        let written = Vec::from_iter(from.iter().map(ToString::to_string)).join(", ");
        if let [TableWithJoins { relation: TableFactor::Table { name, alias, .. }, .. }] = from
            && written == alias.as_ref().map_or(name.to_string(), |alias| format!("{name} {alias}"))
            && alias.as_ref().is_none_or(|it| it.columns.is_empty() && it.at.is_none())
            && let Some(parts) = name.0.iter().map(|it| it.as_ident()).collect::<Option<Vec<_>>>()
        {
            let mut names = parts.iter().copied().chain(alias.iter().map(|it| &it.name));
            self.plan.written.has_a_quote_in_a_name = names.any(|it| it.value.contains('"'));
            let parts = alias.as_ref().map_or(parts, |it| vec![&it.name]);
            self.qualifier = parts.iter().map(|it| it.value.to_lowercase()).collect();
            self.plan.written.table = written;
            return Ok(());
        }
        refuse(&format!("FROM {written}"), "a query reads one table, with no join or subquery")
    }

    fn group(&mut self, groups: &[Expr], items: &[(&Expr, Option<String>)]) -> Result<()> {
        for group in groups {
            let expr = position(group, items.len())?.map_or(group, |at| items[at].0);
            let Some(key) = self.key(expr)? else {
                return refuse(
                    &format!("GROUP BY {group}"),
                    "groups are by tenant, event, a property, or day, week or month",
                );
            };
            let is_like = |other: &Key| match (&key, other) {
                (Key::Period(..), Key::Period(..)) => true,
                (Key::Value(a), Key::Value(b)) => mem::discriminant(a) == mem::discriminant(b),
                _ => false,
            };
            match self.plan.keys.iter().find(|it| is_like(it)) {
                None => self.plan.keys.push(key),
                Some(same) if *same == key => {}
                Some(_) => {
                    return refuse(
                        &format!("GROUP BY {group}"),
                        "group by one property and one period at most",
                    );
                }
            }
        }
        self.plan.counts.extend((!groups.is_empty()).then(|| self.plan.filter.clone()));
        Ok(())
    }

    fn key(&mut self, expr: &Expr) -> Result<Option<Key>> {
        if let Some(every) = self.period(expr)? {
            self.plan.written.periods.insert(bare(expr).to_string());
            return Ok(Some(Key::Period(every)));
        }
        Ok(self
            .attribute(expr)?
            .filter(|it| !matches!(it, Attribute::User | Attribute::Time))
            .map(Key::Value))
    }

    fn term(&mut self, expr: &Expr) -> Result<Term> {
        if let Some(count) = self.count(expr)? {
            return Ok(Term::Count(count));
        }
        let key = self.key(expr)?;
        match self.plan.keys.iter().position(|it| Some(it) == key.as_ref()) {
            Some(at) => Ok(Term::Key(at)),
            None => refuse(
                expr,
                format_args!(
                    "a column is count(DISTINCT {}), or is in GROUP BY",
                    self.plan.columns.user
                ),
            ),
        }
    }

    fn type_of(&self, term: Term) -> ValueType {
        let Term::Key(at) = term else { return ValueType::Integer };
        match self.plan.keys[at] {
            Key::Period(..) => ValueType::Date,
            Key::Value(attribute) if self.plan.is_integer(attribute) => ValueType::Integer,
            Key::Value(_) => ValueType::Text,
        }
    }

    /// The name of an output hides a column, even inside an expression.
    fn order(&mut self, order: &OrderByExpr) -> Result<()> {
        let (outputs, expr) = (&self.plan.outputs, bare(&order.expr));
        let named = |name: &str| {
            outputs
                .iter()
                .position(|it| it.name.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(name)))
        };
        let output = match expr {
            Expr::Identifier(name) => named(&name.value),
            _ => position(expr, outputs.len())?,
        };
        let is_hiding = |it: &Output| {
            let hidden = it.name.as_ref().and_then(|name| self.column_named(name));
            hidden.is_some_and(|(attribute, name)| {
                let is_of_days = self.plan.columns.days.iter().any(|it| it == name);
                let own = if is_of_days { Key::Period(Every::Day) } else { Key::Value(attribute) };
                !matches!(it.term, Term::Key(at) if self.plan.keys[at] == own)
            })
        };
        let term = match output {
            Some(at) => outputs[at].term,
            None if outputs.iter().any(is_hiding) => {
                return refuse(
                    &format!("ORDER BY {order}"),
                    "an alias hides a column; order by an alias or a position",
                );
            }
            None => self.term(expr)?,
        };
        if order.with_fill.is_some() || matches!(order.options.sort, Some(OrderBySort::Using(_))) {
            return refuse(&format!("ORDER BY {order}"), "an order is ASC or DESC");
        }
        let nulls = if order.options.nulls_first == Some(true) {
            Ordering::Less
        } else {
            Ordering::Greater
        };
        self.plan.order.push(Order {
            term,
            is_descending: order.options.sort == Some(OrderBySort::Desc),
            nulls,
        });
        Ok(())
    }

    fn limits(&mut self, clause: &LimitClause) -> Result<()> {
        let rows =
            |expr: Option<&Expr>, usual| expr.map_or(Some(usual), |it| number(it)?.try_into().ok());
        if let LimitClause::LimitOffset { limit, offset, limit_by } = clause
            && limit_by.is_empty()
            && let Some(both) =
                rows(offset.as_ref().map(|it| &it.value), 0).zip(rows(limit.as_ref(), usize::MAX))
        {
            (self.plan.offset, self.plan.limit) = both;
            return Ok(());
        }
        refuse(&clause.to_string().trim(), "OFFSET and LIMIT take whole numbers")
    }

    /// One id in two tenants is one user to SQL, and two to the index.
    fn check_tenants(&self) -> Result<()> {
        let Plan { columns, keys, counts, .. } = &self.plan;
        let is_of_one = |count: &Filter| count.leaves_one(Attribute::Tenant);
        match &columns.tenant {
            Some(tenant)
                if !keys.contains(&Key::Value(Attribute::Tenant))
                    && !counts.iter().all(is_of_one) =>
            {
                refuse(
                    &format!("count(DISTINCT {})", columns.user),
                    format_args!(
                        "ids belong to one tenant, so group by {tenant}, or name one in WHERE"
                    ),
                )
            }
            _ => Ok(()),
        }
    }
}

fn named(item: &SelectItem) -> Result<(&Expr, Option<String>)> {
    match item {
        SelectItem::ExprWithAlias { expr, alias } => Ok((expr, Some(alias.value.clone()))),
        SelectItem::UnnamedExpr(expr) => Ok(match bare(expr) {
            Expr::Identifier(name) => (expr, Some(name.value.clone())),
            Expr::CompoundIdentifier(parts) => (expr, parts.last().map(|it| it.value.clone())),
            _ => (expr, None),
        }),
        other => refuse(other, "the index has no single rows to select"),
    }
}

/// The output that a number stands for.
fn position(expr: &Expr, outputs: usize) -> Result<Option<usize>> {
    match literal(expr).and(number(expr)).map(usize::try_from) {
        None => Ok(None),
        Some(Ok(number)) if (1..=outputs).contains(&number) => Ok(Some(number - 1)),
        Some(_) => refuse(expr, "there is no column at that position"),
    }
}
