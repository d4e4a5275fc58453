//! Merges the runs into a base generation, instead of starting afresh.
//!
//! Few users change, so the others are never counted again: the new rows are the base's, plus each
//! changed user's move, less the days that have left the horizon. A row depends on no day before its
//! own, so those can simply be dropped.
//!
//! A small increment writes only a [patch](sparse_index_core::patch). Any other writes the sets and
//! the users whole, with the base's patch in them.

mod changes;
mod sets;
mod users;

use std::{collections::BTreeMap, path::Path};

use sparse_index_core::{
    Day, Moves,
    layers::timelines::Directory,
    manifest::Manifest,
    page::TenantSummary,
    patch::{self, Patch, PatchedTenant, Piece},
    threads::in_order,
};
use sparse_index_generation::{SetsWriter, write_whole};

use crate::{
    Base, BuildError, Built, Options, Progress,
    aggregate::Sorted,
    layers::sets::{TenantSink, Written},
};

/// Each patch has all that the one before it had, so it may grow only to this share of the users,
/// and this size.
const USERS_PER_PATCHED_USER: u64 = 4;
const MAX_PATCH_BYTES: u64 = 64 << 20;

/// Whether the increment that has been read so far should be a patch. A new last day moves the
/// horizon of every tenant, so a stream's patches are compacted at least daily.
pub(crate) fn is_small(options: &Options, Built { manifest, input, .. }: &Built) -> bool {
    let Some(Base { manifest: base, .. }) = &options.base else { return false };
    let (old, new) = (&base.summary, &manifest.summary);
    let users = old.patch.as_ref().map_or(0, |patch| patch.users) + input.rows_counted();
    options.writes_timelines()
        && options.to_scrub().is_none()
        && (old.as_of, old.horizon_days) == (new.as_of, new.horizon_days)
        && old.timelines.as_ref().is_some_and(|it| it.as_of == old.as_of)
        && users * USERS_PER_PATCHED_USER <= old.totals.users
        && base.patches.iter().all(|file| file.bytes <= MAX_PATCH_BYTES)
}

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub sorted: &'a Sorted,
    pub options: &'a Options,
    /// Earlier days are left out.
    pub first_day: Day,
    pub folder: &'a Path,
    pub is_patch: bool,
}

impl Job<'_> {
    /// Writes the sets and the users, or else a patch that also has these `directories`.
    pub fn write(
        self,
        base: &Base,
        directories: Vec<(String, Directory)>,
        progress: &(dyn Fn(Progress) + Sync),
        manifest: &mut Manifest,
    ) -> Result<Written, BuildError> {
        let (floor, threads) = (&*base.manifest, self.options.threads_within_memory());
        let mut moves = BTreeMap::from_iter(base.patched::<Moves>(|tenant| Some(tenant.moves))?);
        let (mut files, mut users, mut users_written) = (Vec::new(), 0, 0);
        let (of, write_part) = (floor.users.len().max(1), |at| users::write_part(self, base, at));
        in_order(of, threads, write_part, |parts| {
            for (parts, part) in (1..).zip(parts) {
                let part = part?;
                self.options.go_on()?;
                progress(Progress::Written { parts, of });
                self.options.ship(&part.files)?;
                files.extend(part.files);
                (users, users_written) = (users + part.users, users_written + part.users_written);
                for (tenant, own) in part.moves {
                    moves.entry(tenant).or_default().add(&own);
                }
            }
            Ok::<_, BuildError>(())
        })?;
        directories.iter().for_each(|(tenant, _)| _ = moves.entry(tenant.clone()).or_default());

        let writer = (!self.is_patch).then(|| SetsWriter::new(self.folder));
        let mut sink = TenantSink::new(writer, self.sorted.stops_at_similar_names);
        let changed = sets::write(self, base, &moves, &mut sink)?;
        let mut written = sink.finish(files)?;
        if written.totals.users != users {
            let counted = written.totals.users;
            return Err(base.refuse(format!("its sets lead to {counted} users, not {users}")));
        }
        if self.is_patch {
            let list = self.write_patch(changed, &moves, directories, manifest)?;
            let (floor_id, table_totals) =
                (floor.summary.floor().clone(), floor.summary.floor_totals());
            manifest.summary.patch =
                Some(Patch { floor: floor_id, table_totals, users: users_written, list });
            manifest.overlays = std::mem::replace(&mut written.users, floor.users.clone());
            (written.sets, manifest.directories) = (floor.sets.clone(), floor.directories.clone());
        }
        Ok(written)
    }

    /// Gives the place of the list.
    fn write_patch(
        self,
        changed: Vec<TenantSummary>,
        moves: &BTreeMap<String, Moves>,
        directories: Vec<(String, Directory)>,
        manifest: &mut Manifest,
    ) -> Result<Piece, BuildError> {
        let (mut file, mut list) = (Vec::new(), Vec::new());
        let directories = BTreeMap::from_iter(directories);
        for (summary, moves) in changed.into_iter().zip(moves.values()) {
            let directory = directories.get(&summary.tenant).map(|it| Piece::write(it, &mut file));
            let (directory, moves) = (directory.transpose()?, Piece::write(moves, &mut file)?);
            list.push(PatchedTenant { summary, moves, directory });
        }
        let list = Piece::write(&list, &mut file)?;
        manifest.patches.push(write_whole(self.folder, patch::PATH.into(), String::new(), &file)?);
        Ok(list)
    }
}
