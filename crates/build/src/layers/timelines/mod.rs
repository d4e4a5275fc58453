//! Writes `timelines/`: each part's users become shards, and their directories are joined in order.

mod earlier;
mod files;
mod sink;

use earlier::EarlierFiles;
pub(super) use earlier::{Earlier, TenantShard};
use files::BlockFiles;
use serde::{Deserialize, Serialize};
pub(super) use sink::{Sink, carry_forward};
use sparse_index_core::{
    layers::timelines::{
        format::Shard,
        write::{Draft, Setting},
    },
    manifest::{DataFile, Summary},
    query::Window,
};

use super::Job;
use crate::{
    BuildError,
    aggregate::{Corrections, Steps},
};

/// A new shard ends with the user who takes it past this, which bounds a thread's memory.
const ROWS_PER_SHARD: usize = 1_500_000;

/// What one part has written.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summed {
    /// In order.
    shards: Vec<TenantShard>,
    pub files: Vec<DataFile>,
    pub corrections: Corrections,
    possible_copies: u64,
}

/// Takes the users of one part, in order.
pub(super) struct Tally<'a> {
    job: Job<'a>,
    setting: Setting,
    files: BlockFiles<'a>,
    /// In an incremental build: the way to the base's blocks, and its shards that are yet to come.
    earlier: EarlierFiles<'a>,
    shards: &'a [TenantShard],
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
        let (earlier, shards) = earlier.unzip();
        let before =
            job.options.base.as_ref().and_then(|it| it.manifest.summary.timelines.as_ref());
        let setting = Setting {
            horizon: Window::ending(summary.as_of, summary.horizon_days),
            open_from: summary.as_of,
            has_times: before.is_none_or(|it| it.has_times),
        };
        let (earlier, shards) = (EarlierFiles::new(earlier), shards.unwrap_or_default());
        Ok(Tally { job, setting, files, earlier, shards, open: None, summed: Summed::default() })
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
            tenant == steps.tenant && (shard.users > 0 || draft.rows() < ROWS_PER_SHARD)
        });
        if !has_room {
            let mut shard = Shard::default();
            user.as_ref().clone_into(&mut shard.first_user);
            self.begin(Some((steps.tenant.to_owned(), shard)))?;
        }
        let Some((_, draft)) = &mut self.open else { return Ok(()) };
        let text = |list: usize, rank: u32| match list.checked_sub(1) {
            None => &*self.job.sorted.event_names()[rank as usize],
            Some(property) => &*self.job.sorted.property_values(property)[rank as usize],
        };
        draft.begin_user(&user, steps.has_moved_a_row);
        for step in steps.list.iter() {
            draft.push((step.event, step.day, step.moment), steps.details(step), text);
        }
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
        self.shards.first().is_some_and(is_due).then(|| self.shards.split_off_first())?
    }

    /// Writes the open shard, and opens the next.
    fn begin(&mut self, next: Option<TenantShard>) -> Result<(), BuildError> {
        let next = next.map(|shard| (shard, Draft::new(self.job.options.rows.properties().len())));
        let Some(((tenant, mut shard), draft)) = std::mem::replace(&mut self.open, next) else {
            return Ok(());
        };
        let (earlier, output, to_scrub) =
            (&mut self.earlier, &mut self.files, self.job.options.to_scrub());
        if let Some(erased) = to_scrub.filter(|_| shard.users > 0)
            && let Some(rest) = Draft::without(&mut shard, |id| erased.has(&tenant, id), earlier)?
        {
            rest.write(&mut shard, earlier, output, self.setting)?;
        }
        let written = draft.write(&mut shard, earlier, output, self.setting)?;
        // Timelines that lack folds do not have all that the sets should.
        let corrected = written.corrected.into_iter().filter(|_| !earlier.lack_folds());
        self.summed.corrections.extend(corrected.map(|(user, it)| ((tenant.clone(), user), it)));
        self.summed.possible_copies += written.possible_copies;
        earlier.rescue(&mut shard, output, |file| match (self.job.is_patch, to_scrub) {
            (true, _) => false,
            (false, None) => file.is_wasteful(),
            // Any file may have an id in a block that is no longer used.
            (false, Some(_)) => true,
        })?;
        self.summed.shards.extend((!shard.segments.is_empty()).then_some((tenant, shard)));
        Ok(())
    }
}
