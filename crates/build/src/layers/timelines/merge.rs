//! Merges new rows into a shard, so that every event counts once.
//!
//! A row with a known id replaces the earlier one. Where no id tells, a row that equals an earlier
//! one is kept and marked, and figures that depend on it get bounds.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sparse_index_core::{
    Day,
    layers::timelines::format::{Column, Details, Row, Rows, Segment, Shard},
    manifest::Summary,
};

use super::{
    draft::{Draft, States},
    earlier::EarlierFiles,
};
use crate::BuildError;

/// Gives `draft` the shard's numbers, and moves into it the segments that it changes. It returns
/// the states that the sets must take.
pub(super) fn take_in(
    draft: &mut Draft,
    shard: &mut Shard,
    files: &mut EarlierFiles<'_>,
    summary: &Summary,
) -> Result<States, BuildError> {
    if draft.rows.is_empty() {
        return Ok(States::new());
    }
    let ids = draft.texts[0].clone();
    let numbers = renumber(draft, shard, files)?;
    let ids: HashMap<_, _> = numbers[0].iter().copied().zip(ids).collect();
    draft.corrected = std::mem::take(&mut draft.corrected)
        .into_iter()
        .map(|(at, id)| (numbers[0][at as usize], id))
        .collect();
    let (new, new_details) = (
        std::mem::take(&mut draft.rows),
        std::mem::replace(&mut draft.details, Rows::new(numbers.len() - 1)),
    );
    let identities = HashMap::from_iter(new.iter().filter_map(|row| {
        let id = new_details.details(row).id;
        (id != 0).then_some(((row.user, id), (row.event, row.day)))
    }));

    let changed = take_changed(shard, &new, &identities, files)?;
    let mut old = decode(&changed, shard, &mut draft.details, files)?;
    let mut replaced = HashMap::default();
    old.retain(|row| {
        let Details { id, may_be_a_copy, .. } = draft.details.details(row);
        let Some(&now) = identities.get(&(row.user, id)) else {
            return row.day >= summary.first_day();
        };
        replaced.insert((row.user, id), may_be_a_copy);
        draft
            .corrected
            .extend((now != (row.event, row.day)).then(|| (row.user, ids[&row.user].clone())));
        false
    });

    let mut twins = Twins::among(&old, &draft.details, &new);
    draft.rows = old;
    for row in new {
        let mut details = new_details.details(&row);
        details
            .properties
            .iter_mut()
            .zip(&numbers[1..])
            .for_each(|(own, to)| *own = to[*own as usize]);
        let inherited = replaced.get(&(row.user, details.id)).copied();
        details.may_be_a_copy = inherited.unwrap_or_else(|| twins.take(&row, details));
        draft.possible_copies += u64::from(details.may_be_a_copy);
        draft.rows.push(Row { details: draft.details.keep(&details), ..row });
    }
    let order = |row: &Row| draft.details.details(row).order;
    draft.rows.sort_by(|a, b| {
        (a.user, a.time).cmp(&(b.user, b.time)).then_with(|| order(a).cmp(&order(b)))
    });

    // Such timelines do not have all that the sets should.
    if draft.corrected.is_empty() || files.lack_folds() {
        return Ok(States::new());
    }
    let unchanged = decode(&shard.segments, shard, &mut Rows::default(), files)?;
    Ok(draft.corrected_states(&unchanged, summary))
}

/// Gives the draft's rows the shard's numbers for users and events, and leaves it the texts to
/// write. For each list of texts, it returns the shard's number for each of the draft's.
fn renumber(
    draft: &mut Draft,
    shard: &mut Shard,
    files: &mut EarlierFiles<'_>,
) -> Result<Vec<Vec<u32>>, BuildError> {
    let mut numbers = Vec::new();
    for (list, texts) in draft.texts.iter_mut().enumerate() {
        let blocks =
            shard.texts[list].iter().map(|&place| files.block(shard, Column::TEXTS, place));
        let blocks: Vec<_> = blocks.collect::<Result<_, _>>()?;
        numbers.push(add_to(blocks.iter().flat_map(|block| block.texts()), texts));
        // The full build's block stays, and all that came since share a second one.
        if !texts.is_empty() {
            shard.texts[list].truncate(1);
            texts.splice(..0, blocks.iter().skip(1).flat_map(|it| it.texts()).map(str::to_owned));
        }
        if list == 0 {
            let kept = blocks.iter().take(shard.texts[list].len());
            draft.earlier_users = kept.map(|block| block.texts().count() as u32).sum();
        }
    }
    let events = add_to(shard.events.iter().map(String::as_str), &mut draft.events);
    draft.events.splice(..0, shard.events.iter().cloned());
    for row in &mut draft.rows {
        (row.user, row.event) = (numbers[0][row.user as usize], events[row.event as usize]);
    }
    Ok(numbers)
}

