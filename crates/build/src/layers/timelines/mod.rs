//! Writes `timelines/`: each part's users become shards, and their directories are joined in order.

mod draft;
mod earlier;
mod files;
mod merge;
mod segments;
mod sink;

use draft::Draft;
pub(super) use earlier::Earlier;
use earlier::{EarlierFiles, TenantShard};
use files::BlockFiles;
pub(super) use sink::Sink;
use sparse_index_core::{
    layers::timelines::format::Shard,
    manifest::{DataFile, Summary},
};

use super::Job;
use crate::{
    BuildError,
    aggregate::{Corrections, Steps},
};

/// A new shard ends with the user who takes it past this, which bounds a thread's memory.
const ROWS_PER_SHARD: usize = 1_500_000;

/// What one part has written.
#[derive(Default)]
pub(super) struct Summed {
    /// In order.
    shards: Vec<TenantShard>,
    files: Vec<DataFile>,
    corrections: Corrections,
    possible_copies: u64,
}

/// Takes the users of one part, in order.
pub(super) struct Tally<'a> {
    job: Job<'a>,
    summary: &'a Summary,
    files: BlockFiles<'a>,
    /// In an incremental build: the way to the base's blocks, and its shards that are yet to come.
    earlier: Option<(EarlierFiles<'a>, &'a [TenantShard])>,
    /// The shard that takes new events, and those so far.
    open: Option<(TenantShard, Draft)>,
    summed: Summed,
}

impl<'a> Tally<'a> {
    pub fn new(
        job: Job<'a>,
        summary: &'a Summary,
        part: usize,
        earlier: Option<(&'a Earlier<'a>, &'a [TenantShard])>,
    ) -> Result<Tally<'a>, BuildError> {
        let files = BlockFiles::new(job.folder, part as u32).map_err(BuildError::Write)?;
        let earlier = earlier.map(|(earlier, shards)| (earlier.files(), shards));
        Ok(Tally { job, summary, files, earlier, open: None, summed: Summed::default() })
    }

    pub fn add_user(&mut self, steps: &Steps<'_, '_>) -> Result<(), BuildError> {
        if !self.job.options.writes_timelines() {
            return Ok(());
        }
        let user = String::from_utf8_lossy(steps.key.1);
        while let Some(shard) =
            self.next_earlier(|(tenant, it)| (&**tenant, &*it.first_user) <= (steps.tenant, &user))
        {
            self.begin(Some(shard.clone()))?;
        }
        let has_room = self.open.as_ref().is_some_and(|((tenant, shard), draft)| {
            // The range of a shard that has numbered its users cannot change.
            tenant == steps.tenant && (shard.users > 0 || draft.rows.len() < ROWS_PER_SHARD)
        });
        if !has_room {
            let mut shard = Shard::default();
            user.as_ref().clone_into(&mut shard.first_user);
            self.begin(Some((steps.tenant.to_owned(), shard)))?;
        }
        self.open.iter_mut().for_each(|(_, draft)| draft.add_user(&user, steps, self.job.sorted));
        Ok(())
    }

    pub fn finish(mut self) -> Result<Summed, BuildError> {
        while let Some(shard) = self.next_earlier(|_| true) {
            self.begin(Some(shard.clone()))?;
        }
        self.begin(None)?;
        Ok(Summed { files: self.files.finish().map_err(BuildError::Write)?, ..self.summed })
    }

    fn next_earlier(&mut self, is_due: impl Fn(&TenantShard) -> bool) -> Option<&'a TenantShard> {
        let (_, shards) = self.earlier.as_mut()?;
        shards.first().is_some_and(is_due).then(|| shards.split_off_first())?
    }

    /// Writes the open shard, and opens the next.
    fn begin(&mut self, next: Option<TenantShard>) -> Result<(), BuildError> {
        let next = next.map(|shard| (shard, Draft::new(self.job.options.rows.properties().len())));
        let Some(((tenant, mut shard), mut draft)) = std::mem::replace(&mut self.open, next) else {
            return Ok(());
        };
        let mut earlier = self.earlier.as_mut().map(|(files, _)| files).filter(|_| shard.users > 0);
        let states = match &mut earlier {
            Some(files) => merge::take_in(&mut draft, &mut shard, files, self.summary)?,
            None => draft.corrected_states(&[], self.summary),
        };
        self.summed
            .corrections
            .extend(states.into_iter().map(|(user, it)| ((tenant.clone(), user), it)));
        self.summed.possible_copies += draft.possible_copies;
        segments::write(draft, &mut shard, &mut self.files).map_err(BuildError::Write)?;
        earlier.into_iter().try_for_each(|files| files.rescue(&mut shard, &mut self.files))?;
        self.summed.shards.extend((!shard.segments.is_empty()).then_some((tenant, shard)));
        Ok(())
    }
}
