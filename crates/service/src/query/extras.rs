//! Answers from a generation's repeats or paths, which are never live.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use sparse_index_core::{
    Audience, Day, TenantIndex,
    manifest::{Extras, Summary},
    page::Extra,
    paths::{Bounds, Group, PathIndex},
    repeats::{label, plain_event},
    similar,
};

use super::{
    Budget, Figures, QueryError, Question, Request, Response, SetUsers, Snapshot, StepUsers, Users,
    WindowResult,
    answer::{
        NO_USERS, STEPS_PER_RESULT, dedup_in_order, of_events, require_tenant, steps_per_window,
        suggestions, window_lengths,
    },
    budget::NameBudget,
    snapshot::Loaded,
};

/// What compiling one takes of a [`Budget`].
const STEPS_PER_PATTERN: usize = 500_000;

static NO_PATHS: LazyLock<PathIndex> = LazyLock::new(|| PathIndex::new(Default::default()));

impl Request {
    /// Whether it asks about repeats, order or values.
    pub fn needs_extras(&self) -> bool {
        self.question.needs_paths() || self.condition.most_times() > 1
    }

    /// What it needs of its tenant besides the sets. One that cannot be answered needs nothing.
    pub fn extras(&self, summary: &Summary) -> Vec<Extra> {
        let planned = self.needs_extras().then(|| plan(self, summary).ok()).flatten();
        let windows = BTreeSet::from_iter(planned.into_iter().flat_map(|(_, windows)| windows));
        windows.into_iter().map(|days| self.extra(days)).collect()
    }

    fn extra(&self, days: u16) -> Extra {
        if self.question.needs_paths() { Extra::Paths(days) } else { Extra::Repeats }
    }
}

/// The generation's extras and the request's windows, if the one has what the other needs.
fn plan<'s>(request: &Request, summary: &'s Summary) -> Result<(&'s Extras, Vec<u16>), QueryError> {
    let not_built = |problem: String| Err(QueryError::NotBuilt(problem));
    let (times, needs_paths) = (request.condition.most_times(), request.question.needs_paths());
    let counted = summary.extras.as_ref().map_or(1, |extras| extras.count_up_to);
    if times > counted.into() {
        return not_built(format!(
            "this index counts an event up to {counted} time(s), so `at_least` cannot be {times}; \
             lower it, or build with a higher --count-up-to"
        ));
    }
    let Some(extras) =
        summary.extras.as_ref().filter(|it| !(needs_paths && it.path_windows.is_empty()))
    else {
        return not_built("this index has no paths; build it with, say, --paths 7,30".to_owned());
    };
    if matches!(request.question, Question::Values(_)) && !extras.has_values {
        return not_built("this index has no values; build it with --value-column".to_owned());
    }
    let windows = window_lengths(&request.windows, extras.as_of, extras.horizon_days)?;
    match windows.iter().find(|days| needs_paths && !extras.path_windows.contains(days)) {
        Some(days) => not_built(format!(
            "this index has paths for windows of {:?} days, not {days}; ask for one of those, or \
             add {days} to --paths",
            extras.path_windows
        )),
        None => Ok((extras, windows)),
    }
}

