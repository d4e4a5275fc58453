use std::{borrow::Cow, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Asked, Budget, Damage, QueryError, Request, Response, suggest::suggestions};
use crate::{
    Day, TenantIndex,
    layers::{Loaded, Part, Plan, Span, plan, sets::NO_USERS},
    manifest::Summary,
};

/// What reading a part gave. `None` if its layer does not have the tenant.
pub type Fetched = Result<Option<Loaded>, Damage>;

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
}

impl Snapshot<'_> {
    /// One with no tenants yet.
    pub fn new(summary: Arc<Summary>) -> Self {
        Snapshot { summary, parts: HashMap::default(), live: HashMap::default() }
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
        let Plan { layer, span, parts: planned } = plan(request, summary)?;
        let mut parts = Vec::new();
        for part in planned {
            parts.extend(self.part(tenant, part)?.map(|loaded| (part, loaded)));
        }
        let live = self.live.get(tenant).filter(|_| request.live && layer.takes_new_events());
        let fresh = live.and_then(|live| live.as_ref().ok());
        let (sets, through) = match fresh {
            Some(fresh) => (fresh.index.as_ref(), fresh.today),
            None => (self.tenant(tenant)?, span.as_of),
        };
        let unknown_tenant = sets.is_none() && parts.is_empty();
        if unknown_tenant && request.tenant.is_none() {
            return Err(QueryError::invalid("this index has tenants, so name one with `tenant`"));
        }

        let sets: &TenantIndex = sets.map_or(&NO_USERS, |sets| sets);
        let windows = Span { as_of: through, ..span }.lengths(&request.windows)?;
        let asked = Asked {
            request,
            summary,
            sets,
            work,
            parts,
            windows,
            through,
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
            not_live_reason: live.and_then(|live| live.as_ref().err()).map(String::as_str),
            results,
            suggestions: suggestions(&unknown_events, sets.rows().events(), work)?,
            unknown_events,
            unknown_tenant,
        })
    }

    /// Copies the tenants' ids, so that it can go to another thread.
    pub fn into_owned(self) -> Snapshot<'static> {
        let own = |tenant: Cow<'_, str>| Cow::Owned(tenant.into_owned());
        let Snapshot { summary, parts, live } = self;
        Snapshot {
            summary,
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
