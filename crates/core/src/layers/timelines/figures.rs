//! Turns tallies into the results of a response.

use std::cmp::Reverse;

use super::{
    Job,
    tally::{Grouped, Tally, Totals},
};
use crate::{
    Amount,
    query::{
        Asked, Credited, EventUsers, Figures, Funnel, Group, QueryError, Question, SetUsers,
        StepUsers, SumBounds, TimesUsers, Users, ValueFigures, ValueUsers, WindowResult, above,
    },
};

type Result<T> = std::result::Result<T, QueryError>;

pub(super) fn results<'a>(
    asked: &Asked<'a, '_>,
    job: &Job<'a>,
    Totals { least, most }: &Totals<'a>,
) -> Result<Vec<WindowResult<'a>>> {
    let nothing = Tally::default();
    let result = |(period, (least, most)): (usize, (&Grouped<'a>, &Grouped<'a>))| {
        let result = [&least.whole, &most.whole];
        let whole = Both { asked, job, period, least: result[0], most: result[1], result };
        let mut groups = Vec::from_iter(most.groups.iter().map(|(&value, most)| {
            let least = least.groups.get(value).unwrap_or(&nothing);
            ((!value.is_empty()).then_some(value), Both { least, most, ..whole })
        }));
        let total = groups.len();
        groups.sort_unstable_by_key(|&(value, it)| {
            (Reverse(it.least.count(0)), value.is_none(), value)
        });
        groups.truncate(job.request.limit);
        groups.iter().try_for_each(|(value, _)| asked.name(value.unwrap_or("")).map(drop))?;

        let window = job.windows[period];
        if matches!(job.request.question, Question::Properties) && job.by.is_some() {
            let values =
                groups.iter().map(|&(value, it)| ValueUsers { value, users: it.users(0).into() });
            let figures = Figures::PropertyValues { values: values.collect(), total_values: total };
            return Ok(WindowResult::new(window, figures));
        }
        let mut result = WindowResult::new(window, whole.figures()?);
        if job.by.is_some() {
            let group = |(value, it): (_, Both<'a, '_>)| {
                it.figures().map(|figures| Group { value, exact: figures.is_exact(), figures })
            };
            let groups: Vec<_> = groups.into_iter().map(group).collect::<Result<_>>()?;
            result.exact &= groups.iter().all(|group| group.exact);
            (result.groups, result.total_groups) = (Some(groups), Some(total));
        }
        Ok(result)
    };
    least.0.iter().zip(&most.as_ref().unwrap_or(least).0).enumerate().map(result).collect()
}

/// The least and the most that can be true of one result or group.
#[derive(Clone, Copy)]
struct Both<'a, 't> {
    asked: &'t Asked<'a, 't>,
    job: &'t Job<'a>,
    period: usize,
    least: &'t Tally<'a>,
    most: &'t Tally<'a>,
    /// The same of the result that it is a group of.
    result: [&'t Tally<'a>; 2],
}

