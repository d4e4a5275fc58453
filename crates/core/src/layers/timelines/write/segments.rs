//! Cuts a shard's rows into segments, and writes their blocks.

use std::io;

use super::{Draft, Output};
use crate::{
    Day,
    layers::timelines::format::{Column, Row, Segment, Shard, Texts},
};

/// Shorter spans would read fewer days outside a window, and longer ones have fewer blocks.
/// They begin on a Monday, so that none cuts a week.
const DAYS_PER_SPAN: i32 = 14;
/// Spans are joined into bands of this size, since a smaller block is mostly overhead.
const MIN_ROWS_PER_BAND: usize = 2_048;
/// An event with so many rows in a band gets a segment of its own, which others need not decode.
const ROWS_FOR_OWN_SEGMENT: usize = 4_096;
/// Past this, an event's segment ends with the day.
const MAX_ROWS_PER_SEGMENT: usize = 1 << 20;

/// Adds a draft to `shard`, none of whose segments has a day of it.
pub(super) fn write(
    mut draft: Draft,
    shard: &mut Shard,
    output: &mut impl Output,
    open_from: Day,
) -> io::Result<()> {
    let mut blocks = Vec::new();
    draft.rows.sort_by_key(|row| stretch(row.day, open_from));
    let mut rest = &mut draft.rows[..];
    for (days, length) in bands(rest, &shard.segments, open_from) {
        let band;
        (band, rest) = rest.split_at_mut(length);
        band.sort_by_key(|row| (row.event, row.day));
        for rows in segments(band) {
            let (visits, own) = draft.details.encode(rows, output.encoder())?;
            blocks.extend(
                own.into_iter().map(|(column, bytes)| (column, shard.segments.len(), bytes)),
            );
            let (events, rows) = ((rows[0].event, rows[rows.len() - 1].event), rows.len() as u32);
            shard.segments.push(Segment { days, events, visits, rows, blocks: Vec::new() });
        }
    }
    // The ids come last, since few requests read them.
    for (list, texts) in draft.texts.iter().enumerate().rev().filter(|(_, it)| !it.is_empty()) {
        blocks.push((Column::TEXTS, list, Texts::encode(texts, output.encoder())?));
    }

    // A request reads few columns of many segments, so those lie side by side.
    blocks.sort_by_key(|&(column, ..)| column);
    shard.texts.resize(draft.texts.len(), Vec::new());
    for (column, owner, bytes) in blocks {
        match (column, output.put(column, &bytes, &mut shard.files)?) {
            (Column::TEXTS, place) => shard.texts[owner].push(place),
            (_, place) => shard.segments[owner].blocks.push((column, place)),
        }
    }
    shard.segments.sort_by_key(|segment| segment.days);
    shard.users = draft.earlier_users + draft.texts[0].len() as u32;
    (shard.events, shard.last_tie) = (draft.events, shard.last_tie.max(draft.last_tie));
    Ok(())
}

/// The first day of the span that has `day`.
pub(super) fn span(Day(day): Day) -> i32 {
    day - (day - Day(0).monday().0).rem_euclid(DAYS_PER_SPAN)
}

/// The fewest days that a band with `day` has: an open day alone, or else the rest of its span.
fn stretch(day: Day, open_from: Day) -> (i32, i32) {
    match day < open_from {
        true => (span(day), (span(day) + DAYS_PER_SPAN).min(open_from.0) - 1),
        false => (day.0, day.0),
    }
}

/// The days and the number of rows of each band. None reaches across a segment that is `kept`.
fn bands(rows: &[Row], kept: &[Segment], open_from: Day) -> Vec<((i32, i32), usize)> {
    let mut bands: Vec<((i32, i32), usize)> = Vec::new();
    for same in rows.chunk_by(|a, b| stretch(a.day, open_from) == stretch(b.day, open_from)) {
        let (first, last) = stretch(same[0].day, open_from);
        let may_join = |from: i32| {
            first < open_from.0 && !kept.iter().any(|it| (from..first).contains(&it.days.0))
        };
        match bands.last_mut() {
            Some(((from, through), rows)) if *rows < MIN_ROWS_PER_BAND && may_join(*from) => {
                (*through, *rows) = (last, *rows + same.len());
            }
            _ => bands.push(((first, last), same.len())),
        }
    }
    bands
}

/// Cuts a band, whose rows are in order of event and day.
fn segments(band: &[Row]) -> Vec<&[Row]> {
    let (mut starts, mut at) = (vec![0], 0);
    for lane in band.chunk_by(|a, b| a.event == b.event) {
        let mut limit = if lane.len() >= ROWS_FOR_OWN_SEGMENT { 1 } else { ROWS_FOR_OWN_SEGMENT };
        for run in lane.chunk_by(|a, b| a.day == b.day) {
            starts.extend((at - starts[starts.len() - 1] >= limit).then_some(at));
            (at, limit) = (at + run.len(), MAX_ROWS_PER_SEGMENT);
        }
    }
    starts.push(at);
    starts.array_windows().map(|&[start, end]| &band[start..end]).collect()
}
