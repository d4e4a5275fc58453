//! The answers that depend on single events.

use std::collections::BTreeMap;

use sparse_index_core::query::Figures;

use super::{Answer, Basis, Candidate, Counts};
use crate::story::Input;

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
            // Nothing shows that the lake's row and the stream's are one event.
            let may_be_two = !self.world.story.plot.has_ids
                && basis.edition.inputs[number].1 == Input::Included
                && self.world.state().ledger.was_sent(number);
            match found.remove(&number) {
                Some((1, None)) => {}
                Some((1, Some(2))) if may_be_two => {}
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
        users: u64,
    ) -> Result<(), String> {
        let [least, most] = [Counts::Must, Counts::May].map(|enough| {
            let records = candidates.iter().filter(|it| it.counts >= enough);
            let records = records.map(|it| &self.world.story.records[it.number]);
            let mut viewers = Vec::from_iter(records.filter(|it| it.name == 0).map(|it| it.user));
            viewers.sort_unstable();
            viewers.chunk_by(usize::eq).filter(|views| views.len() >= 2).count() as u64
        });
        match (least..=most).contains(&users) {
            true => Ok(()),
            false => Err(format!("it has {users} users who viewed twice, not {least} to {most}")),
        }
    }
}
