//! The sorted list of a layer's tenants. It pages `GET /v1/tenants`, and proves that a tenant
//! without pages is unknown rather than lost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Body, Page, PageError, PageKey, page_runs};
use crate::manifest::Totals;

/// The size of one tenant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TenantSummary {
    /// The tenant's id.
    pub tenant: String,
    /// Its users within the horizon.
    pub users: u64,
    /// Its event names.
    pub events: u64,
    /// Its distinct event sets, over all windows.
    pub sets: u64,
    /// Its index rows.
    pub rows: u64,
    /// The packed size of its pages.
    pub bytes: u64,
}

impl TenantSummary {
    /// Describes a tenant and the pages that it was packed into.
    pub fn new(tenant: String, totals: Totals, events: usize, pages: &[Page]) -> TenantSummary {
        let Totals { users, sets, rows, .. } = totals;
        let bytes = pages.iter().map(|page| page.packed_bytes() as u64).sum();
        TenantSummary { tenant, users, events: events as u64, sets, rows, bytes }
    }
}

/// The key of one page of the list.
pub fn tenant_list_key(family: &str, horizon_days: u16, page: u32) -> PageKey {
    PageKey { partition: format!("{family}:{horizon_days}"), page }
}

/// Packs the next tenants into pages numbered from `first_page`.
pub fn pack_tenant_list(
    family: &str,
    horizon_days: u16,
    first_page: u32,
    tenants: &[TenantSummary],
) -> Result<Vec<Page>, PageError> {
    let runs = page_runs(tenants, |summary| summary.tenant.len() + size_of::<TenantSummary>());
    (first_page..)
        .zip(runs)
        .map(|(page, run)| {
            let body = Body::TenantList { tenants: postcard::to_stdvec(run)? };
            Ok(Page::new(tenant_list_key(family, horizon_days, page), body))
        })
        .collect()
}

/// Reads one page of the list.
pub fn unpack_tenant_list(page: &Page) -> Result<Vec<TenantSummary>, PageError> {
    match page.verified_body()? {
        Body::TenantList { tenants } => Ok(postcard::from_bytes(tenants)?),
        _ => Err(PageError::Incomplete),
    }
}
