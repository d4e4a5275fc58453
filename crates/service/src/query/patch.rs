//! Reads a generation's patch, which has what its table lacks.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use futures::future::try_join_all;
use sparse_index_core::{
    GenerationId, StoreError,
    manifest::Summary,
    patch::{self, PatchedTenant, Piece},
};
use sparse_index_store::{Generations, Result};
use tokio::sync::OnceCell;

use super::files::ranges;

pub(super) struct PatchFile {
    generations: Arc<dyn Generations>,
    generation: GenerationId,
    list: Piece,
    tenants: OnceCell<Vec<PatchedTenant>>,
}

impl PatchFile {
    pub fn of(summary: &Summary, generations: Arc<dyn Generations>) -> Option<PatchFile> {
        let (generation, list) = (summary.generation.clone(), summary.patch.as_ref()?.list);
        Some(PatchFile { generations, generation, list, tenants: OnceCell::new() })
    }

    /// In order.
    pub async fn tenants(&self) -> Result<&[PatchedTenant]> {
        let read = || async {
            let bytes = self.read(self.list.range()).await?;
            self.list.read(self.list.range().start, &bytes).map_err(|cause| self.damaged(cause))
        };
        self.tenants.get_or_try_init(read).await.map(Vec::as_slice)
    }

    pub async fn find(&self, tenant: &str) -> Result<Option<&PatchedTenant>> {
        let tenants = self.tenants().await?;
        Ok(tenants
            .binary_search_by(|it| it.summary.tenant.as_str().cmp(tenant))
            .ok()
            .map(|at| &tenants[at]))
    }

    /// The bytes of some pieces, each with the number that it was given.
    pub async fn pieces(
        &self,
        mut wanted: Vec<(usize, Piece)>,
    ) -> Result<Vec<(usize, Piece, Bytes)>> {
        wanted.sort_unstable_by_key(|(_, piece)| piece.range().start);
        let read = |near| self.read_together(near);
        let reads = Vec::from_iter(ranges(&wanted, |(_, piece)| ((), piece.range())).map(read));
        Ok(try_join_all(reads).await?.concat())
    }

    pub fn damaged(&self, cause: impl ToString) -> StoreError {
        let cause = format!("{}; build again in full, or roll back", cause.to_string());
        StoreError::new(format!("read {}/{}", self.generation, patch::PATH), cause)
    }

    async fn read_together(&self, near: &[(usize, Piece)]) -> Result<Vec<(usize, Piece, Bytes)>> {
        let start = near[0].1.range().start;
        let bytes = self.read(start..near[near.len() - 1].1.range().end).await?;
        let own = |Range { start: from, end }| {
            bytes.slice((from - start) as usize..(end - start) as usize)
        };
        Ok(near.iter().map(|&(at, piece)| (at, piece, own(piece.range()))).collect())
    }

    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let bytes = self.generations.read_range(&self.generation, patch::PATH, range).await?;
        bytes.ok_or_else(|| self.damaged("it is missing or cut short"))
    }
}
