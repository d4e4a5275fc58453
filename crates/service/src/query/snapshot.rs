use std::{borrow::Cow, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;
use sparse_index_core::{
    Day, TenantIndex, manifest::Summary, page::Extra, paths::PathIndex, repeats,
};

use super::{
    Budget, Damage, QueryError, Request, Response,
    answer::{Basis, answer},
    extras,
};
use crate::cache::MemoryBytes;

/// `None` for a tenant that the generation does not have.
pub(super) type Fetched = Result<Option<Arc<TenantIndex>>, Damage>;

/// An [`Extra`] in memory.
#[derive(Clone, Debug)]
pub(super) enum Loaded {
    Repeats(Arc<TenantIndex>),
    Paths(Arc<PathIndex>),
}

impl Loaded {
    pub fn repeats(&self) -> Option<&TenantIndex> {
        if let Loaded::Repeats(index) = self { Some(index) } else { None }
    }

    pub fn paths(&self) -> Option<&PathIndex> {
        if let Loaded::Paths(index) = self { Some(index) } else { None }
    }

    pub fn has_event(&self, name: &str) -> bool {
        match self {
            Loaded::Repeats(index) => index.event_id(&repeats::label(name, 1)).is_some(),
            Loaded::Paths(index) => index.event_id(name).is_some(),
        }
    }
}

impl MemoryBytes for Option<Loaded> {
    fn memory_bytes(&self) -> usize {
        match self {
            Some(Loaded::Repeats(index)) => index.memory_bytes(),
            Some(Loaded::Paths(index)) => index.memory_bytes(),
            None => 0,
        }
    }
}

/// A tenant with its streamed events.
#[derive(Debug)]
pub(super) struct Fresh {
    pub index: Option<Arc<TenantIndex>>,
    pub today: Day,
    pub through: Timestamp,
}

/// Some tenants of one generation, in memory, so that answering needs no more I/O.
#[derive(Debug)]
pub struct Snapshot<'t> {
    pub(super) summary: Arc<Summary>,
    pub(super) tenants: HashMap<Cow<'t, str>, Fetched>,
    pub(super) extras: HashMap<(Cow<'t, str>, Extra), Result<Option<Loaded>, Damage>>,
    /// The tenants that should be live, or why each is not.
    pub(super) live: HashMap<Cow<'t, str>, Result<Fresh, String>>,
}

impl Snapshot<'_> {
    /// What the generation covers.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// One of the tenants that were fetched, as it was built, or `None` if it was not.
    pub fn tenant(&self, tenant: &str) -> Result<Option<&TenantIndex>, QueryError> {
        match self.tenants.get(tenant) {
            Some(Ok(index)) => Ok(index.as_deref()),
            Some(Err(damage)) => Err(damage.clone().into()),
            None => Err(QueryError::Invalid(format!("tenant {tenant:?} was not fetched"))),
        }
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
        require_generation(request.generation.as_deref(), &self.summary)?;
        if request.needs_extras() {
            return extras::answer(request, self, work);
        }
        let mut basis = Basis {
            summary: &self.summary,
            tenant: self.tenant(request.tenant())?,
            today: self.summary.as_of,
            fresh_through: None,
            not_live_reason: None,
        };
        match self.live.get(request.tenant()).filter(|_| request.live) {
            Some(Ok(Fresh { index, today, through })) => {
                (basis.tenant, basis.today) = (index.as_deref(), *today);
                basis.fresh_through = Some(*through);
            }
            Some(Err(reason)) => basis.not_live_reason = Some(reason),
            None => {}
        }
        answer(request, &basis, work)
    }

    /// Copies the tenants' ids, so that it can go to another thread.
    pub fn into_owned(self) -> Snapshot<'static> {
        let own = |tenant: Cow<'_, str>| Cow::Owned(tenant.into_owned());
        let Snapshot { summary, tenants, extras, live } = self;
        Snapshot {
            summary,
            tenants: tenants.into_iter().map(|(tenant, it)| (own(tenant), it)).collect(),
            extras: extras.into_iter().map(|(key, it)| ((own(key.0), key.1), it)).collect(),
            live: live.into_iter().map(|(tenant, it)| (own(tenant), it)).collect(),
        }
    }

    pub(super) fn extra<'a>(
        &'a self,
        tenant: &'a str,
        extra: Extra,
    ) -> Result<Option<&'a Loaded>, QueryError> {
        match self.extras.get(&(tenant.into(), extra)) {
            Some(Ok(loaded)) => Ok(loaded.as_ref()),
            Some(Err(damage)) => Err(damage.clone().into()),
            None => Err(QueryError::Invalid(format!("{extra:?} of {tenant:?} were not fetched"))),
        }
    }

    pub(super) fn is_damaged(&self) -> bool {
        self.tenants.values().any(Result::is_err) || self.extras.values().any(Result::is_err)
    }
}

pub(super) fn require_generation(asked: Option<&str>, active: &Summary) -> Result<(), QueryError> {
    match asked.filter(|&asked| asked != active.generation.as_str()) {
        None => Ok(()),
        Some(asked) => Err(QueryError::GenerationMismatch {
            asked: asked.to_owned(),
            active: active.generation.clone(),
        }),
    }
}
