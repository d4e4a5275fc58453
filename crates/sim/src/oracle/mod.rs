//! Judges each answer by the raw events. It shares no logic with the index.

mod census;
mod counts;
mod events;
mod ledger;
mod liveness;
mod traces;

use std::fmt;

use self::{
    census::{Census, User},
    counts::Counts,
};
use jiff::Timestamp;
pub use ledger::Ledger;
use sparse_index_core::{
    Day,
    layers::Layer,
    manifest::Summary,
    query::{Figures, Request, Response},
};
use sparse_index_store::control::ControlState;
pub use traces::search_for_erased;

use crate::{
    Seen,
    process::SKEW,
    story::{Edition, HORIZON_DAYS, Input, TENANTS},
    world::World,
};

/// What the product promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// An answer that is not live is that of one whole generation.
    WholeGeneration,
    /// A live answer has every acknowledged event, none twice, and each user's move whole or not
    /// at all.
    ExactCounts,
    /// An answer is live whenever it can be, says how fresh it is, and otherwise says why not.
    HonestLiveness,
    /// Once the faults end, every batch is acknowledged and the newest build goes live.
    Progress,
    /// After a rollback, no fold goes live by itself until an operator says so.
    Hold,
    /// Once all that expires is gone, no stored byte has an erased id.
    NoTrace,
    /// Neither the product nor a store's own checks panic.
    NoPanic,
}

/// A promise that was broken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Which one.
    pub promise: Promise,
    /// The simulated time.
    pub at: Timestamp,
    /// What was expected and what was found.
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is broken at {:.3}: {}", self.promise, self.at, self.detail)
    }
}

/// A response that has just been given.
pub struct Answer<'a> {
    pub world: &'a World,
    pub control: &'a ControlState,
    pub asked: Timestamp,
    pub request: &'a Request,
    pub response: &'a Response<'a>,
}

/// The generation that gave an answer, and the full build that it comes from.
struct Basis<'a> {
    summary: Summary,
    edition: &'a Edition,
}

/// One of the story's records that may be in an answer.
struct Candidate {
    number: usize,
    /// In days before the window's last.
    age: usize,
    counts: Counts,
}

impl Answer<'_> {
    pub fn judge(&self) {
        let Answer { world, response, .. } = *self;
        world.note(format_args!("the answer is {response:?}"));
        let (summary, edition) = world.state().generations[response.generation].clone();
        let basis = &Basis { summary, edition: &world.story.editions[edition] };
        let promise = if response.live { Promise::ExactCounts } else { Promise::WholeGeneration };
        let verdicts = [
            (promise, self.check_counts(basis)),
            (Promise::HonestLiveness, self.check_liveness(basis)),
        ];
        for (promise, verdict) in verdicts {
            let Err(fault) = verdict else { continue };
            let Response { tenant, generation, .. } = response;
            world.violate(promise, format!("tenant {tenant} of {generation}: {fault}"));
        }
    }

    fn check_counts(&self, basis: &Basis<'_>) -> Result<(), String> {
        let (&Answer { world, response, asked, .. }, edition) = (self, basis.edition);
        let (through, as_of) = (self.through(), self.built_through(basis));
        let today = match response.live {
            true => {
                edition.day_at(asked - SKEW)..=edition.day_at(world.time.now() + SKEW).max(as_of)
            }
            false => as_of..=as_of,
        };
        if !today.contains(&through) {
            return Err(format!("its windows end on {through}, not {today:?}"));
        }
        let mut candidates = Vec::new();
        let records = world.story.records.iter().enumerate();
        for (number, _) in records.filter(|(_, it)| TENANTS[it.tenant] == response.tenant) {
            let (counts, day) = (self.counts(basis, number), edition.inputs[number].0);
            match usize::try_from(through.0 - day.0) {
                Ok(age) if age < HORIZON_DAYS && counts != Counts::MustNot => {
                    candidates.push(Candidate { number, age, counts });
                }
                Err(_) if counts == Counts::Must => {
                    return Err(format!("its windows end on {through}, before an event of {day}"));
                }
                _ => {}
            }
        }
        self.count_coverage(basis, &candidates);
        match &response.results[0].figures {
            Figures::Sets { .. } => self.check_sets(&candidates),
            Figures::Count(it) => {
                self.check_viewed_twice(&candidates, (it.users, it.users_at_most))
            }
            Figures::Funnel { steps } => self.check_viewed_twice(
                &candidates,
                (steps[1].users.users, steps[1].users.users_at_most),
            ),
            _ => self.check_each_event(basis, &candidates),
        }
    }

    fn check_sets(&self, candidates: &[Candidate]) -> Result<(), String> {
        let mut users = Vec::<User>::new();
        for &Candidate { number, age, counts } in candidates {
            let record = &self.world.story.records[number];
            users.resize_with(users.len().max(record.user + 1), User::default);
            users[record.user].add(record.name, age, counts);
        }
        let census = Census::of(self.response);
        match census.clone().can_be(&users) {
            true => Ok(()),
            false => Err(format!("it has {census}, but the users are {users:?}")),
        }
    }

    fn through(&self) -> Day {
        self.response.results[0].through
    }

    /// The last day of the layer that answered.
    fn built_through(&self, Basis { summary, .. }: &Basis<'_>) -> Day {
        let timelines =
            summary.timelines.as_ref().filter(|_| self.response.layer == Layer::Timelines);
        timelines.map_or(summary.as_of, |timelines| timelines.as_of)
    }

    fn count_coverage(&self, Basis { summary, edition }: &Basis<'_>, candidates: &[Candidate]) {
        let Answer { world, response, control, .. } = *self;
        let is_active = control.active.iter().any(|slot| slot.generation() == response.generation);
        let inputs = || {
            let all = world.story.records.iter().zip(&edition.inputs);
            all.filter(|(record, _)| TENANTS[record.tenant] == response.tenant).map(|(_, it)| it.1)
        };
        let is_new = !response.unknown_tenant && inputs().all(|input| input != Input::Included);
        let (live, layer) = (response.live, response.layer);
        for (seen, is_so) in [
            (Seen::BatchAnswer, !live),
            (Seen::Folded, !live && summary.origin.folded.is_some()),
            (Seen::Repeats, layer == Layer::Repeats),
            (Seen::Paths, layer == Layer::Paths),
            (Seen::Erased, summary.erasure.is_some()),
            (Seen::Bounded, !response.results[0].exact),
            (Seen::LiveAnswer, live),
            (Seen::LiveTimelines, live && layer == Layer::Timelines),
            (Seen::InFlightAnswer, live && candidates.iter().any(|it| it.counts == Counts::May)),
            (
                Seen::AfterMidnight,
                live && self.through() > edition.day_at(summary.generation.started()),
            ),
            (Seen::ReplacedGeneration, live && !is_active),
            (Seen::StreamOnlyTenant, live && is_new),
            (Seen::Dropped, live && inputs().any(|input| input == Input::Dropped)),
        ] {
            world.saw_times(seen, is_so.into());
        }
    }
}
