//! Judges each answer by the raw events. It shares no logic with the index.

mod census;
mod ledger;
mod liveness;

use std::fmt;

use self::census::{Census, User};
use jiff::Timestamp;
pub use ledger::Ledger;
use sparse_index_core::{
    Day,
    query::{Request, Response},
};
use sparse_index_store::{control::ControlState, live::CLOCK_MARGIN};

use crate::{
    Seen,
    process::SKEW,
    story::{Edition, Input, TENANTS},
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

/// A response that has just been given, to a request for the sets of every window.
pub struct Answer<'a> {
    pub world: &'a World,
    pub control: &'a ControlState,
    pub asked: Timestamp,
    pub request: &'a Request,
    pub response: &'a Response<'a>,
}

/// Whether an event counts in an answer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Counts {
    Must,
    May,
    MustNot,
}

impl Answer<'_> {
    pub fn judge(&self) {
        let Answer { world, response, .. } = *self;
        world.note(format_args!("the answer is {response:?}"));
        let mut editions = world.story.editions.iter();
        let edition = editions.find(|edition| edition.build.id() == response.generation).unwrap();
        let promise = if response.live { Promise::ExactCounts } else { Promise::WholeGeneration };
        let verdicts = [
            (promise, self.check_counts(edition)),
            (Promise::HonestLiveness, self.check_liveness(edition)),
        ];
        for (promise, verdict) in verdicts {
            let Err(fault) = verdict else { continue };
            let Response { tenant, generation, .. } = response;
            world.violate(promise, format!("tenant {tenant} of {generation}: {fault}"));
        }
    }

    fn check_counts(&self, edition: &Edition) -> Result<(), String> {
        let Answer { world, response, asked, .. } = *self;
        let (through, as_of) = (response.results[0].through, edition.summary().as_of);
        let today = match response.live {
            true => edition.day_at(asked - SKEW)..=edition.day_at(world.time.now() + SKEW),
            false => as_of..=as_of,
        };
        if !today.contains(&through) {
            return Err(format!("its windows end on {through}, not {today:?}"));
        }
        let mut users = Vec::<User>::new();
        for (number, record) in world.story.records.iter().enumerate() {
            let counts = match TENANTS[record.tenant] == response.tenant {
                true => self.counts(edition, number),
                false => Counts::MustNot,
            };
            let day = edition.inputs[number].0;
            if counts == Counts::Must && day > through {
                return Err(format!("its windows end on {through}, before an event of {day}"));
            }
            if counts != Counts::MustNot && day <= through {
                users.resize_with(users.len().max(record.user + 1), User::default);
                users[record.user].add(record.name, (through.0 - day.0) as usize, counts);
            }
        }
        self.count_coverage(edition, through, &users);
        let census = Census::of(response);
        match census.clone().can_be(&users) {
            true => Ok(()),
            false => Err(format!("it has {census}, but the users are {users:?}")),
        }
    }

    fn counts(&self, edition: &Edition, number: usize) -> Counts {
        let ((day, input), summary) = (edition.inputs[number], edition.summary());
        let (record, ledger) = (&self.world.story.records[number], &self.world.state().ledger);
        let activated = summary.generation.started().max(ledger.reactivated);
        // An event that came before its day waits for an activation on or after that day.
        let if_due_by = |time: Timestamp| match day <= edition.day_at(time - SKEW) {
            true => Counts::Must,
            false => Counts::May,
        };
        let is_before_replay = |until: Timestamp| record.stamp < until - CLOCK_MARGIN;
        match (input, ledger.acknowledged_before(number, self.asked)) {
            (Input::Included, _) if day <= summary.as_of => Counts::Must,
            _ if !self.response.live => Counts::MustNot,
            (Input::Included, _) => if_due_by(activated),
            (Input::Erased, _) if summary.complete_until.is_some_and(is_before_replay) => {
                Counts::MustNot
            }
            (Input::Missing, Some(sent)) => if_due_by(activated.max(sent)),
            // No stream will bring it, so an answer without it must not claim to be live.
            (Input::Missing, _) if record.arrival < self.world.story.stream_enabled => {
                if_due_by(activated)
            }
            _ if ledger.was_sent(number) => Counts::May,
            _ => Counts::MustNot,
        }
    }

    fn count_coverage(&self, edition: &Edition, through: Day, users: &[User]) {
        let Answer { world, response, control, .. } = *self;
        if !response.live {
            return world.saw(Seen::BatchAnswer);
        }
        let is_active = control.active.iter().any(|slot| slot.generation() == response.generation);
        let inputs = || {
            let all = world.story.records.iter().zip(&edition.inputs);
            all.filter(|(record, _)| TENANTS[record.tenant] == response.tenant).map(|(_, it)| it.1)
        };
        let is_new = !response.unknown_tenant && inputs().all(|input| input != Input::Included);
        for (seen, is_so) in [
            (Seen::LiveAnswer, true),
            (Seen::InFlightAnswer, users.iter().any(User::is_uncertain)),
            (Seen::AfterMidnight, through > edition.day_at(response.generation.started())),
            (Seen::ReplacedGeneration, !is_active),
            (Seen::StreamOnlyTenant, is_new),
            (Seen::Erased, inputs().any(|input| input == Input::Erased)),
        ] {
            world.saw_times(seen, is_so.into());
        }
    }
}
