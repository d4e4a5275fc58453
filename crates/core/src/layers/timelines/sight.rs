//! A shard as one result or one group sees it.

use std::{cell::OnceCell, ops::Range, rc::Rc};

use super::{
    bits::Bits,
    format::{Column, Numbers},
    picks::Pick,
    scan::{Hit, Open, Scan, USERS_PER_STEP},
};
use crate::{
    EventId,
    query::{QueryError, Window},
};

/// Bounds the memory of [`Scan::remembered`].
const MAX_REMEMBERED: usize = 1_024;

type Result<T> = std::result::Result<T, QueryError>;

/// The visits that a request sees, by their value of a property, so that a group costs only what
/// it has.
pub(super) struct Split {
    property: usize,
    events: Option<Vec<EventId>>,
    days: Window,
    users: Vec<Vec<u32>>,
    /// Counting users takes none of these.
    hits: OnceCell<Vec<Vec<Hit>>>,
}

impl Split {
    pub fn new<'a>(scan: &Scan<'a, '_>, picks: &[Pick<'a>], property: usize) -> Result<Split> {
        let scoped = || picks.iter().filter(|pick| pick.properties.is_none());
        let lists: Option<Vec<_>> = scoped().map(|it| scan.job.event_ids(scan.shard, it)).collect();
        let mut events = lists.map(|lists| lists.concat());
        events.iter_mut().for_each(|events| events.sort_unstable());
        events.iter_mut().for_each(Vec::dedup);
        let days = scoped().map(|it| it.days).reduce(Window::hull).unwrap_or(scan.job.windows[0]);
        let split = Split { property, events, days, users: Vec::new(), hits: OnceCell::new() };
        Ok(Split { users: split.by_value(scan, |hit| hit.user)?, ..split })
    }

    /// The number of each value that has visits.
    pub fn values(&self) -> impl Iterator<Item = usize> {
        (0..self.users.len()).filter(|&value| !self.users[value].is_empty())
    }

    #[inline(never)]
    fn by_value<T>(&self, scan: &Scan<'_, '_>, keep: impl Fn(Hit) -> T) -> Result<Vec<Vec<T>>> {
        let mut lists = Vec::from_iter((0..scan.values_in(self.property)).map(|_| Vec::new()));
        let column = Column::property(self.property);
        scan.work.spend(lists.len())?;
        scan.each_lane(self.events.as_deref(), self.days, |segment, open, _, runs| {
            let (values, takes_all) =
                (open.lists(column).first().map(Numbers::view), scan.filter.is_any());
            open.each_visit(segment, runs, |hit| {
                if takes_all || scan.filter.passes(open, hit.visit) {
                    lists[values.map_or(0, |it| it.get(hit.visit as usize)) as usize]
                        .push(keep(hit));
                }
            })
        })?;
        Ok(lists)
    }

    fn hits(&self, scan: &Scan<'_, '_>) -> Result<&[Vec<Hit>]> {
        match self.hits.get() {
            Some(hits) => Ok(hits),
            None => self.by_value(scan, |hit| hit).map(|hits| &**self.hits.get_or_init(|| hits)),
        }
    }

    fn is_just(&self, events: &Option<Vec<EventId>>, days: Window) -> bool {
        *events == self.events && days.covers(self.days)
    }
}

/// Which way to settle what the data leaves open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bound {
    Least,
    Most,
}

#[derive(Clone, Copy)]
pub(super) struct Sight<'a, 's> {
    pub scan: &'s Scan<'a, 's>,
    pub window: Window,
    /// With the number of its value.
    pub group: Option<(&'s Split, usize)>,
    pub bound: Bound,
}

impl<'a> Sight<'a, '_> {
    /// Hands over a pick's visits. Those of one user and event come in order of time.
    #[inline(always)]
    pub fn each_visit(&self, pick: &Pick<'a>, mut each: impl FnMut(&Open<'a>, Hit)) -> Result<()> {
        let scan = self.scan;
        let events = scan.job.event_ids(scan.shard, pick);
        let Some((split, value)) = self.group.filter(|_| pick.properties.is_none()) else {
            let own = pick.properties.map(|own| scan.filter(own)).transpose()?;
            let filter = own.as_ref().unwrap_or(&scan.filter);
            return scan.each_visit((events.as_deref(), pick.days), filter, each);
        };
        let hits = &split.hits(scan)?[value];
        let takes_all = split.is_just(&events, pick.days);
        let takes = |open: &Open<'_>, hit: &Hit| {
            let run = &open.visits.runs[hit.run as usize];
            pick.days.has(run.day)
                && events.as_ref().is_none_or(|it| it.binary_search(&run.event).is_ok())
        };
        for hit in hits {
            let open = &scan.segments[hit.segment as usize];
            if takes_all || takes(open, hit) {
                each(open, *hit);
            }
        }
        scan.work.spend(hits.len())
    }

    /// Whether a visit's rows count toward this bound.
    #[inline(always)]
    pub fn counts(&self, open: &Open<'_>, visit: u32) -> bool {
        self.bound == Bound::Most || open.number(Column::COPIES, visit) == 0
    }

    /// The users who have any of a pick's events. A copy cannot change those.
    pub fn users(&self, pick: &Pick<'a>) -> Result<Rc<Bits>> {
        let Scan { job, shard, remembered, .. } = self.scan;
        let properties = pick.properties.unwrap_or(job.scope().0);
        let is_of_group = pick.properties.is_none() && self.group.is_some();
        let key = Pick { properties: Some(properties), ..Pick::of(pick.events, pick.days) };
        let is_wanted_again = !is_of_group && (job.windows.len() > 1 || job.by.is_some());
        if is_wanted_again && let Some(users) = remembered.borrow().get(&key) {
            return Ok(users.clone());
        }

        self.scan.spend_passes(2)?;
        let events = job.event_ids(shard, pick);
        if let Some((split, value)) = self.group
            && is_of_group
            && split.is_just(&events, pick.days)
        {
            self.scan.work.spend(split.users[value].len())?;
            return Ok(Bits::with(&split.users[value], shard.users).into());
        }
        let mut users = Bits::none(shard.users);
        if is_of_group || !properties.is_any() {
            self.each_visit(pick, |_, hit| users.add(hit.user))?;
        } else {
            self.scan.each_lane(events.as_deref(), pick.days, |_, open, lane, runs| {
                let (mut from, mut steps) = (runs.start, 0);
                let mut add_each = |users: &mut Bits, runs| {
                    let found = open.visits.users_of(runs);
                    users.add_each(found);
                    steps += found.len();
                };
                let is_within =
                    |week: &Range<usize>| runs.start <= week.start && week.end <= runs.end;
                for (week, ready) in lane.ready.iter().filter(|(week, _)| is_within(week)) {
                    add_each(&mut users, from..week.start);
                    users.or(ready);
                    from = week.end;
                }
                add_each(&mut users, from..runs.end);
                steps + lane.ready.len() * shard.users as usize / USERS_PER_STEP
            })?;
        }
        let users = Rc::new(users);
        if is_wanted_again {
            let mut remembered = remembered.borrow_mut();
            if remembered.len() == MAX_REMEMBERED {
                remembered.clear();
            }
            remembered.insert(key, users.clone());
        }
        Ok(users)
    }
}