/// The number of each of `texts` once the new ones follow the `known`. Only the new ones stay.
fn add_to<'k>(known: impl Iterator<Item = &'k str>, texts: &mut Vec<String>) -> Vec<u32> {
    let positions = HashMap::from_iter(texts.iter().map(String::as_str).zip(0..));
    let (mut found, mut count) = (vec![None; texts.len()], 0);
    for text in known {
        positions.get(text).into_iter().for_each(|&at: &usize| found[at] = Some(count));
        count += 1;
    }
    let mut is_new = found.iter().map(Option::is_none);
    texts.retain(|_| is_new.next() == Some(true));
    let mut next = count..;
    found.into_iter().filter_map(|number| number.or_else(|| next.next())).collect()
}

/// Takes out the segments of each band that gains a row, or may have one that is replaced.
fn take_changed(
    shard: &mut Shard,
    new: &[Row],
    identities: &HashMap<(u32, u64), (u32, Day)>,
    files: &mut EarlierFiles<'_>,
) -> Result<Vec<Segment>, BuildError> {
    let days = BTreeSet::from_iter(new.iter().map(|row| row.day.0));
    let (ids, mut bands) =
        (HashSet::from_iter(identities.keys().map(|&(_, id)| id)), HashSet::default());
    for segment in &shard.segments {
        if days.range(segment.days.0..=segment.days.1).next().is_some() {
            bands.insert(segment.days);
        } else if let Some(place) = segment.place(Column::IDS).filter(|_| !ids.is_empty())
            && files.block(shard, Column::IDS, place)?.ids().any(|id| ids.contains(&id))
        {
            bands.insert(segment.days);
        }
    }
    Ok(shard.segments.extract_if(.., |segment| bands.contains(&segment.days)).collect())
}

fn decode(
    segments: &[Segment],
    shard: &Shard,
    details: &mut Rows,
    files: &mut EarlierFiles<'_>,
) -> Result<Vec<Row>, BuildError> {
    let mut rows = Vec::new();
    for segment in segments {
        let blocks =
            segment.blocks.iter().map(|&(it, place)| Ok((it, files.block(shard, it, place)?)));
        rows.extend(details.decode(&blocks.collect::<Result<Vec<_>, BuildError>>()?));
    }
    Ok(rows)
}

/// How many earlier rows each new one could be a copy of: those without an id, and those with one.
struct Twins(HashMap<(Key, Details), [u64; 2]>);

/// A row's user, event and time.
type Key = (u32, u32, i64);

impl Twins {
    fn among(old: &[Row], details: &Rows, new: &[Row]) -> Twins {
        let (wanted, mut twins) =
            (HashSet::from_iter(new.iter().map(Twins::key)), HashMap::default());
        for row in old.iter().filter(|row| wanted.contains(&Twins::key(row))) {
            let own = details.details(row);
            let counts: &mut [u64; 2] =
                twins.entry((Twins::key(row), Details { id: 0, ..own })).or_default();
            counts[usize::from(own.id != 0)] += 1;
        }
        Twins(twins)
    }

    fn key(row: &Row) -> Key {
        (row.user, row.event, row.time)
    }

    /// Whether one is left for `row`. Two different ids are two events.
    fn take(&mut self, row: &Row, details: Details) -> bool {
        let Some(counts) = self.0.get_mut(&(Twins::key(row), Details { id: 0, ..details })) else {
            return false;
        };
        let candidates = if details.id == 0 { &mut counts[..] } else { &mut counts[..1] };
        candidates.iter_mut().rfind(|left| **left > 0).map(|left| *left -= 1).is_some()
    }
}
