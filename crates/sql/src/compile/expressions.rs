//! The smallest parts of a query: names, literals and calls.

use sparse_index_core::input_columns::Attribute;
use sqlparser::ast::{
    BinaryOperator, DataType, DuplicateTreatment, Expr, FunctionArg, FunctionArgExpr,
    FunctionArguments, TypedString, UnaryOperator, Value,
};

use super::{Compiler, Result, refuse};
use crate::filter::Operator;

/// Without its brackets.
pub(super) fn bare(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

pub(super) fn literal(expr: &Expr) -> Option<&Value> {
    if let Expr::Value(value) = bare(expr) { Some(&value.value) } else { None }
}

pub(super) fn text(expr: &Expr) -> Option<&str> {
    if let Value::SingleQuotedString(text) = literal(expr)? { Some(text) } else { None }
}

pub(super) fn number(expr: &Expr) -> Option<i64> {
    let digits = |expr| {
        if let Value::Number(digits, false) = literal(expr)? {
            digits.parse::<i64>().ok()
        } else {
            None
        }
    };
    match bare(expr) {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => digits(expr)?.checked_neg(),
        // As the JDBC driver writes its parameters.
        Expr::TypedString(TypedString {
            data_type: DataType::BigInt(None) | DataType::Integer(None),
            value,
            ..
        }) => value.clone().into_string()?.parse().ok(),
        expr => digits(expr),
    }
}

/// The two sides of a comparison, and what it asks of them.
pub(super) fn comparison(expr: &Expr) -> Option<(&Expr, Operator, &Expr)> {
    let Expr::BinaryOp { left, op, right } = expr else { return None };
    let operator = match op {
        BinaryOperator::Eq => Operator::EQUAL,
        BinaryOperator::NotEq => Operator::UNEQUAL,
        BinaryOperator::Lt => Operator::LESS,
        BinaryOperator::LtEq => Operator::AT_MOST,
        BinaryOperator::Gt => Operator::GREATER,
        BinaryOperator::GtEq => Operator::AT_LEAST,
        _ => return None,
    };
    Some((left, operator, right))
}

/// The parts that `operator` joins, in order. A long chain is a deep tree, so this does not recurse.
pub(super) fn joined_by<'e>(operator: &BinaryOperator, expr: &'e Expr) -> Vec<&'e Expr> {
    let (mut parts, mut rest) = (Vec::new(), vec![expr]);
    while let Some(expr) = rest.pop() {
        match bare(expr) {
            Expr::BinaryOp { left, op, right } if op == operator => rest.extend([&**right, left]),
            part => parts.push(part),
        }
    }
    parts
}

/// A call of a function by its plain name, with plain arguments.
pub(super) struct Call<'e> {
    pub name: String,
    pub arguments: Vec<&'e Expr>,
    pub is_distinct: bool,
    pub filter: Option<&'e Expr>,
}

pub(super) fn call(expr: &Expr) -> Option<Call<'_>> {
    let Expr::Function(function) = bare(expr) else { return None };
    let [name] = &function.name.0[..] else { return None };
    let is_plain = function.over.is_none()
        && function.within_group.is_empty()
        && function.null_treatment.is_none()
        && function.parameters == FunctionArguments::None;
    let (given, treatment) = match &function.args {
        FunctionArguments::List(list) if is_plain && list.clauses.is_empty() => {
            (&list.args[..], list.duplicate_treatment)
        }
        FunctionArguments::None if is_plain => (&[][..], None),
        _ => return None,
    };
    let arguments = given.iter().map(|it| {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(it)) = it { Some(it) } else { None }
    });
    Some(Call {
        name: name.as_ident()?.value.to_lowercase(),
        arguments: arguments.collect::<Option<_>>()?,
        is_distinct: treatment == Some(DuplicateTreatment::Distinct),
        filter: function.filter.as_deref(),
    })
}

impl Compiler<'_> {
    /// The attribute and the recorded name of a column. A column of days is of the time too.
    pub(super) fn column_named(&self, written: &str) -> Option<(Attribute, &str)> {
        let columns = &self.plan.columns;
        let mut all =
            columns.all().chain(columns.days.iter().map(|name| (Attribute::Time, &**name)));
        all.find(|(_, name)| name.to_lowercase() == written.to_lowercase())
    }

    /// Those of the column that an expression is, if it is one.
    pub(super) fn column(&self, expr: &Expr) -> Result<Option<(Attribute, String)>> {
        let written = match bare(expr) {
            Expr::Identifier(name) => name.value.clone(),
            Expr::CompoundIdentifier(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|it| it.value.to_lowercase()));
                let skipped = (1..parts.len()).rfind(|&n| self.qualifier.ends_with(&parts[..n]));
                parts[skipped.unwrap_or(0)..].join(".")
            }
            _ => return Ok(None),
        };
        let Some((attribute, name)) =
            self.column_named(&written).map(|(it, name)| (it, name.to_owned()))
        else {
            let columns = &self.plan.columns;
            let days = columns.days.iter().filter(|it| **it != columns.time).map(|it| &**it);
            let names = Vec::from_iter(columns.all().map(|it| it.1).chain(days)).join(", ");
            return refuse(expr, format_args!("the index has no such column, only {names}"));
        };
        Ok(Some((attribute, name)))
    }

    pub(super) fn attribute(&self, expr: &Expr) -> Result<Option<Attribute>> {
        Ok(self.column(expr)?.map(|(attribute, _)| attribute))
    }
}
