//! Whether one event counts in one answer.

use jiff::Timestamp;
use sparse_index_core::layers::Layer;
use sparse_index_store::live::{CLOCK_MARGIN, GRACE};

use super::{Answer, Basis};
use crate::{
    process::SKEW,
    story::{ERASED, Input},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Counts {
    MustNot,
    May,
    Must,
}

impl Answer<'_> {
    pub(super) fn counts(&self, basis: &Basis<'_>, number: usize) -> Counts {
        let usual = self.counts_unless_erased(basis, number);
        let (record, ledger) = (&self.world.story.records[number], &self.world.state().ledger);
        let is_known =
            |at: Timestamp| ledger.has_settled || (self.response.live && at + GRACE < self.asked);
        match ledger.erased.filter(|_| (record.tenant, record.user) == ERASED) {
            None => usual,
            Some(at) if basis.summary.erasure.is_some() || is_known(at) => Counts::MustNot,
            Some(_) => usual.min(Counts::May),
        }
    }

    fn counts_unless_erased(&self, basis: &Basis<'_>, number: usize) -> Counts {
        let (Basis { summary, edition }, story) = (basis, &self.world.story);
        let ((day, input), built_through) = (edition.inputs[number], self.built_through(basis));
        let (record, ledger) = (&story.records[number], &self.world.state().ledger);
        let activated = (summary.generation.started() - SKEW).max(ledger.reactivated);
        // Without timelines, an event that came before its day waits for an activation on or after it.
        let if_due_by = |time: Timestamp| {
            let is_due = summary.timelines.is_some() && day <= self.through();
            if is_due || day <= edition.day_at(time - SKEW) { Counts::Must } else { Counts::May }
        };
        let is_before_replay = |until: Timestamp| record.stamp < until - CLOCK_MARGIN;
        let is_frozen = self.response.layer == Layer::Timelines
            && summary.timelines.as_ref().is_some_and(|timelines| timelines.lack_folds);
        let folded = summary.folded_until(&story.source.id);
        let is_folded =
            |until: Timestamp| ledger.acknowledged_before(number, until - SKEW * 2).is_some();
        let live = self.response.live;
        match (input, ledger.acknowledged_before(number, self.asked)) {
            (Input::Included, _) if day <= built_through => Counts::Must,
            _ if !live && (day > built_through || folded.is_none()) => Counts::MustNot,
            (Input::Included, _) => if_due_by(activated),
            (Input::Dropped, _)
                if edition.summary().complete_until.is_some_and(is_before_replay) =>
            {
                Counts::MustNot
            }
            (Input::Missing, _)
                if day <= built_through && !is_frozen && folded.is_some_and(is_folded) =>
            {
                Counts::Must
            }
            (Input::Missing, Some(sent)) if live => if_due_by(activated.max(sent)),
            // No stream will bring it, so an answer without it must not claim to be live.
            (Input::Missing, _) if live && record.arrival < story.stream_enabled => {
                if_due_by(activated)
            }
            _ if ledger.was_sent(number) => Counts::May,
            _ => Counts::MustNot,
        }
    }
}