pub(super) fn answer<'a>(
    request: &'a Request,
    snapshot: &'a Snapshot<'_>,
    work: &Budget,
) -> Result<Response<'a>, QueryError> {
    let (summary, tenant) = (snapshot.summary(), request.tenant());
    let (extras, windows) = plan(request, summary)?;
    let loaded = windows.iter().map(|&days| snapshot.extra(tenant, request.extra(days)));
    let loaded: Vec<_> = loaded.collect::<Result<_, _>>()?;
    // After an incremental build, the sets may have lost a tenant or an event that these still have.
    let sets = snapshot.tenant(tenant)?;
    let unknown_tenant = sets.is_none() && loaded.iter().all(Option::is_none);
    require_tenant(request, unknown_tenant)?;
    let sets = sets.unwrap_or(&NO_USERS);
    let mut unknown_events = request.question.names();
    request.condition.compile(&mut |name, _| {
        unknown_events.push(name);
        None
    });
    dedup_in_order(&mut unknown_events);
    work.spend(unknown_events.len() * loaded.len())?;
    unknown_events.retain(|name| {
        let name = &summary.spell(name);
        sets.event_id(name).is_none() && !loaded.iter().flatten().any(|it| it.has_event(name))
    });

    let (through, mut budget) = (extras.as_of, NameBudget::new());
    let earliest = through.window_start(windows.iter().copied().max().unwrap_or(1));
    let mut repeaters = None;
    let results = windows.into_iter().zip(loaded).map(|(days, loaded)| {
        let from = through.window_start(days);
        let figures = if request.question.needs_paths() {
            let paths = loaded.and_then(Loaded::paths).unwrap_or(&NO_PATHS);
            work.spend(STEPS_PER_RESULT + paths.steps())?;
            of_paths(request, summary, paths, &mut budget, work)?
        } else {
            let index = loaded.and_then(Loaded::repeats).unwrap_or(&NO_USERS);
            let audience = match &repeaters {
                Some(audience) => audience,
                None => repeaters.insert(select(request, summary, index, earliest, work)?),
            };
            work.spend(steps_per_window(&request.question, index.rows()))?;
            of_repeats(&request.question, index, audience, from, &mut budget)?
        };
        Ok(WindowResult { days, from, through, figures })
    });
    Ok(Response {
        id: request.id.as_deref(),
        tenant,
        generation: &summary.generation,
        carried_from: Some(&extras.built_by).filter(|&it| *it != summary.generation),
        live: false,
        fresh_through: None,
        not_live_reason: None,
        results: results.collect::<Result<_, QueryError>>()?,
        suggestions: suggestions(&unknown_events, sets.rows(), work)?,
        unknown_events,
        unknown_tenant,
    })
}

fn select<'a>(
    request: &Request,
    summary: &Summary,
    index: &'a TenantIndex,
    earliest: Day,
    work: &Budget,
) -> Result<Audience<'a>, QueryError> {
    let mut id_of = |name, times| index.event_id(&label(&summary.spell(name), times));
    index.try_select(&request.condition.compile(&mut id_of), earliest, &|steps| work.spend(steps))
}

/// Thresholds choose the users, but are not events.
fn of_repeats<'a>(
    question: &Question,
    index: &'a TenantIndex,
    audience: &Audience<'a>,
    from: Day,
    budget: &mut NameBudget,
) -> Result<Figures<'a>, QueryError> {
    Ok(match *question {
        Question::Events => {
            let events = audience.events(from).into_iter();
            let events = events.filter_map(|(label, users)| Some((plain_event(label)?, users)));
            of_events(events, budget)?
        }
        Question::Sets { limit } => {
            let mut plain = BTreeMap::<Vec<&str>, u64>::new();
            for (set, users) in audience.sets(from, usize::MAX).0 {
                let events = index.rows().names(set).map_while(plain_event);
                *plain.entry(events.collect()).or_default() += users;
            }
            let total_sets = plain.len();
            let mut sets =
                Vec::from_iter(plain.into_iter().map(|(events, users)| SetUsers { events, users }));
            sets.sort_by_key(|set| Reverse(set.users));
            sets.truncate(limit);
            sets.iter().flat_map(|set| &set.events).try_for_each(|it| budget.take(it).map(drop))?;
            Figures::Sets { sets, total_sets }
        }
        _ => Figures::Count { users: audience.count(from) },
    })
}

fn of_paths<'a>(
    request: &'a Request,
    summary: &Summary,
    paths: &'a PathIndex,
    budget: &mut NameBudget,
    work: &Budget,
) -> Result<Figures<'a>, QueryError> {
    let ids = |names: &[String]| {
        Vec::from_iter(names.iter().map(|name| paths.event_id(&summary.spell(name))))
    };
    let mut step = |(event, users): (&'a str, Bounds)| -> Result<_, QueryError> {
        Ok(StepUsers { event: budget.take(event)?, users: users.into() })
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
            let next = following.events.into_iter().take(*limit).map(&mut step);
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
            let predicate = request
                .condition
                .compile(&mut |name, times| paths.bit(&summary.spell(name), times));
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
