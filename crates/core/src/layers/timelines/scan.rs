//! One shard with its blocks, and the visits that a pick finds there.

use std::{
    cell::{Cell, RefCell},
    ops::Range,
    rc::Rc,
};

use foldhash::HashMap;

use super::{
    Blocks, Job,
    bits::Bits,
    format::{Block, Column, Lane, Numbers, Shard, Texts, Visits},
    picks::Pick,
    wanted::Needs,
};
use crate::{
    EventId,
    query::{Budget, Properties, QueryError, Window},
};

/// Bounds the memory for sets of users that several windows or groups want.
const MAX_REMEMBERED: usize = 1_024;
/// A vector instruction takes so many users at once.
const USERS_PER_STEP: usize = 256;

type Result<T> = std::result::Result<T, QueryError>;

pub(super) struct Scan<'a, 'j> {
    pub job: &'j Job<'a>,
    pub shard: &'a Shard,
    pub segments: Vec<Open<'a>>,
    /// As in [`Shard::texts`]. Those that are not needed have no blocks.
    texts: Vec<Vec<&'a Texts>>,
    /// That of the request's properties.
    filter: Filter,
    remembered: RefCell<HashMap<Pick<'a>, Rc<Bits>>>,
    /// Whether the most that a figure can be may differ from the least.
    pub is_uncertain: Cell<bool>,
    pub work: &'j Budget,
}

/// A segment, with the columns that the request needs.
pub(super) struct Open<'a> {
    days: Window,
    pub visits: &'a Visits,
    columns: [&'a [Numbers]; Column::COUNT],
}

impl<'a> Open<'a> {
    /// None if the column is blank.
    #[inline(always)]
    pub fn lists(&self, Column(column): Column) -> &'a [Numbers] {
        self.columns[usize::from(column)]
    }

    /// That of a row or of a visit, in a column of one list.
    #[inline(always)]
    pub fn number(&self, column: Column, at: u32) -> i64 {
        self.lists(column).first().map_or(0, |list| list.get(at as usize))
    }
}

/// For some properties, whether each of their values passes.
#[derive(Default)]
pub(super) struct Filter(Vec<(Column, Vec<bool>)>);

impl Filter {
    #[inline(always)]
    pub fn passes(&self, open: &Open<'_>, visit: u32) -> bool {
        self.0.iter().all(|(column, passes)| passes[open.number(*column, visit) as usize])
    }
}

/// One visit that was found.
#[derive(Clone, Copy, Default)]
pub(super) struct Hit {
    pub user: u32,
    /// A position in [`Scan::segments`].
    pub segment: u32,
    pub run: u32,
    pub visit: u32,
}

impl<'a, 'j> Scan<'a, 'j> {
    pub fn new(
        job: &'j Job<'a>,
        shard: &'a Shard,
        needs: &Needs<'a>,
        blocks: &'a Blocks,
        work: &'j Budget,
    ) -> Result<Scan<'a, 'j>> {
        let mut segments = Vec::with_capacity(needs.segments.len());
        for &(segment, needed) in &needs.segments {
            let (mut visits, mut columns) = (None, [&[][..]; Column::COUNT]);
            for &(column, place) in segment.blocks.iter().filter(|(column, _)| needed.has(*column))
            {
                match blocks.get(shard, place)? {
                    Block::Visits(found) => visits = Some(found),
                    other => columns[usize::from(column.0)] = other.numbers(),
                }
            }
            segments.extend(visits.map(|visits| Open { days: segment.window(), visits, columns }));
        }
        let mut texts = vec![Vec::new(); shard.texts.len()];
        for &list in &needs.texts {
            for &place in &shard.texts[list] {
                if let Block::Texts(block) = blocks.get(shard, place)? {
                    texts[list].push(block);
                }
            }
        }
        let is_uncertain = segments.iter().any(|it| !it.lists(Column::COPIES).is_empty()).into();
        let (filter, remembered) = Default::default();
        let mut scan = Scan { job, shard, segments, texts, filter, remembered, is_uncertain, work };
        scan.filter = scan.filter(job.scope().0)?;
        Ok(scan)
    }

    pub fn filter(&self, named: &Properties) -> Result<Filter> {
        let of_property = |(property, wanted): (usize, &Vec<String>)| {
            self.work
                .spend(self.values_in(property) * (1 + wanted.len().max(1).ilog2() as usize))?;
            let values = self.texts[1 + property].iter().flat_map(|block| block.iter());
            let passes =
                values.map(|value| wanted.binary_search_by(|it| (**it).cmp(value)).is_ok());
            Ok((Column::property(property), passes.collect()))
        };
        let each = self.job.positions(named).zip(named.0.values()).map(of_property);
        each.collect::<Result<_>>().map(Filter)
    }

    pub fn values_in(&self, property: usize) -> usize {
        self.texts[1 + property].iter().map(|block| block.count()).sum()
    }

