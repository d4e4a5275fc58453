//! Brings each user's rows together, in order of time. Only these rows have their times read.

use multiversion::multiversion;

use super::{
    bits::Ranked,
    format::{Column, Numbers, Run, Visits},
    picks::Pick,
    scan::{Hit, Open},
    sight::Sight,
};
use crate::{
    EventId,
    query::{MICROS_PER_DAY, QueryError},
};

/// What gathering and then using one row takes of a budget.
const STEPS_PER_ROW: usize = 8;
/// So many visits are sifted at a time.
const SIEVE_SLOTS: usize = 256;

/// One row, at its time.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub at: When,
    pub event: EventId,
    pub segment: u32,
    pub visit: u32,
    pub row: u32,
}

/// Rows with the same one are tied.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct When {
    pub micros: i64,
    order: u64,
}

impl Moment {
    pub fn is(&self, other: &Moment) -> bool {
        (self.segment, self.row) == (other.segment, other.row)
    }
}

/// As much of a row as an op keeps. The less that is, the more rows fit in the processor's cache.
pub(super) trait Kept: Copy + Default {
    /// `start` is the first day of the window, in microseconds.
    fn of(moment: Moment, start: i64) -> Self;
    fn at(&self) -> When;
}

impl Kept for Moment {
    fn of(moment: Moment, _: i64) -> Moment {
        moment
    }

    fn at(&self) -> When {
        self.at
    }
}

/// The time alone, for rows that have no order.
impl Kept for i64 {
    fn of(moment: Moment, _: i64) -> i64 {
        moment.at.micros
    }

    fn at(&self) -> When {
        When { micros: *self, order: 0 }
    }
}

/// The time within the window and the event, for rows that have no order.
#[derive(Clone, Copy, Default)]
pub(super) struct Packed(i64);

impl Packed {
    const EVENT_BITS: u32 = 17;

    /// Whether it can hold all that a sight has.
    pub fn suits(Sight { scan, window, .. }: Sight<'_, '_>) -> bool {
        let micros = (i64::from(window.days()) + 1) * MICROS_PER_DAY;
        micros <= i64::MAX >> Packed::EVENT_BITS
            && scan.shard.events.len() <= 1 << Packed::EVENT_BITS
            && !scan.has(Column::ORDERS)
    }

    pub fn event(self) -> EventId {
        (self.0 & ((1 << Packed::EVENT_BITS) - 1)) as EventId
    }
}

impl Kept for Packed {
    fn of(moment: Moment, start: i64) -> Packed {
        Packed(moment.at.micros.wrapping_sub(start) << Packed::EVENT_BITS | i64::from(moment.event))
    }

    fn at(&self) -> When {
        When { micros: self.0 >> Packed::EVENT_BITS, order: 0 }
    }
}

/// The rows of some users.
pub(super) struct Gathered<R> {
    moments: Vec<R>,
    /// Where each user's begin, by rank, and where the last one's end.
    starts: Vec<u32>,
}

impl<R> Gathered<R> {
    #[inline(always)]
    pub fn of(&self, rank: usize) -> &[R] {
        &self.moments[self.starts[rank] as usize..self.starts[rank + 1] as usize]
    }

    pub fn of_mut(&mut self, rank: usize) -> &mut [R] {
        &mut self.moments[self.starts[rank] as usize..self.starts[rank + 1] as usize]
    }
}

impl<'a> Sight<'a, '_> {
    /// The rows that some users have of a [timed](Pick::timed) pick.
    pub fn gather<R: Kept>(
        &self,
        pick: &Pick<'a>,
        ranked: &Ranked,
    ) -> Result<Gathered<R>, QueryError> {
        let (segments, mut hits) = (&self.scan.segments, self.sift(pick, ranked)?);
        // One slot ahead, so that filling a user's range leaves the next one's start behind.
        let mut starts = vec![0; ranked.count() + 1];
        if self.scan.is_uncertain.get() {
            hits.retain(|hit| self.counts(&segments[hit.segment as usize], hit.visit));
        }
        for run in hits.chunk_by_mut(Hit::shares_run) {
            count_rows(run, segments[run[0].segment as usize].visits, ranked, &mut starts);
        }
        let rows = starts.iter_mut().fold(0, |sum, it| sum + std::mem::replace(it, sum)) as usize;
        self.scan.spend_passes(8)?;
        self.scan.work.spend(rows * STEPS_PER_ROW)?;

        let (mut moments, has_times) =
            (vec![R::default(); rows], self.scan.job.timelines.has_times);
        for run in hits.chunk_by(Hit::shares_run) {
            place_rows(
                run,
                &segments[run[0].segment as usize],
                (has_times, i64::from(self.window.from.0) * MICROS_PER_DAY),
                &mut starts,
                &mut moments,
            );
        }
        let mut gathered = Gathered { moments, starts };
        if !has_times || pick.events.is_none_or(|events| events.len() > 1) {
            (0..ranked.count()).for_each(|it| gathered.of_mut(it).sort_unstable_by_key(R::at));
        }
        Ok(gathered)
    }

    /// The visits of these users. No processor can guess which those are, so this takes no branch.
    #[inline(never)]
    fn sift(&self, pick: &Pick<'a>, ranked: &Ranked) -> Result<Vec<Hit>, QueryError> {
        let (mut hits, mut sieve, mut kept) = (Vec::new(), [Hit::default(); SIEVE_SLOTS], 0);
        self.each_visit(
            pick,
            #[inline(always)]
            |_, hit| {
                sieve[kept % SIEVE_SLOTS] = hit;
                kept += usize::from(ranked.has(hit.user));
                if kept == SIEVE_SLOTS {
                    hits.extend_from_slice(&sieve);
                    kept = 0;
                }
            },
        )?;
        hits.extend_from_slice(&sieve[..kept]);
        Ok(hits)
    }
}

/// Puts each user's slot in place of the user, and counts their rows there.
#[multiversion(targets("x86_64+avx2+bmi2+popcnt"))]
fn count_rows(run: &mut [Hit], visits: &Visits, ranked: &Ranked, slots: &mut [u32]) {
    for hit in run {
        hit.user = ranked.rank(hit.user) as u32 + 1;
        slots[hit.user as usize] += visits.rows(hit.visit).len() as u32;
    }
}

#[inline(never)]
fn place_rows<R: Kept>(
    run: &[Hit],
    open: &Open<'_>,
    (has_times, start): (bool, i64),
    ends: &mut [u32],
    moments: &mut [R],
) {
    let (&Run { event, day, .. }, orders) =
        (&open.visits.runs[run[0].run as usize], open.lists(Column::ORDERS).first());
    let (clock, orders) =
        (open.visits.clock(day, open.lists(Column::TIMES)), orders.map(Numbers::view));
    for &Hit { user: slot, segment, visit, .. } in run {
        let mut end = ends[slot as usize];
        clock.each_row(visit, |row, micros| {
            // Dates alone are whole days apart, also where the clocks changed between them.
            let micros = if has_times { micros } else { i64::from(day.0) * MICROS_PER_DAY };
            let order = orders.map_or(0, |orders| orders.get(row as usize).cast_unsigned());
            moments[end as usize] =
                R::of(Moment { at: When { micros, order }, event, segment, visit, row }, start);
            end += 1;
        });
        ends[slot as usize] = end;
    }
}
