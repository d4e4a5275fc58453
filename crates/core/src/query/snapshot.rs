use std::{borrow::Cow, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{
    Asked, Budget, Damage, QueryError, Question, Request, Response, Table, suggest::suggestions,
};
use crate::{
    Changes, TenantIndex,
    layers::{
        Layer, Loaded, Part, Plan, plan,
        sets::NO_USERS,
        timelines::{BlockKey, Blocks, Wanted, format::Block},
    },
    live::LiveTimelines,
    manifest::Summary,
};

/// What reading a part gave. `None` if its layer does not have the tenant.
pub type Fetched = Result<Option<Loaded>, Damage>;

type Parts<'a> = Vec<(Part, &'a Loaded)>;

/// A tenant with its streamed events.
#[derive(Clone, Debug)]
pub struct Fresh {
    /// The generation's, with today as its last day.
    pub summary: Arc<Summary>,
    /// Its sets, if it has any users.
    pub index: Option<Arc<TenantIndex>>,
    /// What those lack.
    pub changes: Option<Arc<Changes>>,
    /// The directory to use in place of the generation's, if any, or why only the sets are live.
    pub timelines: Result<Option<Loaded>, String>,
    /// Has the blocks of that directory which are in no file.
    pub merged: Option<Arc<LiveTimelines>>,
    /// When the newest of those events reached the source.
    pub through: Timestamp,
}

/// How a request is answered, now that its tenant is known.
struct Settled<'a> {
    plan: Plan<'a>,
    /// Those of the plan that the tenant has.
    parts: Parts<'a>,
    /// What the plan is for.
    summary: &'a Summary,
    fresh: Option<&'a Fresh>,
    not_live_reason: Option<&'a str>,
}

/// Some tenants of one generation, in memory, so that answering needs no more I/O.
#[derive(Debug)]
pub struct Snapshot<'t> {
    summary: Arc<Summary>,
    /// What was read, by tenant.
    pub parts: HashMap<(Cow<'t, str>, Part), Fetched>,
    /// The tenants that should be live, or why each is not.
    pub live: HashMap<Cow<'t, str>, Result<Fresh, String>>,
    /// What was read from files.
    pub blocks: Blocks,
}

