//! The figures of one window.

use std::sync::LazyLock;

use super::{Bounds, Group, PathIndex};
use crate::{
    layers::Loaded,
    query::{Asked, EventUsers, Figures, Funnel, QueryError, Question, Step, StepUsers, Users},
};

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
    let listed = |users: Bounds| Users::from(users).into();
    Ok(match &request.question {
        Question::Funnel(Funnel { steps, .. }) => {
            let ids = steps.iter().map(|step| paths.event_id(&summary.spell(&step.event)));
            let step = |(step, users): (&'a Step, Bounds)| {
                let (event, users) = (asked.name(&step.event)?, listed(users));
                Ok::<_, QueryError>(StepUsers { event, users, median_seconds: None })
            };
            let steps = steps.iter().zip(paths.funnel(&Vec::from_iter(ids))).map(step);
            Figures::Funnel { steps: steps.collect::<Result<_, _>>()? }
        }
        Question::Next { prefix, from_start } => {
            let following = match from_start {
                true => paths.next_from_start(&ids(prefix)),
                false => paths.next_anywhere(&ids(prefix)),
            };
            let next = following.events.into_iter().take(request.limit).map(|(event, users)| {
                Ok::<_, QueryError>(EventUsers { event: asked.name(event)?, users: listed(users) })
            });
            let (users, next) = (following.users.into(), next.collect::<Result<_, _>>()?);
            Figures::Next { users, next, may_lack_events: following.unsure > 0 }
        }
        Question::Match(pattern) => {
            Figures::Count(paths.matching(&*pattern.as_stored(summary, work)?).into())
        }
        Question::Values { prefix: Some(prefix), .. } => {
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
    Figures::Values { users: Bounds { users, unsure }.into(), values: Box::new(values.into()) }
}
