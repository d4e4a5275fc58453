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

/// A vector instruction takes so many users at once.
pub(super) const USERS_PER_STEP: usize = 256;

type Result<T> = std::result::Result<T, QueryError>;

pub(super) struct Scan<'a, 'j> {
    pub job: &'j Job<'a>,
    pub shard: &'a Shard,
    pub segments: Vec<Open<'a>>,
    /// As in [`Shard::texts`]. Those that are not needed have no blocks.
    texts: Vec<Vec<&'a Texts>>,
    /// That of the request's properties.
    pub filter: Filter,
    /// The users of the picks that several windows or groups want.
    pub remembered: RefCell<HashMap<Pick<'a>, Rc<Bits>>>,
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

    /// Hands over the visits of some runs, and says how many they are.
    #[inline(always)]
    pub fn each_visit(&self, segment: u32, runs: Range<usize>, mut each: impl FnMut(Hit)) -> usize {
        for run in runs.clone() {
            let visits = self.visits.runs[run].visits.start..;
            for (&user, visit) in self.visits.users_of(run..run + 1).iter().zip(visits) {
                each(Hit { user, segment, run: run as u32, visit });
            }
        }
        self.visits.users_of(runs).len()
    }
}

/// For some properties, whether each of their values passes.
#[derive(Default)]
pub(super) struct Filter(Vec<(Column, Vec<bool>)>);

impl Filter {
    pub fn is_any(&self) -> bool {
        self.0.is_empty()
    }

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

impl Hit {
    pub fn shares_run(&self, other: &Hit) -> bool {
        (self.segment, self.run) == (other.segment, other.run)
    }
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
        let (filter, remembered, is_uncertain) = Default::default();
        let mut scan = Scan { job, shard, segments, texts, filter, remembered, is_uncertain, work };
        scan.is_uncertain.set(scan.has(Column::COPIES));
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

    /// Whether a column is other than blank in some segment.
    pub fn has(&self, column: Column) -> bool {
        self.segments.iter().any(|it| !it.lists(column).is_empty())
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
    pub fn each_lane(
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
    pub fn each_visit(
        &self,
        (events, days): (Option<&[EventId]>, Window),
        filter: &Filter,
        mut each: impl FnMut(&Open<'a>, Hit),
    ) -> Result<()> {
        self.each_lane(events, days, |segment, open, _, runs| {
            let visits = match filter.is_any() {
                true => open.each_visit(segment, runs, |hit| each(open, hit)),
                false => open.each_visit(segment, runs, |hit| {
                    if filter.passes(open, hit.visit) {
                        each(open, hit);
                    }
                }),
            };
            visits * (1 + filter.0.len())
        })
    }
}
