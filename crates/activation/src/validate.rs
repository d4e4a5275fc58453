//! Swap's stage: read a table back, as a query would, and compare it with the manifest.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use sparse_index_core::{
    manifest::Totals,
    page::{self, Extra, Layer},
};
use sparse_index_service::{
    control::{Job, Slot, Stage},
    query::{Damage, QueryError, View},
    store::{self, Store},
};
use tokio::time::timeout;

use crate::{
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
        verify_files(store, &manifest_of(store, &slot.summary).await?, &mut 0, || Ok(())).await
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
    let numbers = |layer| (0..slot.list_pages(layer)).map(move |number| (layer, number));
    let pages: Vec<_> =
        Layer::ALL.into_iter().flat_map(numbers).skip(*list_page as usize).collect();
    let mut sums = stream::iter(pages)
        .map(|(layer, number)| in_background(sum_list_page(view.clone(), layer, number)))
        .buffered(LIST_PAGES_AT_ONCE);
    // A large tenant may outlast the reserve. It is then left to the next run, whose first it is.
    let mut patience = Duration::MAX;
    while let Some(sum) = timeout(patience, sums.next()).await.map_err(|_| Stop::OutOfTime)? {
        *totals += sum?;
        *list_page += 1;
        patience = time_left()?;
    }
    let mut expected = slot.summary.totals;
    slot.summary.extras.iter().for_each(|extras| expected += extras.totals);
    if *totals != expected {
        return Err(Stop::Refused(format!(
            "its table has {totals:?}, but its manifest says {expected:?}; build again"
        )));
    }
    Ok(())
}

/// Reads the tenants that one page of a tenant list names.
async fn sum_list_page(view: Arc<View>, layer: Layer, number: u32) -> Result<Totals, Stop> {
    let unreadable = |damage| {
        Stop::Refused(format!(
            "its table does not read back ({damage}); `sparse-index activate` with its name \
             loads it again"
        ))
    };
    let listed = view.list(layer).page(number).await.map_err(|error| match error {
        QueryError::Store(error) => Stop::Failed(error),
        QueryError::Damaged(damage) => unreadable(damage),
        other => Stop::Refused(other.to_string()),
    })?;
    let tenants: Vec<&str> = listed.iter().map(|summary| summary.tenant.as_str()).collect();
    let mut totals = Totals::default();
    if layer == Layer::Sets {
        for rows in view.read(&tenants).await? {
            totals.add(&rows.map_err(unreadable)?);
        }
        return Ok(totals);
    }
    let windows = view.slot().summary.extras.iter().flat_map(|extras| &extras.path_windows);
    let extras: Vec<_> = match layer {
        Layer::Paths => windows.map(|&days| Extra::Paths(days)).collect(),
        _ => vec![Extra::Repeats],
    };
    for extra in extras {
        let wanted = Vec::from_iter(tenants.iter().map(|&tenant| (tenant, extra)));
        for pages in view.read_extras(&wanted).await? {
            pages.and_then(|pages| add(&mut totals, extra, &pages)).map_err(unreadable)?;
        }
    }
    Ok(Totals { tenants: tenants.len() as u64, ..totals })
}

fn add(totals: &mut Totals, extra: Extra, pages: &[page::Page]) -> Result<(), Damage> {
    match extra {
        Extra::Repeats => totals.add(&page::unpack_repeats(pages)?),
        Extra::Paths(_) => *totals += page::unpack_paths(pages)?.totals(),
    }
    Ok(())
}
