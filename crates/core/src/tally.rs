use foldhash::HashMap;

use crate::{
    Day, Delta, EventId, EventSet, InvalidRows, Row, SetList, SetRef, TenantRows,
    limits::{MAX_TENANT_EVENTS, MAX_TENANT_ROWS},
    row_sum::RowSum,
    rows::at_most,
};

/// Sums one tenant's users into rows. The order in which they are added does not matter.
#[derive(Debug, Default)]
pub struct Tally {
    events: HashMap<String, EventId>,
    sum: Delta,
    /// Rows that came already summed. Their sets are those of `sum`.
    listed: RowSum,
}

impl Tally {
    /// The id by which this tally knows an event name. [`Tally::finish`] numbers them afresh.
    pub fn event_id(&mut self, name: &str) -> EventId {
        if let Some(&id) = self.events.get(name) {
            return id;
        }
        let id = self.events.len() as EventId;
        self.events.insert(name.to_owned(), id);
        id
    }

    /// Adds one user, given the last day of each of their events. Reorders `state`.
    pub fn add_user(&mut self, state: &mut [(EventId, Day)]) {
        self.sum.add_users(state, 1);
    }

    /// Forgets what users did before `first_day`.
    pub fn drop_before(&mut self, first_day: Day) {
        self.sum.changes.retain(|&(day, _), _| day >= first_day);
        self.listed.drop_before(first_day);
    }

    /// Adds rows of one set that were summed elsewhere.
    pub fn add_rows(&mut self, set: &EventSet, rows: impl IntoIterator<Item = (Day, i64)>) {
        let set = self.sum.sets.id(set);
        rows.into_iter().for_each(|(day, users)| self.listed.push(day, set, users));
        self.listed.compact(self.sum.sets.list.len());
    }

    /// Adds the rows of other users of the same tenant.
    pub fn add_tenant(&mut self, other: &TenantRows) {
        let ids: Vec<EventId> = other.events().iter().map(|name| self.event_id(name)).collect();
        self.add_renumbered(&ids, other.sets(), other.rows());
    }

    /// Adds the moves of users who are counted already, or new. Its ids are positions in `names`.
    pub fn add_delta(&mut self, delta: &Delta, names: &[String]) -> Result<(), InvalidRows> {
        for (set, rows) in delta.by_set() {
            let ids = set.iter().map(|event| Some(self.event_id(names.get(event as usize)?)));
            let set: Option<EventSet> = ids.collect();
            self.add_rows(&set.ok_or(InvalidRows::Inconsistent("a set has no names"))?, rows);
        }
        Ok(())
    }

    /// Fails once the tenant is past a limit, so that a caller can stop before memory runs out.
    pub fn check_size(&self) -> Result<(), InvalidRows> {
        at_most(self.events.len(), MAX_TENANT_EVENTS, "event names")?;
        // Every set has a row.
        let rows = self.sum.changes.len().max(self.sum.sets.list.len());
        at_most(rows.max(self.listed.distinct()), MAX_TENANT_ROWS, "index rows")
    }

    /// Puts the rows into their canonical order.
    pub fn finish(self) -> Result<TenantRows, InvalidRows> {
        let (mut names, sets, mut rows) = self.into_parts()?;
        names.sort_unstable();
        let mut ids = vec![0; names.len()];
        names.iter().zip(0..).for_each(|(&(_, id), rank)| ids[id as usize] = rank);
        let sets = number_sets(sets, &ids, &mut rows);
        TenantRows::new(names.into_iter().map(|(name, _)| name).collect(), sets, rows)
    }

    /// `ids` has this tally's id for each event of `sets`.
    pub(crate) fn add_renumbered(&mut self, ids: &[EventId], sets: &SetList, rows: &[Row]) {
        let mut own = EventSet::default();
        let sets: Vec<u32> =
            sets.iter().map(|set| self.sum.sets.id(own.assign(renumbered(set, ids)))).collect();
        for row in rows {
            self.listed.push(row.day, sets[row.set as usize], row.users.into());
        }
        self.listed.compact(self.sum.sets.list.len());
    }

    /// The names with their ids, the sets, and the rows with the newest first.
    fn into_parts(self) -> Result<(Vec<Named>, SetList, Vec<Row>), InvalidRows> {
        let Tally { events, sum: Delta { sets, changes }, mut listed } = self;
        let sets = sets.into_list();
        changes.into_iter().for_each(|((day, set), users)| listed.push(day, set, users));
        let rows = listed.finish(sets.len())?;
        Ok((events.into_iter().collect(), sets, rows))
    }
}

type Named = (String, EventId);

/// Gives the sets that have rows, with new event `ids` and in canonical order, and fits `rows` to them.
///
/// It sorts the sets that each day brings in a small list of their own, which stays in the cache.
fn number_sets(sets: SetList, ids: &[EventId], rows: &mut [Row]) -> SetList {
    const UNSEEN: u32 = u32::MAX;
    let (mut ordered, mut numbers) = (sets.with_same_room(), vec![UNSEEN; sets.len()]);
    let (mut set, mut new_sets, mut order) = (EventSet::default(), SetList::default(), Vec::new());
    for day in rows.chunk_by_mut(|a, b| a.day == b.day) {
        new_sets.clear();
        for old in day.iter().map(|row| row.set as usize).filter(|&old| numbers[old] == UNSEEN) {
            order.push((new_sets.len(), old));
            new_sets.push(set.assign(renumbered(sets.get(old), ids)));
        }
        order.sort_unstable_by_key(|&(position, _)| new_sets.get(position));
        for (position, old) in order.drain(..) {
            numbers[old] = ordered.len() as u32;
            ordered.copy(new_sets.get(position));
        }
        day.iter_mut().for_each(|row| row.set = numbers[row.set as usize]);
        day.sort_unstable_by_key(|row| row.set);
    }
    ordered
}

/// An id that has no name stays as it is, for [`TenantRows::new`] to refuse.
fn renumbered(set: SetRef<'_>, ids: &[EventId]) -> impl Iterator<Item = EventId> {
    set.iter().map(|event| ids.get(event as usize).copied().unwrap_or(event))
}
