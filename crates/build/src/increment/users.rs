//! Rewrites one file of the base's users, with the new events that fall in its range.

use std::{io, ops::Range, path::Path};

use foldhash::HashMap;
use sparse_index_core::{Day, EventId, Tally, manifest::DataFile};
use sparse_index_generation::{EventNames, UserRows, UsersWriter, read_users};

use super::sets::Moves;
use crate::{
    Base, BuildError,
    aggregate::{Sorted, User, Users},
};

pub(super) struct Part<'a> {
    pub files: Vec<DataFile>,
    pub users: u64,
    /// In order of tenant.
    pub moves: Vec<Moves<'a>>,
}

/// The first part also takes the users before its file's first.
pub(super) fn write_part<'a>(
    base: &Base,
    number: usize,
    sorted: &'a Sorted,
    first_day: Day,
    folder: &Path,
) -> Result<Part<'a>, BuildError> {
    let files = &base.manifest.users;
    let start = files.get(number).filter(|_| number > 0).map_or(("", ""), DataFile::first_key);
    let end = files.get(number + 1).map(|next| sorted.key(next.first_key()));
    let mut arrivals = sorted.users(sorted.key(start), end, first_day)?;
    let mut output = Output::new(sorted, folder, number, first_day);
    if let Some(file) = files.get(number) {
        let damaged = |cause| base.damaged(file, cause);
        for rows in read_users(base.read(file)?).map_err(damaged)? {
            let rows = rows.map_err(damaged)?;
            if sorted.stops_at_similar_names {
                (0..rows.len()).for_each(|row| sorted.meet(rows.key(row).1));
            }
            output.merge(&rows, &mut arrivals)?;
        }
    }
    while let Some(user) = arrivals.current() {
        output.change(&user, &[])?;
        arrivals.advance()?;
    }
    let Output { writer, moves, .. } = output;
    let users = writer.users();
    Ok(Part { files: writer.finish().map_err(BuildError::Write)?, users, moves })
}

struct Output<'a> {
    sorted: &'a Sorted,
    writer: UsersWriter,
    /// The writer's id for each event name.
    event_ids: HashMap<String, EventId>,
    first_day: Day,
    moves: Vec<Moves<'a>>,
}

impl<'a> Output<'a> {
    fn new(sorted: &'a Sorted, folder: &Path, number: usize, first_day: Day) -> Output<'a> {
        let writer = UsersWriter::new(folder, number, EventNames::default());
        Output { sorted, writer, event_ids: HashMap::default(), first_day, moves: Vec::new() }
    }

    /// Writes `rows`, and the arrivals up to the last of them.
    fn merge(&mut self, rows: &UserRows, arrivals: &mut Users<'a>) -> Result<(), BuildError> {
        let names = rows.event_names();
        let ids: Vec<_> = names.iter().map(|name| self.event_id(name)).collect();
        let (mut done, mut old) = (0, Vec::new());
        while let Some(user) = arrivals.current()
            && let row = rows.seek((user.tenant, user.id))
            && row < rows.len()
        {
            self.carry_over(rows, done..row, &ids).map_err(BuildError::Write)?;
            let is_known = rows.key(row) == (user.tenant, user.id);
            let state = rows.state(row).filter(|&(_, day)| is_known && day >= self.first_day);
            old.clear();
            old.extend(state.map(|(event, day)| (names[event as usize].as_str(), day)));
            self.change(&user, &old)?;
            done = row + usize::from(is_known);
            arrivals.advance()?;
        }
        self.carry_over(rows, done..rows.len(), &ids).map_err(BuildError::Write)
    }

    /// Writes users with no new event, less their days before the horizon.
    fn carry_over(
        &mut self,
        rows: &UserRows,
        mut range: Range<usize>,
        ids: &[EventId],
    ) -> io::Result<()> {
        let mut state = Vec::new();
        while let Some(row) = rows.first_with_day_before(range.clone(), self.first_day) {
            self.writer.copy(rows, range.start..row, ids)?;
            let kept = rows.state(row).filter(|&(_, day)| day >= self.first_day);
            state.clear();
            state.extend(kept.map(|(event, day)| (ids[event as usize], day)));
            if !state.is_empty() {
                let (tenant, user) = rows.key(row);
                self.writer.push(tenant, user, &state)?;
            }
            range.start = row + 1;
        }
        self.writer.copy(rows, range, ids)
    }

    /// Writes a user who has new events, and records their move from the state `old`.
    fn change(&mut self, user: &User<'a, '_>, old: &[(&str, Day)]) -> Result<(), BuildError> {
        let mut new: Vec<_> = match self.sorted.correction(user) {
            Some(state) => state.iter().map(|(name, &day)| (name.as_str(), day)).collect(),
            None => old.iter().copied().chain(user.events()).collect(),
        };
        new.sort_unstable_by_key(|&(name, Day(day))| (name, !day));
        new.dedup_by_key(|&mut (name, _)| name);
        let state: Vec<_> = new.iter().map(|&(name, day)| (self.event_id(name), day)).collect();
        if !state.is_empty() {
            self.writer.push(user.tenant, user.id, &state).map_err(BuildError::Write)?;
        }

        let moves = self.moves.pop_if(|(tenant, _)| *tenant == user.tenant);
        let (_, tally) = self.moves.push_mut(moves.unwrap_or((user.tenant, Tally::default())));
        tally.move_user(old, &new);
        tally.check_size().map_err(BuildError::of_tenant(user.tenant))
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