impl Snapshot<'_> {
    /// One with no tenants yet.
    pub fn new(summary: Arc<Summary>) -> Self {
        let (parts, live, blocks) = Default::default();
        Snapshot { summary, parts, live, blocks }
    }

    /// What the generation covers.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The sets of a tenant that was fetched, as they were built, or `None` if it is unknown.
    pub fn tenant<'a>(
        &'a self,
        tenant: &'a str,
    ) -> Result<Option<&'a Arc<TenantIndex>>, QueryError> {
        Ok(self.part(tenant, Part::BASE)?.and_then(Loaded::rows))
    }

    /// The blocks of files that it takes to answer a request, besides the parts that it has.
    pub fn blocks_for<'a>(&'a self, request: &'a Request) -> Result<Wanted<'a>, QueryError> {
        let Settled { plan, parts, summary, .. } = self.settle(request)?;
        plan.layer.blocks(request, summary, &parts)
    }

    /// One of those, if it has streamed events and so is only in memory.
    pub fn streamed_block(&self, tenant: &str, key: &BlockKey) -> Option<Arc<Block>> {
        self.live.get(tenant)?.as_ref().ok()?.merged.as_ref()?.blocks.get(key).cloned()
    }

    fn settle<'a>(&'a self, request: &'a Request) -> Result<Settled<'a>, QueryError> {
        let live = self.live.get(request.tenant()).filter(|_| request.live);
        let is_of_sets = |fresh: &'a Fresh| {
            plan(request, &fresh.summary).is_ok_and(|plan| plan.layer == Layer::Sets)
        };
        let (fresh, not_live_reason) = match live {
            None => (None, None),
            Some(Ok(fresh @ Fresh { timelines: Err(reason), .. })) if !is_of_sets(fresh) => {
                (None, Some(reason.as_str()))
            }
            Some(Ok(fresh)) => (Some(fresh), None),
            Some(Err(reason)) => (None, Some(reason.as_str())),
        };
        let summary = fresh.map_or(self.summary(), |fresh| &fresh.summary);
        let directory = fresh.and_then(|fresh| fresh.timelines.as_ref().ok()?.as_ref());
        let (mut plan, mut parts) = (plan(request, summary)?, Vec::new());
        for part in plan.all_parts() {
            let loaded = match directory.filter(|_| part.layer == Layer::Timelines) {
                None => self.part(request.tenant(), part)?,
                merged => merged,
            };
            parts.extend(loaded.map(|loaded| (part, loaded)));
        }
        while let Some(next) = plan.fallback.take()
            && !plan.layer.is_certain(request, plan.span, &parts)
        {
            plan = *next;
        }
        Ok(Settled { plan, parts, summary, fresh, not_live_reason })
    }

    /// Answers a request about one of the tenants that were fetched.
    pub fn answer<'a>(&'a self, request: &'a Request) -> Result<Response<'a>, QueryError> {
        self.answer_within(request, &Budget::unlimited())
    }

    /// Like [`Snapshot::answer`], unless that takes more than is left of `work`.
    pub fn answer_within<'a>(
        &'a self,
        request: &'a Request,
        work: &Budget,
    ) -> Result<Response<'a>, QueryError> {
        require_generation(request.generation.as_deref(), self.summary())?;
        let Settled { plan: Plan { layer, span, .. }, parts, summary, fresh, not_live_reason } =
            self.settle(request)?;
        let tenant = request.tenant();
        let (sets, mut changes) = match fresh {
            Some(fresh) => (fresh.index.as_ref(), fresh.changes.as_deref()),
            None => (self.tenant(tenant)?, None),
        };
        let unknown_tenant = sets.is_none() && changes.is_none() && parts.is_empty();
        if unknown_tenant && request.tenant.is_none() {
            return Err(QueryError::invalid("this index has tenants, so name one with `tenant`"));
        }

        let mut sets: &TenantIndex = sets.map_or(&NO_USERS, |sets| sets);
        let needs_one_index = layer == Layer::Sets && !matches!(request.question, Question::Count);
        if let Some(changes) = changes.take_if(|_| needs_one_index) {
            let invalid =
                |cause| format!("with the streamed events, the tenant is invalid ({cause})");
            sets = changes.merged(sets).map_err(|cause| QueryError::DamagedFile(invalid(cause)))?;
        }
        let windows = request.dates.windows(&span)?;
        let asked = Asked {
            request,
            summary,
            sets,
            changes,
            work,
            parts,
            blocks: &self.blocks,
            windows,
            doubt: None.into(),
            name_bytes: 0.into(),
            filters_are_known: false.into(),
        };
        let (results, unknown_events) = (layer.answer(&asked)?, asked.unknown_events());
        let mut response = Response {
            id: request.id.as_deref(),
            tenant,
            generation: &summary.generation,
            layer,
            carried_from: Some(span.built_by).filter(|&it| *it != summary.generation),
            live: fresh.is_some(),
            fresh_through: fresh.map(|fresh| fresh.through),
            not_live_reason,
            not_exact_reason: asked.doubt.get().filter(|_| !results.iter().all(|it| it.exact)),
            results,
            suggestions: suggestions(&unknown_events, sets.rows().events(), work)?,
            unknown_events,
            unknown_tenant,
            table: None,
        };
        response.table = request.table.then(|| Table::new(request, summary, &response));
        Ok(response)
    }

    /// Copies the tenants' ids, so that it can go to another thread.
    pub fn into_owned(self) -> Snapshot<'static> {
        let own = |tenant: Cow<'_, str>| Cow::Owned(tenant.into_owned());
        let Snapshot { summary, parts, live, blocks } = self;
        Snapshot {
            summary,
            blocks,
            parts: parts
                .into_iter()
                .map(|((tenant, part), it)| ((own(tenant), part), it))
                .collect(),
            live: live.into_iter().map(|(tenant, it)| (own(tenant), it)).collect(),
        }
    }

    fn part<'a>(&'a self, tenant: &'a str, part: Part) -> Result<Option<&'a Loaded>, QueryError> {
        match self.parts.get(&(tenant.into(), part)) {
            Some(Ok(loaded)) => Ok(loaded.as_ref()),
            Some(Err(damage)) => Err(damage.clone().into()),
            None => Err(QueryError::Invalid(format!("tenant {tenant:?} was not fetched"))),
        }
    }
}

/// Refuses a request that names another generation than the `active` one.
pub fn require_generation(asked: Option<&str>, active: &Summary) -> Result<(), QueryError> {
    match asked.filter(|&asked| asked != active.generation.as_str()) {
        None => Ok(()),
        Some(asked) => Err(QueryError::GenerationMismatch {
            asked: asked.to_owned(),
            active: active.generation.clone(),
        }),
    }
}
