//! The answers that depend on single events.

use std::collections::BTreeMap;

use sparse_index_core::query::Figures;

use super::{Answer, Basis, Candidate, Counts};
use crate::story::{Input, Record};

impl Answer<'_> {
    /// Of a frequency with a group for each record.
    pub(super) fn check_each_event(
        &self,
        basis: &Basis<'_>,
        candidates: &[Candidate],
    ) -> Result<(), String> {
        let mut found = BTreeMap::new();
        for group in self.response.results[0].groups.iter().flatten() {
            let Figures::Frequency { total, total_at_most, .. } = group.figures else { continue };
            let number = group.value.and_then(|value| value.parse::<usize>().ok());
            found.insert(number.ok_or("an event has lost its property")?, (total, total_at_most));
        }
        for &Candidate { number, counts, .. } in candidates {
            let (story, edition) = (&self.world.story, basis.edition);
            let is_in_lake = |number: usize| edition.inputs[number].1 == Input::Included;
            // Without ids, nothing shows which of the lake's rows a streamed one is, if any.
            let is_unsure = !story.plot.has_ids && self.world.state().ledger.was_sent(number);
            let likeness = |number: usize| {
                let Record { tenant, user, name, .. } = story.records[number];
                (tenant, user, name, edition.inputs[number].0)
            };
            let has_a_likeness = || {
                (0..story.records.len())
                    .any(|it| is_in_lake(it) && likeness(it) == likeness(number))
            };
            match found.remove(&number) {
                Some((1, None)) => {}
                Some((1, Some(2))) if is_unsure && is_in_lake(number) => {}
                Some((0, Some(1))) if is_unsure && !is_in_lake(number) && has_a_likeness() => {}
                None if counts == Counts::May => {}
                times => return Err(format!("it has record {number} {times:?} times: {counts:?}")),
            }
        }
        if found.is_empty() {
            Ok(())
        } else {
            Err(format!("it must not have the records {found:?}"))
        }
    }

    pub(super) fn check_viewed_twice(
        &self,
        candidates: &[Candidate],
        (users, or_up_to): (u64, Option<u64>),
    ) -> Result<(), String> {
        let [least, most] = [Counts::Must, Counts::May].map(|enough| {
            let records = candidates.iter().filter(|it| it.counts >= enough);
            let records = records.map(|it| &self.world.story.records[it.number]);
            let mut viewers = Vec::from_iter(records.filter(|it| it.name == 0).map(|it| it.user));
            viewers.sort_unstable();
            viewers.chunk_by(usize::eq).filter(|views| views.len() >= 2).count() as u64
        });
        match users <= most && least <= or_up_to.unwrap_or(users) {
            true => Ok(()),
            false => Err(format!("it has {users} users who viewed twice, not {least} to {most}")),
        }
    }
}
