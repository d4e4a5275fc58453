//! Blocks in memory.

use std::{cmp::Ordering, io, ops::Range};

use serde::{Deserialize, Serialize};

use super::{Encoder, Numbers, Place, numbers::View};
use crate::{
    Amount, Day, EventId, Identity,
    layers::timelines::bits::Bits,
    limits::MAX_PROPERTIES,
    query::{MICROS_PER_DAY, Window},
};

const MIN_READY_VISITS: usize = 64;
pub(super) const UNITS_PER_WHOLE: i128 = 10i128.pow(Amount::DECIMALS);

/// What a block holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Column(pub(crate) u8);

impl Column {
    /// Who did which event on which day, and how often.
    pub const VISITS: Column = Column(0);
    /// The time of each visit's first row from its day's midnight in UTC, and the gap to each other.
    pub(crate) const TIMES: Column = Column(1);
    /// Each row's order, with its top bit flipped so that none is 0.
    pub(crate) const ORDERS: Column = Column(2);
    /// Whether each row has a value, its whole part, and its fraction.
    pub const VALUES: Column = Column(3);
    /// Each row's [`Identity`], or 0.
    pub const IDS: Column = Column(4);
    /// Whether each visit's rows may be copies of others.
    pub const COPIES: Column = Column(5);
    pub(crate) const COUNT: usize = 6 + MAX_PROPERTIES;
    /// One of a shard's lists of texts.
    pub const TEXTS: Column = Column(u8::MAX);

    /// The number of each visit's value of a property. 0 is no value.
    pub(crate) fn property(position: usize) -> Column {
        Column(6 + position as u8)
    }
}

/// One block, decoded.
#[derive(Debug)]
pub enum Block {
    /// Of [`Column::VISITS`].
    Visits(Visits),
    /// Of [`Column::TEXTS`].
    Texts(Texts),
    /// Of any other column.
    Numbers(Vec<Numbers>),
}

impl Block {
    /// Checks and decodes the `bytes` that were read from `place`.
    pub fn decode(column: Column, place: Place, bytes: &[u8]) -> io::Result<Block> {
        if !place.confirms(bytes) {
            return Err(io::Error::other("a block fails its checksum"));
        }
        let lists = Numbers::decode(bytes)?;
        let block = match column {
            Column::VISITS => Visits::new(&lists).map(Block::Visits),
            Column::TEXTS => Texts::new(&lists).map(Block::Texts),
            _ => Some(Block::Numbers(lists)),
        };
        block.ok_or_else(|| io::Error::other("a block is malformed"))
    }

    /// About how much memory this takes, for caches that are bounded by bytes.
    pub fn memory_bytes(&self) -> usize {
        match self {
            Block::Visits(Visits { lanes, runs, users, first_rows }) => {
                let ready = lanes.iter().flat_map(|lane| &lane.ready).map(|it| it.1.memory_bytes());
                let lists = size_of_val(&**users) + size_of_val(&**first_rows);
                size_of_val(&**lanes) + size_of_val(&**runs) + lists + ready.sum::<usize>()
            }
            Block::Texts(Texts { text, ends }) => text.len() + size_of_val(&**ends),
            Block::Numbers(lists) => lists.iter().map(Numbers::memory_bytes).sum(),
        }
    }

    /// Those of a block of [`Column::IDS`].
    pub(crate) fn ids(&self) -> impl Iterator<Item = Identity> {
        self.numbers().iter().flat_map(Numbers::iter).map(|id| Identity(id.cast_unsigned()))
    }

    /// Those of a block of [`Column::TEXTS`].
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.as_texts().into_iter().flat_map(Texts::iter)
    }

    pub(crate) fn count_texts(&self) -> usize {
        self.as_texts().map_or(0, Texts::count)
    }

    /// The number of a text, if the block's are sorted.
    pub(crate) fn search_texts(&self, wanted: &str) -> Option<u32> {
        let (texts, mut range) = (self.as_texts()?, 0..self.count_texts());
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            match texts.get(middle).cmp(wanted) {
                Ordering::Less => range.start = middle + 1,
                Ordering::Equal => return Some(middle as u32),
                Ordering::Greater => range.end = middle,
            }
        }
        None
    }

    fn as_texts(&self) -> Option<&Texts> {
        if let Block::Texts(texts) = self { Some(texts) } else { None }
    }

    /// Its lists, if it is of numbers.
    pub(crate) fn numbers(&self) -> &[Numbers] {
        if let Block::Numbers(lists) = self { lists } else { &[] }
    }
}

/// A segment's visits. A visit is some rows in a row that differ only in time, order, value and id.
#[derive(Debug)]
pub struct Visits {
    /// In order of event.
    pub(crate) lanes: Vec<Lane>,
    pub(crate) runs: Vec<Run>,
    /// Whose each visit is.
    pub(crate) users: Vec<u32>,
    /// That of each visit, and then the number of rows.
    first_rows: Vec<u32>,
}

/// The runs of one event, in order of day.
#[derive(Debug)]
pub(crate) struct Lane {
    pub event: EventId,
    pub runs: Range<usize>,
    /// The runs and users of each week that has so many that this is faster than going through them.
    pub ready: Vec<(Range<usize>, Bits)>,
}

/// The visits of one event and day, in order of user.
#[derive(Debug)]
pub(crate) struct Run {
    pub event: EventId,
    pub day: Day,
    pub visits: Range<u32>,
}

