//! The figures of one window.

use std::sync::LazyLock;

use super::{Bounds, Group, PathIndex};
use crate::{
    layers::Loaded,
    query::{Asked, Figures, QueryError, Question, StepUsers, Users},
    similar,
};

/// What compiling one takes of a budget.
const STEPS_PER_PATTERN: usize = 500_000;

static NO_PATHS: LazyLock<PathIndex> = LazyLock::new(|| PathIndex::new(Default::default()));

pub(super) fn figures<'a>(
    asked: &Asked<'a, '_>,
    window: Option<&'a Loaded>,
) -> Result<Figures<'a>, QueryError> {
    let &Asked { request, summary, work, .. } = asked;
    let paths = window.and_then(Loaded::paths).unwrap_or(&NO_PATHS);
    work.spend(paths.steps())?;
    let ids = |names: &[String]| {
        Vec::from_iter(names.iter().map(|name| paths.event_id(&summary.spell(name))))
    };
    let step = |(event, users): (&'a str, Bounds)| -> Result<_, QueryError> {
        Ok(StepUsers { event: asked.name(event)?, users: users.into() })
    };
    Ok(match &request.question {
        Question::Funnel(names) => {
            let reached = paths.funnel(&ids(names));
            let exact = reached.iter().all(|users| users.unsure == 0);
            let steps = names.iter().map(String::as_str).zip(reached).map(step);
            Figures::Funnel { steps: steps.collect::<Result<_, _>>()?, exact }
        }
        Question::Next { prefix, from_start, limit } => {
            let following = match from_start {
                true => paths.next_from_start(&ids(prefix)),
                false => paths.next_anywhere(&ids(prefix)),
            };
            let next = following.events.into_iter().take(*limit).map(step);
            let Users { users, users_at_most, .. } = following.users.into();
            let (next, exact) = (next.collect::<Result<_, _>>()?, following.unsure == 0);
            Figures::Next { users, users_at_most, next, exact }
        }
        Question::Match(pattern) if summary.merges_similar_names => {
            work.spend(STEPS_PER_PATTERN)?;
            let pattern = pattern.respelled(similar::name).map_err(QueryError::invalid)?;
            Figures::Match(paths.matching(&pattern).into())
        }
        Question::Match(pattern) => Figures::Match(paths.matching(pattern).into()),
        Question::Values(Some(prefix)) => {
            let (group, unsure) = paths.values_after(&ids(prefix));
            of_values(group, unsure)
        }
        _ => {
            let predicate = asked.predicate(|name, times| paths.bit(name, times));
            of_values(paths.values_of(&predicate, &|steps| work.spend(steps))?, 0)
        }
    })
}

fn of_values(Group { users, values }: Group, unsure: u64) -> Figures<'static> {
    let sum = values.sum.to_f64();
    Figures::Values {
        users: Bounds { users, unsure }.into(),
        count: values.count,
        sum,
        avg: (values.count > 0).then(|| sum / values.count as f64),
        min: values.range.map(|(min, _)| min.to_f64()),
        max: values.range.map(|(_, max)| max.to_f64()),
    }
}