impl<'a, 't> Both<'a, 't> {
    fn figures(self) -> Result<Figures<'a>> {
        let Both { asked, job, least, most, .. } = self;
        let users = self.users(0);
        Ok(match &job.request.question {
            Question::Count | Question::Match(_) => Figures::Count(users),
            Question::Events => Figures::Events { events: self.events(usize::MAX)? },
            Question::Sets => {
                let set = |(events, users): (&Vec<_>, Users)| SetUsers {
                    events: events.clone(),
                    users: users.into(),
                };
                let sets = self.named(job.request.limit)?.into_iter().map(set).collect();
                Figures::Sets { sets, total_sets: most.named.len() }
            }
            Question::Funnel(funnel) => Figures::Funnel { steps: self.steps(funnel)? },
            Question::Next { .. } => {
                let next = self.events(job.request.limit)?;
                // An uncertain event past the limit could belong above it.
                let may_lack_events = most.named != least.named;
                Figures::Next { users, next, may_lack_events }
            }
            Question::Values { .. } => {
                let count_at_most = above(least.values.count, most.values.count);
                let values = ValueFigures {
                    count_at_most,
                    sum_bounds: self.sum_bounds(),
                    ..least.values.into()
                };
                Figures::Values { users, values: Box::new(values) }
            }
            &Question::Frequency { up_to, .. } => {
                let of = |at| TimesUsers { at_least: at + 1, users: self.users(at).into() };
                let (total, total_at_most) = self.count(up_to);
                Figures::Frequency {
                    users,
                    total,
                    total_at_most,
                    frequency: (0..up_to).map(of).collect(),
                }
            }
            Question::Retention(_) => {
                let periods = 1..=job.windows.len() - self.period;
                let [returned, most] =
                    [least, most].map(|it| Vec::from_iter(periods.clone().map(|at| it.count(at))));
                Figures::Retention {
                    users,
                    returned_at_most: (most != returned).then_some(most),
                    returned,
                }
            }
            Question::Attribution(_) => {
                let (conversions, conversions_at_most) = self.count(1);
                let [least_of_all, most_of_all] = self.result;
                let (unattributed, unattributed_at_most) =
                    Both { least: least_of_all, most: most_of_all, ..self }.count(2);
                Figures::Attribution(Box::new(Credited {
                    users,
                    conversions,
                    conversions_at_most,
                    sum: job.timelines.has_values.then(|| least.values.sum.to_f64()),
                    sum_bounds: self.sum_bounds(),
                    unattributed,
                    unattributed_at_most,
                }))
            }
            Question::Users { .. } => {
                let page = least.ids.iter().take(job.request.limit).map(|id| asked.name(id));
                let user_ids: Vec<_> = page.collect::<Result<_>>()?;
                let next_after =
                    user_ids.last().copied().filter(|_| least.ids.len() > user_ids.len());
                Figures::Users {
                    user_ids,
                    next_after,
                    may_lack_users: users.users_at_most.is_some(),
                }
            }
            Question::Properties => Figures::Properties { properties: &job.timelines.properties },
        })
    }

    fn count(self, at: usize) -> (u64, Option<u64>) {
        (self.least.count(at), above(self.least.count(at), self.most.count(at)))
    }

    fn users(self, at: usize) -> Users {
        Users::between(self.least.count(at), self.most.count(at))
    }

    /// Largest first, then by name.
    fn named(self, limit: usize) -> Result<Vec<(&'t Vec<&'a str>, Users)>> {
        let mut named = Vec::from_iter(self.most.named.iter().map(|(names, &most)| {
            (names, Users::between(self.least.named.get(names).copied().unwrap_or(0), most))
        }));
        named.sort_unstable_by_key(|&(names, users)| (Reverse(users.users), names));
        named.truncate(limit);
        let mut names = named.iter().flat_map(|(names, _)| *names);
        names.try_for_each(|name| self.asked.name(name).map(drop))?;
        Ok(named)
    }

    fn events(self, limit: usize) -> Result<Vec<EventUsers<'a>>> {
        let named = self.named(limit)?.into_iter();
        Ok(named
            .map(|(names, users)| EventUsers { event: names[0], users: users.into() })
            .collect())
    }

    fn steps(self, funnel: &'a Funnel) -> Result<Vec<StepUsers<'a>>> {
        let median = |at: usize| {
            let mut seconds = self.least.seconds.get(at)?.clone();
            let lower_middle = seconds.len().checked_sub(1)? / 2;
            Some(u64::from(*seconds.select_nth_unstable(lower_middle).1))
        };
        let steps = funnel.steps.iter().enumerate().map(|(at, step)| {
            let median_seconds = (funnel.timing && at > 0).then(|| median(at));
            Ok(StepUsers {
                event: self.asked.name(&step.event)?,
                users: self.users(at).into(),
                median_seconds,
            })
        });
        steps.collect()
    }

    fn sum_bounds(self) -> SumBounds {
        let (least, most) = (self.least, self.most);
        let more_losses = most.losses.wrapping_sub(least.losses);
        let bound =
            |sum: i128| (most.values.count > least.values.count).then(|| Amount(sum).to_f64());
        SumBounds {
            sum_at_least: bound(least.values.sum.0.wrapping_add(more_losses)),
            sum_at_most: bound(most.values.sum.0.wrapping_sub(more_losses)),
        }
    }
}