impl Visits {
    fn new(lists: &[Numbers]) -> Option<Visits> {
        let [events, days, lengths, gaps, rows] = lists else { return None };
        let mut users = Vec::from_iter(gaps.iter().map(|gap| gap as u32));
        let (mut runs, mut end) = (Vec::with_capacity(events.iter().len()), 0);
        for ((event, day), length) in events.iter().zip(days.iter()).zip(lengths.iter()) {
            let visits = end..end + length as u32;
            sum_up(users.get_mut(end as usize..visits.end as usize)?);
            end = visits.end;
            runs.push(Run { event: event as EventId, day: Day(day as i32), visits });
        }
        let mut first_rows = Vec::from_iter([0].into_iter().chain(rows.iter().map(|it| it as u32)));
        sum_up(&mut first_rows);
        let mut visits = Visits { lanes: Vec::new(), runs, users, first_rows };
        visits.lanes = visits.find_lanes();
        Some(visits)
    }

    fn find_lanes(&self) -> Vec<Lane> {
        let mut end = 0;
        let lane = |same: &[Run]| {
            let start = end;
            let weeks = same.chunk_by(|a, b| a.day.monday() == b.day.monday()).filter_map(|week| {
                let runs = end..end + week.len();
                let users = self.users_of(runs.clone());
                let size = users.iter().max().map_or(0, |last| last + 1);
                end = runs.end;
                (users.len() >= MIN_READY_VISITS.max(size as usize / 64)).then(|| {
                    let mut ready = Bits::none(size);
                    ready.add_each(users);
                    (runs, ready)
                })
            });
            Lane { event: same[0].event, ready: weeks.collect(), runs: start..end }
        };
        self.runs.chunk_by(|a, b| a.event == b.event).map(lane).collect()
    }

    /// Those of a lane's runs that lie in `days`.
    pub(crate) fn runs_within(&self, lane: &Lane, days: Window) -> Range<usize> {
        let (runs, start) = (&self.runs[lane.runs.clone()], lane.runs.start);
        start + runs.partition_point(|run| run.day < days.from)
            ..start + runs.partition_point(|run| run.day <= days.through)
    }

    /// The user of each visit in some runs.
    pub(crate) fn users_of(&self, runs: Range<usize>) -> &[u32] {
        let runs = &self.runs[runs];
        let ends = runs.first().zip(runs.last());
        ends.map_or(&[], |(a, b)| &self.users[a.visits.start as usize..b.visits.end as usize])
    }

    #[inline(always)]
    pub(crate) fn rows(&self, visit: u32) -> Range<u32> {
        self.first_rows[visit as usize]..self.first_rows[visit as usize + 1]
    }

    /// That of its runs on `day`, given the lists of [`Column::TIMES`].
    #[inline(always)]
    pub(crate) fn clock<'a>(&'a self, Day(day): Day, times: &'a [Numbers]) -> Clock<'a> {
        let midnight = i64::from(day).wrapping_mul(MICROS_PER_DAY);
        Clock {
            first_rows: &self.first_rows,
            midnight,
            firsts: times[0].view(),
            gaps: times[1].view(),
        }
    }
}

/// Tells the times of one day's rows.
#[derive(Clone, Copy)]
pub(crate) struct Clock<'a> {
    first_rows: &'a [u32],
    midnight: i64,
    firsts: View<'a>,
    gaps: View<'a>,
}

impl Clock<'_> {
    #[inline(always)]
    pub fn each_row(self, visit: u32, mut each: impl FnMut(u32, i64)) {
        let (first, end) = (self.first_rows[visit as usize], self.first_rows[visit as usize + 1]);
        let mut time = self.midnight.wrapping_add(self.firsts.get(visit as usize));
        each(first, time);
        for row in first + 1..end {
            // Each visit so far has had one row with no gap.
            time = time.wrapping_add(self.gaps.get((row - visit - 1) as usize));
            each(row, time);
        }
    }
}

fn sum_up(gaps: &mut [u32]) {
    let mut sum = 0u32;
    for gap in gaps {
        sum = sum.wrapping_add(*gap);
        *gap = sum;
    }
}

/// A row's value, given the lists of [`Column::VALUES`] or none.
#[inline]
pub(crate) fn amount(lists: &[Numbers], row: u32) -> Option<Amount> {
    let [has_value, whole, fraction] = lists else { return None };
    let part = |list: &Numbers| i128::from(list.get(row as usize));
    (part(has_value) != 0).then(|| Amount(part(whole) * UNITS_PER_WHOLE + part(fraction)))
}

/// Some texts, by number. Each is stored as what it adds to the start of the one before it.
#[derive(Debug)]
pub struct Texts {
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    /// The block that has these.
    pub fn encode(texts: &[impl AsRef<str>], encoder: &mut Encoder) -> io::Result<Vec<u8>> {
        let ([mut kept, mut added, mut bytes], mut last) = (<[Vec<i64>; 3]>::default(), &[][..]);
        for text in texts.iter().map(|text| text.as_ref().as_bytes()) {
            let same = text.iter().zip(last).take_while(|(a, b)| a == b).count();
            kept.push(same as i64);
            added.push((text.len() - same) as i64);
            bytes.extend(text[same..].iter().map(|&byte| i64::from(byte)));
            last = text;
        }
        encoder.block([kept, added, bytes])
    }

    fn new(lists: &[Numbers]) -> Option<Texts> {
        let [kept, added, bytes] = lists else { return None };
        let (mut text, mut ends, mut last) = (Vec::new(), Vec::new(), 0);
        let mut bytes = bytes.iter().map(|byte| byte as u8);
        for (kept, added) in kept.iter().zip(added.iter()) {
            let start = text.len();
            text.extend_from_within(last..start.min(last + kept as usize));
            text.extend(bytes.by_ref().take(added as usize));
            ends.push(text.len());
            last = start;
        }
        Some(Texts { text: String::from_utf8(text).ok()?, ends })
    }

    pub(crate) fn count(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn get(&self, at: usize) -> &str {
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }

    /// In order of number.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.count()).map(|at| self.get(at))
    }
}
