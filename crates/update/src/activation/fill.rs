//! The loader's stages: check a generation's files, and pack them into the inactive table.

use std::{error::Error, sync::Arc};

use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream};
use sparse_index_core::{
    GenerationId,
    layers::{Layer, PackedTenant},
    limits::MAX_NAME_BYTES,
    manifest::{DataFile, Manifest, Summary},
    page::{self, Page, TenantSummary},
};
use sparse_index_generation::{FileBytes, sha256};
use sparse_index_store::{
    Store,
    control::{Job, Stage},
};

use super::{Report, Run, erased, plan::read_manifest, run::Stop, state};

/// A file is held in memory whole; this and [`FILES_AT_ONCE`] bound the loader's memory.
const MAX_FILE_BYTES: u64 = 256 << 20;
const FILES_AT_ONCE: usize = 3;

/// The tenants of one page of the tenant list, which validation reads together, have about this
/// much.
const TENANTS_PER_STEP: usize = 1_000;
const BYTES_PER_STEP: u64 = 4 << 20;
/// A tenant's pages share a key, and DynamoDB takes 1,000 KB a second for one key. So a step with
/// a large tenant is written in parts of about four seconds.
const BYTES_PER_WRITE: usize = 4 << 20;

impl Run {
    /// Takes the job from its stage to validation, keeping `job` fit to be checkpointed.
    pub(crate) async fn fill(&self, job: &mut Job, report: &mut Report) -> Result<(), Stop> {
        let manifest = Arc::new(manifest_of(&self.store, &job.slot.summary).await?);
        if let Stage::Verifying { files } = &mut job.stage {
            // What it shares with the active generation was checked when that was loaded.
            let state = self.store.control.read().await?;
            let base = manifest.summary.origin.base.as_ref();
            let is_new = |home: &GenerationId| {
                *home == manifest.summary.generation || base != state::active_generation(&state)
            };
            let unchecked = manifest.all_files().filter(|(home, _)| is_new(home));
            verify_files(&self.store, unchecked.collect(), files, || self.check_time()).await?;
            erased::require_none(&self.store, &state, &manifest).await?;
            job.stage = match job.fills_table() {
                true => Stage::Filling { file: 0, tenants: 0, pages: 0 },
                false => Stage::Validating {
                    list_page: u32::MAX,
                    totals: job.slot.summary.table_totals(),
                },
            };
        }
        if let Stage::Filling { file, tenants, pages } = job.stage {
            self.give_up_standby(job).await?;
            self.write_pages(job, &manifest, (file, tenants, pages), report).await?;
            job.stage = Stage::Sealing { cursor: None };
        }
        while let Stage::Sealing { cursor } = &mut job.stage {
            *cursor = self.store.tables.seal(&job.slot, cursor.take()).await?;
            match cursor {
                Some(_) => self.check_time()?,
                None => job.stage = state::first_validation(),
            }
        }
        Ok(())
    }

    /// From here on, a rollback must load its generation again.
    async fn give_up_standby(&self, job: &Job) -> Result<(), Stop> {
        state::update(&*self.store.control, |state| {
            if !state::has_job(state, job) {
                return Err(Stop::Superseded);
            }
            state.standby = None;
            Ok(())
        })
        .await?
    }

    async fn write_pages(
        &self,
        job: &mut Job,
        manifest: &Arc<Manifest>,
        (first_file, mut written, mut pages_ahead): (usize, usize, usize),
        report: &mut Report,
    ) -> Result<(), Stop> {
        let mut files =
            stream::iter(packings(&self.store, manifest).into_iter().enumerate().skip(first_file))
                .map(|(file, packing)| in_background(async move { (file, packing.await) }))
                .buffered(FILES_AT_ONCE);
        while let Some((file, (layer, tenants))) = files.next().await {
            let mut tenants = tenants?.into_iter().skip(written).peekable();
            while tenants.peek().is_some() {
                let (summaries, pages) = take_step(&mut tenants);
                let mut rest = pages.into_iter().skip(pages_ahead);
                let mut pages = take_write(&mut rest);
                while rest.len() > 0 {
                    pages_ahead += pages.len();
                    self.put(job, pages, report).await?;
                    job.stage = Stage::Filling { file, tenants: written, pages: pages_ahead };
                    self.check_time()?;
                    pages = take_write(&mut rest);
                }
                let horizon = manifest.summary.horizon_days;
                let list = page::pack_tenant_list(
                    layer.list_family(),
                    horizon,
                    job.slot.list_pages(layer),
                    &summaries,
                )
                .map_err(|error| Stop::Refused(error.to_string()))?;
                let list_pages = list.len() as u32;
                pages.extend(list);
                self.put(job, pages, report).await?;

                (written, pages_ahead) = (written + summaries.len(), 0);
                job.slot.add_list_pages(layer, list_pages);
                job.stage = Stage::Filling { file, tenants: written, pages: 0 };
                self.check_time()?;
            }
            written = 0;
            // A rollback waits for the lease, so do not keep it waiting for the whole load.
            if !state::has_job(&self.store.control.read().await?, job) {
                return Err(Stop::Superseded);
            }
        }
        Ok(())
    }

    async fn put(&self, job: &Job, pages: Vec<Page>, report: &mut Report) -> Result<(), Stop> {
        report.pages_written += pages.len() as u64;
        Ok(self.store.tables.put(&job.slot, pages).await?)
    }
}

