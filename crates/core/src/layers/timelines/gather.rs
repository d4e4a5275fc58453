//! Brings each user's rows together, in order of time. Only these rows have their times read.

use super::{
    bits::Ranked,
    format::Column,
    picks::Pick,
    scan::{Hit, Sight, starts_of},
};
use crate::{EventId, query::QueryError};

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

/// The rows of some users.
pub(super) struct Gathered {
    moments: Vec<Moment>,
    /// Where each user's begin, by rank, and where the last one's end.
    starts: Vec<u32>,
}

impl Gathered {
    #[inline(always)]
    pub fn of(&self, rank: usize) -> &[Moment] {
        &self.moments[self.starts[rank] as usize..self.starts[rank + 1] as usize]
    }

    pub fn of_mut(&mut self, rank: usize) -> &mut [Moment] {
        &mut self.moments[self.starts[rank] as usize..self.starts[rank + 1] as usize]
    }
}

impl<'a> Sight<'a, '_> {
    /// The rows that some users have of a [timed](Pick::timed) pick.
    pub fn gather(&self, pick: &Pick<'a>, ranked: &Ranked) -> Result<Gathered, QueryError> {
        let (segments, mut hits) = (&self.scan.segments, self.sift(pick, ranked)?);
        // One slot ahead, so that filling a user's range leaves the next one's start behind.
        let mut starts = vec![0; ranked.count() + 1];
        hits.retain_mut(|hit| {
            let open = &segments[hit.segment as usize];
            let counts = self.counts(open, hit.visit);
            hit.user = ranked.rank(hit.user) as u32 + 1;
            starts[hit.user as usize] +=
                u32::from(counts) * open.visits.rows(hit.visit).len() as u32;
            counts
        });
        let rows = starts_of(&mut starts);
        self.scan.spend_passes(8)?;
        self.scan.work.spend(rows * STEPS_PER_ROW)?;

        let mut moments = vec![Moment::default(); rows];
        for Hit { user: slot, segment, run, visit } in hits {
            let (open, end) = (&segments[segment as usize], &mut starts[slot as usize]);
            let run = &open.visits.runs[run as usize];
            for (row, micros) in open.visits.timed_rows(visit, run.day, open.lists(Column::TIMES)) {
                let at = When { micros, order: open.number(Column::ORDERS, row).cast_unsigned() };
                moments[*end as usize] = Moment { at, event: run.event, segment, visit, row };
                *end += 1;
            }
        }
        let mut gathered = Gathered { moments, starts };
        if pick.events.is_none_or(|events| events.len() > 1) {
            (0..ranked.count()).for_each(|it| gathered.of_mut(it).sort_unstable_by_key(|it| it.at));
        }
        Ok(gathered)
    }

    /// The visits of these users. No processor can guess which those are, so this takes no branch.
    fn sift(&self, pick: &Pick<'a>, ranked: &Ranked) -> Result<Vec<Hit>, QueryError> {
        let (mut hits, mut sieve, mut kept) = (Vec::new(), [Hit::default(); SIEVE_SLOTS], 0);
        self.each_visit(pick, |_, hit| {
            sieve[kept % SIEVE_SLOTS] = hit;
            kept += usize::from(ranked.users.has(hit.user));
            if kept == SIEVE_SLOTS {
                hits.extend_from_slice(&sieve);
                kept = 0;
            }
        })?;
        hits.extend_from_slice(&sieve[..kept]);
        Ok(hits)
    }
}
