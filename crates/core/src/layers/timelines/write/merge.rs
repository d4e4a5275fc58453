//! Merges new rows into a shard, so that every event counts once.
//!
//! A row with a known identity replaces the earlier one. Where none tells, a row that may be an
//! earlier one is kept and marked, and figures that depend on it get bounds.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::{Draft, Earlier, Setting, Written, segments::span, texts, twins::Twins};
use crate::{
    Day, Identity,
    layers::timelines::format::{Block, Column, Details, Row, Rows, Segment, Shard},
};

/// Gives `draft` the shard's numbers, and moves into it the segments that it changes.
pub(super) fn take_in<E: Earlier>(
    draft: &mut Draft,
    shard: &mut Shard,
    earlier: &mut E,
    setting: Setting,
) -> Result<Written, E::Error> {
    let ids = draft.texts[0].clone();
    let numbers = renumber(draft, shard, earlier)?;
    let ids: HashMap<_, _> = numbers[0].iter().copied().zip(ids).collect();
    let corrected = std::mem::take(&mut draft.corrected).into_iter();
    draft.corrected = corrected.map(|(at, id)| (numbers[0][at as usize], id)).collect();
    let new = std::mem::take(&mut draft.rows);
    let new_details = std::mem::replace(&mut draft.details, Rows::new(numbers.len() - 1));
    let identified =
        || new.iter().map(|row| (row, new_details.id(row))).filter(|it| it.1.is_some());
    let identities = HashMap::from_iter(
        identified().map(|(row, id)| ((row.user, id.plain()), (row.event, row.day))),
    );
    let moving = identified().filter(|(_, id)| id.may_move()).map(|(_, id)| id.plain()).collect();

    let changed = take_changed(shard, &new, &moving, earlier, setting.open_from)?;
    let mut old = decode(&changed, shard, &mut draft.details, earlier)?;
    let mut replaced = HashMap::default();
    old.retain(|row| {
        let id = draft.details.id(row);
        let Some(&now) = identities.get(&(row.user, id)) else {
            return row.day >= setting.horizon.from;
        };
        replaced.insert((row.user, id), draft.details.details(row).may_be_a_copy);
        let has_moved = now != (row.event, row.day);
        draft.corrected.extend(has_moved.then(|| (row.user, ids[&row.user].clone())));
        false
    });

    let (mut twins, mut written) =
        (Twins::among(&old, &draft.details, &new, setting.has_times), Written::default());
    draft.rows = old;
    for row in new {
        let mut details = new_details.details(&row);
        let properties = details.properties.iter_mut().zip(&numbers[1..]);
        properties.for_each(|(own, to)| *own = to[*own as usize]);
        let inherited = replaced.get(&(row.user, details.id.plain())).copied();
        let may_be_a_copy = inherited.unwrap_or_else(|| twins.take(&row, details));
        written.possible_copies += u64::from(may_be_a_copy);
        let details = draft.details.keep(&Details { may_be_a_copy, ..details });
        draft.rows.push(Row { details, ..row });
    }
    draft.sort();
    if !draft.corrected.is_empty() {
        let unchanged = decode(&shard.segments, shard, &mut Rows::default(), earlier)?;
        written.corrected = draft.corrected_states(&unchanged, setting);
    }
    Ok(written)
}

