//! One request, asked about every tenant.

use std::{collections::BTreeSet, ops::Bound};

use sparse_index_core::{
    StoreError,
    layers::plan,
    query::{QueryError, Request, Response, limits::MAX_TENANTS_PER_PAGE},
};

use super::{Reader, active::Logs, live::Lengths};

impl Reader {
    /// Hands `each` the answer for every tenant in order. It stays on one generation, and on the
    /// streamed events that there were at the start. Only an index with timelines can list the
    /// tenants of those, so no other is live.
    pub async fn answer_all<E: From<QueryError>>(
        &self,
        request: &Request,
        mut each: impl FnMut(&Response<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (active, clock) = (self.active().await?, &*self.clock);
        let (mut lengths, mut streamed, mut live) = (Lengths::new(), BTreeSet::new(), request.live);
        if let Some(view) = active.live_view().filter(|_| live) {
            lengths = view.read_logs(None, false).await.map_err(QueryError::from)?;
            if !active.is_current(clock) {
                let slow = StoreError::new("read the delta table", "it took over a minute");
                return Err(QueryError::from(slow).into());
            }
            let tenants = view.tenants();
            (live, streamed) = (tenants.is_some(), tenants.unwrap_or_default());
        }
        if !live || active.live.is_none() {
            plan(request, active.view.summary())?;
        }
        let (logs, mut after) = (Logs::Known(&lengths, active.today(clock)), None::<String>);
        loop {
            let listed = active.view.tenants_after(after.as_deref(), MAX_TENANTS_PER_PAGE).await?;
            let start = after.take().map_or(Bound::Unbounded, Bound::Excluded);
            let more =
                streamed.range((start, Bound::Unbounded)).take(MAX_TENANTS_PER_PAGE).cloned();
            let tenants = BTreeSet::from_iter(listed.into_iter().map(|it| it.tenant).chain(more));
            let of_tenant = |tenant| Request { tenant: Some(tenant), live, ..request.clone() };
            let requests =
                Vec::from_iter(tenants.into_iter().take(MAX_TENANTS_PER_PAGE).map(of_tenant));
            let Some(last) = requests.last() else { return Ok(()) };
            after = last.tenant.clone();

            let requests = Vec::from_iter(&requests);
            let snapshot = active.snapshot((&[], &requests), logs, (&self.files, clock)).await;
            let mut snapshot = snapshot.map_err(QueryError::from)?;
            for (at, request) in requests.iter().enumerate() {
                match snapshot.answer(request) {
                    Err(QueryError::TooMuchMemory(_)) => {}
                    answered => {
                        each(&answered?)?;
                        continue;
                    }
                }
                snapshot.blocks = Default::default();
                self.files
                    .add_to(&mut snapshot, &requests[at..])
                    .await
                    .map_err(QueryError::from)?;
                each(&snapshot.answer(request)?)?;
            }
        }
    }
}