    /// A property's value, by its number. No value is the empty text.
    pub fn value(&self, property: usize, number: usize) -> &'a str {
        self.text(1 + property, number)
    }

    pub fn user_id(&self, user: u32) -> &'a str {
        self.text(0, user as usize)
    }

    fn text(&self, list: usize, mut number: usize) -> &'a str {
        for block in &self.texts[list] {
            match number.checked_sub(block.count()) {
                None => return block.get(number),
                Some(later) => number = later,
            }
        }
        ""
    }

    /// Pays for so many passes over the bits of all users.
    pub fn spend_passes(&self, passes: usize) -> Result<()> {
        self.work.spend(passes * (16 + self.shard.users as usize / USERS_PER_STEP))
    }

    /// Hands over the runs that each of some events has within `days`, in each segment.
    #[inline(always)]
    fn each_lane(
        &self,
        events: Option<&[EventId]>,
        days: Window,
        mut each: impl FnMut(u32, &Open<'a>, &Lane, Range<usize>) -> usize,
    ) -> Result<()> {
        let mut steps = self.segments.len();
        for (at, open) in (0..).zip(&self.segments).filter(|(_, open)| open.days.meets(days)) {
            let lanes = &open.visits.lanes;
            let find = |at: usize| match events {
                None => Some(at),
                Some(events) => lanes.binary_search_by_key(&events[at], |lane| lane.event).ok(),
            };
            let tries = events.map_or(lanes.len(), <[_]>::len);
            steps += tries;
            for lane in (0..tries).filter_map(find).map(|found| &lanes[found]) {
                let runs = open.visits.runs_within(lane, days);
                steps += if runs.is_empty() { 0 } else { each(at, open, lane, runs) };
            }
        }
        self.work.spend(steps)
    }

    /// Hands over the visits of some events that pass `filter`. Those of one user and event come in
    /// order of time.
    #[inline(always)]
    fn each_visit(
        &self,
        (events, days): (Option<&[EventId]>, Window),
        filter: &Filter,
        mut each: impl FnMut(&Open<'a>, Hit),
    ) -> Result<()> {
        self.each_lane(events, days, |segment, open, _, runs| {
            for run in runs.clone() {
                let visits = open.visits.runs[run].visits.clone();
                for (visit, &user) in visits.zip(open.visits.users_of(run..run + 1)) {
                    if filter.passes(open, visit) {
                        each(open, Hit { user, segment, run: run as u32, visit });
                    }
                }
            }
            open.visits.users_of(runs).len() * (1 + filter.0.len())
        })
    }

    /// Sorts the visits that the request sees, of all of `picks`, by their value of a property.
    pub fn split(&self, picks: &[Pick<'a>], property: usize) -> Result<Split> {
        let scoped = || picks.iter().filter(|pick| pick.properties.is_none());
        let lists: Option<Vec<_>> = scoped().map(|it| self.job.event_ids(self.shard, it)).collect();
        let mut events = lists.map(|lists| lists.concat());
        events.iter_mut().for_each(|events| events.sort_unstable());
        events.iter_mut().for_each(Vec::dedup);
        let days = scoped().map(|it| it.days).reduce(Window::hull).unwrap_or(self.job.windows[0]);

        let (wanted, column) = ((events.as_deref(), days), Column::property(property));
        let mut ends = vec![0; self.values_in(property)];
        self.work.spend(ends.len())?;
        self.each_visit(wanted, &self.filter, |open, hit| {
            ends[open.number(column, hit.visit) as usize] += 1;
        })?;
        let mut hits = vec![Hit::default(); starts_of(&mut ends)];
        self.each_visit(wanted, &self.filter, |open, hit| {
            let end = &mut ends[open.number(column, hit.visit) as usize];
            hits[*end as usize] = hit;
            *end += 1;
        })?;
        Ok(Split { events, days, hits, ends })
    }
}

/// Turns the lengths of some ranges in a row into their starts, and gives their total.
pub(super) fn starts_of(lengths: &mut [u32]) -> usize {
    lengths.iter_mut().fold(0, |start, length| start + std::mem::replace(length, start)) as usize
}

/// Visits by their value of a property, so that a group costs only what it has.
pub(super) struct Split {
    events: Option<Vec<EventId>>,
    days: Window,
    hits: Vec<Hit>,
    ends: Vec<u32>,
}

impl Split {
    /// The number of each value that has visits, with those.
    pub fn groups(&self) -> impl Iterator<Item = (usize, &[Hit])> {
        let ranges = [&0].into_iter().chain(&self.ends).zip(&self.ends);
        let groups = ranges.map(|(&start, &end)| &self.hits[start as usize..end as usize]);
        groups.enumerate().filter(|(_, hits)| !hits.is_empty())
    }
}

/// Which way to settle what the data leaves open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bound {
    Least,
    Most,
}

/// A shard as one result or one group sees it.
#[derive(Clone, Copy)]
pub(super) struct Sight<'a, 's> {
    pub scan: &'s Scan<'a, 's>,
    pub window: Window,
    pub group: Option<(&'s Split, &'s [Hit])>,
    pub bound: Bound,
}

impl<'a> Sight<'a, '_> {
    /// Hands over a pick's visits. Those of one user and event come in order of time.
    #[inline(always)]
    pub fn each_visit(&self, pick: &Pick<'a>, mut each: impl FnMut(&Open<'a>, Hit)) -> Result<()> {
        let scan = self.scan;
        let events = scan.job.event_ids(scan.shard, pick);
        let Some((split, hits)) = self.group.filter(|_| pick.properties.is_none()) else {
            let own = pick.properties.map(|own| scan.filter(own)).transpose()?;
            let filter = own.as_ref().unwrap_or(&scan.filter);
            return scan.each_visit((events.as_deref(), pick.days), filter, each);
        };
        let takes_all = events == split.events && pick.days.covers(split.days);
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
        let mut users = Bits::none(shard.users);
        if is_of_group || !properties.is_any() {
            self.each_visit(pick, |_, hit| users.add(hit.user))?;
        } else {
            let events = job.event_ids(shard, pick);
            self.scan.each_lane(events.as_deref(), pick.days, |_, open, lane, runs| {
                if let Some(ready) = lane.ready.as_ref().filter(|_| runs == lane.runs) {
                    users.or(ready);
                    return shard.users as usize / USERS_PER_STEP;
                }
                let found = open.visits.users_of(runs);
                users.add_each(found);
                found.len()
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
