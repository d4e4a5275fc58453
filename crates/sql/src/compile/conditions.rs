//! `WHERE`, and the conditions of single counts.

use sparse_index_core::input_columns::Attribute;
use sqlparser::ast::{BinaryOperator, Expr, InTarget, UnaryOperator};

use super::{
    Compiler, Result,
    expressions::{bare, comparison, joined_by, number, text},
    refuse,
};
use crate::{
    Filter,
    filter::{Logic, Operator, Test},
};

/// Each is tried on every value. A list with `IN` is one.
const MAX_CONDITIONS: usize = 1_000;

/// A condition of `AND`, `OR` and `NOT`, whose other parts `leaf` reads.
pub(super) fn logic<T>(
    expr: &Expr,
    leaf: &mut impl FnMut(&Expr) -> Result<Logic<T>>,
) -> Result<Logic<T>> {
    let mut each = |operator| {
        joined_by(operator, expr).into_iter().map(|it| logic(it, leaf)).collect::<Result<_>>()
    };
    match bare(expr) {
        Expr::BinaryOp { op: op @ BinaryOperator::And, .. } => each(op).map(Logic::And),
        Expr::BinaryOp { op: op @ BinaryOperator::Or, .. } => each(op).map(Logic::Or),
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => {
            Ok(Logic::Not(Box::new(logic(expr, leaf)?)))
        }
        expr => leaf(expr),
    }
}

pub(super) fn negated_if<T>(is_negated: bool, logic: Logic<T>) -> Logic<T> {
    if is_negated { Logic::Not(Box::new(logic)) } else { logic }
}

impl Compiler<'_> {
    /// Adds a condition to `filter`.
    pub(super) fn narrow(&mut self, filter: &mut Filter, condition: &Expr) -> Result<()> {
        for part in joined_by(&BinaryOperator::And, condition) {
            self.count_condition(part)?;
            if let Some(limits) = self.day_limits(part)? {
                filter.window = limits.iter().fold(filter.window, |all, it| all.within(it.window));
                self.plan.written.limits.extend(limits);
                continue;
            }
            let mut subject = None;
            let test = logic(part, &mut |leaf| {
                if !std::ptr::eq(leaf, part) {
                    self.count_condition(leaf)?;
                }
                let (attribute, test) = self.test(leaf)?;
                match subject.replace(attribute) {
                    Some(other) if other != attribute => {
                        refuse(part, "OR and NOT may join only conditions on one column")
                    }
                    _ => Ok(test),
                }
            })?;
            let is_not_null = negated_if(true, Logic::Leaf(Test::IsNull));
            match subject {
                Some(Attribute::User) if test != is_not_null => {
                    return refuse(part, "of the user, only IS NOT NULL can be asked");
                }
                Some(Attribute::Time) => {
                    return refuse(
                        part,
                        "days are limited by comparisons and BETWEEN, joined by AND",
                    );
                }
                subject => subject
                    .into_iter()
                    .for_each(|it| filter.tests.entry(it).or_default().push(test.clone())),
            }
        }
        Ok(())
    }

    fn count_condition(&mut self, condition: &Expr) -> Result<()> {
        self.conditions += 1;
        match self.conditions {
            ..=MAX_CONDITIONS => Ok(()),
            _ => refuse(
                condition,
                format_args!(
                    "a query has at most {MAX_CONDITIONS} conditions; list values with IN"
                ),
            ),
        }
    }

    fn test(&self, leaf: &Expr) -> Result<(Attribute, Logic<Test>)> {
        let (subject, is_negated, comparisons) = match leaf {
            Expr::IsNull(subject) => (&**subject, false, Vec::new()),
            Expr::IsNotNull(subject) => (&**subject, true, Vec::new()),
            Expr::In { expr, target: InTarget::List(list), negated, global: false }
                if !list.is_empty() =>
            {
                (&**expr, *negated, list.iter().map(|it| (Operator::EQUAL, it)).collect())
            }
            Expr::Between { expr, negated, low, high } => {
                (&**expr, *negated, vec![(Operator::AT_LEAST, &**low), (Operator::AT_MOST, high)])
            }
            _ => match comparison(leaf) {
                Some((left, operator, right)) if text(left).is_some() || number(left).is_some() => {
                    (right, false, vec![(operator.mirrored(), left)])
                }
                Some((left, operator, right)) => (left, false, vec![(operator, right)]),
                None => (leaf, false, Vec::new()),
            },
        };
        let Some(attribute) = self.attribute(subject)?.filter(|_| !std::ptr::eq(subject, leaf))
        else {
            return refuse(
                leaf,
                "a condition is a comparison, IN, BETWEEN or IS NULL of a plain column",
            );
        };
        let value = |expr| self.value(attribute, expr);
        let test = match &comparisons[..] {
            _ if attribute == Attribute::Time => Logic::Leaf(Test::IsNull),
            [] => Logic::Leaf(Test::IsNull),
            [(operator @ (Operator::EQUAL | Operator::UNEQUAL), _), ..] => {
                let values = comparisons.iter().map(|(_, it)| value(it)).collect::<Result<_>>()?;
                negated_if(*operator == Operator::UNEQUAL, Logic::Leaf(Test::OneOf(values)))
            }
            _ => {
                let bound =
                    |&(operator, expr)| match (self.plan.is_integer(attribute), number(expr)) {
                        (true, Some(number)) => Ok(Logic::Leaf(Test::Integer(operator, number))),
                        (false, None) => Ok(Logic::Leaf(Test::Text(operator, value(expr)?))),
                        _ => refuse(leaf, "text and numbers are not in one order"),
                    };
                Logic::And(comparisons.iter().map(bound).collect::<Result<_>>()?)
            }
        };
        Ok((attribute, negated_if(is_negated, test)))
    }

    /// A literal as the index spells it.
    fn value(&self, attribute: Attribute, expr: &Expr) -> Result<String> {
        match (text(expr), number(expr)) {
            (Some(name), _) if matches!(attribute, Attribute::Tenant | Attribute::Event) => {
                Ok(self.summary.spell(name).into())
            }
            (Some(text), _) => Ok(text.to_owned()),
            (_, Some(number)) => Ok(number.to_string()),
            _ => refuse(expr, "a column is compared with text or a whole number"),
        }
    }
}
