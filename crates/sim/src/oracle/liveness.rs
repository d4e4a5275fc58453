//! Whether an answer is right about being live. Nothing in a run is ever damaged, so a delta that
//! "cannot be trusted" is a fault of the product, and so is a pause in liveness during a swap.

use jiff::Timestamp;
use sparse_index_core::layers::Layer;
use sparse_index_store::live::{CLOCK_MARGIN, NotLive};

use super::{Answer, Basis};
use crate::{
    Seen,
    dice::{hours, minutes},
    process::SKEW,
    story::{RETENTION, TENANTS},
};

impl Answer<'_> {
    pub(super) fn check_liveness(&self, basis: &Basis<'_>) -> Result<(), String> {
        let response = self.response;
        match (self.request.live, response.live, response.not_live_reason) {
            (true, true, None) => self.check_freshness(basis),
            (true, false, Some(reason)) => self.check_reason(basis, reason),
            (false, false, None) => Ok(()),
            (asked, live, reason) => Err(format!("asked live={asked}, got {live} and {reason:?}")),
        }
    }

    fn check_freshness(&self, basis: &Basis<'_>) -> Result<(), String> {
        let built = basis.summary.complete_until.ok_or("it is live with no complete_until")?;
        let ledger = &self.world.state().ledger;
        let mut records = self.world.story.records.iter().enumerate();
        let fresh = self.response.fresh_through.ok_or("it does not say how fresh it is")?;
        let is_of_an_event = records.any(|(number, record)| {
            record.stamp == fresh
                && TENANTS[record.tenant] == self.response.tenant
                && ledger.was_sent(number)
        });
        match fresh == built || (fresh > built && is_of_an_event) {
            true => Ok(()),
            false => Err(format!("nothing makes it fresh through {fresh}")),
        }
    }

    fn check_reason(&self, basis: &Basis<'_>, reason: &str) -> Result<(), String> {
        let Answer { world, control, .. } = *self;
        let built_until = basis.summary.complete_until;
        let until = built_until.max(basis.summary.folded_until(&world.story.source.id));
        let coverage = control.live.as_ref().and_then(|live| live.coverage);
        let reach_at = |time: Timestamp| Some(time - RETENTION + hours(1));
        let is_too_old = until < reach_at(world.time.now() + SKEW * 2);
        // Swap's clock may find the journal too short a moment before the reader's does.
        let is_borderline = is_too_old && until > reach_at(self.asked - minutes(1));
        let is_before_journal = until < coverage.map(|coverage| coverage.since);
        let may_be_catching_up =
            world.story.plot.deploys_stream_late && !world.state().ledger.has_settled;

        let (seen, is_true) = if reason == NotLive::NoCompleteUntil.to_string() {
            (Seen::NoCompleteUntil, until.is_none())
        } else if reason == NotLive::Expired.to_string() {
            (Seen::Expired, is_too_old)
        } else if reason == NotLive::Replaying.to_string() {
            (Seen::Replaying, may_be_catching_up || is_borderline)
        } else if reason == NotLive::LacksDetails.to_string() {
            // The source's clock is within the margin too.
            let reaches_back =
                |until: Timestamp| Some(until - CLOCK_MARGIN * 2) < world.story.upgraded();
            (
                Seen::LacksDetails,
                self.response.layer != Layer::Sets && built_until.is_some_and(reaches_back),
            )
        } else {
            let is_too_short = reason.contains("the journal only reaches back");
            (Seen::JournalTooShort, is_too_short && (is_too_old || is_before_journal))
        };
        world.saw(seen);
        if is_true { Ok(()) } else { Err(format!("it should be live, but says: {reason}")) }
    }
}