/// Gives the draft's rows the shard's numbers for users and events, and leaves it the texts to
/// write. For each list of texts, it returns the shard's number for each of the draft's.
fn renumber<E: Earlier>(
    draft: &mut Draft,
    shard: &mut Shard,
    earlier: &mut E,
) -> Result<Vec<Vec<u32>>, E::Error> {
    let mut numbers = Vec::new();
    for (list, new) in draft.texts.iter_mut().enumerate() {
        let mut blocks = texts(shard, list, earlier)?;
        // A shard's first block of ids is sorted.
        let (sorted, rest) = blocks.split_at(usize::from(list == 0));
        numbers.push(add_to(sorted.first(), rest.iter().flat_map(|it| it.texts()), new));
        // Each block has over twice as many as the next, so there are few, and few are written again.
        while blocks.len() > 1
            && let Some(last) = blocks.pop_if(|last| last.count_texts() <= 2 * new.len())
        {
            new.splice(..0, last.texts().map(str::to_owned));
        }
        shard.texts[list].truncate(blocks.len());
        if list == 0 {
            draft.earlier_users = blocks.iter().map(|block| block.count_texts() as u32).sum();
        }
    }
    let events = add_to(None, shard.events.iter().map(String::as_str), &mut draft.events);
    draft.events.splice(..0, shard.events.iter().cloned());
    for row in &mut draft.rows {
        (row.user, row.event) = (numbers[0][row.user as usize], events[row.event as usize]);
    }
    Ok(numbers)
}

/// The number of each of `texts` once the new ones follow those that are known: the `sorted` ones,
/// and then the `rest`. Only the new ones stay.
fn add_to<'k>(
    sorted: Option<&Arc<Block>>,
    rest: impl Iterator<Item = &'k str>,
    texts: &mut Vec<String>,
) -> Vec<u32> {
    let mut found = Vec::from_iter(texts.iter().map(|text| sorted?.search_texts(text)));
    let mut count = sorted.map_or(0, |block| block.count_texts() as u32);
    let positions = HashMap::from_iter(texts.iter().map(String::as_str).zip(0..));
    for text in rest {
        positions.get(text).into_iter().for_each(|&at: &usize| found[at] = Some(count));
        count += 1;
    }
    let mut is_new = found.iter().map(Option::is_none);
    texts.retain(|_| is_new.next() == Some(true));
    let mut next = count..;
    found.into_iter().filter_map(|number| number.or_else(|| next.next())).collect()
}

/// Takes out the segments of each band that gains a row, or has one that a `moving` row replaces.
/// Days that are no longer open go too, to join their span.
fn take_changed<E: Earlier>(
    shard: &mut Shard,
    new: &[Row],
    moving: &HashSet<Identity>,
    earlier: &mut E,
    Day(open_from): Day,
) -> Result<Vec<Segment>, E::Error> {
    let mut days = BTreeSet::from_iter(new.iter().map(|row| row.day.0));
    let bands = || shard.segments.iter().map(|segment| segment.days);
    days.extend(bands().filter(|&(from, to)| from == to && to < open_from).map(|(day, _)| day));
    if !moving.is_empty() {
        let with_ids = || shard.segments.iter().filter_map(|it| Some((it, it.place(Column::IDS)?)));
        let wanted = Vec::from_iter(with_ids().map(|(_, place)| (Column::IDS, place)));
        for ((segment, _), block) in with_ids().zip(earlier.read(shard, &wanted)?) {
            days.extend(block.ids().any(|id| moving.contains(&id)).then_some(segment.days.1));
        }
    }
    let spans = BTreeSet::from_iter(days.range(..open_from).map(|&day| span(Day(day))));
    let is_changed = |&mut Segment { days: (from, through), .. }: &mut Segment| match from {
        _ if from >= open_from => days.contains(&from),
        _ => spans.range(span(Day(from))..=through).next().is_some(),
    };
    Ok(shard.segments.extract_if(.., is_changed).collect())
}

pub(super) fn decode<E: Earlier>(
    segments: &[Segment],
    shard: &Shard,
    details: &mut Rows,
    earlier: &mut E,
) -> Result<Vec<Row>, E::Error> {
    let wanted = Vec::from_iter(segments.iter().flat_map(|it| &it.blocks).copied());
    let (mut blocks, mut rows) = (earlier.read(shard, &wanted)?.into_iter(), Vec::new());
    for segment in segments {
        let own = segment.blocks.iter().map(|&(column, _)| column).zip(&mut blocks);
        rows.extend(details.decode(&Vec::from_iter(own)));
    }
    Ok(rows)
}
