//! Counts of distinct users, and `HAVING`.

use sparse_index_core::input_columns::Attribute;
use sqlparser::ast::{BinaryOperator, Expr, Value};

use super::{
    Compiler, Result,
    conditions::{logic, negated_if},
    expressions::{Call, bare, call, comparison, literal, number},
    refuse,
};
use crate::{
    filter::{Logic, Operator},
    plan::{Comparison, Operand},
};

/// Each takes a pass over the index.
const MAX_COUNTS: usize = 100;

impl Compiler<'_> {
    /// Its position among the plan's counts, if the expression is a count.
    pub(super) fn count(&mut self, expr: &Expr) -> Result<Option<usize>> {
        let Some(Call { name, arguments, is_distinct, filter }) = call(expr) else {
            return Ok(None);
        };
        let counted = match (&*name, &arguments[..]) {
            ("count", [counted]) if is_distinct => counted,
            ("approx_distinct", [counted]) => counted,
            ("approx_distinct", [counted, error]) if literal(error).is_some() => counted,
            _ => return Ok(None),
        };
        self.plan.is_approximate |= name != "count";
        let (counted, condition) = conditional(counted);
        if self.attribute(counted)? != Some(Attribute::User) {
            let user = &self.plan.columns.user;
            return refuse(
                expr,
                format_args!("only {user} is counted, by itself or as CASE WHEN … THEN {user} END"),
            );
        }
        let mut rows = self.plan.filter.clone();
        condition.iter().chain(filter).try_for_each(|it| self.narrow(&mut rows, it))?;
        let counts = &mut self.plan.counts;
        let position = counts.iter().position(|it| *it == rows).unwrap_or(counts.len());
        counts.extend((position == counts.len()).then_some(rows));
        if position < MAX_COUNTS {
            Ok(Some(position))
        } else {
            refuse(expr, format_args!("a query has at most {MAX_COUNTS} counts"))
        }
    }

    pub(super) fn having(&mut self, condition: &Expr) -> Result<Logic<Comparison>> {
        logic(condition, &mut |leaf| {
            let mut compared = |left, operator, right| {
                Ok(Logic::Leaf(Comparison(self.operand(left)?, operator, self.operand(right)?)))
            };
            match (leaf, comparison(leaf)) {
                (_, Some((left, operator, right))) => compared(left, operator, right),
                (Expr::Between { expr, negated, low, high }, _) => {
                    let both = vec![
                        compared(expr, Operator::AT_LEAST, low)?,
                        compared(expr, Operator::AT_MOST, high)?,
                    ];
                    Ok(negated_if(*negated, Logic::And(both)))
                }
                _ => refuse(leaf, HAVING),
            }
        })
    }

    fn operand(&mut self, expr: &Expr) -> Result<Operand> {
        let operand = self.count(expr)?.map(Operand::Count).or(number(expr).map(Operand::Number));
        operand.map_or_else(|| refuse(expr, HAVING), Ok)
    }
}

const HAVING: &str = "HAVING compares counts with each other or with whole numbers";

/// What a `CASE` or an `if` gives where it gives anything, and on which condition.
fn conditional(expr: &Expr) -> (&Expr, Option<Expr>) {
    let is_null = |it: &Expr| literal(it) == Some(&Value::Null);
    match (bare(expr), call(expr)) {
        (Expr::Case { operand, conditions, else_result, .. }, _)
            if conditions.len() == 1 && else_result.as_deref().is_none_or(is_null) =>
        {
            let when = conditions[0].condition.clone();
            let condition = match operand {
                Some(left) => Expr::BinaryOp {
                    left: left.clone(),
                    op: BinaryOperator::Eq,
                    right: when.into(),
                },
                None => when,
            };
            (&conditions[0].result, Some(condition))
        }
        (_, Some(Call { name, arguments, .. }))
            if name == "if"
                && (2..=3).contains(&arguments.len())
                && arguments[2..].iter().all(|it| is_null(it)) =>
        {
            (arguments[1], Some(arguments[0].clone()))
        }
        _ => (expr, None),
    }
}