/// Runs `work` until it ends or the result is dropped. A download that was not polled during a
/// long write to the table would time out.
pub(crate) fn in_background<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = T> {
    let (work, outcome) = work.remote_handle();
    tokio::spawn(work);
    outcome
}

fn take_step(tenants: &mut impl Iterator<Item = PackedTenant>) -> (Vec<TenantSummary>, Vec<Page>) {
    let (mut summaries, mut pages, mut bytes) = (Vec::new(), Vec::new(), 0);
    for tenant in tenants.take(TENANTS_PER_STEP) {
        bytes += tenant.summary.bytes;
        summaries.push(tenant.summary);
        pages.extend(tenant.pages);
        if bytes >= BYTES_PER_STEP {
            break;
        }
    }
    (summaries, pages)
}

fn take_write(rest: &mut impl Iterator<Item = Page>) -> Vec<Page> {
    let (mut pages, mut bytes) = (Vec::new(), 0);
    while bytes < BYTES_PER_WRITE
        && let Some(page) = rest.next()
    {
        bytes += page.packed_bytes();
        pages.push(page);
    }
    pages
}

pub(crate) async fn manifest_of(store: &Store, expected: &Summary) -> Result<Manifest, Stop> {
    match read_manifest(store, &expected.generation).await? {
        Some(Ok(manifest)) if manifest.summary == *expected => Ok(manifest),
        Some(Err(reason)) => Err(Stop::Refused(reason)),
        _ => Err(Stop::Refused("its manifest was changed or removed; build again".to_owned())),
    }
}

/// Checks the files after the first `verified`, counting each that passes.
pub(crate) async fn verify_files(
    store: &Store,
    files: Vec<(&GenerationId, &DataFile)>,
    verified: &mut usize,
    after_each: impl Fn() -> Result<(), Stop>,
) -> Result<(), Stop> {
    let checks = files.into_iter().skip(*verified);
    let checks: Vec<_> = checks.map(|file| with_file(store, file, |_| Ok(()))).collect();
    let mut checks = stream::iter(checks).buffered(FILES_AT_ONCE);
    while let Some(checked) = checks.next().await {
        checked?;
        *verified += 1;
        after_each()?;
    }
    Ok(())
}

/// A file's layer and its tenants.
type PackedFile = (Layer, Result<Vec<PackedTenant>, Stop>);

/// The packing of each file that goes into the table, not yet begun.
fn packings(
    store: &Store,
    manifest: &Arc<Manifest>,
) -> Vec<impl Future<Output = PackedFile> + Send + use<>> {
    let mut packings = Vec::new();
    for layer in Layer::ALL {
        packings.extend((0..layer.files(manifest).len()).map(|at| {
            let (store, manifest) = (store.clone(), manifest.clone());
            async move { (layer, pack_file(&store, &manifest, layer, at).await) }
        }));
    }
    packings
}

async fn pack_file(
    store: &Store,
    manifest: &Manifest,
    layer: Layer,
    position: usize,
) -> Result<Vec<PackedTenant>, Stop> {
    let files = layer.files(manifest);
    let file = &files[position];
    let summary = manifest.summary.clone();
    let first = file.first_tenant.clone();
    let next_file_first = files.get(position + 1).map(|next| next.first_tenant.clone());
    with_file(store, (manifest.summary.floor(), file), move |content| {
        let packed = layer.pack(&FileBytes(content), &summary)?;
        let tenants = || packed.iter().map(|packed| &packed.summary.tenant);
        // Queries take a longer id for an unknown tenant, and a table may never accept its key.
        if tenants().any(|tenant| tenant.len() > MAX_NAME_BYTES) {
            return Err(format!("a tenant id has more than {MAX_NAME_BYTES} bytes").into());
        }
        let in_order = tenants().chain(&next_file_first).is_sorted_by(|a, b| a < b);
        if !in_order || tenants().next() != Some(&first) {
            return Err("its tenants are out of order".into());
        }
        Ok(packed)
    })
    .await
}

/// Reads a file, checks it against the manifest, and hands it to `decode` on a worker thread.
pub(super) async fn with_file<T: Send + 'static>(
    store: &Store,
    (home, file): (&GenerationId, &DataFile),
    decode: impl FnOnce(Bytes) -> Result<T, Box<dyn Error + Send + Sync>> + Send + 'static,
) -> Result<T, Stop> {
    let refuse = |fault: &str| Stop::Refused(format!("{} {fault}; build again", file.path));
    if file.bytes > MAX_FILE_BYTES {
        return Err(refuse(&format!("is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    let content = store.generations.read(home, &file.path).await?;
    let content = content.ok_or_else(|| refuse("is missing"))?;
    if content.len() as u64 != file.bytes {
        return Err(refuse(&format!("has {} bytes instead of {}", content.len(), file.bytes)));
    }
    let expected = file.sha256.clone();
    let decoded = tokio::task::spawn_blocking(move || {
        if sha256(&content) != expected {
            return Err("fails its checksum".to_owned());
        }
        decode(content).map_err(|error| format!("cannot be loaded: {error}"))
    });
    let decoded = decoded.await.unwrap_or_else(|panic| Err(format!("cannot be read: {panic}")));
    decoded.map_err(|fault| refuse(&fault))
}
