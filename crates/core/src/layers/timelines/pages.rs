//! A tenant's directory in the index tables, so that it comes with the tenant's sets in one read.

use std::sync::Arc;

use super::{Directory, PART, Timelines, format};
use crate::{
    layers::{InTable, LayerFile, Loaded, Packed, PackedTenant, Part, Patched},
    manifest::{Summary, Totals},
    page::{Page, PageError, PageKey, TenantSummary, slices},
    patch::Piece,
};

impl InTable for Timelines {
    fn list_family(&self) -> &'static str {
        "TimelinesList"
    }

    fn parts(&self, _: &Summary) -> Vec<Part> {
        vec![PART]
    }

    fn pack(&self, file: &dyn LayerFile, summary: &Summary) -> Packed {
        summary.timelines.as_ref().ok_or("the manifest does not describe it")?;
        let pack = |(tenant, mut directory): (String, Directory)| {
            // Only a build needs these, and the tables hold no user's id.
            directory.shards.iter_mut().for_each(|shard| shard.first_user.clear());
            let pages = slices::cut(key(&tenant), &postcard::to_stdvec(&directory)?);
            Ok(PackedTenant {
                summary: TenantSummary::new(tenant, directory.totals(), 0, &pages),
                pages,
            })
        };
        format::read_directories(file.bytes(), summary.floor())?.into_iter().map(pack).collect()
    }

    fn first_keys(&self, tenant: &str, _: Part, _: &Summary) -> Vec<PageKey> {
        vec![key(tenant)]
    }

    fn open(&self, pages: &[Page]) -> Result<Loaded, PageError> {
        Ok(Loaded::Directory(Arc::new(unpack(pages)?.prepared())))
    }

    fn patch(&self, _: Option<Loaded>, piece: Piece, bytes: &[u8]) -> Patched {
        let directory: Directory = piece.read(piece.range().start, bytes)?;
        Ok(Some(Loaded::Directory(Arc::new(directory.prepared()))))
    }

    fn totals(&self, pages: &[Page]) -> Result<Totals, PageError> {
        Ok(unpack(pages)?.totals())
    }
}

fn key(tenant: &str) -> PageKey {
    PageKey { partition: format!("Timelines:{tenant}"), page: 0 }
}

fn unpack(pages: &[Page]) -> Result<Directory, PageError> {
    Ok(postcard::from_bytes(&slices::join(pages)?)?)
}
