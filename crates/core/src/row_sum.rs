//! Sums rows by day and set without hashing them, which is faster where they seldom repeat.

use std::mem;

use crate::{Day, InvalidRows, Row};

/// Rows are first summed when there are this many, so that repeats cannot take unbounded memory.
const FIRST_SUM: usize = 1 << 20;
/// Fewer rows than this for each set leave too little to gain.
const ROWS_PER_SET: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct RowSum {
    rows: Vec<Row>,
    /// How many the last summing left.
    distinct: usize,
    has_overflowed: bool,
}

impl RowSum {
    #[inline]
    pub fn push(&mut self, day: Day, set: u32, users: i64) {
        match users.try_into() {
            Ok(users) => self.rows.push(Row { day, set, users }),
            Err(_) => self.has_overflowed = true,
        }
    }

    /// Sums the rows if they have grown enough since the last time. Their sets are below `sets`.
    pub fn compact(&mut self, sets: usize) {
        if self.rows.len() > FIRST_SUM.max(2 * self.distinct).max(ROWS_PER_SET * sets) {
            self.sum(sets);
        }
    }

    /// It has had at least so many distinct rows.
    pub fn distinct(&self) -> usize {
        self.distinct
    }

    pub fn drop_before(&mut self, first_day: Day) {
        self.rows.retain(|row| row.day >= first_day);
    }

    /// One row for each day and set whose users do not cancel out, newest first.
    pub fn finish(mut self, sets: usize) -> Result<Vec<Row>, InvalidRows> {
        self.sum(sets);
        if self.has_overflowed { Err(InvalidRows::TOO_MANY_USERS) } else { Ok(self.rows) }
    }

    fn sum(&mut self, sets: usize) {
        let terms = newest_first(mem::take(&mut self.rows));
        let mut sums = vec![0i64; sets];
        self.rows.reserve_exact(terms.len());
        for same_day in terms.chunk_by(|a, b| a.day == b.day) {
            same_day.iter().for_each(|row| sums[row.set as usize] += i64::from(row.users));
            for &Row { day, set, .. } in same_day {
                match mem::take(&mut sums[set as usize]) {
                    0 => {}
                    users => self.push(day, set, users),
                }
            }
        }
        self.distinct = self.rows.len();
    }
}

/// A radix sort, which takes one pass for a horizon of up to 256 days and keeps a day's order.
fn newest_first(mut rows: Vec<Row>) -> Vec<Row> {
    let days = || rows.iter().map(|row| row.day.0);
    let (Some(oldest), Some(newest)) = (days().min(), days().max()) else { return rows };
    let mut sorted = rows.clone();
    for shift in (0..u32::BITS - newest.abs_diff(oldest).leading_zeros()).step_by(8) {
        let digit = |row: &Row| usize::from((newest.abs_diff(row.day.0) >> shift) as u8);
        let mut next = [0; 257];
        rows.iter().for_each(|row| next[digit(row) + 1] += 1);
        (1..next.len()).for_each(|digit| next[digit] += next[digit - 1]);
        for row in &rows {
            sorted[next[digit(row)]] = *row;
            next[digit(row)] += 1;
        }
        mem::swap(&mut rows, &mut sorted);
    }
    rows
}
