//! A tenant's paths in the index tables: one packed trie for each window.

use std::sync::Arc;

use super::{PathIndex, Paths, Trie, has_values, part};
use crate::{
    layers::{InTable, LayerFile, Loaded, Module, Packed, PackedTenant, Part},
    manifest::{Summary, Totals},
    page::{Page, PageError, PageKey, TenantSummary, slices},
};

impl InTable for Paths {
    fn list_family(&self) -> &'static str {
        "PathsList"
    }

    fn parts(&self, summary: &Summary) -> Vec<Part> {
        self.span(summary).iter().flat_map(|span| span.windows).copied().map(part).collect()
    }

    /// A tenant gets pages for every window, even one in which it has no user.
    fn pack(&self, file: &dyn LayerFile, summary: &Summary) -> Packed {
        let mut packed = Vec::new();
        file.paths(&mut |tenant, mut windows| {
            let (mut pages, mut totals, mut events) = (Vec::new(), Totals::default(), 0);
            for Part { days, .. } in self.parts(summary) {
                let trie = windows.remove(&days).unwrap_or_default();
                if trie.totals().users > 0 && (trie.totals().sets > 0) != has_values(summary) {
                    return Err(
                        format!("tenant {tenant:?} has sets unlike `has_values` says").into()
                    );
                }
                pages.extend(pack(&tenant, days, &trie)?);
                totals += trie.totals();
                events = events.max(trie.event_count());
            }
            if let Some(days) = windows.keys().next() {
                return Err(
                    format!("tenant {tenant:?} has an unlisted window of {days} days").into()
                );
            }
            let summary = TenantSummary::new(tenant, totals, events, &pages);
            packed.push(PackedTenant { summary, pages });
            Ok(())
        })?;
        Ok(packed)
    }

    fn first_keys(&self, tenant: &str, part: Part, _: &Summary) -> Vec<PageKey> {
        vec![key(tenant, part.days)]
    }

    fn open(&self, pages: &[Page]) -> Result<Loaded, PageError> {
        Ok(Loaded::Paths(Arc::new(PathIndex::new(unpack(pages)?))))
    }

    fn totals(&self, pages: &[Page]) -> Result<Totals, PageError> {
        Ok(unpack(pages)?.totals())
    }
}

/// The window comes last and has no colon, so no two tenants share a key.
fn key(tenant: &str, days: u16) -> PageKey {
    PageKey { partition: format!("Paths:{tenant}:{days}"), page: 0 }
}

/// Packs a tenant's paths in one window into pages.
pub fn pack(tenant: &str, days: u16, trie: &Trie) -> Result<Vec<Page>, PageError> {
    Ok(slices::cut(key(tenant, days), &postcard::to_stdvec(trie)?))
}

/// Reads paths back from all of their pages, in order.
pub fn unpack(pages: &[Page]) -> Result<Trie, PageError> {
    Ok(postcard::from_bytes::<Trie>(&slices::join(pages)?)?.check()?)
}
