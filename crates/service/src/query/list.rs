//! The sorted list of the tenants that one layer of a load has.

use std::sync::Arc;

use quick_cache::sync::Cache;
use sparse_index_core::{
    layers::Layer,
    page::{self, TenantSummary},
    query::{Damage, QueryError},
};
use sparse_index_store::{self as store, Tables, control::Slot};

const CACHED_PAGES: usize = 64;

/// Reads such a list, and caches its pages.
pub(super) struct TenantList {
    slot: Arc<Slot>,
    layer: Layer,
    family: &'static str,
    tables: Arc<dyn Tables>,
    pages: Cache<u32, Arc<[TenantSummary]>>,
}

impl TenantList {
    pub(super) fn new(
        slot: Arc<Slot>,
        layer: Layer,
        family: &'static str,
        tables: Arc<dyn Tables>,
    ) -> TenantList {
        TenantList { slot, layer, family, tables, pages: Cache::new(CACHED_PAGES) }
    }

    /// Up to `limit` tenants in order, starting after `after`.
    pub async fn after(
        &self,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<TenantSummary>, QueryError> {
        let mut tenants = Vec::new();
        for number in self.page_for(after.unwrap_or("")).await?..self.slot.list_pages(self.layer) {
            let page = self.page(number).await?;
            let later = page.iter().filter(|summary| Some(summary.tenant.as_str()) > after);
            tenants.extend(later.take(limit - tenants.len()).cloned());
            if tenants.len() == limit {
                break;
            }
        }
        Ok(tenants)
    }

    /// One tenant's entry.
    pub async fn describe(&self, tenant: &str) -> Result<Option<TenantSummary>, QueryError> {
        let number = self.page_for(tenant).await?;
        if number == self.slot.list_pages(self.layer) {
            return Ok(None);
        }
        let page = self.page(number).await?;
        let position = page.binary_search_by(|summary| summary.tenant.as_str().cmp(tenant));
        Ok(position.ok().map(|position| page[position].clone()))
    }

    pub(super) async fn page(&self, number: u32) -> Result<Arc<[TenantSummary]>, QueryError> {
        if let Some(page) = self.pages.get(&number) {
            return Ok(page);
        }
        let key = page::tenant_list_key(self.family, self.slot.summary.horizon_days, number);
        let page = self.tables.get(&self.slot, std::slice::from_ref(&key)).await?.pop();
        let page = page.ok_or(Damage::Missing(key.partition))?;
        let tenants: Arc<[_]> = page::unpack_tenant_list(&page).map_err(Damage::from)?.into();
        self.pages.insert(number, tenants.clone());
        Ok(tenants)
    }

    /// Whether it is intact and does not have `tenant`.
    pub(super) async fn lacks(&self, tenant: &str) -> store::Result<bool> {
        match self.describe(tenant).await {
            Err(QueryError::Store(error)) => Err(error),
            listed => Ok(matches!(listed, Ok(None))),
        }
    }

    /// The first page that reaches `tenant`, or the number of pages if none does.
    async fn page_for(&self, tenant: &str) -> Result<u32, QueryError> {
        let (mut low, mut high) = (0, self.slot.list_pages(self.layer));
        while low < high {
            let middle = low.midpoint(high);
            let page = self.page(middle).await?;
            if page.last().is_some_and(|last| last.tenant.as_str() < tenant) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }
}
