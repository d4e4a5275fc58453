//! Notices a column of exact times beside the column of dates that was chosen by default.

use sparse_index_core::Day;

use crate::{Rules, time::Moment};

/// How many of a file's first rows are looked at.
pub(crate) const SAMPLE_ROWS: usize = 20;
/// A partition's date may be that of loading. Further off, a time is that of something else.
const MAX_DAYS_APART: i32 = 7;

/// A column of times that is hidden by one of dates.
pub(crate) struct Finer {
    pub name: String,
    /// Whether each time that was looked at falls on its row's date.
    pub is_on_same_days: bool,
}

/// `chosen` has the first rows' cells of the time column, and `others` gives those of each other.
pub(crate) fn find<I: IntoIterator<Item = (String, Vec<String>)>>(
    chosen: &[String],
    others: impl FnOnce() -> I,
    rules: &Rules,
) -> Option<Finer> {
    let read = |cell: &String| rules.times.parse(cell).or_else(|_| Moment::parse(cell, None)).ok();
    let dates = Vec::from_iter(chosen.iter().map(read));
    if dates.iter().all(Option::is_none) || dates.iter().flatten().copied().any(has_clock) {
        return None;
    }
    others().into_iter().find_map(|(name, cells)| {
        let pairs = dates.iter().zip(cells.iter().map(read));
        let pairs = Vec::from_iter(pairs.filter_map(|(date, time)| date.zip(time)));
        let days_apart = |&(date, time): &(Moment, Moment)| {
            let (Day(date), Day(day)) = (rules.times.day(date), rules.times.day(time));
            date.saturating_sub(day).saturating_abs()
        };
        let near = pairs.iter().filter(|pair| days_apart(pair) <= MAX_DAYS_APART).count();
        let is_finer = 2 * near > dates.len() && pairs.iter().any(|&(_, time)| has_clock(time));
        is_finer
            .then(|| Finer { name, is_on_same_days: pairs.iter().all(|it| days_apart(it) == 0) })
    })
}

/// Many tools write a date as its midnight.
fn has_clock(moment: Moment) -> bool {
    matches!(moment, Moment::Instant(micros) | Moment::Clock(micros) if micros % 86_400_000_000 != 0)
}
