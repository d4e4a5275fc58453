//! One range of users: writes their states, and sums them into rows.

use std::{collections::BTreeMap, path::Path};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sparse_index_core::{Day, EventId, Tally, TenantRows, manifest::DataFile};
use sparse_index_generation::{EventNames, UsersWriter};

use super::{Ranking, Sorted, User, UserKey};
use crate::BuildError;

/// What all parts share.
pub(crate) struct Job<'a> {
    sorted: &'a Sorted,
    event_names: EventNames,
    first_day: Day,
    folder: &'a Path,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    pub files: Vec<DataFile>,
    /// In order. The first and the last may have more users in other parts.
    pub tenants: Vec<(String, TenantRows)>,
}

impl<'a> Job<'a> {
    pub fn new(sorted: &'a Sorted, first_day: Day, folder: &'a Path) -> Job<'a> {
        Job { sorted, event_names: sorted.events.names.iter().collect(), first_day, folder }
    }

    pub fn write_part(
        &self,
        number: usize,
        start: UserKey<'_>,
        end: Option<UserKey<'_>>,
    ) -> Result<Part, BuildError> {
        let mut users = self.sorted.users(start, end, self.first_day)?;
        let mut file = UsersWriter::new(self.folder, number, self.event_names.clone());
        let (mut tenants, mut open) = (Vec::new(), None::<OpenTenant<'a>>);
        while let Some(user) = users.current() {
            if let Some(finished) = open.take_if(|open| open.rank != user.tenant_rank) {
                tenants.push(finished.finish()?);
            }
            let corrected = self.sorted.correction(&user).map(|state| self.by_rank(state));
            let state = corrected.as_deref().unwrap_or(user.state);
            if !state.is_empty() {
                file.push(user.tenant, user.id, state).map_err(BuildError::Write)?;
                open.get_or_insert_with(|| OpenTenant::of(&user))
                    .add(state, &self.sorted.events)?;
            }
            users.advance()?;
        }
        tenants.extend(open.map(OpenTenant::finish).transpose()?);
        Ok(Part { files: file.finish().map_err(BuildError::Write)?, tenants })
    }

    fn by_rank(&self, state: &BTreeMap<String, Day>) -> Vec<(u32, Day)> {
        let rank = |name: &str| self.sorted.events.names.partition_point(|it| **it < *name) as u32;
        state.iter().map(|(name, &day)| (rank(name), day)).collect()
    }
}

#[derive(Default)]
struct OpenTenant<'a> {
    rank: u32,
    name: &'a str,
    tally: Tally,
    /// By the event's rank, which is cheaper to hash than its name.
    event_ids: HashMap<u32, EventId>,
    /// The last user's state in the tally's ids, kept for its memory.
    state: Vec<(EventId, Day)>,
}

impl<'a> OpenTenant<'a> {
    fn of(user: &User<'a, '_>) -> OpenTenant<'a> {
        OpenTenant { rank: user.tenant_rank, name: user.tenant, ..OpenTenant::default() }
    }

    fn add(&mut self, state: &[(u32, Day)], events: &Ranking) -> Result<(), BuildError> {
        self.state.clear();
        self.state.extend(state.iter().map(|&(rank, day)| {
            let id = self.event_ids.entry(rank);
            (*id.or_insert_with(|| self.tally.event_id(&events.names[rank as usize])), day)
        }));
        self.tally.add_user(&mut self.state);
        self.tally.check_size().map_err(BuildError::of_tenant(self.name))
    }

    fn finish(self) -> Result<(String, TenantRows), BuildError> {
        Ok((self.name.to_owned(), self.tally.finish().map_err(BuildError::of_tenant(self.name))?))
    }
}
