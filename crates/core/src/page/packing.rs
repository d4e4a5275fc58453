//! A tenant's sets and rows as bytes. They are these values in `postcard`, written and read an item
//! at a time so that a large tenant is never in memory twice:
//!
//! ```text
//! sets: ([mask], [(position of a set with wide events, [those events])])
//! rows: ([(step to a day, its rows)], [(step to a set, from 0 on each day; users)])
//! ```
//!
//! Steps from the day or the set before mostly fit in a byte.

use postcard::to_extend as put;
use serde::de::DeserializeOwned;

use super::PageError;
use crate::{Day, EventId, EventSet, Row, SetList, rows::require};

pub(crate) fn take<T: DeserializeOwned>(bytes: &mut &[u8]) -> postcard::Result<T> {
    let (value, rest) = postcard::take_from_bytes(bytes)?;
    *bytes = rest;
    Ok(value)
}

pub(crate) fn put_sets(mut out: Vec<u8>, sets: &SetList) -> postcard::Result<Vec<u8>> {
    let wide = || (0u32..).zip(sets.iter()).filter(|(_, set)| set.is_wide());
    out = put(&(sets.masks(), wide().count()), out)?;
    let mut events = Vec::new();
    for (position, set) in wide() {
        events.clear();
        events.extend(set.wide_events());
        out = put(&(position, &events), out)?;
    }
    Ok(out)
}

/// `names` is how many event names the tenant has.
pub(crate) fn take_sets(bytes: &mut &[u8], names: usize) -> Result<SetList, PageError> {
    let masks: Vec<u64> = take(bytes)?;
    let mut unread: usize = take(bytes)?;
    let mut next_wide = || -> postcard::Result<Option<(u32, Vec<EventId>)>> {
        let Some(fewer) = unread.checked_sub(1) else { return Ok(None) };
        unread = fewer;
        take(bytes).map(Some)
    };
    let (mut sets, mut wide) = (SetList::default(), next_wide()?);
    for (position, mask) in (0..).zip(masks) {
        let mut set = EventSet { mask, wide: Vec::new() };
        if let Some((_, events)) = wide.take_if(|(owner, _)| *owner == position) {
            require(events.iter().all(|&event| (event as usize) < names), "a set has no names")?;
            set.extend(events);
            wide = next_wide()?;
        }
        sets.push(&set);
    }
    sets.shrink_to_fit();
    wide.map_or(Ok(sets), |_| Err(PageError::Incomplete))
}

pub(crate) fn put_rows(mut out: Vec<u8>, rows: &[Row]) -> postcard::Result<Vec<u8>> {
    let days = || rows.chunk_by(|a, b| a.day == b.day);
    let mut previous_day = 0;
    let steps = days().map(|same_day| {
        let Day(day) = same_day[0].day;
        (day.wrapping_sub(std::mem::replace(&mut previous_day, day)), same_day.len() as u32)
    });
    out = put(&(Vec::from_iter(steps), rows.len()), out)?;
    for same_day in days() {
        let mut previous_set = 0;
        for row in same_day {
            out = put(&(row.set - previous_set, row.users), out)?;
            previous_set = row.set;
        }
    }
    Ok(out)
}

pub(crate) fn take_rows(bytes: &mut &[u8]) -> postcard::Result<Vec<Row>> {
    let (days, total): (Vec<(i32, u32)>, usize) = take(bytes)?;
    let (mut rows, mut day) = (Vec::with_capacity(total.min(bytes.len())), 0i32);
    for (day_step, count) in days {
        day = day.wrapping_add(day_step);
        let mut set = 0u32;
        for _ in 0..(total - rows.len()).min(count as usize) {
            let (set_step, users): (u32, i32) = take(bytes)?;
            set = set.wrapping_add(set_step);
            rows.push(Row { day: Day(day), set, users });
        }
    }
    Ok(rows)
}
