//! Events dated after the as-of day. The generation keeps them as they are, and a live index counts
//! them once their day has come: they reached the source before the build, so no journal may.

use std::{collections::BTreeSet, io, path::Path, sync::Mutex};

use sparse_index_core::{
    Day, EventTime,
    limits::MAX_DAYS_AHEAD,
    lock,
    manifest::DataFile,
    raw::{self, RawEvent},
};
use sparse_index_generation::write_whole;
use sparse_index_ingest::{Batch, Role, cells::IdColumn};

use crate::{BuildError, Options};

pub(crate) const MAX_EVENTS: usize = 1_000_000;
/// The largest file that a loader accepts.
pub(crate) const MAX_BYTES: usize = 256 << 20;

/// Gathers them from all threads.
pub(crate) struct Waiting {
    /// The latest day to keep, or `None` to keep nothing.
    pub until: Option<Day>,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// In order, so that the file does not depend on the threads.
    lines: BTreeSet<Box<[u8]>>,
    bytes: usize,
}

impl Waiting {
    pub fn new(options: &Options, today: Day) -> Waiting {
        let until = options.keeps_later_events().then_some(Day(today.0 + MAX_DAYS_AHEAD));
        Waiting { until, kept: Mutex::default() }
    }

    /// Takes readable rows of `batch`, each with its day.
    #[cold]
    pub fn add(&self, batch: &Batch<'_>, rows: &[(usize, Day)]) -> Result<(), BuildError> {
        let Some(until) = self.until else { return Ok(()) };
        let (tenants, users) = (batch.ids(Role::Tenant)?, batch.ids(Role::User)?);
        let names = batch.ids(Role::Event)?;
        let events = rows.iter().filter(|&&(_, day)| day <= until).filter_map(|&(row, day)| {
            let text = |column: &IdColumn<'_>| column.get(row).ok().map(str::to_owned);
            let (tenant, user, name) = (text(&tenants)?, text(&users)?, text(&names)?);
            // A generation has one time zone and its timelines have the rest, so the day says all.
            let time = EventTime::Date(day);
            Some(RawEvent { tenant, user, name, time, arrived: None, details: None })
        });
        let lines = raw::to_lines(&Vec::from_iter(events));
        self.keep(&lines.map_err(BuildError::Write)?)
    }

    /// Writes them into a generation's `folder`, and gives the files for its manifest.
    pub fn write(self, folder: &Path) -> io::Result<Vec<DataFile>> {
        let Kept { lines, bytes } = std::mem::take(&mut *lock(&self.kept));
        let Some(first) = lines.first() else { return Ok(Vec::new()) };
        let first_tenant = serde_json::from_slice::<RawEvent>(first)?.tenant;
        let mut content = Vec::with_capacity(bytes);
        lines.into_iter().for_each(|line| content.extend_from_slice(&line));

        let path = format!("waiting/part-00000{}", raw::PLAIN_SUFFIX);
        Ok(vec![write_whole(folder, path, first_tenant, &content)?])
    }

    /// Gives them up, for [`Waiting::keep`] on another machine.
    pub fn into_lines(self) -> Vec<u8> {
        lock(&self.kept).lines.iter().flatten().copied().collect()
    }

    pub fn keep(&self, lines: &[u8]) -> Result<(), BuildError> {
        let kept = &mut *lock(&self.kept);
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            if kept.lines.insert(line.into()) {
                kept.bytes += line.len();
            }
        }
        let is_within = kept.lines.len() <= MAX_EVENTS && kept.bytes <= MAX_BYTES;
        if is_within { Ok(()) } else { Err(BuildError::TooManyWaiting) }
    }
}
