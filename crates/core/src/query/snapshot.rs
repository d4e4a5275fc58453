use std::{borrow::Cow, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Asked, Budget, Damage, QueryError, Request, Response, suggest::suggestions};
use crate::{
    Day, TenantIndex,
    layers::{
        Loaded, Part, Plan, Span, plan,
        sets::NO_USERS,
        timelines::{Blocks, Wanted},
    },
    manifest::Summary,
};

/// What reading a part gave. `None` if its layer does not have the tenant.
pub type Fetched = Result<Option<Loaded>, Damage>;

type Parts<'a> = Vec<(Part, &'a Loaded)>;

/// A tenant with its streamed events.
#[derive(Debug)]
pub struct Fresh {
    /// Its sets, if it has any users.
    pub index: Option<Arc<TenantIndex>>,
    /// The last day of every window.
    pub today: Day,
    /// When the newest of those events reached the source.
    pub through: Timestamp,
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
    /// Whether the index takes streamed events.
    pub has_stream: bool,
}

const ONLY_SETS_ARE_LIVE: &str = "streamed events count only in plain counts of windows that end \
    today; this answer has the events of the last build";

impl Snapshot<'_> {
    /// One with no tenants yet.
    pub fn new(summary: Arc<Summary>) -> Self {
        let (parts, live, blocks) = Default::default();
        Snapshot { summary, parts, live, blocks, has_stream: false }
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
        let (plan, parts) = self.settle(request)?;
        plan.layer.blocks(request, self.summary(), &parts)
    }

    /// The plan that answers, now that the tenant is known, and those of its parts that it has.
    fn settle<'a>(&'a self, request: &'a Request) -> Result<(Plan<'a>, Parts<'a>), QueryError> {
        let mut plan = plan(request, self.summary())?;
        let mut parts = Vec::new();
        for part in plan.all_parts() {
            parts.extend(self.part(request.tenant(), part)?.map(|loaded| (part, loaded)));
        }
        while let Some(next) = plan.fallback.take()
            && !plan.layer.is_certain(request, plan.span, &parts)
        {
            plan = *next;
        }
        Ok((plan, parts))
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
        let (summary, tenant) = (self.summary(), request.tenant());
        require_generation(request.generation.as_deref(), summary)?;
        let (Plan { layer, span, .. }, parts) = self.settle(request)?;
        let live = self.live.get(tenant).filter(|_| request.live && layer.takes_new_events());
        let (fresh, not_live_reason) = match live {
            Some(Ok(fresh)) if request.dates.all_end_on(fresh.today) => (Some(fresh), None),
            Some(Err(reason)) => (None, Some(reason.as_str())),
            _ => {
                let should_be = request.live && self.has_stream;
                let is_expected = live.is_none() && summary.timelines.is_none();
                (None, (should_be && !is_expected).then_some(ONLY_SETS_ARE_LIVE))
            }
        };
        let (sets, through) = match fresh {
            Some(fresh) => (fresh.index.as_ref(), fresh.today),
            None => (self.tenant(tenant)?, span.as_of),
        };
        let unknown_tenant = sets.is_none() && parts.is_empty();
        if unknown_tenant && request.tenant.is_none() {
            return Err(QueryError::invalid("this index has tenants, so name one with `tenant`"));
        }

        let sets: &TenantIndex = sets.map_or(&NO_USERS, |sets| sets);
        let windows = request.dates.windows(&Span { as_of: through, ..span })?;
        let asked = Asked {
            request,
            summary,
            sets,
            work,
            parts,
            blocks: &self.blocks,
            windows,
            doubt: None.into(),
            name_bytes: 0.into(),
            filters_are_known: false.into(),
        };
        let (results, unknown_events) = (layer.answer(&asked)?, asked.unknown_events());
        Ok(Response {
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
        })
    }

    /// Copies the tenants' ids, so that it can go to another thread.
    pub fn into_owned(self) -> Snapshot<'static> {
        let own = |tenant: Cow<'_, str>| Cow::Owned(tenant.into_owned());
        let Snapshot { summary, parts, live, blocks, has_stream } = self;
        Snapshot {
            summary,
            blocks,
            has_stream,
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
