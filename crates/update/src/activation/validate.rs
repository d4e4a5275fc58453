//! Swap's stage: read a table back, as a query would, and compare it with the manifest.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use sparse_index_core::{manifest::Totals, query::QueryError};
use sparse_index_service::query::View;
use sparse_index_store::{
    self as store, Store,
    control::{Job, Slot, Stage},
};
use tokio::time::timeout;

use super::{
    Run,
    fill::{in_background, manifest_of, verify_files},
    run::Stop,
};

const LIST_PAGES_AT_ONCE: usize = 3;

impl Run {
    /// Takes the job through validation, keeping `job` fit to be checkpointed.
    pub(crate) async fn validate(&self, job: &mut Job) -> Result<(), Stop> {
        let Stage::Validating { list_page, totals } = &mut job.stage else {
            return Err(Stop::Superseded);
        };
        read_back(&self.store, &job.slot, list_page, totals, || self.time_left()).await
    }
}

/// Reads all of an active slot's pages and files, and says what is wrong with them, if anything.
pub async fn check_active(store: &Store, slot: &Slot) -> store::Result<Option<String>> {
    let check = async {
        read_back(store, slot, &mut 0, &mut Totals::default(), || Ok(Duration::MAX)).await?;
        let manifest = manifest_of(store, &slot.summary).await?;
        verify_files(store, manifest.all_files().collect(), &mut 0, || Ok(())).await
    };
    match check.await {
        Err(Stop::Failed(error)) => Err(error),
        Err(Stop::Refused(fault)) => Ok(Some(fault)),
        _ => Ok(None),
    }
}

async fn read_back(
    store: &Store,
    slot: &Slot,
    list_page: &mut u32,
    totals: &mut Totals,
    time_left: impl Fn() -> Result<Duration, Stop>,
) -> Result<(), Stop> {
    let view = Arc::new(View::new(slot.clone(), store.tables.clone(), 0));
    let sum_page = |number| {
        let view = view.clone();
        in_background(async move { view.sum_list_page(number).await })
    };
    let mut sums =
        stream::iter(*list_page..view.list_pages()).map(sum_page).buffered(LIST_PAGES_AT_ONCE);
    // A large tenant may outlast the reserve. It is then left to the next run, whose first it is.
    let mut patience = Duration::MAX;
    while let Some(sum) = timeout(patience, sums.next()).await.map_err(|_| Stop::OutOfTime)? {
        *totals += sum.map_err(unreadable)?;
        *list_page += 1;
        patience = time_left()?;
    }
    let expected = slot.summary.table_totals();
    if *totals != expected {
        return Err(Stop::Refused(format!(
            "its table has {totals:?}, but its manifest says {expected:?}; build again"
        )));
    }
    Ok(())
}

fn unreadable(error: QueryError) -> Stop {
    match error {
        QueryError::Store(error) => Stop::Failed(error),
        QueryError::Damaged(damage) => Stop::Refused(format!(
            "its table does not read back ({damage}); `sparse-index activate` with its name \
             loads it again"
        )),
        other => Stop::Refused(other.to_string()),
    }
}
