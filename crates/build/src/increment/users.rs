//! Goes through one file of the floor's users with the changes that fall in its range, and writes
//! either all of those users or an overlay of the changed ones.

use std::{io, ops::Range};

use foldhash::HashMap;
use sparse_index_core::{Day, EventId, Moves, manifest::DataFile};
use sparse_index_generation::{EventNames, UserRows, UsersWriter, read_users};

use super::{
    Job,
    changes::{Change, Changes, State, state},
};
use crate::{Base, BuildError};

pub(super) struct Part {
    pub files: Vec<DataFile>,
    /// Those in its range.
    pub users: u64,
    /// Those in its files.
    pub users_written: u64,
    /// In order of tenant.
    pub moves: Vec<(String, Moves)>,
}

/// The first part also takes the users before its file's first.
pub(super) fn write_part(job: Job<'_>, base: &Base, number: usize) -> Result<Part, BuildError> {
    let (files, sorted) = (&base.manifest.users, job.sorted);
    let start = files.get(number).filter(|_| number > 0).map_or(("", ""), DataFile::first_key);
    let end = files.get(number + 1).map(DataFile::first_key);
    let is_own =
        |it: &&DataFile| start <= it.first_key() && end.is_none_or(|end| it.first_key() < end);
    let mut overlay = Vec::new();
    for file in base.manifest.overlays.iter().filter(is_own) {
        each_group(base, file, |rows| {
            overlay.push(rows);
            Ok(())
        })?;
    }
    let arrivals = sorted.users(sorted.key(start), end.map(|it| sorted.key(it)), job.first_day)?;
    let (mut changes, mut output) =
        (Changes::new(sorted, arrivals, &overlay), Output::new(job, number));
    let mut next = changes.next()?;
    if let Some(file) = files.get(number) {
        each_group(base, file, |rows| {
            if sorted.stops_at_similar_names {
                (0..rows.len()).for_each(|row| sorted.meet(rows.key(row).1));
            }
            let ids = Vec::from_iter(rows.event_names().iter().map(|name| output.event_id(name)));
            let mut done = 0;
            while let Some(change) = &next
                && let row = rows.seek((change.tenant, &change.id))
                && row < rows.len()
            {
                output.carry_over(&rows, done..row, &ids)?;
                let is_known = rows.key(row) == (change.tenant, &change.id);
                output.change(change, if is_known { state(&rows, row) } else { State::new() })?;
                (done, next) = (row + usize::from(is_known), changes.next()?);
            }
            Ok(output.carry_over(&rows, done..rows.len(), &ids)?)
        })?;
    }
    while let Some(change) = next {
        output.change(&change, State::new())?;
        next = changes.next()?;
    }
    let Output { writer, users, moves, .. } = output;
    Ok(Part { users, users_written: writer.users(), files: writer.finish()?, moves })
}

fn each_group(
    base: &Base,
    file: &DataFile,
    mut each: impl FnMut(UserRows) -> Result<(), BuildError>,
) -> Result<(), BuildError> {
    let damaged = |cause| base.damaged(file, cause);
    read_users(base.read(file)?).map_err(damaged)?.try_for_each(|it| each(it.map_err(damaged)?))
}

struct Output<'a> {
    job: Job<'a>,
    writer: UsersWriter,
    /// The writer's id for each event name.
    event_ids: HashMap<String, EventId>,
    users: u64,
    moves: Vec<(String, Moves)>,
}

impl<'a> Output<'a> {
    fn new(job: Job<'a>, number: usize) -> Output<'a> {
        let writer =
            UsersWriter::new(job.folder, number, EventNames::default()).overlaying(job.is_patch);
        Output { job, writer, event_ids: HashMap::default(), users: 0, moves: Vec::new() }
    }

    /// Takes users with no new event, less their days before the horizon and those who are erased.
    fn carry_over(
        &mut self,
        rows: &UserRows,
        mut range: Range<usize>,
        ids: &[EventId],
    ) -> io::Result<()> {
        if self.job.is_patch {
            self.users += range.len() as u64;
            return Ok(());
        }
        let is_erased = |row: &usize| {
            self.job.options.to_scrub().is_some_and(|erased| {
                let (tenant, user) = rows.key(*row);
                erased.has(tenant, user)
            })
        };
        let erased =
            self.job.options.to_scrub().map(|_| Vec::from_iter(range.clone().filter(is_erased)));
        for end in erased.into_iter().flatten().map(Some).chain([None]) {
            let mut stretch = range.start..end.unwrap_or(range.end);
            range.start = stretch.end + 1;
            while let Some(row) = rows.first_with_day_before(stretch.clone(), self.job.first_day) {
                self.copy(rows, stretch.start..row, ids)?;
                let (tenant, user) = rows.key(row);
                self.push(tenant, user, &self.within_horizon(state(rows, row)))?;
                stretch.start = row + 1;
            }
            self.copy(rows, stretch, ids)?;
            if let Some(row) = end {
                self.record(rows.key(row).0, &self.within_horizon(state(rows, row)), &[]);
            }
        }
        Ok(())
    }

    /// Writes a user who differs from the state that they have in the `floor`.
    fn change(&mut self, change: &Change<'_>, floor: State<'_>) -> io::Result<()> {
        let old = self.within_horizon(change.overlaid.clone().unwrap_or(floor));
        let mut new =
            change.corrected.clone().unwrap_or_else(|| [&old[..], &change.events].concat());
        new.sort_unstable_by_key(|&(name, Day(day))| (name, !day));
        new.dedup_by_key(|&mut (name, _)| name);
        if self.job.options.to_scrub().is_some_and(|erased| erased.has(change.tenant, &change.id)) {
            new.clear();
        }
        self.job.sorted.meet(&change.id);
        if old != new {
            self.record(change.tenant, &old, &new);
        }
        self.push(change.tenant, &change.id, &new)
    }

    fn record(&mut self, tenant: &str, old: &[(&str, Day)], new: &[(&str, Day)]) {
        let last = self.moves.pop_if(|(last, _)| last == tenant);
        let (_, moves) =
            self.moves.push_mut(last.unwrap_or_else(|| (tenant.into(), Moves::default())));
        let [old, new] = [old, new].map(|state| moves.state(state.iter().copied()));
        moves.add_move(&old, &new);
    }

    /// In an overlay, a user with no event hides the floor's.
    fn push(&mut self, tenant: &str, user: &str, state: &[(&str, Day)]) -> io::Result<()> {
        if state.is_empty() && !self.job.is_patch {
            return Ok(());
        }
        self.users += u64::from(!state.is_empty());
        let state = Vec::from_iter(state.iter().map(|&(name, day)| (self.event_id(name), day)));
        self.writer.push(tenant, user, &state)
    }

    fn copy(&mut self, rows: &UserRows, range: Range<usize>, ids: &[EventId]) -> io::Result<()> {
        self.users += range.len() as u64;
        self.writer.copy(rows, range, ids)
    }

    fn within_horizon<'s>(&self, mut state: State<'s>) -> State<'s> {
        state.retain(|&(_, day)| day >= self.job.first_day);
        state
    }

    fn event_id(&mut self, name: &str) -> EventId {
        if let Some(&id) = self.event_ids.get(name) {
            return id;
        }
        let id = self.writer.add_event_name(name);
        self.event_ids.insert(name.to_owned(), id);
        id
    }
}
